#ifndef GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_
#define GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_

#include <utility>

#include "absl/functional/function_ref.h"
#include "engine/runtime/stage.h"
#include "graph/graph.h"

namespace ge::engine {

// The exact type of every value of a stage, for one set of input shapes, and
// the results of the stage's shape arithmetic. Every device binds shapes so.
class ShapeBinding {
 public:
  // Prepares one step that runs. Its results have their types by then.
  using StepBinder = absl::FunctionRef<absl::Status(
      const Stage::Step&, const ir::Operands&, const ir::Types& results)>;

  // It refers to `stage`.
  explicit ShapeBinding(const Stage& stage);

  // Each input needs one of these before Propagate(). One whose contents shape
  // other values needs those contents, or a type that has its elements.
  void SetInput(Slot slot, ir::ValueType type) {
    types_[slot] = std::move(type);
  }
  void SetInput(Slot slot, ir::Datum contents);

  // Goes through the steps in order. It evaluates those of shape arithmetic,
  // and calls `bind` for the others. An error names the node.
  absl::Status Propagate(StepBinder bind);

  const ir::ValueType& type(Slot slot) const { return types_[slot]; }
  // The data of a constant or of shape arithmetic. Other slots have no value.
  const ir::Datum& contents(Slot slot) const { return contents_[slot]; }

 private:
  absl::Status ReadConstants();
  absl::Status BindStep(const Stage::Step& step, const ir::Operands& operands,
                        StepBinder bind);
  absl::Status Evaluate(const Stage::Step& step);

  const Stage* stage_;
  ir::Types types_;
  ir::Data contents_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_
