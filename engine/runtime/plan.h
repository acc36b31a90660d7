#ifndef GEARSHIFT_ENGINE_RUNTIME_PLAN_H_
#define GEARSHIFT_ENGINE_RUNTIME_PLAN_H_

#include <cstdint>
#include <functional>
#include <memory>
#include <optional>
#include <span>
#include <vector>

#include "engine/kernel/kernel.h"
#include "engine/runtime/buffer_assignment.h"
#include "engine/runtime/shape_binding.h"
#include "engine/runtime/shape_key.h"
#include "engine/runtime/stage.h"
#include "engine/runtime/step_report.h"
#include "engine/runtime/workspace.h"

namespace ge::engine {

// Indexed by node id.
using Kernels = std::vector<std::optional<Kernel>>;

class DeviceState;

// What one run lends to every stage.
struct RunContext {
  ThreadPool& pool;
  Workspace& workspace;
  const StepObserver& observer;
  DeviceState* devices = nullptr;  // Null in a model for the CPU alone.
};

// A stage bound to exact shapes: its launches, and a place for every value.
// `data`, here and below, holds the values that pass between segments, by id.
class Plan {
 public:
  // Reads the contents of the stage's `shaping_inputs`, and only the
  // descriptors of its other inputs. It shares with `earlier`, which is null or
  // a plan of the same stage, the launches whose types are the same.
  static absl::StatusOr<Plan> Create(const Stage& stage, const Kernels& kernels,
                                     const ir::Data& data,
                                     const Plan* earlier = nullptr);

  // Reads the stage's inputs from `data` and stores its outputs there. An
  // output that `data` holds already, in the right shape, is written over.
  absl::Status Run(const RunContext& context, ir::Data& data);

  int64_t arena_bytes() const { return buffers_.arena_bytes; }
  int64_t peak_live_bytes() const { return buffers_.peak_live_bytes; }

 private:
  struct BoundStep {
    const Stage::Step* step;
    std::shared_ptr<const Launch> launch;
  };

  explicit Plan(const Stage& stage);
  void AssignMemory();
  absl::Status PlaceOutputs(Workspace& workspace, ir::Data& data);
  absl::Status RunObserved(const BoundStep& bound, const Frame& frame,
                           const StepObserver& observer) const;

  const Stage* stage_;
  ShapeBinding shapes_;
  // The addresses of the values outside the arena, indexed by slot.
  std::vector<uint8_t*> bases_;
  std::vector<BoundStep> steps_;
  BufferAssignment buffers_;
  std::vector<GeTensorDesc> output_descs_;
  std::vector<uint8_t*> addresses_;  // Room for the frame of any step.
};

// The plans of one stage for the inputs that were seen last.
class PlanCache {
 public:
  absl::StatusOr<Plan*> Get(const Stage& stage, const Kernels& kernels,
                            const ir::Data& data);

 private:
  ShapeCache<Plan> plans_;
  ShapeKey key_;  // A member so that a run need not allocate.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_PLAN_H_
