// Ops on quantised numbers.

#include "ir/ops/quantization.h"

#include <algorithm>
#include <cmath>

#include "adapters/onnx_export/rules.h"
#include "adapters/onnx_export/windows.h"
#include "graph/data_type.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reductions.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

using ir::Is;

bool IsSingle(const Value* parameter) {
  return parameter == nullptr || parameter->type.ElementCount() == 1;
}

// Whether QuantizeLinear and DequantizeLinear both have this type.
bool IsQuantizedType(DataType dtype) {
  return IsInteger(dtype) ? BitWidth(dtype) <= 16
                          : BitWidth(dtype) <= 8 && dtype != DT_FLOAT8_E8M0;
}

// The operator `type` on x, and on the node's scale and zero point, which ONNX
// wants in one shape.
OperatorBuilder Scaled(Context& n, std::string_view type, Value* x,
                       Value* scale, Value* zero, int64_t axis, int64_t block) {
  if (IsSingle(scale) && IsSingle(zero)) {
    return n.Onnx(type, {x, n.AsScalar(scale), n.AsScalar(zero)});
  }
  if (IsSingle(scale)) {
    scale = emit::Expand(n, n.AsScalar(scale), {emit::Shape(n, zero)});
  } else if (zero && IsSingle(zero)) {
    zero = emit::Expand(n, n.AsScalar(zero), {emit::Shape(n, scale)});
  }
  OperatorBuilder op = n.Onnx(type, {x, scale, zero});
  op.Int("axis", axis);
  if (block > 0) op.Since(21).Int("block_size", block);
  return op;
}

// A zero point as a scalar. Null unless it has one value, which is 0 if it is
// absent.
Value* UniformZero(Context& n, Value* zero, DataType dtype) {
  if (zero == nullptr) return n.Scalar(dtype, 0);
  if (IsSingle(zero)) return n.AsScalar(zero);
  const auto all = emit::ConstantNumbers(zero);
  const bool is_uniform =
      all && !all->empty() &&
      std::ranges::count(*all, all->front()) == std::ssize(*all);
  return is_uniform ? n.Scalar(dtype, all->front()) : nullptr;
}

// Whether `parameter` varies only along `axis` of a result, which counts from
// the end and has `extent`.
bool LiesAlong(const Value* parameter, int64_t axis, const ir::Dim& extent) {
  return parameter->type.dim(axis) == extent &&
         parameter->type.ElementCount() == extent;
}

// Quantize(Cast(IntegerConv + bias) * multiplier, 1, zero) => QLinearConv, and
// the same for a product. Only the quotient of their scales is left, so the
// weights get that and the others 1. Null for any other node.
Value* AsQLinearOperator(Context& n) {
  Value* sums = nullptr;
  Value* multiplier = nullptr;
  Value* bias = nullptr;
  ir::Node* node = nullptr;
  if (!Matches(n.operand(0),
               Is<ir::Mul>({Is<ir::Cast>({&sums}), &multiplier})) ||
      !Matches(
          sums,
          ir::OneOf({Is<ir::IntegerMatMul>({}, &node),
                     Is<ir::IntegerConv>({}, &node),
                     Is<ir::Add>({Is<ir::IntegerConv>({}, &node), &bias})})) ||
      emit::ConstantScalar(n.operand(1)) != 1 || !IsSingle(n.operand(2)) ||
      !n.operand(0)->sole_consumer() || !sums->sole_consumer() ||
      n.dtype() != DT_FLOAT) {
    return nullptr;
  }
  const auto* conv = node->As<ir::IntegerConv>();
  const ir::ValueType& y = node->result()->type;
  const int64_t axis = conv ? 1 - y.rank() : -1;
  Value* x = node->operand(0);
  Value* w = node->operand(1);
  const DataType dtype = x->type.dtype;
  if (dtype != n.result_type().dtype || !Contains(kBytes, dtype) ||
      (w->type.dtype != dtype && w->type.dtype != DT_INT8) ||
      w->type.rank() < 2 || !y.shape || multiplier->type.rank() > y.rank() ||
      !(IsSingle(multiplier) || LiesAlong(multiplier, axis, y.dim(axis))) ||
      (bias && !LiesAlong(bias, axis, y.dim(axis)))) {
    return nullptr;
  }
  Value* x_zero = UniformZero(n, node->operand(2), dtype);
  Value* w_zero = UniformZero(n, node->operand(3), w->type.dtype);
  if (x_zero == nullptr || w_zero == nullptr) return nullptr;
  Value* one = n.Scalar(DT_FLOAT, 1);
  Value* scale = IsSingle(multiplier) ? n.AsScalar(multiplier)
                                      : emit::Reshape(n, multiplier, {-1});
  Values in = {x,      one,
               x_zero, w,
               scale,  emit::Expand(n, w_zero, {emit::Shape(n, scale)}),
               one,    UniformZero(n, n.operand(2), dtype)};
  if (conv == nullptr) return n.Onnx("QLinearMatMul", in).Emit();
  if (bias) in.push_back(emit::Reshape(n, bias, {-1}));
  return EmitConvolution(n, "QLinearConv", conv->conv, in, w, x_zero);
}

// The x of `Min(x, 0)`, which the passes make a Clip. Null for anything else.
Value* BeforeLimitToZero(Value* low) {
  Value* x = nullptr;
  if (Matches(low, Is<ir::Min>({&x, 0.0}))) return x;
  const auto* clip =
      low->producer() ? low->producer()->As<ir::Clip>() : nullptr;
  return clip && clip->max == 0 && clip->min == -INFINITY
             ? low->producer()->operand(0)
             : nullptr;
}

