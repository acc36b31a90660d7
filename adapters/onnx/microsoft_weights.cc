// The operators of com.microsoft whose weights are quantised in blocks. They
// hand those to our ops as they are, since folding even a Reshape would read
// all of a model's weights at once.

#include <algorithm>
#include <array>
#include <numeric>
#include <utility>

#include "adapters/onnx/layers.h"
#include "ir/ops/movement.h"
#include "ir/ops/shapes.h"
#include "ir/weights/derived_constant.h"
#include "ir/weights/stored_matrix.h"

namespace ge::onnx {
namespace {

// The numbers of bitsandbytes' two formats.
constexpr auto kFp4Levels = std::to_array<float>(
    {0, 5.208333333e-03F, 0.66666667F, 1, 0.33333333F, 0.5F, 0.16666667F, 0.25F,
     0, -5.208333333e-03F, -0.66666667F, -1, -0.33333333F, -0.5F, -0.16666667F,
     -0.25F});
constexpr auto kNf4Levels = std::to_array<float>(
    {-1, -0.6961928009986877F, -0.5250730514526367F, -0.39491748809814453F,
     -0.28444138169288635F, -0.18477343022823334F, -0.09105003625154495F, 0,
     0.07958029955625534F, 0.16093020141124725F, 0.24611230194568634F,
     0.33791524171829224F, 0.44070982933044434F, 0.5626170039176941F,
     0.7229568362236023F, 1});

int64_t GetBits(NodeContext& n) {
  const int64_t bits = n.GetInt("bits", 4);
  if (ir::PackedBits::Allows(bits)) return bits;
  n.Refuse("attribute \"bits\" must be 2, 4 or 8, got ", bits);
  return 8;
}

struct BlockedShape {
  int64_t rows;
  int64_t depth;
  int64_t block;
};

BlockedShape GetBlockedShape(NodeContext& n) {
  const BlockedShape shape = {n.GetInt("N"), n.GetInt("K"),
                              n.GetInt("block_size")};
  const auto fits = [](int64_t size) { return size >= 1 && size <= INT32_MAX; };
  if (fits(shape.rows) && fits(shape.depth) && fits(shape.block)) return shape;
  n.Invalid("attributes K, N and block_size must be positive, got ",
            shape.depth, ", ", shape.rows, " and ", shape.block);
  return {1, 1, 1};
}

// The constant that `x` is a reshape of, if that has the same rows; else `x`.
// A tied table is then the very constant that the last product reads.
Value* BeforeReshape(Value* x) {
  const ir::Node* node = x ? x->producer() : nullptr;
  if (node == nullptr || !node->Is<ir::Reshape>()) return x;
  Value* given = node->operand(0);
  const bool has_same_rows =
      given->type.rank() >= 2 && given->type.dim(0) == x->type.dim(0);
  return given->constant() && has_same_rows ? given : x;
}

// The order of the inner dimension in which its groups are blocks. It is empty
// if there is none, or if the groups are not known.
std::vector<int64_t> OrderByGroup(const Value* groups,
                                  const ir::BlockQuantization& format) {
  const auto known = emit::ConstantInts(groups);
  if (!known || std::ssize(*known) < format.depth) return {};
  std::vector<int64_t> order(format.depth);
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](int64_t k) { return std::pair((*known)[k], k); });
  for (int64_t k = 0; k < format.depth; ++k) {
    if ((*known)[order[k]] != k / format.block) return {};
  }
  return order;
}

// `weights` has been checked to hold rows of at least that many numbers.
Value* Reordered(NodeContext& n, const Value* weights, int64_t bits,
                 const std::vector<int64_t>& order) {
  const int64_t rows = weights->type.dim(0).value();
  const int64_t row_bytes = weights->type.ElementCount().value() / rows;
  const auto number = [=](const uint8_t* from, int64_t row, int64_t k) {
    const int64_t bit = order[k] * bits;
    return from[row * row_bytes + bit / 8] >> bit % 8;
  };
  return n.graph().AddConstant(
      ir::DerivePacked(weights->constant(), rows, std::ssize(order), bits,
                       number),
      weights->name);
}

