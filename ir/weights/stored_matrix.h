#ifndef GEARSHIFT_IR_WEIGHTS_STORED_MATRIX_H_
#define GEARSHIFT_IR_WEIGHTS_STORED_MATRIX_H_

#include <optional>
#include <string>

#include "ir/builder.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/quantization.h"

namespace ge::ir {

// A matrix of [N, K] in the constants that the block-quantised ops take.
struct StoredMatrix {
  // Packs the integers that `op` dequantises, once they are read. With
  // `transposed` they are [K, N]. Gives nothing unless all operands are
  // constants, and scales change only by row or by whole words along K.
  static std::optional<StoredMatrix> OfDequantized(const Dequantize& op,
                                                   const Value& q,
                                                   const Value& scale,
                                                   const Value* zero,
                                                   bool transposed);

  // x times the transpose of the matrix.
  Value* EmitProduct(Builder& b, Value* x, bool quantize_input = false) const;
  // The rows `indices`, as `dtype`.
  Value* EmitGather(Builder& b, Value* indices, DataType dtype) const;

  std::string name;  // For the constants.
  BlockQuantization format;
  ConstantPtr weights;
  ConstantPtr scales;  // These two may be null.
  ConstantPtr zeros;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_STORED_MATRIX_H_
