#include "ir/ops/block_quantized.h"

#include <string_view>

#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/input_range.h"
#include "ir/ops/movement.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// Requires `rows` rows of bytes, each with room for `count` numbers.
absl::Status RequirePackedRows(const ValueType& type, const Dim& rows,
                               int64_t count, int64_t bits,
                               std::string_view what) {
  GE_RETURN_IF_ERROR(RequireDataType(type, DT_UINT8, what));
  const int64_t total = type.ElementCount().value();
  if (total < 0 || rows.value() <= 0) return absl::OkStatus();
  const int64_t bytes = CeilDiv(count, 8 / bits);
  if (total % rows.value() != 0 || total / rows.value() < bytes) {
    return InvalidArgument(what, " must have ", rows, " rows of at least ",
                           bytes, " bytes, got ", type);
  }
  return absl::OkStatus();
}

absl::Status RequireOneForEachBlock(const ValueType& type, const Dim& blocks,
                                    std::string_view what) {
  GE_RETURN_IF_ERROR(RequireFloat(type, what));
  return RequireExtent(type.ElementCount(), blocks,
                       StrCat("the size of ", what));
}

// Cuts along the first `count` axes of the first operand, which the result has
// too.
Cuts CutLeadingAxes(const Node& node, int64_t count) {
  Cuts cuts;
  for (int64_t axis = 0; axis < count; ++axis) {
    const Sharding split = Sharding::SplitOn(axis);
    cuts.push_back({node.operand(0)->type.dim(axis), {split}, split});
  }
  return cuts;
}

// x with each block of its last axis rounded as `quantize_input` says.
Value* RoundInBlocks(Builder& b, Value* x, int64_t depth) {
  constexpr int64_t kBlock = BlockQuantizedMatMul::kInputBlock;
  const int64_t padded = RoundUp(depth, kBlock);
  Value* rows = emit::Count(b, x, 0, -1);
  Value* blocks = emit::Reshape(
      b,
      b.Emit(Pad{}, {emit::Reshape(b, emit::Widen(b, x), {rows, depth}),
                     b.Ints({0, 0, 0, padded - depth})}),
      {rows, padded / kBlock, kBlock});
  Value* largest = b.Emit(ReduceMax{.axes = {-1}, .keep_dims = true},
                          {b.Emit(Abs{}, {blocks})});
  largest = emit::Max(b, largest, kLeastInputRange);
  Value* steps =
      b.Emit(Round{}, {emit::Mul(b, blocks, emit::Div(b, 127, largest))});
  Value* rounded = emit::Reshape(
      b, emit::Mul(b, steps, emit::Div(b, largest, 127)), {rows, padded});
  return emit::Reshape(
      b, emit::Cast(b, emit::Slice(b, rounded, 1, 0, depth), x->type.dtype),
      {emit::Shape(b, x)});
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

absl::StatusOr<Dim> BlockQuantization::InferRows(const Operands& in,
                                                 size_t first) const {
  if (depth < 1 || block < 1 || !(PackedBits::Allows(bits) || holds_floats())) {
    return InvalidArgument(
        "expected a positive depth and block, and 2, 4, 8 or 16 bits, got ",
        depth, ", ", block, " and ", bits);
  }
  const size_t scales = first + 1;
  const size_t zeros = first + 2;
  if (!levels.empty() && (levels.size() != 16 || bits != 4 || in.has(zeros))) {
    return InvalidArgument("levels must be 16, for 4 bits without zero points");
  }
  GE_RETURN_IF_ERROR(RequireMinRank(in[first], 2, "the weights"));
  Dim rows = in[first].dim(0);
  if (holds_floats()) {
    if (!IsHalf(in[first].dtype) || in.has(scales) || in.has(zeros)) {
      return InvalidArgument(
          "weights of 16 bits must be float16 or bfloat16, without scales or "
          "zero points");
    }
    GE_RETURN_IF_ERROR(RequireShape(in[first], {rows, depth}, "the weights"));
    return rows;
  }
  if (!in.has(scales)) return InvalidArgument("the scales are missing");
  GE_RETURN_IF_ERROR(
      RequirePackedRows(in[first], rows, depth, bits, "the weights"));
  GE_RETURN_IF_ERROR(
      RequireOneForEachBlock(in[scales], rows * blocks(), "the scales"));
  if (in.has(zeros)) {
    constexpr std::string_view kWhat = "the zero points";
    GE_RETURN_IF_ERROR(
        IsFloat(in[zeros].dtype)
            ? RequireOneForEachBlock(in[zeros], rows * blocks(), kWhat)
            : RequirePackedRows(in[zeros], rows, blocks(), bits, kWhat));
  }
  return rows;
}

Value* BlockQuantization::Expand(Builder& b, std::span<Value* const> stored,
                                 DataType dtype, Value* rows) const {
  const auto operand = [&](size_t i) -> Value* {
    if (i >= stored.size() || stored[i] == nullptr) return nullptr;
    Value* all =
        emit::Reshape(b, stored[i], {emit::Extent(b, stored[0], 0), -1});
    return rows ? emit::Gather(b, all, rows) : all;
  };
  if (holds_floats()) return emit::Cast(b, operand(0), dtype);
  const PackedBits packed(b, bits);
  Value* weights = packed.Unpack(operand(0), depth);
  Value* zeros = operand(2);
  if (!levels.empty()) {
    Value* table = b.Constant(MakeTensor({std::ssize(levels)}, levels));
    weights = emit::Gather(b, emit::Cast(b, table, dtype),
                           emit::Cast(b, weights, DT_INT32));
  } else if (zeros == nullptr) {
    zeros = packed.Midpoint();
  } else if (zeros->type.dtype == DT_UINT8) {
    zeros = packed.Unpack(zeros, blocks());
  }
  if (zeros) weights = emit::Cast(b, weights, zeros->type.dtype);
  return b.Emit(Dequantize{.axis = 1, .block = block},
                {weights, emit::Cast(b, operand(1), dtype), zeros});
}

absl::StatusOr<ValueType> BlockQuantizedMatMul::Infer(
    const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const Dim columns, matrix.InferRows(in, 1));
  if (quantize_input && !CanQuantizeInput()) {
    return InvalidArgument(
        "quantize_input needs integer weights, in blocks that are a multiple "
        "of 32 or a whole row");
  }
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the left operand"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 1, "the left operand"));
  GE_RETURN_IF_ERROR(
      RequireExtent(in[0].dim(-1), matrix.depth, "the inner dimension"));
  ValueType result = {.dtype = in[0].dtype, .shape = in[0].shape};
  if (result.shape) result.shape->back() = columns;
  return result;
}

