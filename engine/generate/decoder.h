#ifndef GEARSHIFT_ENGINE_GENERATE_DECODER_H_
#define GEARSHIFT_ENGINE_GENERATE_DECODER_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "base/status.h"
#include "engine/generate/encoder.h"
#include "engine/generate/sampler.h"
#include "engine/state/stateful_session.h"

namespace ge::engine {

using Tokens = std::span<const int64_t>;

// The most tokens of a prompt that one run takes. It bounds the arena, and the
// logits of a model that computes them for every token.
inline constexpr size_t kPromptChunk = 256;

// How the token after a run is chosen.
struct Choosing {
  const SamplingOptions& options;
  absl::FunctionRef<RandomStream&(size_t sequence)> random;
};

// Runs a language model on numbered sequences, and knows which tokens the state
// of each has seen, also after a failure. The sequences share one batch if the
// model allows it. Otherwise each has a session of its own.
class SequenceDecoder {
 public:
  // It starts with one empty sequence.
  static absl::StatusOr<SequenceDecoder> Create(
      std::shared_ptr<const Model> model, StateOptions options,
      bool has_encoder);

  int64_t capacity() const { return blank_->capacity(); }
  // Ids are below this. Until the first run, it is only the limit of their type
  // for a model that does not declare the size of its logits.
  int64_t id_limit() const { return id_limit_; }
  Tokens tokens(size_t sequence) const { return tokens_[sequence]; }

  // Keeps the first sequences, and adds empty ones.
  absl::Status SetSequenceCount(size_t count);
  // Empties the sequence, unless it has this encoding already.
  absl::Status SetEncoding(size_t sequence, EncodingPtr encoding);
  // Leaves one empty sequence.
  void Reset();

  // Makes `prompt`, which is not empty, the tokens of a sequence, and runs the
  // model only on those that are new. Gives the token that follows.
  absl::StatusOr<int64_t> Prefill(size_t sequence, Tokens prompt,
                                  const Choosing& choosing,
                                  const RunOptions& options);
  // The same, but gives its logits, which the next call may write over.
  absl::StatusOr<std::span<const float>> Logits(size_t sequence, Tokens prompt,
                                                const RunOptions& options);

  // Adds one of `tokens` to each of the first sequences, and puts the token
  // that follows in its place.
  absl::Status Step(std::span<int64_t> tokens, const Choosing& choosing,
                    const RunOptions& options);

  // Renumbers a sequence. What `from` holds afterwards is not specified.
  absl::Status Move(size_t from, size_t to);

 private:
  // A session, with the arguments that it uses in run after run.
  struct Runner {
    std::unique_ptr<StatefulSession> session;
    ir::Data inputs;
    ir::Data outputs;
    EncodingPtr encoding;
    bool began_long = false;  // Whether its last prompt was IsLong().
  };

  SequenceDecoder() = default;

  absl::Status FindPorts(bool has_encoder);
  Runner& RunnerOf(size_t sequence) {
    return runners_[shares_batch_ ? 0 : sequence];
  }
  bool IsLong(Tokens prompt) const {
    return length_switch_ && std::ssize(prompt) > *length_switch_;
  }
  // How many tokens of `prompt` the next run takes, after the first `held`.
  size_t NextChunk(Tokens prompt, size_t held) const;
  // Cuts a sequence down to the part of `prompt` that need not run again.
  absl::Status KeepPrefix(size_t sequence, Tokens prompt);
  absl::Status SetIds(Runner& runner, int64_t rows, Tokens ids) const;
  absl::Status RunPrompt(size_t sequence, Tokens prompt,
                         const Choosing& choosing, const RunOptions& options);
  // Appends a row of `ids` to each of `rows` sequences that share a runner.
  absl::Status Run(size_t first, size_t rows, Tokens ids,
                   const Choosing& choosing, const RunOptions& options);
  // Tells the device how to choose the tokens after such a run.
  absl::Status SetRules(size_t first, size_t rows, Tokens ids,
                        const Choosing& choosing, TokenChoice& choice) const;
  // These two follow the last token of one row of the runner's last run.
  absl::StatusOr<std::span<const float>> LastLogits(Runner& runner, size_t row);
  absl::StatusOr<int64_t> Choose(size_t sequence, size_t row,
                                 const Choosing& choosing);

  std::shared_ptr<const Model> model_;
  // It never runs. Its copies share the work of preparing the model.
  std::unique_ptr<const StatefulSession> blank_;
  size_t ids_port_ = 0;
  size_t logits_port_ = 0;
  std::optional<size_t> hidden_states_port_;
  std::optional<size_t> encoder_mask_port_;
  int64_t id_limit_ = 0;
  bool shares_batch_ = false;
  std::optional<int64_t> length_switch_;  // See FindLengthSwitch().

  std::vector<Runner> runners_;
  std::vector<std::vector<int64_t>> tokens_;
  Sampler sampler_;
  std::vector<float> widened_;  // Logits that the model gives in another type.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_DECODER_H_
