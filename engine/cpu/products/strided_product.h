#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_PRODUCT_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_PRODUCT_H_

#include <algorithm>
#include <cstdint>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/products/loops.h"
#include "engine/cpu/products/matmul_shape.h"
#include "formats/converter.h"

namespace ge::cpu {

// The loops for tensors of `dtype`, or null if there are none.
const ProductLoops* FindProductLoops(DataType dtype, Isa isa);

// Takes the last digit of a task's `index`, which picks one of the blocks of
// `size` that cover [0, count).
inline Range TakeBlock(int64_t& index, int64_t count, int64_t size) {
  const int64_t blocks = CeilDiv(count, size);
  const int64_t begin = index % blocks * size;
  index /= blocks;
  return {begin, std::min(count, begin + size)};
}

// The offsets of the rows that one pass reads, if they are `stride` apart.
Extents EvenlySpacedRows(int64_t stride, int64_t depth = kPassDepth);

// Runs a MatMul of any shape by tiles or by dot products, whichever is cheaper.
// It copies an operand only where the loops cannot read it well in place.
class StridedProduct {
 public:
  static absl::StatusOr<StridedProduct> Plan(MatMulShape shape, DataType dtype,
                                             Isa isa, const Blocking& blocking,
                                             int threads);

  int64_t scratch_bytes() const { return scratch_bytes_; }

  void Run(const uint8_t* a, const uint8_t* b, uint8_t* c, uint8_t* scratch,
           ThreadPool& pool) const;

 private:
  StridedProduct(MatMulShape shape, DataType dtype, Isa isa);

  // Computes C^T = B^T A^T instead.
  void Transpose();
  bool PrefersDots() const;
  absl::Status PlanDots();
  absl::Status PlanTiles(const Blocking& blocking, int threads);
  void SizeSmallTasks();
  // Plans a copy of `factor` with its lines in panels of `width`.
  absl::StatusOr<Converter> PlanPanels(const MatMulShape::Factor& factor,
                                       int64_t width) const;
  absl::Status MakeLinesContiguous(MatMulShape::Factor& factor,
                                   Converter& copy) const;

  void RunTask(int64_t index, const uint8_t* a, const uint8_t* b,
               uint8_t* c) const;
  // `block` has its matrices and rows, and points to their first column.
  void RunBlock(ProductBlock block, Range columns, Range depth) const;
  void AddParts(uint8_t* parts, uint8_t* c) const;

  MatMulShape shape_;
  DataType dtype_;
  Isa isa_;
  const ProductLoops* loops_;
  bool is_transposed_ = false;
  bool takes_dots_ = false;
  Converter copy_a_;
  Converter copy_b_;
  int64_t panel_width_ = 0;  // 0 unless B is copied to panels.
  ProductBlock strides_;
  Extents b_rows_;
  int64_t pass_depth_ = kPassDepth;
  // What one task takes.
  int64_t task_depth_ = 0;
  int64_t task_matrices_ = 1;
  int64_t task_rows_ = 0;
  int64_t task_columns_ = 0;
  int64_t parts_ = 1;
  int64_t scratch_bytes_ = 0;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_STRIDED_PRODUCT_H_