Value* BlockQuantizedMatMul::Decompose(Builder& b, const Values& in) const {
  Value* a = quantize_input ? RoundInBlocks(b, in[0], matrix.depth) : in[0];
  Value* real = matrix.Expand(b, std::span(in).subspan(1), a->type.dtype);
  return b.Emit(MatMul{.transpose_b = true}, {a, real});
}

double BlockQuantizedMatMul::Flops(const Operands& /*in*/,
                                   const ValueType& result) const {
  return 2 * CountOrZero(result.ElementCount()) *
         static_cast<double>(matrix.depth);
}

Cuts BlockQuantizedMatMul::ShardingCuts(const Node& node) const {
  const int64_t rank = node.result()->type.rank();
  if (rank < 1) return {};
  Cuts cuts = CutLeadingAxes(node, rank - 1);
  Cut columns = {.units = node.operand(1)->type.dim(0),
                 .operands = {Sharding()},
                 .results = Sharding::SplitOn(rank - 1),
                 .divides_weights = true};
  for (const Value* stored : std::span(node.operands()).subspan(1)) {
    if (stored && stored->type.dim(0) != columns.units) return cuts;
    columns.operands.push_back(stored ? Sharding::SplitOn(0) : Sharding());
  }
  cuts.push_back(columns);
  return cuts;
}

Cuts BlockQuantizedGather::ShardingCuts(const Node& node) const {
  return CutLeadingAxes(node, node.operand(0)->type.rank());
}

absl::StatusOr<ValueType> BlockQuantizedGather::Infer(
    const Operands& in) const {
  GE_RETURN_IF_ERROR(matrix.InferRows(in, 1).status());
  GE_RETURN_IF_ERROR(RequireIndexType(in[0], "the indices"));
  ValueType result = {.dtype = DT_FLOAT, .shape = in[0].shape};
  if (result.shape) result.shape->push_back(matrix.depth);
  return result;
}

Value* BlockQuantizedGather::Decompose(Builder& b, const Values& in) const {
  Value* list = emit::Reshape(b, in[0], {emit::Count(b, in[0])});
  return emit::Reshape(
      b, matrix.Expand(b, std::span(in).subspan(1), DT_FLOAT, list),
      {emit::Shape(b, in[0]), matrix.depth});
}

void AddBlockQuantizedOps(OpDefinitions& ops) {
  AddOps<BlockQuantizedGather, BlockQuantizedMatMul>(ops);
}

}  // namespace ge::ir
