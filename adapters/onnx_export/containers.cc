// Ops on sequences and optionals.

#include "ir/ops/containers.h"

#include "adapters/onnx_export/rules.h"

namespace ge::onnx_export {
namespace {

// What ONNX's sequences and optionals can hold.
constexpr TypeSet kContained = kMovable & ~SetOf({DT_BF16});

Value* LowerSequenceEmpty(Context& n) {
  const DataType dtype = n.op<ir::SequenceEmpty>().dtype;
  if (!Contains(kContained, dtype)) {
    return n.Refuse("ONNX has no sequences of ", dtype);
  }
  return n.Onnx("SequenceEmpty").Dtype("dtype", dtype).Emit();
}

Value* LowerSequenceOf(Context& n) {
  return n.Onnx("SequenceConstruct").Emit();
}

Value* LowerAtPosition(Context& n) {
  return n.Onnx(n.node().op().name(), {n.operand(0), n.AsScalar(n.operand(1))})
      .Emit();
}

// ONNX appends where there is no position.
Value* LowerSequenceInsert(Context& n) {
  const ir::Node* length = n.operand(1)->producer();
  const bool appends = length && length->Is<ir::SequenceLength>() &&
                       length->operand(0) == n.operand(0);
  return n
      .Onnx("SequenceInsert", {n.operand(0), n.operand(2),
                               appends ? nullptr : n.AsScalar(n.operand(1))})
      .Emit();
}

Value* LowerSequenceConcat(Context& n) {
  const auto [axis, stack] = n.op<ir::SequenceConcat>();
  return n.Onnx("ConcatFromSequence")
      .Int("axis", axis)
      .Int("new_axis", stack)
      .Emit();
}

Value* LowerOptionalOf(Context& n) {
  ir::ValueType held = n.result_type();
  held.is_optional = false;
  if (!Contains(kContained, held.dtype)) {
    return n.Refuse("ONNX has no optionals of ", held.dtype);
  }
  OperatorBuilder optional = n.Onnx("Optional");
  if (!n.operand(0)) optional.Type("type", held);
  return optional.Emit();
}

Value* LowerHasValue(Context& n) {
  return n.operand(0)->type.is_optional ? n.Onnx("OptionalHasElement").Emit()
                                        : n.Scalar(DT_BOOL, 1);
}

Value* LowerValueOf(Context& n) {
  return n.operand(0)->type.is_optional ? n.Onnx("OptionalGetElement").Emit()
                                        : n.operand(0);
}

}  // namespace

void AddContainerRules(Rules& rules) {
  rules.Refuse({"CastEach"},
               "ONNX cannot cast a sequence or an optional as a whole");
  rules.Add({"HasValue"}, LowerHasValue, kContained);
  rules.Add({"OptionalOf"}, LowerOptionalOf);
  rules.Add({"SequenceAt", "SequenceErase"}, LowerAtPosition, kContained);
  rules.Add({"SequenceConcat"}, LowerSequenceConcat, kContained);
  rules.Add({"SequenceEmpty"}, LowerSequenceEmpty);
  rules.Add({"SequenceInsert"}, LowerSequenceInsert, kContained);
  rules.Add({"SequenceLength"}, SameOperator, kContained);
  rules.Add({"SequenceOf"}, LowerSequenceOf, kContained);
  rules.Add({"ValueOf"}, LowerValueOf, kContained);
}

}  // namespace ge::onnx_export
