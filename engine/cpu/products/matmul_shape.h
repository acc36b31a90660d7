#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_MATMUL_SHAPE_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_MATMUL_SHAPE_H_

#include <cstdint>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "ir/ops/contractions.h"

namespace ge::cpu {

// A MatMul of exact shapes. If B is one matrix, a batch of A counts as rows.
struct MatMulShape {
  // One operand. Its lines are the rows of A, or the columns of B.
  struct Factor {
    int64_t matrices = 1;
    int64_t lines = 1;
    bool has_contiguous_lines = true;
  };
  // An axis of the result's batch. Its strides count matrices.
  struct BatchAxis {
    int64_t extent;
    int64_t a_stride;
    int64_t b_stride;
  };

  MatMulShape(const ir::MatMul& op, const Extents& a_dims,
              const Extents& b_dims);

  int64_t rows() const { return a.lines; }
  int64_t columns() const { return b.lines; }
  int64_t results() const { return batches * rows() * columns(); }
  // Into how many parts the depth is cut, whose sums are added at the end. It
  // does not depend on the threads, so neither does the result.
  int64_t DepthParts() const;
  // Whether a float32 product is faster in place than with B packed in the
  // panels of a microkernel on each run.
  bool IsThin(Isa isa) const;

  Factor a;
  Factor b;
  int64_t depth;
  int64_t batches = 1;
  std::vector<BatchAxis> batch_axes;  // The innermost first. Never empty.
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_MATMUL_SHAPE_H_
