#include "ir/ops/pooling.h"

#include <vector>

#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reductions.h"

namespace ge::onnx {
namespace {

std::vector<int64_t> GetPoolSize(NodeContext& n) {
  if (!n.Has("kernel_shape"))
    n.Invalid("attribute \"kernel_shape\" is required");
  return n.GetInts("kernel_shape");
}

ir::Window GetPoolWindow(NodeContext& n) {
  ir::Window window = GetWindow(n);
  window.ceil_mode = n.GetBool("ceil_mode", false);
  return window;
}

emit::Axes SpatialAxes(NodeContext& n, const Value* x) {
  return emit::AxisRange(2, n.RankOf(x));
}

// Turns row-major offsets among the spatial axes of x into column-major ones.
Value* ToColumnMajor(NodeContext& n, Value* offsets, Value* x, int64_t rank) {
  Value* turned = n.Int(0);
  for (int64_t axis = rank - 1; axis >= 2; --axis) {
    Value* extent = emit::Extent(n, x, axis);
    turned = emit::Add(n, emit::Mul(n, turned, extent),
                       emit::Mod(n, offsets, extent));
    offsets = emit::Div(n, offsets, extent);
  }
  return turned;
}

Values MaxPool(NodeContext& n) {
  Value* x = n.input(0);
  const ir::MaxPool pool = {.size = GetPoolSize(n), .window = GetPoolWindow(n)};
  const bool column_major = n.GetBool("storage_order", false);
  Value* y = n.Emit(pool, {x});
  if (!n.has_output(1)) return {y};

  // ONNX's indices count through the whole tensor.
  const int64_t rank = std::ssize(pool.size) + 2;
  Value* offsets = n.Emit(ir::MaxPoolIndices{pool.size, pool.window}, {x});
  if (column_major) offsets = ToColumnMajor(n, offsets, x, rank);
  Value* planes = emit::Reshape(n, emit::Iota(n, emit::Count(n, x, 0, 2)),
                                {emit::Extents(n, x, 0, 2)});
  Value* starts = emit::Mul(n, planes, emit::Count(n, x, 2));
  return {y, emit::Add(n, offsets,
                       emit::Unsqueeze(n, starts, emit::AxisRange(2, rank)))};
}

Value* AveragePool(NodeContext& n) { return AveragePoolOf(n, n.input(0)); }

Value* GlobalAveragePool(NodeContext& n) {
  return GlobalAveragePoolOf(n, n.input(0));
}

Value* GlobalMaxPool(NodeContext& n) {
  Value* x = n.input(0);
  return n.Emit(ir::ReduceMax{.axes = SpatialAxes(n, x), .keep_dims = true},
                {x});
}

// The p-norm of the input, where `sum` adds up its powers.
Value* LpNorm(NodeContext& n, auto sum) {
  Value* x = n.input(0);
  const int64_t p = n.GetInt("p", 2);
  if (p < 1) return n.Invalid("attribute \"p\" must be positive, got ", p);
  Value* powers = emit::Pow(n, n.Emit(ir::Abs{}, {emit::Widen(n, x)}), p);
  return emit::Cast(n, emit::Pow(n, sum(powers), 1.0 / p), x->type.dtype);
}

Value* LpPool(NodeContext& n) {
  return LpNorm(n, [&](Value* x) {
    Value* ones =
        emit::Full(n, x->type.dtype, {1, 1, n.Ints(GetPoolSize(n))}, 1);
    Value* planes = emit::Reshape(
        n, x, {emit::Count(n, x, 0, 2), 1, emit::Extents(n, x, 2)});
    Value* sums = n.Emit(ir::Conv{.window = GetPoolWindow(n)}, {planes, ones});
    return emit::Reshape(
        n, sums, {emit::Extents(n, x, 0, 2), emit::Extents(n, sums, 2)});
  });
}

Value* GlobalLpPool(NodeContext& n) {
  return LpNorm(n, [&](Value* x) {
    return emit::Sum(n, x, SpatialAxes(n, x), /*keep_dims=*/true);
  });
}

}  // namespace

Value* AveragePoolOf(NodeContext& n, Value* x) {
  return n.Emit(
      ir::AveragePool{.size = GetPoolSize(n),
                      .window = GetPoolWindow(n),
                      .count_padding = n.GetBool("count_include_pad", false)},
      {x});
}

Value* GlobalAveragePoolOf(NodeContext& n, Value* x) {
  return emit::Mean(n, x, SpatialAxes(n, x), /*keep_dims=*/true);
}

void AddPooling(Bridge& bridge) {
  bridge.Add("AveragePool", AveragePool);
  bridge.Add("GlobalAveragePool", GlobalAveragePool);
  bridge.Add("GlobalLpPool", GlobalLpPool);
  bridge.Add("GlobalMaxPool", GlobalMaxPool);
  bridge.Add("LpPool", LpPool);
  bridge.Add("MaxPool", MaxPool);
}

}  // namespace ge::onnx
