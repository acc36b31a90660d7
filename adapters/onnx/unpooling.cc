// Operators that put the cells of windows back into an image.

#include <vector>

#include "adapters/onnx/layers.h"
#include "ir/ops/indexing.h"
#include "ir/ops/movement.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::onnx {
namespace {

// The extents that the windows of a pool with the result `x` came from.
Value* UnpooledShape(NodeContext& n, Value* x) {
  const std::vector<int64_t> size = n.GetInts("kernel_shape");
  const std::vector<int64_t> strides = n.GetInts("strides");
  const std::vector<int64_t> pads = n.GetInts("pads");
  const size_t rank = size.size();
  Require(n, ir::CheckWindowList(size, rank, 1, "kernel_shape"));
  Require(n, ir::CheckWindowList(strides, rank, 1, "strides"));
  Require(n, ir::CheckWindowList(pads, 2 * rank, 0, "pads"));
  Require(n, ir::RequireRank(x->type, rank + 2, "by kernel_shape, the input"));
  if (!n.ok()) return n.Fail(n.status());
  emit::IntList shape = {emit::Extents(n, x, 0, 2)};
  for (size_t i = 0; i < rank; ++i) {
    Value* last = emit::Sub(n, emit::Extent(n, x, i + 2), 1);
    const int64_t padding =
        ir::EntryOr(pads, i, 0) + ir::EntryOr(pads, rank + i, 0);
    shape.emplace_back(emit::Add(
        n, emit::Mul(n, last, ir::EntryOr(strides, i, 1)), size[i] - padding));
  }
  return emit::Ints(n, shape);
}

// The indices count through the shape that the attributes imply. A larger
// output_shape adds zeros at the ends.
Value* MaxUnpool(NodeContext& n) {
  Value* x = n.input(0);
  Value* shape = UnpooledShape(n, x);
  Value* zeros =
      emit::Reshape(n, emit::Full(n, x->type.dtype, {shape}, 0), {-1});
  Value* flat = n.Emit(
      ir::ScatterElements{},
      {zeros, emit::Reshape(n, n.input(1), {-1}), emit::Reshape(n, x, {-1})});
  Value* y = emit::Reshape(n, flat, {shape});
  if (!n.has_input(2)) return y;
  Value* before = emit::Mul(n, shape, 0);
  return n.Emit(ir::Pad{},
                {y, emit::Ints(n, {before, emit::Sub(n, n.input(2), shape)})});
}

// How many blocks fit along each axis of the image.
Value* BlockCounts(NodeContext& n, const ir::Window& window, int64_t rank) {
  emit::IntList counts;
  for (int64_t i = 0; i < rank; ++i) {
    Value* padded = emit::Add(
        n, emit::Gather(n, n.input(1), i),
        ir::EntryOr(window.pads, i, 0) + ir::EntryOr(window.pads, rank + i, 0));
    Value* last_tap = emit::Sub(n, emit::Gather(n, n.input(2), i), 1);
    Value* reach = emit::Mul(n, last_tap, ir::EntryOr(window.dilations, i, 1));
    const int64_t stride = ir::EntryOr(window.strides, i, 1);
    counts.emplace_back(emit::Div(
        n, emit::Add(n, emit::Sub(n, padded, reach), stride - 1), stride));
  }
  return emit::Ints(n, counts);
}

// Adds each column's cells into the flattened image. Those that fall in the
// padding go to one more cell at its end.
Value* Col2Im(NodeContext& n) {
  Value* x = n.input(0);
  Value* image = n.input(1);
  const ir::Window window = GetWindow(n);
  if (!image->type.dim(0).is_constant())
    return n.Refuse("the length of image_shape must be fixed");
  const int64_t rank = image->type.dim(0).value();
  if (!CheckWindow(n, window, rank)) return n.Fail(n.status());
  Value* blocks = BlockCounts(n, window, rank);
  Value* cells = n.Int(0);
  Value* inside = n.Scalar(DT_BOOL, 1);
  Value* area = n.Int(1);
  for (int64_t axis = 0; axis < rank; ++axis) {
    Value* extent = emit::Gather(n, image, axis);
    Value* at = WindowCoordinates(n, window, n.input(2), blocks, rank, axis);
    inside = emit::And(n, inside, emit::LessOrEqual(n, 0, at));
    inside = emit::And(n, inside, emit::Less(n, at, extent));
    cells = emit::Add(n, emit::Mul(n, cells, extent), at);
    area = emit::Mul(n, area, extent);
  }
  Value* channels =
      emit::Div(n, emit::Extent(n, x, 1), emit::Extent(n, cells, 0));
  Value* planes = emit::Ints(n, {emit::Extent(n, x, 0), channels});
  Value* updates = emit::Reshape(n, x, {planes, emit::Count(n, cells)});
  Value* targets = emit::Reshape(n, emit::Where(n, inside, cells, area), {-1});
  Value* sums =
      n.Emit(ir::ScatterElements{.axis = 2, .update = ir::Update::kAdd},
             {emit::Full(n, x->type.dtype, {planes, emit::Add(n, area, 1)}, 0),
              emit::Expand(n, targets, {emit::Shape(n, updates)}), updates});
  return emit::Reshape(n, emit::Slice(n, sums, 2, 0, -1), {planes, image});
}

}  // namespace

void AddUnpooling(Bridge& bridge) {
  bridge.Add("Col2Im", Col2Im);
  bridge.Add("MaxUnpool", MaxUnpool);
}

}  // namespace ge::onnx
