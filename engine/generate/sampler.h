#ifndef GEARSHIFT_ENGINE_GENERATE_SAMPLER_H_
#define GEARSHIFT_ENGINE_GENERATE_SAMPLER_H_

#include <cstdint>
#include <span>
#include <vector>

#include "base/status.h"
#include "engine/kernel/choose_token.h"  // IWYU pragma: export

namespace ge::engine {

// These mean what they do in transformers, and apply in its order: the penalty,
// suppression, the temperature, top-k and top-p.
struct SamplingOptions {
  // 0 takes the likeliest token.
  double temperature = 0;
  // Keeps so many of the likeliest tokens, and any that tie with the last. 0
  // keeps all.
  int64_t top_k = 0;
  // Keeps the fewest tokens whose probabilities add up to this.
  double top_p = 1;
  // Divides the positive logit of a token that has appeared, and multiplies a
  // negative one.
  double repetition_penalty = 1;
  // Tokens that are never chosen.
  std::vector<int64_t> suppress_tokens;
};

absl::Status CheckSamplingOptions(const SamplingOptions& options);

// SplitMix64, which gives the same numbers on every platform.
class RandomStream {
 public:
  explicit RandomStream(uint64_t seed = 0) : state_(seed) {}

  // Uniform from 0 to `limit` - 1. `limit` must not be 0.
  uint64_t Below(uint64_t limit);
  uint64_t Next();

 private:
  uint64_t state_;
};

// These give the operands with which ChooseToken chooses as a Sampler would.
// Unless the temperature is 0, that choice uses up the stream's next number.
TokenRule RuleFor(const SamplingOptions& options, RandomStream random);
bool MarksTokens(const SamplingOptions& options);
void MarkTokens(std::span<const int64_t> ids, uint8_t mark,
                std::span<uint8_t> marks);

// Chooses tokens from logits. Probabilities are integers here, so the choice
// depends on no maths library or order of summation. It keeps its working
// memory from call to call.
class Sampler {
 public:
  // `options` must have been checked. `history` holds the tokens that the
  // penalty applies to. Of equal logits, the lower id counts as likelier.
  absl::StatusOr<int64_t> Choose(std::span<const float> logits,
                                 std::span<const int64_t> history,
                                 const SamplingOptions& options,
                                 RandomStream& random);

 private:
  struct Candidate {
    float score;
    uint32_t id;
    uint64_t weight;
  };

  std::span<const float> Adjusted(std::span<const float> logits,
                                  std::span<const int64_t> history,
                                  const SamplingOptions& options);
  float KthLargest(std::span<const float> scores, size_t k);
  // Narrows `candidates_`, and gives the weight of those that stay.
  uint64_t KeepNucleus(double top_p, uint64_t total);

  std::vector<float> adjusted_;
  std::vector<float> heap_;
  std::vector<Candidate> candidates_;  // In the order of their ids.
  std::vector<Candidate> ranked_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_SAMPLER_H_
