#ifndef GEARSHIFT_ENGINE_GENERATE_GENERATOR_H_
#define GEARSHIFT_ENGINE_GENERATE_GENERATOR_H_

#include <chrono>
#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "base/status.h"
#include "engine/generate/decoder.h"  // IWYU pragma: export
#include "engine/generate/encoder.h"
#include "engine/generate/sampler.h"  // IWYU pragma: export

namespace ge::engine {

// In place of the token of a sequence that has ended.
inline constexpr int64_t kNoToken = -1;

struct GenerateOptions {
  int64_t max_new_tokens = std::numeric_limits<int64_t>::max();
  SamplingOptions sampling;
  // Without one, every generation differs.
  std::optional<uint64_t> seed;
  // Without a list, those in the metadata's "stop_tokens".
  std::optional<std::vector<int64_t>> stop_tokens;
};

// Continues prompts of token ids, one token at a time. It serves one thread at
// a time. A prompt reuses the prefix that it shares with the tokens in the
// cache, which a failure leaves at the last whole token.
class Generator {
 public:
  // `encoder` is null unless `model` is the decoder of an encoder-decoder pair.
  static absl::StatusOr<std::unique_ptr<Generator>> Create(
      std::shared_ptr<const Model> model, std::shared_ptr<const Model> encoder,
      const StateOptions& options);

  // The longest prompt. A sequence ends when its cache holds so many tokens.
  int64_t capacity() const { return decoder_.capacity(); }

  // Checks the arguments, runs the encoder, and replaces the generation in
  // progress. Empty `encoder_inputs` stand for the last ones. `limits` hold for
  // the whole generation, and their timeout counts from now.
  absl::Status Start(std::span<const Tokens> prompts,
                     ir::Arguments encoder_inputs,
                     const GenerateOptions& options, const RunOptions& limits);

  // The next token of each prompt, or kNoToken. A stop token is the last of its
  // sequence. The first call reads the prompts. A failure ends the generation.
  // The result lasts until the next call.
  absl::StatusOr<Tokens> Next();
  // Whether every sequence has ended.
  bool done() const { return active_.empty(); }
  size_t prompt_count() const { return latest_.size(); }
  // It changes when Start(), Logits() or Reset() ends a generation.
  uint64_t generation() const { return generation_; }

  // The logits of the token after `ids`. They last until the next call.
  absl::StatusOr<std::span<const float>> Logits(Tokens ids,
                                                ir::Arguments encoder_inputs,
                                                const RunOptions& limits);

  // Forgets the cached tokens and the encoder's inputs.
  void Reset();

 private:
  using Clock = std::chrono::steady_clock;

  struct Sequence {
    size_t prompt_index;
    std::vector<int64_t> prompt;
    RandomStream random;
  };

  explicit Generator(SequenceDecoder decoder) : decoder_(std::move(decoder)) {}

  absl::Status CheckIds(Tokens ids) const;
  absl::Status CheckPrompt(Tokens prompt) const;
  absl::Status CheckOptions(const GenerateOptions& options) const;
  // Ends the generation, and readies the decoder for `count` prompts.
  absl::Status Prepare(size_t count, ir::Arguments encoder_inputs,
                       const RunOptions& limits);
  // Fails if the generation was cancelled or has passed its timeout.
  absl::Status CheckLimits() const;
  // A run reports a timeout as cancelling. This gives the true cause.
  absl::Status Explained(const absl::Status& status) const {
    return status.ok() || interruption_.ok() ? status : interruption_;
  }
  absl::Status ChooseTokens();
  absl::Status DropEndedSequences();

  SequenceDecoder decoder_;
  std::unique_ptr<Encoder> encoder_;
  std::vector<int64_t> model_stop_tokens_;
  uint64_t generation_ = 0;

  GenerateOptions options_;
  RunOptions limits_;
  Clock::time_point start_;
  // `limits_` for a single run, with the timeout as part of `cancelled`.
  RunOptions run_options_;
  absl::Status interruption_;  // What CheckLimits() last told a run.
  int64_t steps_ = 0;
  // By the decoder's numbers: the sequences that go on, and their last tokens.
  std::vector<Sequence> active_;
  std::vector<int64_t> pending_;
  std::vector<int64_t> latest_;  // By prompt.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_GENERATOR_H_
