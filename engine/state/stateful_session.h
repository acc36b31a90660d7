#ifndef GEARSHIFT_ENGINE_STATE_STATEFUL_SESSION_H_
#define GEARSHIFT_ENGINE_STATE_STATEFUL_SESSION_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "base/status.h"
#include "engine/compile/model.h"
#include "engine/compile/session.h"
#include "engine/state/caches.h"
#include "engine/state/in_place.h"
#include "engine/state/state_layout.h"  // IWYU pragma: export
#include "engine/state/step_inputs.h"

namespace ge::engine {

struct StateOptions {
  // Empty pairs the usual names, such as past_key_values.0.key with
  // present.0.key.
  std::vector<StatePair> pairs;
  // The most tokens that a cache holds. 0 means the metadata's
  // "context_length", or 4096 without that.
  int64_t capacity = 0;
  // DT_FLOAT16 halves a float32 cache. DT_UNDEFINED keeps the declared type.
  DataType cache_type = DT_UNDEFINED;
  // Lets the output "logits" leave out all but the last token of a run.
  bool last_logits_only = false;
  // Lets a model on a device choose tokens there. See TokenChoice.
  bool chooses_tokens = false;
};

// The operands and the result of ChooseToken (engine/kernel/choose_token.h).
struct TokenChoice {
  int64_t vocabulary = 0;
  ir::Datum rules;
  ir::Datum marks;
  // It has no value after a run that did not choose. Otherwise the output
  // "logits" may still be on the device.
  ir::Datum tokens;
};

// Runs a model, and carries its state from each run to the next. State starts
// as zeros, and a cache, which is state that grows by a row for each token,
// starts empty. State that a device computes stays there. It serves one thread
// at a time.
//
// The state is that of a batch of *sequences*, as many as the first run has.
class StatefulSession {
 public:
  // Fails if the model has no state.
  static absl::StatusOr<std::unique_ptr<StatefulSession>> Create(
      std::shared_ptr<const Model> model, const StateOptions& options);

  // An independent session with the same state.
  absl::StatusOr<std::unique_ptr<StatefulSession>> Copy() const;

  const std::vector<StatePair>& pairs() const;
  int64_t capacity() const;
  // The tokens in the caches, or 0 for a model without any.
  int64_t length(int64_t sequence = 0) const;

  // As Session::Run, but the state's inputs must have no value, and its outputs
  // get none. The session supplies those of attention_mask, position_ids,
  // cache_position, num_logits_to_keep and use_cache_branch that have no value.
  // A run that fails leaves the state as it was.
  //
  // `outputs` are lent: the next call may write over them. From the second run
  // on the same shapes, it neither plans nor allocates.
  absl::Status Run(ir::Arguments inputs, const RunOptions& options,
                   ir::Data& outputs);

  // Null unless runs choose tokens. The caller then fills it in before each.
  TokenChoice* token_choice() {
    return ChoosesTokens() ? &token_choice_ : nullptr;
  }
  // `datum`, or a copy of it if it is on the device.
  absl::StatusOr<ir::Datum> OnHost(const ir::Datum& datum) const;

  // Gives back the arenas and the plans. The state stays.
  void Trim();

  void Reset();
  // Forgets all but the first `length` tokens. State other than a cache cannot
  // go back, so CanRewind() is then false and only the current length and 0 are
  // allowed.
  absl::Status Rewind(int64_t length);
  bool CanRewind() const;
  // Copies, in the order of pairs(), in the form in which the model takes them.
  absl::StatusOr<ir::Data> Read() const;
  absl::Status Write(ir::Arguments state);

  // Whether a run after the first must have one token, as in a model that
  // chooses a branch by use_cache_branch.
  bool TakesOneTokenAtATime() const;

  // Whether sequences of different lengths can share a batch. Only then may the
  // following be called, and Read() and Rewind() need equal lengths.
  bool CanBatchUnequalLengths() const;
  // Keeps the first sequences, and adds empty ones.
  absl::Status SetSequenceCount(int64_t count);
  // Run() on the sequences from `first` on, as many as `inputs` have.
  absl::Status RunSequences(int64_t first, ir::Arguments inputs,
                            const RunOptions& options, ir::Data& outputs);
  absl::Status RewindSequence(int64_t sequence, int64_t length);
  // Copies the cached tokens of one sequence over those of another.
  absl::Status CopySequence(int64_t from, int64_t to);

 private:
  // What copies of a session share.
  struct Setup {
    std::shared_ptr<const Model> model;
    StateLayout layout;
    int64_t capacity;
    bool last_logits_only;
    // Without it, caches are plain tensors, which each run makes anew.
    std::optional<InPlaceModel> in_place;
    // The outputs that a run of each model leaves on a device.
    std::vector<size_t> kept_by_plain;
    std::vector<size_t> kept_by_in_place;
  };

  // One run: so many tokens for each of so many sequences.
  struct Step {
    int64_t first;
    int64_t batch;
    int64_t tokens;
  };

  explicit StatefulSession(std::shared_ptr<const Setup> setup);

  bool ChoosesTokens() const { return in_place_ && setup_->in_place->logits; }
  // Makes the caches hold so many sequences of so many tokens.
  absl::Status Reserve(int64_t sequences, int64_t length);
  absl::StatusOr<GeTensor> CopyOf(const ir::Datum& state) const;
  bool IsInPlace(const StateSlot& slot) const;
  absl::Status CheckInputs(ir::Arguments inputs) const;
  absl::Status CheckStep(const Step& step) const;
  absl::Status RequireEqualLengths() const;
  absl::Status RunInPlace(const Step& step, const RunOptions& options);
  absl::Status RunPlain(const Step& step, const RunOptions& options);
  absl::Status FeedTensors(const Step& step);
  absl::StatusOr<GeTensor> ReadCache(size_t index, int64_t rows,
                                     bool may_stay) const;
  void TakeOutputs(ir::Data& results, ir::Data& outputs);

  std::shared_ptr<const Setup> setup_;
  std::unique_ptr<DeviceMemory> device_;  // Null if the state is on the host.
  Session plain_;
  std::optional<Session> in_place_;

  // One for each sequence. It is empty until the state has a batch.
  std::vector<int64_t> lengths_;
  bool has_run_ = false;
  Caches caches_;
  ir::Data tensors_;  // The state that is not in `caches_`, by slot.
  StepInputs step_inputs_;
  TokenChoice token_choice_;

  // These are kept for their memory.
  ir::Data inputs_;
  ir::Data plain_results_;
  ir::Data in_place_results_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_STATEFUL_SESSION_H_
