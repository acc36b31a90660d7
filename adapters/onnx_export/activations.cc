// The elementwise ops that networks apply between layers.

#include "ir/ops/activations.h"

#include "adapters/onnx_export/rules.h"
#include "graph/data_type.h"

namespace ge::onnx_export {
namespace {

Value* LowerRelu(Context& n) {
  return IsFloat(n.dtype()) ? SameOperator(n) : emit::Max(n, n.operand(0), 0);
}

// ONNX's attributes are float32, which would round those of a float64 node.
Value* LowerLeakyRelu(Context& n) {
  const double slope = n.op<ir::LeakyRelu>().slope;
  Value* x = n.operand(0);
  if (n.dtype() == DT_DOUBLE) {
    return emit::Where(n, emit::Less(n, x, 0), emit::Mul(n, x, slope), x);
  }
  return n.Onnx("LeakyRelu").Float("alpha", slope).Emit();
}

Value* LowerHardSigmoid(Context& n) {
  const auto [slope, offset] = n.op<ir::HardSigmoid>();
  if (n.dtype() == DT_DOUBLE) {
    return n.Emit(ir::Clip{.min = 0, .max = 1},
                  {emit::Add(n, emit::Mul(n, n.operand(0), slope), offset)});
  }
  return n.Onnx("HardSigmoid")
      .Float("alpha", slope)
      .Float("beta", offset)
      .Emit();
}

Value* LowerHardSwish(Context& n) {
  if (n.dtype() != DT_DOUBLE) return n.Onnx("HardSwish").Since(14).Emit();
  return emit::Mul(n, n.operand(0), n.Emit(ir::HardSigmoid{}, {n.operand(0)}));
}

// A bound that is left out would be the largest finite number.
Value* LowerClip(Context& n) {
  const auto [min, max] = n.op<ir::Clip>();
  return n
      .Onnx("Clip",
            {n.operand(0), n.Scalar(n.dtype(), min), n.Scalar(n.dtype(), max)})
      .Emit();
}

Value* LowerSilu(Context& n) {
  return emit::Mul(n, n.operand(0), n.Emit(ir::Sigmoid{}, {n.operand(0)}));
}

Value* LowerGelu(Context& n) {
  OperatorBuilder gelu = n.Onnx("Gelu");
  if (n.op<ir::Gelu>().approximate) gelu.String("approximate", "tanh");
  return gelu.Since(20).Emit();
}

}  // namespace

void AddActivationRules(Rules& rules) {
  rules.Add({"Clip"}, LowerClip, kFloats);
  rules.Add({"Gelu"}, LowerGelu, kFloats);
  rules.Add({"HardSigmoid"}, LowerHardSigmoid, kFloats);
  rules.Add({"HardSwish"}, LowerHardSwish, kFloats);
  rules.Add({"LeakyRelu"}, LowerLeakyRelu, kFloats);
  rules.Add({"Relu"}, LowerRelu, kNumbers);
  rules.Add({"Sigmoid", "Softplus"}, SameOperator, kFloats);
  rules.Add({"Silu"}, LowerSilu, kFloats);
}

}  // namespace ge::onnx_export
