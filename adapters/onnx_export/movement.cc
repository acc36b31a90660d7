// Ops that reshape, cut, join, pad and reorder tensors.

#include "ir/ops/movement.h"

#include <algorithm>
#include <array>
#include <optional>
#include <string_view>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "graph/string_tensor.h"
#include "ir/ops/positional.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"

namespace ge::onnx_export {
namespace {

// The target of a Reshape in ONNX's shorthand, where 0 copies an extent of `x`.
std::optional<std::vector<int64_t>> ConstantTarget(const ir::ValueType& x,
                                                   const ir::Dims& target) {
  std::vector<int64_t> entries;
  for (const ir::Dim& entry : target) {
    if (entry.is_constant() && entry != 0) {
      entries.push_back(entry.value());
    } else if (entry == x.dim(std::ssize(entries))) {
      entries.push_back(0);
    } else {
      return std::nullopt;
    }
  }
  return entries;
}

Value* LowerReshape(Context& n) {
  Value* x = n.operand(0);
  const std::optional<ir::Dims>& target = n.operand(1)->type.elements;
  const auto entries = target ? ConstantTarget(x->type, *target) : std::nullopt;
  if (entries) return n.Onnx("Reshape", {x, n.Ints(*entries)}).Emit();
  return n.Onnx("Reshape", {x, n.Int64s(n.operand(1))})
      .Since(14)
      .Int("allowzero", 1)
      .Emit();
}

template <typename Op>
Value* LowerAxesChange(Context& n) {
  const emit::Axes& axes = n.op<Op>().axes;
  if (axes.empty()) return n.operand(0);
  return n.Onnx(Op::kTraits.name, {n.operand(0), n.Ints(axes)}).Emit();
}

Value* LowerExpand(Context& n) {
  return n.Onnx("Expand", {n.operand(0), n.Int64s(n.operand(1))}).Emit();
}

// A transpose that another lowering added merges with the one before it.
Value* LowerTranspose(Context& n) {
  Value* x = n.operand(0);
  emit::Axes perm = n.op<ir::Transpose>().perm;
  const int64_t rank = std::ssize(perm);
  for (int64_t& axis : perm) axis = ir::FromStart(axis, rank);
  const ir::Node* inner = x->producer();
  if (inner && inner->Is<ir::Transpose>() &&
      (x->name.empty() || n.node().result()->name.empty())) {
    for (int64_t& axis : perm) {
      axis = ir::FromStart(inner->As<ir::Transpose>()->perm[axis], rank);
    }
    x = inner->operand(0);
  }
  if (std::ranges::is_sorted(perm)) return x;
  return n.Onnx("Transpose", {x}).Ints("perm", perm).Emit();
}

Value* LowerConcat(Context& n) {
  return n.Onnx("Concat").Int("axis", n.op<ir::Concat>().axis).Emit();
}

Values LowerSplit(Context& n) {
  const auto [axis, parts] = n.op<ir::Split>();
  OperatorBuilder split =
      n.Onnx("Split", {n.operand(0), n.Int64s(n.operand(1))});
  if (!n.operand(1) && n.opset() >= 18) split.Int("num_outputs", parts);
  return split.Int("axis", axis).EmitAll();
}

bool AreAllAtLeast(const Value* values, int64_t bound) {
  const auto known = emit::ConstantInts(values);
  return known && std::ranges::all_of(
                      *known, [&](int64_t value) { return value >= bound; });
}

Value* LowerSlice(Context& n) {
  const emit::Axes& axes = n.op<ir::Slice>().axes;
  Value* x = n.operand(0);
  if (axes.empty()) return x;
  Value* starts = n.Int64s(n.operand(1));
  Value* ends = n.Int64s(n.operand(2));
  Value* steps = n.Int64s(n.operand(3));
  // Going backwards from before the first element gives nothing. ONNX would
  // start at that element.
  if (steps && !AreAllAtLeast(steps, 0) && !AreAllAtLeast(starts, -1)) {
    Value* extents = emit::Gather(n, emit::Shape(n, x), n.Ints(axes));
    Value* is_empty =
        emit::And(n, emit::Less(n, steps, 0),
                  emit::Less(n, starts, emit::Sub(n, 0, extents)));
    ends = emit::Where(n, is_empty, 0, ends);
  }
  return n.Onnx("Slice", {x, starts, ends, n.Ints(axes), steps}).Emit();
}

// ONNX Runtime pads no strings, so this pads their positions.
Value* PadStrings(Context& n) {
  Value* x = n.operand(0);
  Value* filler = n.operand(2);
  if (filler == nullptr) {
    filler = n.Constant(*MakeStringTensor({}, std::vector<std::string>(1)));
  }
  Value* count = emit::Count(n, x);
  Value* positions =
      n.Emit(n.op<ir::Pad>(),
             {emit::Reshape(n, emit::Iota(n, count), {emit::Shape(n, x)}),
              n.operand(1), count});
  Value* table = emit::Concat(
      n, {emit::Reshape(n, x, {count}), emit::Reshape(n, filler, {1})}, 0);
  return emit::Gather(n, table, positions);
}

Value* LowerPad(Context& n) {
  constexpr auto kModes =
      std::to_array<std::string_view>({"constant", "edge", "reflect", "wrap"});
  if (n.operand(0)->type.rank() == 0) return n.operand(0);
  if (n.dtype() == DT_STRING) return PadStrings(n);
  const ir::Pad::Mode mode = n.op<ir::Pad>().mode;
  if (mode == ir::Pad::Mode::kWrap) n.NeedOpset(19);
  return n
      .Onnx("Pad",
            {n.operand(0), n.Int64s(n.operand(1)), n.AsScalar(n.operand(2))})
      .String("mode", kModes[static_cast<int>(mode)])
      .Emit();
}

Value* LowerTrilu(Context& n) {
  return n.Onnx("Trilu").Since(14).Int("upper", n.op<ir::Trilu>().upper).Emit();
}

// ONNX knows only the logical layout.
Value* LowerTransData(Context& n) { return n.operand(0); }

}  // namespace

void AddMovementRules(Rules& rules) {
  rules.Add({"Concat"}, LowerConcat, kMovable);
  rules.Add({"Expand"}, LowerExpand, kMovable);
  rules.Add({"Pad"}, LowerPad, kMovable & ~kShorts);
  rules.Add({"Reshape"}, LowerReshape, kMovable);
  rules.Add({"Slice"}, LowerSlice, kMovable);
  rules.Add({"Split"}, LowerSplit, kMovable);
  rules.Add({"Squeeze"}, LowerAxesChange<ir::Squeeze>, kMovable);
  rules.Add({"TransData"}, LowerTransData);
  rules.Add({"Transpose"}, LowerTranspose, kMovable);
  rules.Add({"Trilu"}, LowerTrilu,
            kMovable & ~kBytes & ~kShorts & ~SetOf({DT_UINT32}));
  rules.Add({"Unsqueeze"}, LowerAxesChange<ir::Unsqueeze>, kMovable);
}

}  // namespace ge::onnx_export
