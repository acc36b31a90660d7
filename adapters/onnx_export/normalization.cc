// Ops that rescale their input.

#include "ir/ops/normalization.h"

#include <algorithm>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"

namespace ge::onnx_export {
namespace {

Value* LowerBatchNorm(Context& n) {
  return n.Onnx("BatchNormalization")
      .Float("epsilon", n.op<ir::BatchNorm>().epsilon)
      .Emit();
}

// Whether `parameter` has just the axes of x from `axis` on. Few runtimes
// broadcast it.
bool CoversAxes(const Value* parameter, const Value* x, int64_t axis) {
  if (!parameter || !parameter->type.shape || !x->type.shape) return false;
  const std::span<const ir::Dim> shape = *x->type.shape;
  return std::ranges::equal(*parameter->type.shape,
                            shape.subspan(ir::FromStart(axis, x->type.rank())));
}

// Importers write group and instance norms as one over [N, groups, rest].
bool IsInstanceNorm(const ir::Node& node) {
  const Value* x = node.operand(0);
  return node.Is<ir::LayerNorm>() && x->type.rank() == 3 &&
         ir::FromStart(node.As<ir::LayerNorm>()->axis, 3) == 2 &&
         x->type.dim(1).is_constant() && x->producer() &&
         x->producer()->Is<ir::Reshape>();
}

// What the operator cannot take of the scale and bias is applied after it.
Value* EmitNorm(Context& n, std::string_view type, int64_t axis,
                double epsilon) {
  Value* x = n.operand(0);
  Value* scale = n.operand(1);
  Value* bias = n.operand(2);
  const bool takes_scale = CoversAxes(scale, x, axis);
  const bool takes_bias = (takes_scale || !scale) && CoversAxes(bias, x, axis);
  Value* y = nullptr;
  if (!takes_scale && !takes_bias && IsInstanceNorm(n.node())) {
    const emit::IntList groups = {x->type.dim(1).value()};
    y = n.Onnx("InstanceNormalization", {x, emit::Full(n, n.dtype(), groups, 1),
                                         emit::Full(n, n.dtype(), groups, 0)})
            .Float("epsilon", epsilon)
            .Emit();
  } else {
    Value* factors =
        takes_scale ? scale
                    : emit::Full(n, n.dtype(), {emit::Extents(n, x, axis)}, 1);
    y = n.Onnx(type, {x, factors, takes_bias ? bias : nullptr})
            .Since(17)
            .Int("axis", axis)
            .Float("epsilon", epsilon)
            .Emit();
  }
  if (scale && !takes_scale) y = emit::Mul(n, y, scale);
  return bias && !takes_bias ? emit::Add(n, y, bias) : y;
}

// ONNX's norms keep their statistics in float32.
Value* LowerLayerNorm(Context& n) {
  if (n.dtype() == DT_DOUBLE) return Decomposed(n);
  const auto [axis, epsilon] = n.op<ir::LayerNorm>();
  return EmitNorm(n, "LayerNormalization", axis, epsilon);
}

// Runtimes recognise the parts, so this op alone does not ask for opset 23.
Value* LowerRmsNorm(Context& n) {
  if (n.dtype() == DT_DOUBLE || n.opset() < 23) return Decomposed(n);
  const auto [axis, epsilon] = n.op<ir::RmsNorm>();
  return EmitNorm(n, "RMSNormalization", axis, epsilon);
}

Value* LowerSoftmax(Context& n) {
  const auto [axis, log] = n.op<ir::Softmax>();
  return n.Onnx(log ? "LogSoftmax" : "Softmax").Int("axis", axis).Emit();
}

}  // namespace

void AddNormalizationRules(Rules& rules) {
  rules.Add({"BatchNorm"}, LowerBatchNorm, kFloats);
  rules.Add({"LayerNorm"}, LowerLayerNorm, kFloats);
  rules.Add({"RmsNorm"}, LowerRmsNorm, kFloats);
  rules.Add({"Softmax"}, LowerSoftmax, kFloats);
}

}  // namespace ge::onnx_export
