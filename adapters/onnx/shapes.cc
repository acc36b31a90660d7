#include "ir/ops/shapes.h"

#include "adapters/onnx/dynamic_axes.h"
#include "adapters/onnx/operators.h"
#include "adapters/reshape_target.h"

// Operators that read or change shapes.
namespace ge::onnx {
namespace {

Value* Identity(NodeContext& n) { return n.input(0); }

Value* Shape(NodeContext& n) {
  return emit::Extents(n, n.input(0), n.GetInt("start", 0),
                       n.GetInt("end", INT64_MAX));
}

Value* Size(NodeContext& n) { return emit::Count(n, n.input(0)); }

Value* Reshape(NodeContext& n) {
  Value* x = n.input(0);
  Value* shape = n.version() < 5 ? n.Ints(n.GetInts("shape")) : n.input(1);
  if (!n.GetBool("allowzero", false)) {
    shape = CopyExtents(n, x, shape, ZeroCopies::kAlways);
  }
  return n.Emit(ir::Reshape{}, {x, shape});
}

Value* Flatten(NodeContext& n) {
  return FoldToMatrix(n, n.input(0), n.GetInt("axis", 1));
}

// For each axis, how many of those before it are not marked with 1.
Value* CountUnmarkedBefore(NodeContext& n, Value* marks, int64_t rank) {
  Value* all = emit::Iota(n, rank);
  Value* is_before = emit::Less(n, all, emit::Unsqueeze(n, all, {1}));
  return emit::Sum(n, emit::Where(n, is_before, emit::Sub(n, 1, marks), 0),
                   {1});
}

Value* SqueezeAtRunTime(NodeContext& n, Value* x, Value* axes) {
  const int64_t rank = n.RankOf(x);
  Value* marks = SpreadOverAxes(n, 1, axes, rank, 0);
  Value* targets = emit::Where(n, emit::Equal(n, marks, 0),
                               CountUnmarkedBefore(n, marks, rank), -1);
  Value* kept = emit::Iota(n, rank - LengthOf(n, axes));
  Value* matches = emit::Equal(n, emit::Unsqueeze(n, kept, {1}), targets);
  Value* extents = emit::Where(n, matches, emit::Shape(n, x), 0);
  return emit::Reshape(n, x, {emit::Sum(n, extents, {1})});
}

// Which axes go may depend on the input's shape, and then so does the rank.
Value* SqueezeAll(NodeContext& n, Value* x) {
  const auto dims = x->type.StaticShape();
  if (!dims) return SqueezeOnesAtRunTime(n, x, n.Int(1));
  emit::Axes axes;
  for (int64_t axis = 0; axis < std::ssize(*dims); ++axis) {
    if ((*dims)[axis] == 1) axes.push_back(axis);
  }
  return emit::Squeeze(n, x, axes);
}

Value* Squeeze(NodeContext& n) {
  Value* x = n.input(0);
  Value* axes = MovedInts(n, "axes", 1, 13);
  if (!axes || axes->type.ElementCount() == 0) return SqueezeAll(n, x);
  const auto known = KnownInts(axes);
  return known ? emit::Squeeze(n, x, *known) : SqueezeAtRunTime(n, x, axes);
}

Value* Unsqueeze(NodeContext& n) {
  Value* x = n.input(0);
  Value* axes = MovedInts(n, "axes", 1, 13);
  if (!axes) return n.Invalid("axes are required");
  if (const auto known = KnownInts(axes)) return emit::Unsqueeze(n, x, *known);
  const int64_t rank = n.RankOf(x) + LengthOf(n, axes);
  Value* marks = SpreadOverAxes(n, 1, axes, rank, 0);
  Value* extents = emit::Gather(n, emit::Ints(n, {emit::Shape(n, x), 1}),
                                CountUnmarkedBefore(n, marks, rank));
  return emit::Reshape(n, x,
                       {emit::Where(n, emit::Equal(n, marks, 0), extents, 1)});
}

// ONNX Runtime takes a scalar for a shape of one axis.
Value* Expand(NodeContext& n) {
  Value* shape = n.input(1);
  if (shape->type.rank() < 1) shape = emit::Reshape(n, shape, {-1});
  return n.Emit(ir::Expand{}, {n.input(0), shape});
}

Value* Tile(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t rank =
      !x->type.shape && n.input(1)->type.ElementCount().is_constant()
          ? LengthOf(n, n.input(1))
          : n.RankOf(x);
  Value* repeats = emit::Reshape(n, n.input(1), {rank});
  return TileOf(n, x, repeats, rank);
}

}  // namespace

void AddShapes(Bridge& bridge) {
  bridge.Add("Expand", Expand);
  bridge.Add("Flatten", Flatten);
  bridge.Add("Identity", Identity);
  bridge.Add("Reshape", Reshape);
  bridge.Add("Shape", Shape);
  bridge.Add("Size", Size);
  bridge.Add("Squeeze", Squeeze);
  bridge.Add("Tile", Tile);
  bridge.Add("Unsqueeze", Unsqueeze);
}

}  // namespace ge::onnx
