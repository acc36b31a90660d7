// The operators of com.microsoft that compute on quantised tensors.

#include "adapters/onnx/layers.h"
#include "adapters/onnx/quantization.h"
#include "ir/ops/activations.h"
#include "ir/ops/quantization.h"

namespace ge::onnx {
namespace {

// The rest of an operator that takes one quantised tensor and gives one.
Value* QuantizeResult(NodeContext& n, Value* y) {
  return QuantizeAs(n, y, 3, n.input(0)->type.dtype);
}

template <typename Op>
Value* QLinearBinary(NodeContext& n) {
  Value* y = n.Emit(Op{}, {DequantizedInput(n, 0), DequantizedInput(n, 3)});
  return QuantizeAs(n, y, 6, n.input(0)->type.dtype);
}

Value* QLinearSigmoid(NodeContext& n) {
  return QuantizeResult(n, n.Emit(ir::Sigmoid{}, {DequantizedInput(n, 0)}));
}

Value* QLinearLeakyRelu(NodeContext& n) {
  return QuantizeResult(n, n.Emit(ir::LeakyRelu{n.GetFloat("alpha", 0.01f)},
                                  {DequantizedInput(n, 0)}));
}

Value* QLinearSoftmax(NodeContext& n) {
  return QuantizeResult(
      n, SoftmaxOf(n, DequantizedInput(n, 0), n.GetInt("axis", -1),
                   n.GetInt("opset"), /*log=*/false));
}

template <Value* kPool(NodeContext&, Value*)>
Value* QLinearPool(NodeContext& n) {
  Value* x = DequantizedInput(n, 0);
  if (!n.GetBool("channels_last", false)) return QuantizeResult(n, kPool(n, x));
  return QuantizeResult(n,
                        WithChannelsLast(n, kPool(n, WithChannelsFirst(n, x))));
}

Value* QLinearConcat(NodeContext& n) {
  Values parts;
  for (size_t i = 2; i < n.input_count(); i += 3)
    parts.push_back(DequantizedInput(n, i));
  return QuantizeAs(n, emit::Concat(n, parts, n.GetInt("axis")), 0,
                    n.input(2)->type.dtype);
}

Value* QLinearWhere(NodeContext& n) {
  Value* y = n.Emit(ir::Where{}, {n.input(0), DequantizedInput(n, 1),
                                  DequantizedInput(n, 4)});
  return QuantizeAs(n, y, 7, n.input(1)->type.dtype);
}

Value* QGemm(NodeContext& n) {
  QuantizedFactor a = FactorAt(n, 0);
  QuantizedFactor b = FactorAt(n, 3);
  a.tensor = VectorAsRow(n, a.tensor);
  if (n.GetBool("transA", false))
    a.tensor = emit::Transpose(n, a.tensor, {1, 0});
  if (n.GetBool("transB", false))
    b.tensor = emit::Transpose(n, b.tensor, {1, 0});
  Value* sums = AddBias(n, IntegerProduct(n, a, b), n.optional_input(6));
  Value* scale = emit::Mul(n, ProductScale(n, a, b), n.GetFloat("alpha", 1));
  if (n.has_input(7)) return Requantize(n, sums, scale, 7);
  return emit::Mul(n, emit::Cast(n, sums, scale->type.dtype), scale);
}

Value* MatMulIntegerToFloat(NodeContext& n) {
  Value* y = RealProduct(n, {n.input(0), n.input(2), n.optional_input(4)},
                         {n.input(1), n.input(3), n.optional_input(5)});
  return AddBias(n, y, n.optional_input(6));
}

Value* DynamicQuantizeMatMul(NodeContext& n) {
  const Values a = QuantizeDynamically(n, n.input(0));
  Value* y = RealProduct(n, {a[0], a[1], a[2]}, FactorAt(n, 1));
  return AddBias(n, y, n.optional_input(4));
}

Value* MatMulInteger16(NodeContext& n) {
  return n.Emit(ir::MatMul{}, {emit::Cast(n, n.input(0), DT_INT32),
                               emit::Cast(n, n.input(1), DT_INT32)});
}

// The tables come first, then the mask, and then their scales and zero points.
Values QEmbedLayerNormalization(NodeContext& n) {
  constexpr size_t kTables = 5;
  Values in = {n.input(0), n.optional_input(1)};
  for (size_t i = 2; i < 2 + kTables; ++i) {
    const size_t scale = i + kTables + 1;
    in.push_back(
        n.has_input(i)
            ? n.Emit(ir::Dequantize{}, {n.input(i), AsScalar(n, n.input(scale)),
                                        AsScalar(n, n.input(scale + kTables))})
            : nullptr);
  }
  in.push_back(n.optional_input(2 + kTables));
  return OnnxBridge().Emit(n, "com.microsoft.EmbedLayerNormalization", 1, in,
                           PassOn(n, {"epsilon"}), 2);
}

}  // namespace

void AddMicrosoftQuantization(Bridge& bridge) {
  bridge.Add("com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul);
  bridge.Add("com.microsoft.MatMulInteger16", MatMulInteger16);
  bridge.Add("com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat);
  bridge.Add("com.microsoft.QEmbedLayerNormalization",
             QEmbedLayerNormalization);
  bridge.Add("com.microsoft.QGemm", QGemm);
  bridge.Add("com.microsoft.QLinearAdd", QLinearBinary<ir::Add>);
  bridge.Add("com.microsoft.QLinearAveragePool", QLinearPool<AveragePoolOf>);
  bridge.Add("com.microsoft.QLinearConcat", QLinearConcat);
  bridge.Add("com.microsoft.QLinearGlobalAveragePool",
             QLinearPool<GlobalAveragePoolOf>);
  bridge.Add("com.microsoft.QLinearLeakyRelu", QLinearLeakyRelu);
  bridge.Add("com.microsoft.QLinearMul", QLinearBinary<ir::Mul>);
  bridge.Add("com.microsoft.QLinearSigmoid", QLinearSigmoid);
  bridge.Add("com.microsoft.QLinearSoftmax", QLinearSoftmax);
  bridge.Add("com.microsoft.QLinearWhere", QLinearWhere);
}

}  // namespace ge::onnx