// The inverse of what the importer makes of DynamicQuantizeLinear. Null for any
// other node.
Value* AsDynamicQuantizeLinear(Context& n) {
  Value* x = n.operand(0);
  Value* scale = n.operand(1);
  Value* zero = n.operand(2);
  Value* step = nullptr;
  Value* low = nullptr;
  Value* greatest = nullptr;
  if (!zero || zero->type.dtype != DT_UINT8 || n.dtype() != DT_FLOAT ||
      !Matches(scale,
               Is<ir::Where>({Is<ir::Equal>({&step, 0.0}), 1.0, &step})) ||
      !Matches(zero, Is<ir::Quantize>({Is<ir::Neg>({&low}), &scale})) ||
      !Matches(step, Is<ir::Div>(
                         {Is<ir::Sub>({ir::OneOf({Is<ir::Max>({&greatest, 0.0}),
                                                  Is<ir::Relu>({&greatest})}),
                                       &low}),
                          255.0})) ||
      !Matches(greatest, Is<ir::ReduceMax>({&x})) ||
      zero->producer()->operand(2)) {
    return nullptr;
  }
  Value* least = BeforeLimitToZero(low);
  if (!least || !Matches(least, Is<ir::ReduceMin>({&x})) ||
      least->type.rank() != 0 || greatest->type.rank() != 0) {
    return nullptr;
  }
  const Values results =
      n.Onnx("DynamicQuantizeLinear", {x})
          .EmitAll({n.result_type(), scale->type, zero->type});
  n.graph().MoveBefore(*results[0]->producer(), scale->producer());
  n.Replace(*scale, *results[1]);
  n.Replace(*zero, *results[2]);
  return results[0];
}

Value* LowerQuantize(Context& n) {
  const auto& op = n.op<ir::Quantize>();
  if (!IsQuantizedType(op.to) || n.dtype() == DT_DOUBLE) return Decomposed(n);
  if (Value* y = AsQLinearOperator(n)) return y;
  if (Value* y = AsDynamicQuantizeLinear(n)) return y;
  Value* zero = n.operand(2);
  if (!zero && op.to == DT_INT8) zero = n.Scalar(DT_INT8, 0);
  OperatorBuilder quantize =
      Scaled(n, "QuantizeLinear", emit::Widen(n, n.operand(0)),
             emit::Widen(n, n.operand(1)), zero, op.axis, op.block);
  if (Contains(kShorts, op.to)) quantize.Since(21);
  if (!zero && op.to != DT_UINT8) {
    quantize.Since(21).Dtype("output_dtype", op.to);
  }
  if (IsFloat(op.to)) quantize.Int("saturate", op.saturate);
  return quantize.Emit();
}

Value* LowerDequantize(Context& n) {
  const auto [axis, block] = n.op<ir::Dequantize>();
  Value* scale = n.operand(1);
  Value* zero = n.operand(2);
  // ONNX allows int32 no zero point but 0.
  if (n.dtype() == DT_INT32 &&
      emit::ConstantScalar(UniformZero(n, zero, DT_INT32)) == 0) {
    zero = nullptr;
  } else if (!IsQuantizedType(n.dtype())) {
    return Decomposed(n);
  }
  const DataType real = scale->type.dtype;
  if (real != DT_FLOAT && !ir::IsHalf(real)) return Decomposed(n);
  if (real != DT_FLOAT) n.NeedOpset(19);
  if (Contains(kShorts, n.dtype())) n.NeedOpset(21);
  return Scaled(n, "DequantizeLinear", n.operand(0), scale, zero, axis, block)
      .Emit();
}

// ONNX Runtime takes one zero point for `a`, and one for each column of `b`.
Value* LowerIntegerMatMul(Context& n) {
  Value* b = n.operand(1);
  Value* b_zero = n.operand(3);
  const bool is_by_column = !IsSingle(b_zero) && b->type.rank() == 2 &&
                            LiesAlong(b_zero, -1, b->type.dim(1));
  if (!Contains(kBytes, n.dtype()) || !Contains(kBytes, b->type.dtype) ||
      !IsSingle(n.operand(2)) || !(IsSingle(b_zero) || is_by_column)) {
    return Decomposed(n);
  }
  return n
      .Onnx("MatMulInteger", {n.operand(0), b, n.AsScalar(n.operand(2)),
                              is_by_column ? emit::Reshape(n, b_zero, {-1})
                                           : n.AsScalar(b_zero)})
      .Emit();
}

// ONNX Runtime takes one zero point for each operand. Those of a filter are
// otherwise a second filter, whose result is subtracted.
Value* LowerIntegerConv(Context& n) {
  const auto& op = n.op<ir::IntegerConv>();
  Value* x = n.operand(0);
  Value* filter = n.operand(1);
  Value* x_zero = UniformZero(n, n.operand(2), n.dtype());
  if (!Contains(kBytes, n.dtype()) || !Contains(kBytes, filter->type.dtype) ||
      x_zero == nullptr) {
    return Decomposed(n);
  }
  if (Value* zero = UniformZero(n, n.operand(3), filter->type.dtype)) {
    return EmitConvolution(n, "ConvInteger", op.conv, {x, filter, x_zero, zero},
                           filter, x_zero);
  }
  Value* zeros = emit::Expand(n, n.operand(3), {emit::Shape(n, filter)});
  Value* whole = n.Emit(op, {x, filter, x_zero});
  return emit::Sub(n, whole, n.Emit(op, {x, zeros, x_zero}));
}

}  // namespace

void AddQuantizationRules(Rules& rules) {
  rules.Add({"Dequantize"}, LowerDequantize);
  rules.Add({"IntegerConv"}, LowerIntegerConv);
  rules.Add({"IntegerMatMul"}, LowerIntegerMatMul);
  rules.Add({"Quantize"}, LowerQuantize);
}

}  // namespace ge::onnx_export
