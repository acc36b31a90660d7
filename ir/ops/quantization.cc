#include "ir/ops/quantization.h"

#include <array>
#include <cmath>
#include <optional>

#include "base/limits.h"
#include "formats/float8_range.h"
#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

Value* Optional(const Values& in, size_t i) {
  return i < in.size() ? in[i] : nullptr;
}

absl::Status CheckParameter(const ValueType& x, const ValueType& parameter,
                            int64_t axis, int64_t block,
                            std::string_view what) {
  GE_RETURN_IF_ERROR(RequireNumber(parameter, what));
  if (parameter.ElementCount() == 1 || !x.shape) return absl::OkStatus();
  if (block == 0 && !Differ(parameter.ElementCount(), 1))
    return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(axis, NormalizeAxis(axis, x.rank()));
  if (block == 0) return RequireShape(parameter, {x.dim(axis)}, what);
  Dims blocks = *x.shape;
  blocks[axis] = DivideUp(blocks[axis], block);
  return RequireShape(parameter, blocks, what);
}

absl::Status CheckParameters(const Operands& in, DataType quantized,
                             int64_t axis, int64_t block) {
  GE_RETURN_IF_ERROR(RequireInRange(block, 0, kMaxElements, "block"));
  GE_RETURN_IF_ERROR(RequireFloat(in[1], "the scale"));
  GE_RETURN_IF_ERROR(CheckParameter(in[0], in[1], axis, block, "the scale"));
  if (!in.has(2)) return absl::OkStatus();
  GE_RETURN_IF_ERROR(RequireDataType(in[2], quantized, "the zero point"));
  return CheckParameter(in[0], in[2], axis, block, "the zero point");
}

// A scale or zero point in `dtype`, shaped to broadcast against x.
Value* Spread(Builder& b, Value* parameter, Value* x, DataType dtype,
              int64_t axis, int64_t block) {
  parameter = emit::Cast(b, parameter, dtype);
  if (parameter->type.rank() == 0) return parameter;
  if (parameter->type.ElementCount() == 1)
    return emit::Reshape(b, parameter, {});
  if (block > 0) {
    Value* positions = emit::Iota(b, emit::Extent(b, x, axis));
    return emit::Gather(b, parameter, emit::Div(b, positions, block), axis);
  }
  if (!x->type.shape) {
    return b.Fail(
        Unimplemented("scales along an axis need an input of known rank"));
  }
  return emit::AlongAxis(b, parameter, axis, x->type.rank());
}

// Gives a bound only for the float types that do not saturate by themselves.
std::optional<double> LargestFinite(DataType dtype) {
  return dtype == DT_FLOAT16 ? 65504 : LargestFloat8(dtype);
}

absl::StatusOr<ValueType> InferIntegerProduct(const auto& product,
                                              const Operands& in) {
  std::array<ValueType, 2> wide;
  for (size_t i = 0; i < wide.size(); ++i) {
    if (!IsInteger(in[i].dtype) || BitWidth(in[i].dtype) > 8) {
      return InvalidArgument("expected integers of at most 8 bits, got ",
                             in[i]);
    }
    wide[i] = ValueType::Tensor(DT_INT32, in[i].shape);
    if (!in.has(i + 2)) continue;
    GE_RETURN_IF_ERROR(RequireDataType(in[i + 2], in[i].dtype, "a zero point"));
    GE_RETURN_IF_ERROR(
        RequireBroadcastsTo(in[i + 2], in[i].shape, "a zero point"));
  }
  const std::array<const ValueType*, 2> operands = {&wide.front(),
                                                    &wide.back()};
  return product.Infer(Operands(operands));
}

// The two factors in int32, less their zero points.
Values Centered(Builder& b, const Values& in) {
  Values factors;
  for (size_t i = 0; i < 2; ++i) {
    Value* wide = emit::Cast(b, in[i], DT_INT32);
    Value* zero = Optional(in, i + 2);
    factors.push_back(zero ? emit::Sub(b, wide, emit::Cast(b, zero, DT_INT32))
                           : wide);
  }
  return factors;
}

}  // namespace

absl::StatusOr<ValueType> Quantize::Infer(const Operands& in) const {
  ValueType result = ValueType::Tensor(to, in[0].shape);
  GE_RETURN_IF_ERROR(RequireNumber(result, "the result"));
  GE_RETURN_IF_ERROR(
      RequireDataType(in[0], in[1].dtype, "the input, like the scale,"));
  GE_RETURN_IF_ERROR(CheckParameters(in, to, axis, block));
  return result;
}

