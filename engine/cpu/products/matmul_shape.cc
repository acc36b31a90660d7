#include "engine/cpu/products/matmul_shape.h"

#include <algorithm>
#include <span>
#include <utility>

namespace ge::cpu {
namespace {

MatMulShape::Factor FactorOf(const Extents& dims, bool depth_is_last) {
  if (dims.size() == 1) return {};
  const int64_t lines = dims[dims.size() - (depth_is_last ? 2 : 1)];
  const int64_t depth = dims[dims.size() - (depth_is_last ? 1 : 2)];
  return {Product(std::span(dims).first(dims.size() - 2)), lines,
          depth_is_last || lines == 1 || depth <= 1};
}

std::span<const int64_t> BatchOf(const Extents& dims) {
  return std::span(dims).first(std::max<size_t>(dims.size(), 2) - 2);
}

}  // namespace

MatMulShape::MatMulShape(const ir::MatMul& op, const Extents& a_dims,
                         const Extents& b_dims)
    : a(FactorOf(a_dims, !op.transpose_a)),
      b(FactorOf(b_dims, op.transpose_b)),
      depth(op.transpose_a && a_dims.size() > 1 ? a_dims.end()[-2]
                                                : a_dims.back()),
      batch_axes{{1, 0, 0}} {
  if (b.matrices == 1 && a.has_contiguous_lines) {
    a.lines *= std::exchange(a.matrices, 1);
    return;
  }
  const std::span left = BatchOf(a_dims);
  const std::span right = BatchOf(b_dims);
  for (size_t i = 1; i <= std::max(left.size(), right.size()); ++i) {
    const auto extent = [i](std::span<const int64_t> batch) {
      return i <= batch.size() ? batch[batch.size() - i] : 1;
    };
    const auto stride = [&](std::span<const int64_t> batch) {
      return extent(batch) == 1 ? 0 : Product(batch.last(i - 1));
    };
    const BatchAxis axis = {std::max(extent(left), extent(right)), stride(left),
                            stride(right)};
    BatchAxis& inner = batch_axes.back();
    if (inner.extent == 1) {
      inner = axis;
    } else if (axis.a_stride == inner.extent * inner.a_stride &&
               axis.b_stride == inner.extent * inner.b_stride) {
      inner.extent *= axis.extent;
    } else if (axis.extent > 1) {
      batch_axes.push_back(axis);
    }
    batches *= axis.extent;
  }
}

int64_t MatMulShape::DepthParts() const {
  // A part reads at least 2^17 elements, and 32 times as many as it writes.
  const int64_t least =
      std::max({kMaxFloatSumDepth, (int64_t{1} << 17) / (rows() + columns()),
                32 * std::min(rows(), columns())});
  // Where the results make enough tasks, parts only keep those short.
  const int64_t blocks = batches * CeilDiv(rows(), 48) *
                         CeilDiv(columns(), rows() > 12 ? 64 : 4096);
  return std::max<int64_t>(depth / (blocks < 16 ? least : 16 * least), 1);
}

bool MatMulShape::IsThin(Isa isa) const {
  // Packing pays only if many rows read each panel.
  const bool has_few_rows = rows() <= 12;
  // A microkernel's setup for each tile pays only over some depth.
  const bool is_tiny = depth <= 8 || std::max({rows(), columns(), depth}) <= 32;
  return has_few_rows || is_tiny || columns() < LanesOf(isa) ||
         DepthParts() > 1;
}

}  // namespace ge::cpu
