#include "adapters/onnx_export/products.h"

#include <utility>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

bool MultipliesFloatMatrices(const ir::Node& product) {
  return Contains(kFloats, product.result()->type.dtype) &&
         product.operand(0)->type.rank() == 2 &&
         product.operand(1)->type.rank() == 2;
}

Value* EmitGemm(Context& n, const ir::Node& product, Value* bias) {
  const auto [transpose_a, transpose_b] = *product.As<ir::MatMul>();
  OperatorBuilder gemm =
      n.Onnx("Gemm", {product.operand(0), product.operand(1), bias});
  if (transpose_a) gemm.Int("transA", 1);
  if (transpose_b) gemm.Int("transB", 1);
  return gemm.Emit();
}

Value* WithLastAxesSwapped(Context& n, Value* x) {
  if (x->type.rank() == 1) return x;
  if (!x->type.shape) {
    return n.Onnx("Einsum", {x})
        .String("equation", "...ij->...ji")
        .Emit({.dtype = x->type.dtype});
  }
  emit::Axes perm = emit::AxisRange(0, x->type.rank());
  std::swap(perm.back(), perm[perm.size() - 2]);
  return emit::Transpose(n, x, perm);
}

Value* LowerMatMul(Context& n) {
  const auto [transpose_a, transpose_b] = n.op<ir::MatMul>();
  if ((transpose_a || transpose_b) && MultipliesFloatMatrices(n.node())) {
    return EmitGemm(n, n.node(), nullptr);
  }
  Values in = n.node().operands();
  if (transpose_a) in[0] = WithLastAxesSwapped(n, in[0]);
  if (transpose_b) in[1] = WithLastAxesSwapped(n, in[1]);
  return n.Onnx("MatMul", in).Emit();
}

}  // namespace

Value* AsGemm(Context& n) {
  Value* product = nullptr;
  Value* bias = nullptr;
  if (!Matches(n.node().result(),
               ir::Is<ir::Add>({ir::Is<ir::MatMul>().As(&product), &bias})) ||
      !product->sole_consumer() ||
      !MultipliesFloatMatrices(*product->producer()) || !bias->type.shape ||
      bias->type.rank() > 2) {
    return nullptr;
  }
  // Gemm broadcasts only the bias.
  for (int64_t axis = -bias->type.rank(); axis < 0; ++axis) {
    const ir::Dim extent = bias->type.dim(axis);
    if (extent != 1 && extent != product->type.dim(axis)) return nullptr;
  }
  return EmitGemm(n, *product->producer(), bias);
}

void AddProductRules(Rules& rules) {
  rules.Add({"MatMul"}, LowerMatMul, kFloats | kWideIntegers);
}

}  // namespace ge::onnx_export
