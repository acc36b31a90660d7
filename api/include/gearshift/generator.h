#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_GENERATOR_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_GENERATOR_H_

#include <cstdint>
#include <limits>
#include <memory>
#include <optional>
#include <vector>

#include "gearshift/model.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {

struct GeneratorOptions {
  // The other half of an encoder-decoder model.
  std::optional<Model> encoder;
  // As in SessionOptions.
  int64_t capacity = 0;
  DataType cache_dtype = DT_UNDEFINED;
};

struct GenerateOptions {
  int64_t max_new_tokens = std::numeric_limits<int64_t>::max();
  // 0 takes the likeliest token, and more samples.
  double temperature = 0;
  // Samples from so many of the likeliest tokens. 0 is all.
  int64_t top_k = 0;
  // Samples from the fewest tokens that are together so likely.
  double top_p = 1;
  // Above 1, it makes the tokens that have appeared less likely.
  double repetition_penalty = 1;
  // Makes sampling repeatable.
  std::optional<uint64_t> seed;
  // Without a list, the model's own. An empty list never stops.
  std::optional<std::vector<int64_t>> stop_tokens;
  // These are never chosen.
  std::vector<int64_t> suppress_tokens;
  // A sample for each prompt, or one for all. None keeps the last ones.
  NamedTensors encoder_inputs;
};

// In place of the token of a sequence that has ended.
inline constexpr int64_t kNoToken = -1;

// Continues prompts of token ids, for one thread at a time:
//
//   ge::Status status = generator.Start(prompt);
//   while (!generator.done()) {
//     ge::Result<int64_t> token = generator.Next();
//   }
//
// A prompt reuses the start that it shares with the tokens in the cache. The
// generator keeps its models alive, and is still good after any failure.
class GE_EXPORT Generator {
 public:
  // `model` is a decoder with input_ids, logits and a cache.
  static Result<Generator> Create(const Model& model,
                                  const GeneratorOptions& options = {});
  Generator(Generator&& other) noexcept;
  Generator& operator=(Generator&& other) noexcept;
  ~Generator();

  // The longest prompt. A sequence ends when its cache is this full.
  int64_t capacity() const;

  // These check the arguments, run the encoder, and replace the generation in
  // progress. A copy of `limits` holds for the whole generation, and its
  // timeout counts from now.
  Status Start(const std::vector<int64_t>& prompt,
               const GenerateOptions& options = {},
               const RunOptions& limits = {});
  Status StartBatch(const std::vector<std::vector<int64_t>>& prompts,
                    const GenerateOptions& options = {},
                    const RunOptions& limits = {});

  // These compute the next token of each prompt, or give kNoToken. A stop token
  // is the last of its sequence. A failure ends the generation.
  Result<int64_t> Next();
  Status NextBatch(std::vector<int64_t>& tokens);
  // Whether every sequence has ended.
  bool done() const;

  // The model's score for each token that may follow `ids`. It ends the
  // generation in progress.
  Result<std::vector<float>> Logits(const std::vector<int64_t>& ids,
                                    const NamedTensors& encoder_inputs = {},
                                    const RunOptions& limits = {});

  // Forgets the generation, the cached tokens and the encoder's inputs.
  Status Reset();

 private:
  struct Impl;
  explicit Generator(std::unique_ptr<Impl> impl);

  std::unique_ptr<Impl> impl_;
};

}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_GENERATOR_H_
