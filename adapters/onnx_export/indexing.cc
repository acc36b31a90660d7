// Ops that find, read or write elements by their indices.

#include "ir/ops/indexing.h"

#include <array>
#include <string_view>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/movement.h"
#include "ir/ops/searching.h"

namespace ge::onnx_export {
namespace {

template <typename Op>
Value* LowerGather(Context& n) {
  return n.Onnx(Op::kTraits.name).Int("axis", n.op<Op>().axis).Emit();
}

Value* LowerGatherND(Context& n) {
  return n.Onnx("GatherND", {n.operand(0), n.Int64s(n.operand(1))})
      .Int("batch_dims", n.op<ir::GatherND>().batch_dims)
      .Emit();
}

OperatorBuilder& WithReduction(OperatorBuilder& scatter, ir::Update update) {
  constexpr auto kNames =
      std::to_array<std::string_view>({"none", "add", "mul", "max", "min"});
  if (update == ir::Update::kReplace) return scatter;
  return scatter.Since(update <= ir::Update::kMul ? 16 : 18)
      .String("reduction", kNames[static_cast<int>(update)]);
}

Value* LowerScatterElements(Context& n) {
  const auto& op = n.op<ir::ScatterElements>();
  Values in = n.node().operands();
  if (op.broadcast) in[1] = emit::Expand(n, in[1], {emit::Shape(n, in[2])});
  // ONNX Runtime combines no 16-bit floats.
  if (op.update != ir::Update::kReplace && IsFloat(n.dtype()) &&
      BitWidth(n.dtype()) < 32) {
    return n.As(n.dtype(), n.Emit(op, {emit::Widen(n, in[0]), in[1],
                                       emit::Widen(n, in[2])}));
  }
  return WithReduction(n.Onnx("ScatterElements", in).Int("axis", op.axis),
                       op.update)
      .Emit();
}

Value* LowerScatterND(Context& n) {
  OperatorBuilder scatter =
      n.Onnx("ScatterND", {n.operand(0), n.Int64s(n.operand(1)), n.operand(2)});
  return WithReduction(scatter, n.op<ir::ScatterND>().update).Emit();
}

Value* LowerArgMax(Context& n) {
  const auto& op = n.op<ir::ArgMax>();
  return n.Onnx(op.smallest ? "ArgMin" : "ArgMax")
      .Int("axis", op.axis)
      .Int("keepdims", 0)
      .Int("select_last_index", op.last)
      .Emit();
}

Values LowerTopK(Context& n) {
  const auto& op = n.op<ir::TopK>();
  Value* k = n.Int64s(n.operand(1));
  if (k->type.rank() != 1) k = emit::Reshape(n, k, {1});
  return n.Onnx("TopK", {n.operand(0), k})
      .Int("axis", op.axis)
      .Int("largest", !op.smallest)
      .EmitAll();
}

Value* LowerNonZero(Context& n) {
  Value* x = n.operand(0);
  if (!Contains(kIndexTypes | SetOf({DT_FLOAT, DT_UINT8}), n.dtype())) {
    x = n.As(DT_BOOL, x);
  }
  if (x->type.rank() != 0) return n.Onnx("NonZero", {x}).Emit();
  // Runtimes disagree on how many coordinates a scalar has.
  return emit::Slice(n, n.Emit(ir::NonZero{}, {emit::Unsqueeze(n, x, {0})}), 0,
                     0, 0);
}

// ONNX's first result is the distinct slices themselves.
Values LowerUnique(Context& n) {
  const ir::ValueType& positions = n.result_type();
  const Values results =
      n.Onnx("Unique")
          .Int("axis", 0)
          .Int("sorted", n.op<ir::Unique>().sorted)
          .EmitAll({{.dtype = n.dtype()}, positions, positions, positions});
  return {results.begin() + 1, results.end()};
}

}  // namespace

void AddIndexingRules(Rules& rules) {
  constexpr TypeSet kOrdered =
      kIeeeFloats | kBytes | kIndexTypes | SetOf({DT_UINT64});
  rules.Add({"ArgMax"}, LowerArgMax, kOrdered);
  rules.Add({"Gather"}, LowerGather<ir::Gather>, kMovable);
  rules.Add({"GatherElements"}, LowerGather<ir::GatherElements>, kMovable);
  rules.Add({"GatherND"}, LowerGatherND, kMovable);
  rules.Add({"NonZero"}, LowerNonZero);
  rules.Add({"ScatterElements"}, LowerScatterElements, kMovable);
  rules.Add({"ScatterND"}, LowerScatterND, kMovable);
  rules.Add({"TopK"}, LowerTopK, kOrdered);
  rules.Add({"Unique"}, LowerUnique,
            kIeeeFloats | SetOf({DT_INT8, DT_INT64, DT_UINT64, DT_STRING}));
}

}  // namespace ge::onnx_export