Value* Quantize::Decompose(Builder& b, const Values& in) const {
  Value* x = emit::Widen(b, in[0]);
  Value* scale = Spread(b, in[1], x, x->type.dtype, axis, block);
  Value* q = emit::Cast(b, emit::Div(b, x, scale), DT_FLOAT);
  if (IsInteger(to)) q = b.Emit(Round{}, {q});
  if (Value* zero = Optional(in, 2)) {
    q = emit::Add(b, q, Spread(b, zero, x, DT_FLOAT, axis, block));
  }
  if (IsInteger(to)) q = emit::Where(b, b.Emit(IsNaN{}, {q}), -INFINITY, q);
  if (const auto largest = LargestFinite(to); largest && saturate) {
    q = b.Emit(Clip{.min = -*largest, .max = *largest}, {q});
  }
  return emit::Cast(b, q, to);
}

absl::StatusOr<ValueType> Dequantize::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireNumber(in[0], "the input"));
  GE_RETURN_IF_ERROR(CheckParameters(in, in[0].dtype, axis, block));
  return ValueType::Tensor(in[1].dtype, in[0].shape);
}

Value* Dequantize::Decompose(Builder& b, const Values& in) const {
  const DataType dtype = in[1]->type.dtype;
  const DataType wide = dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT;
  Value* y = emit::Cast(b, in[0], wide);
  if (Value* zero = Optional(in, 2)) {
    y = emit::Sub(b, y, Spread(b, zero, y, wide, axis, block));
  }
  return emit::Cast(b, emit::Mul(b, y, Spread(b, in[1], y, wide, axis, block)),
                    dtype);
}

bool IsPerTensorQuantization(const Node& node) {
  const auto is_single = [&](const Value* parameter) {
    return parameter == nullptr ||
           (parameter->type.ElementCount() == 1 &&
            parameter->type.rank() <= node.operand(0)->type.rank());
  };
  return (node.Is<Quantize>() || node.Is<Dequantize>()) &&
         is_single(node.operand(1)) && is_single(node.operand(2));
}

absl::StatusOr<ValueType> IntegerMatMul::Infer(const Operands& in) const {
  return InferIntegerProduct(MatMul{}, in);
}

Value* IntegerMatMul::Decompose(Builder& b, const Values& in) const {
  return b.Emit(MatMul{}, Centered(b, in));
}

absl::StatusOr<ValueType> IntegerConv::Infer(const Operands& in) const {
  return InferIntegerProduct(conv, in);
}

Value* IntegerConv::Decompose(Builder& b, const Values& in) const {
  return b.Emit(conv, Centered(b, in));
}

void AddQuantizationOps(OpDefinitions& ops) {
  AddOps<Dequantize, IntegerConv, IntegerMatMul, Quantize>(ops);
}

namespace {

// Cuts by any axis but the one along which the scales lie.
Cuts ScaledCuts(const Node& node, int64_t axis, int64_t block) {
  if (block != 0) return CutOtherAxes(node, {axis});
  const auto is_scalar = [](const Value* value) {
    return value == nullptr || value->type.ElementCount() == 1;
  };
  if (is_scalar(node.operand(1)) && is_scalar(node.operand(2))) {
    return CutOtherAxes(node, {}, 1);
  }
  return CutOtherAxes(node, {axis}, 1);
}

// Keeps the cuts of a product that its zero points can follow.
Cuts WithZeroPoints(const Node& node, Cuts cuts) {
  Cuts kept;
  for (Cut& cut : cuts) {
    cut.operands.resize(2);
    for (size_t i = 0; i < 2; ++i) {
      const Value* zero = node.operand(i + 2);
      const std::optional<Sharding> sharding =
          zero != nullptr && cut.operands[i].is_split()
              ? BroadcastSharding(zero->type, node.operand(i)->type,
                                  cut.operands[i].axis)
              : Sharding();
      if (sharding) cut.operands.push_back(*sharding);
    }
    if (cut.operands.size() == 4) kept.push_back(std::move(cut));
  }
  return kept;
}

}  // namespace

Cuts Quantize::ShardingCuts(const Node& node) const {
  return ScaledCuts(node, axis, block);
}

Cuts Dequantize::ShardingCuts(const Node& node) const {
  return ScaledCuts(node, axis, block);
}

double IntegerMatMul::Flops(const Operands& in, const ValueType& result) const {
  return MatMul().Flops(in, result);
}

Cuts IntegerMatMul::ShardingCuts(const Node& node) const {
  return WithZeroPoints(node, MatMul().ShardingCuts(node));
}

double IntegerConv::Flops(const Operands& in, const ValueType& result) const {
  return conv.Flops(in, result);
}

Cuts IntegerConv::ShardingCuts(const Node& node) const {
  Cuts cuts = conv.ShardingCuts(node);
  for (Cut& cut : cuts) {
    if (!cut.op_for) continue;
    cut.op_for = [window = conv.window](int64_t groups) {
      return MakeOp(IntegerConv{{window, groups}});
    };
  }
  return WithZeroPoints(node, std::move(cuts));
}

}  // namespace ge::ir
