#include "ir/ops/movement.h"

#include <algorithm>

#include "adapters/onnx/dynamic_axes.h"
#include "adapters/onnx/empty_parts.h"
#include "adapters/onnx/operators.h"

// Operators that cut, join, pad and reorder tensors.
namespace ge::onnx {
namespace {

Value* Transpose(NodeContext& n) {
  Value* x = n.input(0);
  emit::Axes perm = n.GetInts("perm");
  if (perm.empty()) {
    perm = emit::AxisRange(0, n.RankOf(x));
    std::ranges::reverse(perm);
  }
  return n.Emit(ir::Transpose{perm}, {x});
}

Value* Concat(NodeContext& n) {
  const int64_t axis = n.version() < 4 ? n.GetInt("axis", 1) : n.GetInt("axis");
  return n.Emit(ir::Concat{axis}, FitEmptyParts(n, n.inputs(), axis));
}

// Parts of ceil(extent / parts), and what is left in the last. Null where they
// come out equal.
Value* UnevenSizes(NodeContext& n, Value* x, int64_t axis, int64_t parts) {
  const ir::Dim known = x->type.dim(axis);
  if (ir::DivideDown(known, parts) * parts == known) return nullptr;
  Value* extent = emit::Extent(n, x, axis);
  Value* size = emit::Div(n, emit::Add(n, extent, parts - 1), parts);
  emit::IntList sizes(parts - 1, size);
  sizes.emplace_back(emit::Sub(n, extent, emit::Mul(n, size, parts - 1)));
  return emit::Ints(n, sizes);
}

Values Split(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t axis = n.GetInt("axis", 0);
  const auto parts = static_cast<int64_t>(n.output_count());
  if (parts == 0 || n.GetInt("num_outputs", parts) != parts) {
    return {n.Invalid("cannot split into ", n.GetInt("num_outputs", parts),
                      " parts for ", parts, " outputs")};
  }
  Value* sizes = MovedInts(n, "split", 1, 13);
  if (sizes && sizes->type.ElementCount() == 0) sizes = nullptr;
  if (!sizes && n.version() >= 18) sizes = UnevenSizes(n, x, axis, parts);
  return n.EmitAll(MakeOp(ir::Split{.axis = axis, .parts = parts}), {x, sizes});
}

// Going backwards from before the first element, Python gives nothing, and ONNX
// starts at that element.
Value* ClampStarts(NodeContext& n, Value* x, const emit::Axes& axes,
                   Value* starts, Value* steps) {
  const auto at_least = [](const Value* values, int64_t bound) {
    const auto known = KnownInts(values);
    return known && std::ranges::all_of(
                        *known, [&](int64_t value) { return value >= bound; });
  };
  if (!steps || at_least(steps, 0) || at_least(starts, -1)) return starts;
  Value* extents = emit::Gather(n, emit::Shape(n, x), n.Ints(axes));
  return emit::Max(n, emit::Cast(n, starts, DT_INT64),
                   emit::Sub(n, 0, extents));
}

Value* Slice(NodeContext& n) {
  Value* x = n.input(0);
  Value* starts = MovedInts(n, "starts", 1, 10);
  Value* ends = MovedInts(n, "ends", 2, 10);
  Value* axes = MovedInts(n, "axes", 3, 10);
  Value* steps = n.optional_input(4);
  if (!starts || !ends) return n.Invalid("starts and ends are required");
  std::optional<emit::Axes> known =
      axes ? KnownInts(axes) : emit::AxisRange(0, LengthOf(n, starts));
  if (!known) {
    const int64_t rank = n.RankOf(x);
    starts = SpreadOverAxes(n, starts, axes, rank, 0);
    ends = SpreadOverAxes(n, ends, axes, rank, INT64_MAX);
    if (steps) steps = SpreadOverAxes(n, steps, axes, rank, 1);
    known = emit::AxisRange(0, rank);
  }
  starts = ClampStarts(n, x, *known, starts, steps);
  return n.Emit(ir::Slice{*known}, {x, starts, ends, steps});
}

// The operand of our Pad, from amounts for `axes` only.
Value* PadsForAllAxes(NodeContext& n, Value* x, Value* axes, Value* before,
                      Value* after) {
  const int64_t rank = n.RankOf(x);
  const auto known = KnownInts(axes);
  if (!known) {
    return emit::Ints(n, {SpreadOverAxes(n, before, axes, rank, 0),
                          SpreadOverAxes(n, after, axes, rank, 0)});
  }
  if (!n.ok() || rank == 0) return n.Ints({});
  emit::IntList pads(2 * rank, 0);
  for (int64_t i = 0; i < std::ssize(*known); ++i) {
    const int64_t axis = n.ResolveAxis((*known)[i], rank);
    pads[axis] = emit::Gather(n, before, i);
    pads[rank + axis] = emit::Gather(n, after, i);
  }
  return emit::Ints(n, pads);
}

Value* Pad(NodeContext& n) {
  Value* x = n.input(0);
  const auto mode = static_cast<ir::Pad::Mode>(
      n.GetChoice("mode", {"constant", "edge", "reflect", "wrap"}));
  Value* pads = MovedInts(n, n.version() < 2 ? "paddings" : "pads", 1, 11);
  if (!pads) return n.Invalid("pads are required");
  Value* value = n.version() < 11 && n.Has("value")
                     ? n.Scalar(x->type.dtype, n.GetFloat("value"))
                     : n.optional_input(2);
  const bool filled = mode == ir::Pad::Mode::kConstant && value &&
                      value->type.ElementCount() != 0;
  if (Value* axes = n.optional_input(3)) {
    const Values halves =
        emit::Split(n, emit::Reshape(n, pads, {2 * LengthOf(n, axes)}), 0, 2);
    pads = PadsForAllAxes(n, x, axes, halves[0], halves[1]);
  }
  return n.Emit(ir::Pad{mode},
                {x, pads, filled ? AsScalar(n, value) : nullptr});
}

Value* CenterCropPad(NodeContext& n) {
  Value* x = n.input(0);
  Value* axes = n.Ints(n.Has("axes") ? n.GetInts("axes")
                                     : emit::AxisRange(0, n.RankOf(x)));
  Value* growth = emit::Sub(n, emit::Cast(n, n.input(1), DT_INT64),
                            emit::Gather(n, emit::Shape(n, x), axes));
  Value* before = emit::Div(n, growth, 2);
  Value* after = emit::Sub(n, growth, before);
  return n.Emit(ir::Pad{}, {x, PadsForAllAxes(n, x, axes, before, after)});
}

// An [N, C, H, W] input, and the size of its blocks.
struct Blocks {
  explicit Blocks(NodeContext& n) : x(n.input(0)), size(n.GetInt("blocksize")) {
    constexpr int64_t kMaxSize = int64_t{1} << 20;
    if (size < 1 || size > kMaxSize) {
      n.Invalid("expected a blocksize from 1 to ", kMaxSize, ", got ", size);
      size = 1;
    }
    if (x->type.shape && x->type.rank() != 4) {
      n.Invalid("expected an input of rank 4, got ", x->type);
    }
  }
  Value* x;
  int64_t size;
};

Value* DepthToSpace(NodeContext& n) {
  const Blocks blocks(n);
  return DepthToSpaceOf(n, blocks.x, blocks.size,
                        n.GetChoice("mode", {"DCR", "CRD"}) == 1);
}

Value* SpaceToDepth(NodeContext& n) {
  const auto [x, size] = Blocks(n);
  Value* batch = emit::Extent(n, x, 0);
  Value* channels = emit::Extent(n, x, 1);
  Value* rows = emit::Div(n, emit::Extent(n, x, 2), size);
  Value* columns = emit::Div(n, emit::Extent(n, x, 3), size);
  Value* y = emit::Reshape(n, x, {batch, channels, rows, size, columns, size});
  y = emit::Transpose(n, y, {0, 3, 5, 1, 2, 4});
  return emit::Reshape(
      n, y, {batch, emit::Mul(n, channels, size * size), rows, columns});
}

}  // namespace

void AddMovement(Bridge& bridge) {
  bridge.Add("CenterCropPad", CenterCropPad);
  bridge.Add("Concat", Concat);
  bridge.Add("DepthToSpace", DepthToSpace);
  bridge.Add("Pad", Pad);
  bridge.Add("Slice", Slice);
  bridge.Add("SpaceToDepth", SpaceToDepth);
  bridge.Add("Split", Split);
  bridge.Add("Transpose", Transpose);
}

}  // namespace ge::onnx
