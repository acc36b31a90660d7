#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_LOOPS_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_LOOPS_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// The vector loops of products whose operands are read in place. Strides and
// offsets count elements.
namespace ge::cpu {

inline constexpr int64_t kStridedTileRows = 6;

// Over so many terms, loading and storing a tile's sums costs little, and a
// float32 sum is still accurate.
inline constexpr int64_t kPassDepth = 256;

// A batch of matrices.
template <typename Void>
struct StridedMatrices {
  Void* data = nullptr;
  int64_t batch_stride = 0;
  int64_t row_stride = 0;
  int64_t column_stride = 1;
};

// C = A B, or C += A B, for each of `count` matrices.
struct ProductBlock {
  int64_t count = 1;
  int64_t rows = 0;
  int64_t columns = 0;
  int64_t depth = 0;
  StridedMatrices<const void> a;
  StridedMatrices<const void> b;
  StridedMatrices<void> c;
  const int64_t* b_rows = nullptr;  // The offset of each row of B, for tiles.
  bool accumulates = false;
};

// A row whose elements [begin, end) are read from `source` on. The rest are 0.
struct PaddedRow {
  int64_t source;
  int64_t begin;
  int64_t end;
};

struct ProductLoops {
  int64_t element_size;
  int64_t lanes;
  int64_t panel_width;  // The columns of a full tile.

  // Keeps tiles of C in registers, and adds multiples of B's rows to them. The
  // rows of B and C must be contiguous.
  void (*multiply_tiles)(const ProductBlock&);
  // Takes each element of C as a dot product. The rows of A and the columns of
  // B must be contiguous. It is fastest with more rows than columns.
  void (*multiply_dots)(const ProductBlock&);

  void (*add)(const void* x, const void* y, int64_t count, void* out);
  // Copies `columns` elements of each row to a panel, and pads them with zeros.
  void (*pack_panel)(const void* in, std::span<const int64_t> rows,
                     int64_t columns, void* panel);
  // Writes rows of `width` elements, whose sources are `step` apart.
  void (*pad_rows)(const void* in, std::span<const PaddedRow> rows,
                   int64_t step, int64_t width, void* out);
  // Copies a matrix, and adds bias[r] to row r unless `bias` is null.
  void (*copy_rows)(const void* in, int64_t in_stride, const void* bias,
                    int64_t rows, int64_t columns, void* out,
                    int64_t out_stride);
};

// Integers wrap, so the loops of signed and unsigned ones are the same.
enum class LoopType { kFloat32, kFloat64, kInt32, kInt64 };
const ProductLoops& ProductLoopsFor(Isa isa, LoopType type);

// Applies `finish` to a contiguous matrix of sums. `out` may be `sums`.
using FinishFunction = void (*)(const float* sums, const Finish& finish,
                                int64_t rows, int64_t columns, float* out);
FinishFunction FinishFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_LOOPS_H_
