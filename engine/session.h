#ifndef GEARSHIFT_ENGINE_SESSION_H_
#define GEARSHIFT_ENGINE_SESSION_H_

#include <cstdint>
#include <functional>
#include <memory>

#include "base/status.h"
#include "engine/model.h"
#include "graph/graph.h"

namespace ge::engine {

class ProgramState;

// One step of a run, as an observer sees it.
struct StepReport {
  const ir::Node& node;  // In Model::graph(), or in one of its subgraphs.
  double seconds;
  // With exact shapes, in their storage form. Valid only during the call.
  ir::Arguments operands;
  ir::Arguments results;
};
using StepObserver = std::function<void(const StepReport&)>;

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

  // Gives back the arena and the plans.
  void Trim();

 private:
  std::shared_ptr<const Model> model_;
  std::unique_ptr<ProgramState> state_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_SESSION_H_
