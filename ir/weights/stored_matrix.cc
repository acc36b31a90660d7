#include "ir/weights/stored_matrix.h"

#include <algorithm>
#include <utility>

#include "graph/host_tensor.h"
#include "graph/stored_constant.h"
#include "ir/ops/shape_rules.h"
#include "ir/weights/derived_constant.h"

namespace ge::ir {
namespace {

Values OperandsOf(const StoredMatrix& matrix, Builder& b, Value* first) {
  Values operands = {first, b.graph().AddConstant(matrix.weights, matrix.name)};
  for (const auto& [constant, suffix] : {std::pair(matrix.scales, "_scales"),
                                         std::pair(matrix.zeros, "_zeros")}) {
    if (!constant) break;
    operands.push_back(b.graph().AddConstant(constant, matrix.name + suffix));
  }
  return operands;
}

// A scale or a zero point with an entry for each block of each row.
ConstantPtr ForEachBlock(const Value& parameter, int64_t rows, int64_t blocks,
                         bool transposed) {
  const ConstantPtr& given = parameter.constant();
  if (parameter.type.ElementCount() != 1) {
    return transposed && blocks > 1 ? DeriveTransposed(given) : given;
  }
  const int64_t size = ElementSize(parameter.type.dtype);
  return DeriveConstant(given, parameter.type.dtype, {rows, blocks},
                        [=](const uint8_t* from, uint8_t* to) {
                          for (int64_t i = 0; i < rows * blocks; ++i) {
                            std::copy_n(from, size, to + i * size);
                          }
                        });
}

// Whether the low `bits` bits of each byte of `constant` are `number`.
bool HoldsOnly(const ConstantPtr& constant, int64_t bits, unsigned number) {
  const absl::StatusOr<Buffer> data = PeekAt(constant);
  const auto matches = [&](uint8_t byte) {
    return (byte & ((1U << bits) - 1)) == number;
  };
  return data.ok() &&
         std::all_of(data->data(), data->data() + data->size(), matches);
}

ConstantPtr PackedZeros(int64_t rows, int64_t blocks, int64_t bits) {
  const int64_t bytes = CeilDiv(blocks * bits, 8);
  return std::make_shared<const Constant>(
      MakeTensor({rows, bytes}, std::vector<uint8_t>(rows * bytes)));
}

}  // namespace

std::optional<StoredMatrix> StoredMatrix::OfDequantized(const Dequantize& op,
                                                        const Value& q,
                                                        const Value& scale,
                                                        const Value* zero,
                                                        bool transposed) {
  const int64_t bits = BitWidth(q.type.dtype);
  if (!IsPlainData(q.constant()) || !IsPlainData(scale.constant()) ||
      (zero && !IsPlainData(zero->constant())) || !IsInteger(q.type.dtype) ||
      !PackedBits::Allows(bits) || q.type.rank() != 2 ||
      q.type.ElementCount() == 0) {
    return std::nullopt;
  }
  const int64_t row_axis = transposed ? 1 : 0;
  const int64_t rows = q.type.dim(row_axis).value();
  const int64_t depth = q.type.dim(1 - row_axis).value();
  int64_t block = depth;
  if (scale.type.ElementCount() != 1 ||
      (zero && zero->type.ElementCount() != 1)) {
    const bool along_rows = FromStart(op.axis, 2) == row_axis;
    if (along_rows != (op.block == 0)) return std::nullopt;
    if (!along_rows) block = std::min(op.block, depth);
  }
  if (block < depth && block * bits % 32 != 0) return std::nullopt;
  const int64_t blocks = CeilDiv(depth, block);

  // Flipping the top bit of a signed number adds the midpoint to it.
  const unsigned midpoint = 1U << (bits - 1);
  const unsigned flip = IsUnsigned(q.type.dtype) ? 0 : midpoint;
  const auto pack = [&](ConstantPtr numbers, int64_t length) {
    return DerivePacked(std::move(numbers), rows, length, bits,
                        [=](const uint8_t* from, int64_t row, int64_t k) {
                          return from[row * length + k] ^ flip;
                        });
  };
  StoredMatrix matrix = {
      .name = q.name,
      .format = {.depth = depth, .bits = bits, .block = block},
      .weights = transposed ? DeriveTransposed(q.constant()) : q.constant(),
      .scales = ForEachBlock(scale, rows, blocks, transposed)};
  if (q.type.dtype != DT_UINT8) matrix.weights = pack(matrix.weights, depth);
  if (zero == nullptr) {
    if (flip == 0) matrix.zeros = PackedZeros(rows, blocks, bits);
  } else if (!HoldsOnly(zero->constant(), bits, midpoint ^ flip)) {
    matrix.zeros = pack(ForEachBlock(*zero, rows, blocks, transposed), blocks);
  }
  return matrix;
}

Value* StoredMatrix::EmitProduct(Builder& b, Value* x,
                                 bool quantize_input) const {
  return b.Emit(BlockQuantizedMatMul{format, quantize_input},
                OperandsOf(*this, b, x));
}

Value* StoredMatrix::EmitGather(Builder& b, Value* indices,
                                DataType dtype) const {
  return emit::Cast(
      b, b.Emit(BlockQuantizedGather{format}, OperandsOf(*this, b, indices)),
      dtype);
}

}  // namespace ge::ir
