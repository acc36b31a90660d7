#ifndef GEARSHIFT_ENGINE_STATE_STEP_INPUTS_H_
#define GEARSHIFT_ENGINE_STATE_STEP_INPUTS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/state/state_layout.h"
#include "graph/datum.h"

namespace ge::engine {

// A tensor of integers that is filled anew for each run, in the same memory
// while its shape stays.
class CounterInput {
 public:
  // Gives element i the value `value_of(i)`.
  absl::StatusOr<GeTensor> Fill(DataType dtype, std::span<const int64_t> dims,
                                absl::FunctionRef<int64_t(int64_t)> value_of);

 private:
  ir::Datum tensor_;
  std::vector<int64_t> values_;
};

// Supplies the inputs that only say where a run is in its sequences. It
// remembers which tokens were padding, so that later runs may leave the mask
// out.
class StepInputs {
 public:
  struct Wishes {
    bool mask;  // Whether the model reads attention_mask.
    bool cache_branch;
    bool last_logits_only;
  };

  StepInputs() = default;
  StepInputs(const StepInputs&) = delete;
  StepInputs& operator=(const StepInputs&) = delete;

  void CopyMask(const StepInputs& other) {
    mask_ = other.mask_;
    needs_mask_ = other.needs_mask_;
  }

  // Takes the mask for a run of `tokens` after `lengths`: the one in `inputs`,
  // or else the last with ones appended.
  absl::Status Begin(const StateLayout& layout, ir::Arguments inputs,
                     std::span<const int64_t> lengths, int64_t tokens);
  bool is_padded() const { return !pending_.empty(); }
  // Gives a value to each input of the layout that has none.
  absl::Status Supply(const ir::Graph& graph, const StateLayout& layout,
                      const Wishes& wishes, ir::Data& inputs);
  // Keeps the mask of a run that has succeeded.
  void Commit() {
    mask_.swap(pending_);
    needs_mask_ = false;
  }
  void Rewind(int64_t length);
  // For caches of `length` tokens that were assigned. After padded runs nothing
  // tells whether these are padded too, so the next run must give a mask.
  void Assign(int64_t length);

  // The lengths of the run's sequences before it.
  absl::StatusOr<GeTensor> Starts();
  // The same as a scalar, where they are equal.
  absl::StatusOr<GeTensor> Start();
  // An empty tensor of [length, 0].
  absl::StatusOr<GeTensor> Ruler(int64_t length);

 private:
  // A row for each sequence, with 0 for padding. Empty if there is none.
  using Mask = std::vector<std::vector<uint8_t>>;

  absl::Status ReadMask(const GeTensor& given);
  int64_t PositionOf(int64_t sample, int64_t token) const;

  Mask mask_;
  Mask pending_;
  bool needs_mask_ = false;
  std::span<const int64_t> lengths_;
  int64_t tokens_ = 0;

  CounterInput attention_mask_;
  CounterInput position_ids_;
  CounterInput cache_position_;
  CounterInput num_logits_to_keep_;
  CounterInput use_cache_branch_;
  CounterInput starts_;
  CounterInput start_;
  CounterInput ruler_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_STEP_INPUTS_H_
