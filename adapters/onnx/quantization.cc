#include "adapters/onnx/quantization.h"

#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"

namespace ge::onnx {
namespace {

// Keeps a parameter of one element or of a higher rank, and turns a vector to
// lie along the first of `rank` trailing axes.
Value* AlongFirstOf(NodeContext& n, Value* parameter, int64_t rank) {
  if (parameter == nullptr || parameter->type.rank() != 1) return parameter;
  return parameter->type.dim(0) == 1 ? AsScalar(n, parameter)
                                     : emit::AlongAxis(n, parameter, 0, rank);
}

Value* QuantizeLinear(NodeContext& n) {
  Value* zero = n.optional_input(2);
  const ir::Quantize op = {
      .to = GetDataType(n, "output_dtype", zero ? zero->type.dtype : DT_UINT8),
      .axis = n.GetInt("axis", 1),
      .block = n.GetInt("block_size", 0),
      .saturate = n.GetBool("saturate", true)};
  if (const DataType precision = GetDataType(n, "precision", DT_FLOAT);
      precision != DT_FLOAT) {
    return n.Refuse("attribute \"precision\" must be float32, got ", precision);
  }
  return n.Emit(op, {emit::Cast(n, n.input(0), DT_FLOAT),
                     emit::Cast(n, n.input(1), DT_FLOAT), zero});
}

Value* DequantizeLinear(NodeContext& n) {
  Value* scale = n.input(1);
  const DataType dtype = GetDataType(n, "output_dtype", scale->type.dtype);
  if (dtype != scale->type.dtype) scale = emit::Cast(n, scale, DT_FLOAT);
  const ir::Dequantize op = {.axis = n.GetInt("axis", 1),
                             .block = n.GetInt("block_size", 0)};
  return emit::Cast(n, n.Emit(op, {n.input(0), scale, n.optional_input(2)}),
                    dtype);
}

Values DynamicQuantizeLinear(NodeContext& n) {
  return QuantizeDynamically(n, n.input(0));
}

Value* MatMulInteger(NodeContext& n) {
  return IntegerProduct(n, {.tensor = n.input(0), .zero = n.optional_input(2)},
                        {.tensor = n.input(1), .zero = n.optional_input(3)});
}

Value* QLinearMatMul(NodeContext& n) {
  const QuantizedFactor a = FactorAt(n, 0);
  const QuantizedFactor b = FactorAt(n, 3);
  if (IsFloat(a.tensor->type.dtype) || IsFloat(b.tensor->type.dtype)) {
    return n.Refuse("8-bit floats are not supported");
  }
  Value* sums = IntegerProduct(n, a, b);
  return Requantize(n, sums, ProductScale(n, a, b), 6);
}

Value* IntegerConvolution(NodeContext& n, const QuantizedFactor& x,
                          const QuantizedFactor& filter) {
  return n.Emit(
      ir::IntegerConv{GetConv(n, filter.tensor)},
      {x.tensor, filter.tensor, x.zero ? AsScalar(n, x.zero) : nullptr,
       AlongFirstOf(n, filter.zero, n.RankOf(filter.tensor))});
}

Value* ConvInteger(NodeContext& n) {
  return IntegerConvolution(
      n, {.tensor = n.input(0), .zero = n.optional_input(2)},
      {.tensor = n.input(1), .zero = n.optional_input(3)});
}

Value* QLinearConv(NodeContext& n) {
  const QuantizedFactor x = FactorAt(n, 0);
  const QuantizedFactor filter = FactorAt(n, 3);
  const int64_t from_channels = n.RankOf(filter.tensor) - 1;
  Value* bias = AlongFirstOf(n, n.optional_input(8), from_channels);
  Value* sums = AddBias(n, IntegerConvolution(n, x, filter), bias);
  Value* input_scale = AsScalar(n, x.scale);
  return Requantize(
      n, sums,
      emit::Mul(n, input_scale, AlongFirstOf(n, filter.scale, from_channels)),
      6);
}

}  // namespace

Value* DequantizedInput(NodeContext& n, size_t first) {
  const auto [tensor, scale, zero] = FactorAt(n, first);
  return n.Emit(ir::Dequantize{}, {tensor, scale, zero});
}

Value* QuantizeAs(NodeContext& n, Value* x, size_t scale, DataType fallback) {
  Value* zero = n.optional_input(scale + 1);
  return n.Emit(ir::Quantize{.to = zero ? zero->type.dtype : fallback},
                {x, n.input(scale), zero});
}

Values QuantizeDynamically(NodeContext& n, Value* x) {
  constexpr int kSteps = 255;
  Value* all = x->type.shape ? x : emit::Reshape(n, x, {-1});
  const emit::Axes axes = emit::AxisRange(0, all->type.rank());
  Value* least = n.Emit(ir::ReduceMin{.axes = axes}, {all});
  Value* greatest = n.Emit(ir::ReduceMax{.axes = axes}, {all});
  Value* low = emit::Min(n, least, 0);
  Value* high = emit::Max(n, greatest, 0);
  Value* step = emit::Div(n, emit::Sub(n, high, low), kSteps);
  Value* scale = emit::Where(n, emit::Equal(n, step, 0), 1, step);
  Value* zero = n.Emit(ir::Quantize{}, {n.Emit(ir::Neg{}, {low}), scale});
  return {n.Emit(ir::Quantize{}, {x, scale, zero}), scale, zero};
}

QuantizedFactor FactorAt(NodeContext& n, size_t first) {
  return {n.input(first), n.input(first + 1), n.optional_input(first + 2)};
}

Value* IntegerProduct(NodeContext& n, const QuantizedFactor& a,
                      const QuantizedFactor& b) {
  return n.Emit(ir::IntegerMatMul{},
                {a.tensor, b.tensor, AlongFirstOf(n, a.zero, 2),
                 AlongFirstOf(n, b.zero, 1)});
}

Value* ProductScale(NodeContext& n, const QuantizedFactor& a,
                    const QuantizedFactor& b) {
  Value* rows = emit::Widen(n, AlongFirstOf(n, a.scale, 2));
  return emit::Mul(n, rows, emit::Widen(n, AlongFirstOf(n, b.scale, 1)));
}

Value* RealProduct(NodeContext& n, const QuantizedFactor& a,
                   const QuantizedFactor& b) {
  Value* scale = ProductScale(n, a, b);
  Value* sums = emit::Cast(n, IntegerProduct(n, a, b), scale->type.dtype);
  return emit::Cast(n, emit::Mul(n, sums, scale), a.scale->type.dtype);
}

// One multiplier, as integer kernels have it, so that ties round alike.
Value* Requantize(NodeContext& n, Value* sums, Value* scale, size_t target) {
  const DataType wide = scale->type.dtype;
  Value* multiplier =
      emit::Div(n, scale, emit::Cast(n, AsScalar(n, n.input(target)), wide));
  Value* zero = n.input(target + 1);
  return n.Emit(ir::Quantize{.to = zero->type.dtype},
                {emit::Mul(n, emit::Cast(n, sums, wide), multiplier),
                 n.Scalar(wide, 1), zero});
}

void AddQuantization(Bridge& bridge) {
  bridge.Add("ConvInteger", ConvInteger);
  bridge.Add("DequantizeLinear", DequantizeLinear);
  bridge.Add("DynamicQuantizeLinear", DynamicQuantizeLinear);
  bridge.Add("MatMulInteger", MatMulInteger);
  bridge.Add("QLinearConv", QLinearConv);
  bridge.Add("QLinearMatMul", QLinearMatMul);
  bridge.Add("QuantizeLinear", QuantizeLinear);
  // These took 16-bit and 4-bit types before the standard's did.
  bridge.Add("com.microsoft.DequantizeLinear", DequantizeLinear);
  bridge.Add("com.microsoft.QuantizeLinear", QuantizeLinear);
}

}  // namespace ge::onnx
