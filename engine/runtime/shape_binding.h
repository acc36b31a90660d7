#ifndef GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_
#define GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_

#include <utility>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/runtime/stage.h"
#include "graph/graph.h"

namespace ge::engine {

// Makes the tensor whose elements an exact type lists.
absl::StatusOr<GeTensor> TensorOfElements(const ir::ValueType& type);

// The exact type of every value of a stage for one set of input shapes, and the
// results of the stage's shape arithmetic. Every device uses it to bind shapes.
// It can be given other inputs afterwards, and then redoes only what they
// change.
class ShapeBinding {
 public:
  // Prepares one step that runs. Its results have their types by then.
  using StepBinder = absl::FunctionRef<absl::Status(
      const Stage::Step&, const ir::Operands&, const ir::Types& results)>;

  // `stage` must outlive this object.
  explicit ShapeBinding(const Stage& stage);

  // Call one of these for each input before Propagate(). If other shapes are
  // computed from an input's contents, give those contents, or a type that
  // lists its elements.
  void SetInput(Slot slot, ir::ValueType type) { Set(slot, std::move(type)); }
  void SetInput(Slot slot, ir::Datum contents);

  // Goes through the steps in order. It evaluates the steps that are shape
  // arithmetic, and calls `bind` for the others. It skips a step whose operands
  // are as they were the last time. An error names the node, and leaves this
  // object unusable.
  absl::Status Propagate(StepBinder bind);

  const ir::ValueType& type(Slot slot) const { return types_[slot]; }
  // The data of a constant or of shape arithmetic. Other slots have no value.
  const ir::Datum& contents(Slot slot) const { return contents_[slot]; }

 private:
  void Set(Slot slot, ir::ValueType type, ir::Datum contents = {});
  absl::Status ReadConstants();
  absl::Status BindStep(const Stage::Step& step, const ir::Operands& operands,
                        StepBinder bind);
  absl::Status Evaluate(const Stage::Step& step, const ir::Types& types);

  const Stage* stage_;
  ir::Types types_;
  ir::Data contents_;
  bool is_first_time_ = true;
  std::vector<bool> changed_;  // Since the last Propagate().
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_SHAPE_BINDING_H_
