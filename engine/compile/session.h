#ifndef GEARSHIFT_ENGINE_COMPILE_SESSION_H_
#define GEARSHIFT_ENGINE_COMPILE_SESSION_H_

#include <cmath>
#include <cstdint>
#include <functional>
#include <memory>
#include <span>

#include "base/status.h"
#include "engine/compile/model.h"
#include "engine/runtime/step_report.h"  // IWYU pragma: export
#include "graph/graph.h"

namespace ge::engine {

struct RunOptions {
  // The stream on which the model's device works, such as a cudaStream_t. If it
  // is given, a run may return before its outputs on the device are written,
  // and inputs on the device must not change until then. If it is null, the run
  // uses the session's own stream and waits for it.
  void* stream = nullptr;
  // Leaves every output tensor in the memory of the model's device.
  bool outputs_on_device = false;
  // These two end a run early. They are checked between steps, and inside long
  // ones.
  double timeout_seconds = INFINITY;
  std::function<bool()> cancelled;
  // The most host memory that the run may use for tensors. 0 is no limit.
  int64_t memory_limit = 0;
  // Tensors that the outputs are written to, in the graph's order. An output
  // that has one comes back without a value. A target must have the output's
  // type and shape, and may share memory with an input but not with another
  // target. After a failure its contents are unspecified.
  ir::Arguments targets;

  // These two are for state. The outputs with these positions stay on the
  // model's device if they are computed there.
  std::span<const size_t> kept_outputs;
  // Makes a run on the caller's stream wait for it too.
  bool waits = false;
};

// Runs a model, for one thread at a time. It owns an arena, and the plans for
// the input shapes that it saw last.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);
  ~Session();

  const Model& model() const { return *model_; }

  // `inputs` are in the order of the graph's inputs, and one without a value
  // takes its default. They are checked against the declared types, and are
  // only read. The outputs come in the graph's order, and share memory with
  // nothing else.
  absl::StatusOr<ir::Data> Run(ir::Arguments inputs,
                               const StepObserver& observer = nullptr) {
    return Run(inputs, RunOptions{}, observer);
  }
  // Inputs may be in the memory of a device that the model was compiled for.
  absl::StatusOr<ir::Data> Run(ir::Arguments inputs, const RunOptions& options,
                               const StepObserver& observer = nullptr);

  // Run() for a caller that is done with `outputs` of an earlier run. Those
  // that keep their shape are written over, so nothing need be allocated.
  absl::Status RunInto(ir::Arguments inputs, const RunOptions& options,
                       ir::Data& outputs,
                       const StepObserver& observer = nullptr);

  // The size of the arena that a run on inputs of these exact types needs,
  // without running. Fails if shapes in the model depend on data.
  absl::StatusOr<int64_t> ArenaBytes(const ir::Types& inputs);

  // The most bytes that are alive at any one step of such a run. It is a lower
  // bound on ArenaBytes().
  absl::StatusOr<int64_t> PeakLiveBytes(const ir::Types& inputs);

  // Gives back the arena and the plans.
  void Trim();

 private:
  struct State;

  absl::Status RunFittingModel(ir::Arguments inputs, const RunOptions& options,
                               ir::Data& outputs, const StepObserver& observer);
  absl::Status RunOwnModel(ir::Arguments inputs, const RunOptions& options,
                           ir::Data& outputs, const StepObserver& observer);
  absl::Status RunProgram(ir::Arguments inputs, const StepObserver& observer,
                          ir::Data& outputs);

  std::shared_ptr<const Model> model_;
  std::unique_ptr<State> state_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_SESSION_H_