// The product with a matrix in which `groups` names each position's scale.
Value* ProductByGroups(NodeContext& n, const ir::BlockQuantization& format,
                       const Values& in, Value* groups) {
  const DataType dtype = in[0]->type.dtype;
  const auto by_row = [&](Value* x) {
    return emit::Reshape(n, x, {emit::Extent(n, in[1], 0), -1});
  };
  groups = emit::Slice(n, groups, 0, 0, format.depth);
  const auto spread = [&](Value* x) {
    return emit::Gather(n, emit::Cast(n, x, dtype), groups, 1);
  };
  const ir::PackedBits packed(n, format.bits);
  Value* zeros =
      in[3] ? spread(by_row(in[3])) : emit::Cast(n, packed.Midpoint(), dtype);
  Value* q = emit::Cast(n, packed.Unpack(by_row(in[1]), format.depth), dtype);
  Value* real = emit::Mul(n, emit::Sub(n, q, zeros), spread(by_row(in[2])));
  return n.Emit(ir::MatMul{.transpose_b = true}, {in[0], real});
}

Value* GroupedProduct(NodeContext& n, const ir::BlockQuantizedMatMul& op,
                      Values in, Value* groups) {
  while (in.back() == nullptr) in.pop_back();
  Require(n, op.Infer(ir::Operands(TypesOf(in))).status());
  if (!n.ok()) return in[0];
  in.resize(4);
  // With groups, ONNX Runtime's CPU kernel reads only zero points that are
  // floats.
  if (in[3] != nullptr && !IsFloat(in[3]->type.dtype)) in[3] = nullptr;
  const std::vector<int64_t> order = OrderByGroup(groups, op.matrix);
  if (order.empty() || !ir::IsPlainData(in[1]->constant())) {
    return ProductByGroups(n, op.matrix, in, groups);
  }
  if (!std::ranges::is_sorted(order)) {
    in[0] = emit::Gather(n, in[0], n.Ints(order), -1);
    in[1] = Reordered(n, in[1], op.matrix.bits, order);
  }
  return n.Emit(op, in);
}

Value* MatMulNBits(NodeContext& n) {
  constexpr int64_t kInt8Accuracy = 4;
  const auto [rows, depth, block] = GetBlockedShape(n);
  if (n.GetInt("weight_prepacked", 0) != 0) {
    return n.Refuse("weights that are packed for one device are not supported");
  }
  ir::BlockQuantizedMatMul op = {{depth, GetBits(n), block}};
  op.quantize_input =
      n.GetInt("accuracy_level", 0) == kInt8Accuracy && op.CanQuantizeInput();
  Value* weights = BeforeReshape(n.input(1));
  if (weights->type.rank() < 2 || weights->type.dim(0) != rows) {
    weights = emit::Reshape(n, weights, {rows, -1});
  }
  const Values in = {n.input(0), weights, BeforeReshape(n.input(2)),
                     BeforeReshape(n.optional_input(3))};
  Value* y =
      n.has_input(4) ? GroupedProduct(n, op, in, n.input(4)) : n.Emit(op, in);
  return AddBias(n, y, n.optional_input(5));
}

// The blocks of `absmax` run through the whole matrix. Gives the scale of each
// `part` weights, where `part` divides both a row and a block.
Value* ScalesOfParts(NodeContext& n, Value* absmax, const BlockedShape& shape,
                     int64_t part) {
  if (part == shape.block) return absmax;
  const int64_t size = ElementSize(absmax->type.dtype);
  const int64_t count = shape.rows * shape.depth / part;
  const int64_t repeats = shape.block / part;
  const auto repeat = [=](const uint8_t* from, uint8_t* to) {
    for (int64_t i = 0; i < count; ++i) {
      std::copy_n(from + i / repeats * size, size, to + i * size);
    }
  };
  return n.graph().AddConstant(
      ir::DeriveConstant(absmax->constant(), absmax->type.dtype, {count},
                         repeat),
      absmax->name);
}

