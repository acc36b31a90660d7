#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_STATE_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_STATE_H_

#include <map>
#include <memory>
#include <set>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/compile/placement/block_pool.h"
#include "engine/compile/placement/device_ops.h"
#include "engine/compile/session.h"
#include "engine/runtime/plan.h"
#include "engine/runtime/shape_key.h"

namespace ge::engine {

// What a session keeps for the accelerators of its model: their queues, the
// device memory that holds values, and the bindings to shapes. The model must
// outlive it.
class DeviceState {
 public:
  explicit DeviceState(const Model& model);
  ~DeviceState();

  // Calls `run`, which runs the model's program. Before and after that, it
  // handles the stream, and the inputs and outputs in device memory.
  absl::StatusOr<ir::Data> RunModel(
      ir::Arguments inputs, const RunOptions& options,
      absl::FunctionRef<absl::StatusOr<ir::Data>(ir::Arguments)> run);

  // Runs an Offload or a Copy.
  absl::Status Run(const ir::Node& node, ir::Arguments operands,
                   ir::Results results, const StepObserver& observer);

 private:
  // The work queue of one accelerator, and the memory that it has allocated.
  struct Stream {
    std::unique_ptr<Queue> queue;
    BlockPool blocks;
  };
  struct Bound {
    std::vector<GeTensorDesc> descs;  // One for each output, as are `bytes`.
    std::vector<int64_t> bytes;
    std::shared_ptr<Binding> binding;  // Null if there is nothing to compute.
  };

  // A copy to the host whose only reader is a graph output.
  struct FinalCopy {
    const ir::Node* node;
    size_t output;
    // These are of the current run. The copy is skipped if the output is to
    // stay on the device, even if elsewhere, or if it was computed in `target`.
    bool stays = false;
    ir::Datum target;
  };

  Queue& QueueOf(const Accelerator& accelerator) const {
    return *streams_[accelerator.position].queue;
  }
  absl::Status Begin(const RunOptions& options);
  absl::Status End();
  absl::Status CheckCapturable(ir::Arguments inputs,
                               const RunOptions& options) const;
  void AimFinalCopies(ir::Arguments inputs, const RunOptions& options);
  bool Skips(const ir::Node& copy, const GeTensor& source) const;
  absl::Status PlaceOutputs(const RunOptions& options, ir::Data& outputs);
  absl::Status LendOutputs(const RunOptions& options, ir::Data& outputs);
  absl::Status Synchronize();
  absl::StatusOr<GeTensor> PlaceInput(const ir::Value& input,
                                      const GeTensor& tensor);

  absl::StatusOr<Buffer> Allocate(const Accelerator& accelerator,
                                  int64_t bytes);
  absl::StatusOr<GeTensor> Upload(const Accelerator& accelerator,
                                  const GeTensor& tensor);
  absl::StatusOr<GeTensor> Download(const Accelerator& accelerator,
                                    const GeTensor& tensor);

  absl::Status RunStep(const ir::Node& node, ir::Arguments operands,
                       ir::Results results);
  absl::Status RunPartition(const ir::Node& node, ir::Arguments operands,
                            ir::Results results);
  absl::StatusOr<Buffer> MemoryFor(const ir::Node& node, size_t result,
                                   const Bound& bound);
  absl::StatusOr<Bound*> FindBinding(const CompiledPartition& partition,
                                     ir::Arguments operands);
  absl::StatusOr<Bound> Bind(const CompiledPartition& partition,
                             ir::Arguments operands);

  const Model& model_;
  std::vector<Stream> streams_;  // Indexed by accelerator.
  // Declared after the streams, so that they are destroyed first.
  std::map<const CompiledPartition*, ShapeCache<Bound>> bindings_;
  // The caller's captured graphs use these, so they outlast their eviction.
  std::set<std::shared_ptr<Binding>> captured_bindings_;
  Workspace downloads_;
  std::vector<FinalCopy> final_copies_;
  // These are members only so that a run need not allocate them.
  ShapeKey key_;
  std::vector<const uint8_t*> sources_;
  std::vector<uint8_t*> targets_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_DEVICE_STATE_H_
