#ifndef GEARSHIFT_ENGINE_SESSION_H_
#define GEARSHIFT_ENGINE_SESSION_H_

#include <cstdint>
#include <memory>

#include "base/status.h"
#include "engine/model.h"
#include "engine/step_report.h"  // IWYU pragma: export
#include "graph/graph.h"

namespace ge::engine {

// Runs a model, for one thread at a time. It owns an arena, and the plans for
// the input shapes that it saw last.
class Session {
 public:
  explicit Session(std::shared_ptr<const Model> model);
  ~Session();

  const Model& model() const { return *model_; }

  // `inputs` are in the order of the graph's; one without a value takes its
  // default. They are checked against the declared types, and only read. The
  // outputs, in the graph's order, share memory with nothing else.
  absl::StatusOr<ir::Data> Run(ir::Arguments inputs,
                               const StepObserver& observer = nullptr);

  // The size of the arena that a run on inputs of these exact types needs,
  // without running. Fails if shapes in the model depend on data.
  absl::StatusOr<int64_t> ArenaBytes(const ir::Types& inputs);

  // The most bytes alive at one step of that run: a bound on ArenaBytes().
  absl::StatusOr<int64_t> PeakLiveBytes(const ir::Types& inputs);

  // Gives back the arena and the plans.
  void Trim();

 private:
  struct State;

  std::shared_ptr<const Model> model_;
  std::unique_ptr<State> state_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_SESSION_H_
