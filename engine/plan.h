#ifndef GEARSHIFT_ENGINE_PLAN_H_
#define GEARSHIFT_ENGINE_PLAN_H_

#include <cstdint>
#include <functional>
#include <list>
#include <optional>
#include <span>
#include <vector>

#include "engine/buffer_assignment.h"
#include "engine/kernel.h"
#include "engine/stage.h"
#include "engine/step_report.h"
#include "engine/workspace.h"

namespace ge::engine {

// By node id.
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
  // Of the inputs that are not shaping ones, only the descriptors are read.
  static absl::StatusOr<Plan> Create(const Stage& stage, const Kernels& kernels,
                                     const ir::Data& data);

  // Reads the stage's inputs from `data` and stores its outputs there.
  absl::Status Run(const RunContext& context, ir::Data& data);

  int64_t arena_bytes() const { return buffers_.arena_bytes; }
  int64_t peak_live_bytes() const { return buffers_.peak_live_bytes; }

 private:
  struct BoundStep {
    const Stage::Step* step;
    Launch launch;
  };

  explicit Plan(const Stage& stage);
  absl::Status BindStep(const Stage::Step& step, const Kernels& kernels);
  absl::Status EvaluateNow(const Stage::Step& step);
  void AssignMemory();
  absl::Status PlaceOutputs(Workspace& workspace, ir::Data& data);
  absl::Status RunObserved(const BoundStep& bound, const Frame& frame,
                           const StepObserver& observer) const;

  const Stage* stage_;
  ir::Types types_;  // By slot, as are the next two.
  ir::Data known_;   // Constants, and what planning computed.
  std::vector<uint8_t*> bases_;
  std::vector<BoundStep> steps_;
  BufferAssignment buffers_;
  std::vector<GeTensorDesc> output_descs_;
  std::vector<uint8_t*> addresses_;  // Room for any one step's.
};

// The plans of one stage for the inputs that were seen last.
class PlanCache {
 public:
  static constexpr size_t kCapacity = 32;

  absl::StatusOr<Plan*> Get(const Stage& stage, const Kernels& kernels,
                            const ir::Data& data);

 private:
  struct Entry {
    std::vector<uint8_t> key;
    Plan plan;
  };

  std::list<Entry> entries_;  // The latest first.
  std::vector<uint8_t> key_;  // Kept to save allocating it.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_PLAN_H_
