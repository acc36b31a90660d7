#include "ir/ops/block_quantized.h"

#include <string_view>

#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/quantization.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Requires `rows` rows of bytes, each with room for `count` numbers.
absl::Status RequirePackedRows(const ValueType& type, const Dim& rows,
                               int64_t count, int64_t bits,
                               std::string_view what) {
  GE_RETURN_IF_ERROR(RequireDataType(type, DT_UINT8, what));
  GE_RETURN_IF_ERROR(RequireShape(type, {rows, Dim()}, what));
  const int64_t bytes = CeilDiv(count, 8 / bits);
  if (type.dim(1).is_constant() && type.dim(1).value() < bytes) {
    return InvalidArgument(what, " must have at least ", bytes,
                           " bytes in a row, got ", type);
  }
  return absl::OkStatus();
}

}  // namespace

Value* PackedBits::Unpack(Value* bytes, emit::Term count) const {
  if (bits_ < 8) {
    Value* shifts = emit::Cast(
        b_, emit::Mul(b_, emit::Iota(b_, 8 / bits_), bits_), DT_UINT8);
    Value* shifted =
        b_.Emit(Shift{}, {emit::Unsqueeze(b_, bytes, {-1}), shifts});
    bytes = emit::Reshape(
        b_, shifted,
        {emit::Extents(b_, bytes, 0, -1), emit::Count(b_, shifted, -2)});
  }
  // The cast drops the higher bits.
  return emit::Slice(b_, emit::Cast(b_, bytes, dtype()), -1, 0, count);
}

absl::StatusOr<ValueType> BlockQuantizedMatMul::Infer(
    const Operands& in) const {
  if (depth < 1 || block < 1 || !PackedBits::Allows(bits)) {
    return InvalidArgument(
        "expected a positive depth and block, and 2, 4 or 8 bits, got ", depth,
        ", ", block, " and ", bits);
  }
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the left operand"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 1, "the left operand"));
  GE_RETURN_IF_ERROR(
      RequireExtent(in[0].dim(-1), depth, "the inner dimension"));
  const Dim columns = MergeExtents(in[1].dim(0), in[2].dim(0));
  GE_RETURN_IF_ERROR(
      RequirePackedRows(in[1], columns, depth, bits, "the weights"));
  GE_RETURN_IF_ERROR(RequireDataType(in[2], in[0].dtype, "the scales"));
  GE_RETURN_IF_ERROR(RequireShape(in[2], {columns, blocks()}, "the scales"));
  if (in.has(3)) {
    constexpr std::string_view kWhat = "the zero points";
    GE_RETURN_IF_ERROR(
        IsFloat(in[3].dtype)
            ? RequireShape(in[3], {columns, blocks()}, kWhat)
            : RequirePackedRows(in[3], columns, blocks(), bits, kWhat));
  }
  ValueType result = {.dtype = in[0].dtype, .shape = in[0].shape};
  if (result.shape) result.shape->back() = columns;
  return result;
}

Value* BlockQuantizedMatMul::Decompose(Builder& b, const Values& in) const {
  const PackedBits packed(b, bits);
  Value* weights = packed.Unpack(in[1], depth);
  Value* zeros = in.size() > 3 ? in[3] : nullptr;
  if (zeros == nullptr) {
    zeros = packed.Midpoint();
  } else if (zeros->type.dtype == DT_UINT8) {
    zeros = packed.Unpack(zeros, blocks());
  }
  Value* real =
      b.Emit(Dequantize{.axis = 1, .block = block},
             {emit::Cast(b, weights, zeros->type.dtype), in[2], zeros});
  return b.Emit(MatMul{.transpose_b = true}, {in[0], real});
}

double BlockQuantizedMatMul::Flops(const Operands& /*in*/,
                                   const ValueType& result) const {
  return 2 * CountOrZero(result.ElementCount()) * static_cast<double>(depth);
}

void AddBlockQuantizedOps(OpDefinitions& ops) {
  AddOps<BlockQuantizedMatMul>(ops);
}

}  // namespace ge::ir
