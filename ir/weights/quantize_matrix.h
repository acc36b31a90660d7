#ifndef GEARSHIFT_IR_WEIGHTS_QUANTIZE_MATRIX_H_
#define GEARSHIFT_IR_WEIGHTS_QUANTIZE_MATRIX_H_

#include <optional>

#include "base/processor.h"
#include "base/thread_pool.h"
#include "graph/constant.h"
#include "ir/ops/block_quantized.h"

namespace ge::ir {

// A matrix of float32, float16 or bfloat16, and how to quantise it.
struct MatrixRecipe {
  int64_t rows() const { return source->desc().dims()[transposed ? 1 : 0]; }
  int64_t depth() const { return source->desc().dims()[transposed ? 0 : 1]; }
  BlockQuantization format() const;

  ConstantPtr source;
  bool transposed = false;  // Whether it is [K, N].
  int bits = 8;             // 4 or 8.
  Isa isa = DefaultIsa();
};

// The operands of a block-quantised op. The scales are float16, unless one
// would overflow or keep hardly any precision.
struct QuantizedMatrix {
  GeTensor weights;
  GeTensor scales;
};

// Reads the matrix once, and keeps none of it. Gives nothing if it holds NaN or
// an infinity. The result does not depend on the number of threads.
absl::StatusOr<std::optional<QuantizedMatrix>> QuantizeMatrix(
    const MatrixRecipe& recipe, ThreadPool& pool);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_QUANTIZE_MATRIX_H_
