// The quantised operators of com.microsoft.

#include <algorithm>

#include "adapters/onnx/layers.h"
#include "adapters/onnx/quantization.h"
#include "ir/ops/activations.h"
#include "ir/ops/block_quantized.h"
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
  emit::Axes first = emit::AxisRange(0, n.RankOf(x));
  if (first.size() < 3)
    return n.Invalid("the input must have rank 3 or more, got ", x->type);
  emit::Axes last = first;
  std::rotate(first.begin() + 1, first.end() - 1, first.end());
  std::rotate(last.begin() + 1, last.begin() + 2, last.end());
  return QuantizeResult(
      n, emit::Transpose(n, kPool(n, emit::Transpose(n, x, first)), last));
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

int64_t GetBits(NodeContext& n) {
  const int64_t bits = n.GetInt("bits", 4);
  if (ir::PackedBits::Allows(bits)) return bits;
  n.Refuse("attribute \"bits\" must be 2, 4 or 8, got ", bits);
  return 8;
}

Value* MatMulNBits(NodeContext& n) {
  const int64_t depth = n.GetInt("K");
  const int64_t columns = n.GetInt("N");
  const int64_t block = n.GetInt("block_size");
  if (depth < 1 || columns < 1 || block < 1) {
    return n.Invalid("attributes K, N and block_size must be positive, got ",
                     depth, ", ", columns, " and ", block);
  }
  if (n.GetInt("weight_prepacked", 0) != 0) {
    return n.Refuse("weights that are packed for one device are not supported");
  }
  n.Ignore(
      "accuracy_level");  // The least that will do; ours is the input's own.
  const auto by_column = [&](Value* x) {
    return x ? emit::Reshape(n, x, {columns, -1}) : nullptr;
  };
  Value* y = n.Emit(ir::BlockQuantizedMatMul{{depth, GetBits(n), block}},
                    {n.input(0), by_column(n.input(1)), by_column(n.input(2)),
                     by_column(n.optional_input(3))});
  return AddBias(n, y, n.optional_input(5));
}

// Gathers before it dequantises, so that the table stays small.
Value* GatherBlockQuantized(NodeContext& n) {
  const int64_t rank = n.RankOf(n.input(0));
  const int64_t axis = n.ResolveAxis(n.GetInt("gather_axis", 0), rank);
  const int64_t quantized = n.ResolveAxis(n.GetInt("quantize_axis", 1), rank);
  const bool bytes = n.input(0)->type.dtype == DT_UINT8;
  if (quantized != rank - 1 || axis == quantized) {
    return n.Refuse(
        "only the last axis can be the quantised one, and it cannot be "
        "gathered");
  }
  const auto rows_of = [&](size_t input) {
    return n.has_input(input)
               ? emit::Gather(n, n.input(input), n.input(1), axis)
               : nullptr;
  };
  const ir::PackedBits packed(n, GetBits(n));
  Value* rows = rows_of(0);
  Value* scales = rows_of(2);
  Value* zeros = rows_of(3);
  if (bytes) {
    rows = packed.Unpack(rows, INT64_MAX);
    zeros = zeros ? packed.Unpack(zeros, emit::Extent(n, scales, -1))
                  : packed.Midpoint();
  }
  return n.Emit(
      ir::Dequantize{.axis = -1, .block = n.GetInt("block_size", 128)},
      {rows, scales, zeros});
}

}  // namespace

void AddMicrosoftQuantization(Bridge& bridge) {
  bridge.Add("com.microsoft.DynamicQuantizeMatMul", DynamicQuantizeMatMul);
  bridge.Add("com.microsoft.GatherBlockQuantized", GatherBlockQuantized);
  bridge.Add("com.microsoft.MatMulIntegerToFloat", MatMulIntegerToFloat);
  bridge.Add("com.microsoft.MatMulNBits", MatMulNBits);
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