Value* MatMulBnb4(NodeContext& n) {
  const BlockedShape shape = GetBlockedShape(n);
  const int64_t kind = n.GetInt("quant_type");
  n.Ignore("training_mode");
  if (kind != 0 && kind != 1) {
    return n.Refuse("attribute \"quant_type\" must be 0 or 1, got ", kind);
  }
  Value* bytes = n.input(1);
  Value* absmax = n.input(2);
  if (!ir::IsPlainData(bytes->constant()) ||
      !ir::IsPlainData(absmax->constant())) {
    return n.Refuse("B and absmax must be constants");
  }
  const int64_t count = shape.rows * shape.depth;
  if (bytes->type.dtype != DT_UINT8 ||
      bytes->type.ElementCount() != CeilDiv(count, 2) ||
      absmax->type.ElementCount() != CeilDiv(count, shape.block)) {
    return n.Invalid("expected ", CeilDiv(count, 2), " bytes in B and ",
                     CeilDiv(count, shape.block), " entries in absmax, got ",
                     bytes->type, " and ", absmax->type);
  }
  const auto& levels = kind == 0 ? kFp4Levels : kNf4Levels;
  const ir::BlockQuantization format = {
      .depth = shape.depth,
      .block = std::gcd(shape.depth, shape.block),
      .levels = {levels.begin(), levels.end()}};
  // The first of two numbers is in the high half of their byte.
  const auto number = [shape](const uint8_t* from, int64_t row, int64_t k) {
    const int64_t position = row * shape.depth + k;
    return from[position / 2] >> (position % 2 == 0 ? 4 : 0);
  };
  const Values stored = {
      n.graph().AddConstant(ir::DerivePacked(bytes->constant(), shape.rows,
                                             shape.depth, 4, number),
                            bytes->name),
      ScalesOfParts(n, absmax, shape, format.block)};
  Value* x = n.input(0);
  if (n.GetBool("transB", true)) {
    return n.Emit(ir::BlockQuantizedMatMul{format}, {x, stored[0], stored[1]});
  }
  return n.Emit(ir::MatMul{}, {x, format.Expand(n, stored, x->type.dtype)});
}

// Rows of a matrix, by our op for them. Null if that cannot take the table.
Value* GatherPackedRows(NodeContext& n, int64_t bits, int64_t block) {
  Value* table = n.input(0);
  Value* scales = n.input(2);
  Value* zeros = n.optional_input(3);
  const DataType dtype = scales->type.dtype;
  if (table->type.dtype != DT_UINT8) {
    const ir::Dequantize op = {.axis = 1, .block = block};
    Values in = {table, scales};
    if (zeros) in.push_back(zeros);
    if (!op.Infer(ir::Operands(TypesOf(in))).ok()) return nullptr;
    const auto matrix = ir::StoredMatrix::OfDequantized(
        op, *table, *scales, zeros, /*transposed=*/false);
    return matrix ? matrix->EmitGather(n, n.input(1), dtype) : nullptr;
  }
  if (!table->type.dim(1).is_constant()) return nullptr;
  const ir::BlockQuantizedGather op = {
      {table->type.dim(1).value() * (8 / bits), bits, block}};
  return emit::Cast(n,
                    n.Emit(op, {n.input(1), BeforeReshape(table),
                                BeforeReshape(scales), BeforeReshape(zeros)}),
                    dtype);
}

Value* GatherBlockQuantized(NodeContext& n) {
  const int64_t rank = n.RankOf(n.input(0));
  const int64_t axis = n.ResolveAxis(n.GetInt("gather_axis", 0), rank);
  const int64_t quantized = n.ResolveAxis(n.GetInt("quantize_axis", 1), rank);
  const int64_t bits = GetBits(n);
  const int64_t block = n.GetInt("block_size", 128);
  if (quantized != rank - 1 || axis == quantized) {
    if (n.input(0)->type.dtype == DT_UINT8) {
      return n.Invalid(
          "packed bytes must be quantised along their last axis, which cannot "
          "be gathered");
    }
    Value* table = n.Emit(ir::Dequantize{.axis = quantized, .block = block},
                          {n.input(0), n.input(2), n.optional_input(3)});
    return emit::Gather(n, table, n.input(1), axis);
  }
  if (rank == 2) {
    if (Value* rows = GatherPackedRows(n, bits, block)) return rows;
  }
  // Gathers before it dequantises, so that the table stays small.
  const auto rows_of = [&](size_t input) {
    return n.has_input(input)
               ? emit::Gather(n, n.input(input), n.input(1), axis)
               : nullptr;
  };
  const ir::PackedBits packed(n, bits);
  Value* rows = rows_of(0);
  Value* scales = rows_of(2);
  Value* zeros = rows_of(3);
  if (n.input(0)->type.dtype == DT_UINT8) {
    rows = packed.Unpack(rows, INT64_MAX);
    zeros = zeros ? packed.Unpack(zeros, emit::Extent(n, scales, -1))
                  : packed.Midpoint();
  }
  return n.Emit(ir::Dequantize{.axis = -1, .block = block},
                {rows, scales, zeros});
}

}  // namespace

void AddMicrosoftWeights(Bridge& bridge) {
  bridge.Add("com.microsoft.GatherBlockQuantized", GatherBlockQuantized);
  bridge.Add("com.microsoft.MatMulBnb4", MatMulBnb4);
  bridge.Add("com.microsoft.MatMulNBits", MatMulNBits);
}

}  // namespace ge::onnx
