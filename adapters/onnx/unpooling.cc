// Operators that put the cells of windows back into an image.

#include <vector>

#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/positional.h"
#include "ir/ops/reductions.h"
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

// The indices of MaxUnpool, read as offsets into a tensor of some shape.
struct IndexReading {
  Value* offsets;  // Of the same cells in the result.
  Value* fits;     // Whether each cell lies in the window that it came from.
};

IndexReading ReadIndices(NodeContext& n, Value* shape, Value* result_shape) {
  const std::vector<int64_t> size = n.GetInts("kernel_shape");
  const int64_t rank = std::ssize(size) + 2;
  Value* rest = n.input(1);
  Value* offsets = n.Int(0);
  Value* stride = n.Int(1);
  Value* fits = n.Scalar(DT_BOOL, 1);
  for (int64_t axis = rank - 1; axis >= 2; --axis) {
    Value* extent = emit::Gather(n, shape, axis);
    Value* cell = emit::Mod(n, rest, extent);
    rest = emit::Div(n, rest, extent);
    offsets = emit::Add(n, offsets, emit::Mul(n, cell, stride));
    stride = emit::Mul(n, stride, emit::Gather(n, result_shape, axis));

    Value* windows = emit::Iota(n, emit::Extent(n, n.input(0), axis));
    Value* starts = emit::Sub(
        n,
        emit::Mul(n, windows, ir::EntryOr(n.GetInts("strides"), axis - 2, 1)),
        ir::EntryOr(n.GetInts("pads"), axis - 2, 0));
    Value* tap = emit::Sub(n, cell, emit::AlongAxis(n, starts, axis, rank));
    fits = emit::And(n, fits, emit::LessOrEqual(n, 0, tap));
    fits = emit::And(n, fits, emit::Less(n, tap, size[axis - 2]));
  }
  return {emit::Add(n, offsets, emit::Mul(n, rest, stride)),
          n.Emit(ir::ReduceMin{.axes = emit::AxisRange(0, rank)}, {fits})};
}

// The indices count through output_shape, as in PyTorch and ONNX Runtime. In
// the standard's example they count through the shape that the attributes
// imply, so that reading is taken where only it puts them in their windows.
Value* MaxUnpool(NodeContext& n) {
  Value* x = n.input(0);
  Value* indices = n.input(1);
  Value* implied = UnpooledShape(n, x);
  if (!n.ok()) return implied;
  Value* shape = n.has_input(2) ? n.input(2) : implied;
  const bool is_implied =
      shape->type.elements && shape->type.elements == implied->type.elements;
  if (n.has_input(2) && !is_implied) {
    const IndexReading other = ReadIndices(n, implied, shape);
    Value* misfits = n.Emit(ir::Not{}, {ReadIndices(n, shape, shape).fits});
    indices = emit::Where(n, emit::And(n, misfits, other.fits), other.offsets,
                          indices);
  }
  Value* zeros =
      emit::Reshape(n, emit::Full(n, x->type.dtype, {shape}, 0), {-1});
  Value* flat = n.Emit(
      ir::ScatterElements{},
      {zeros, emit::Reshape(n, indices, {-1}), emit::Reshape(n, x, {-1})});
  return emit::Reshape(n, flat, {shape});
}

Value* Col2Im(NodeContext& n) {
  return n.Emit(ir::Col2Im{GetWindow(n)}, n.inputs());
}

}  // namespace

void AddUnpooling(Bridge& bridge) {
  bridge.Add("Col2Im", Col2Im);
  bridge.Add("MaxUnpool", MaxUnpool);
}

}  // namespace ge::onnx
