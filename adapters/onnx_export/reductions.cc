// Ops that combine the elements along axes.

#include "ir/ops/reductions.h"

#include <algorithm>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/numerics.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx_export {
namespace {

// Pools refuse an image without pixels, but so does a convolution before them.
bool HasPixels(const Value* image) {
  constexpr int kMaxSteps = 8;
  if (Differ(image->type.dim(2), 0) && Differ(image->type.dim(3), 0)) {
    return true;
  }
  const ir::Node* node = image->producer();
  for (int step = 0; step < kMaxSteps && node != nullptr; ++step) {
    const ir::OpTraits& traits = node->op().traits();
    if (traits.channels_first_operands == 2) return true;
    if (traits.kind != ir::OpKind::kElementwise && traits.name != "BatchNorm") {
      break;
    }
    node = node->operand(0)->producer();
  }
  return false;
}

bool IsGlobalAveragePool(const ir::Reduction& op, const Value* x) {
  if (op.how != ir::Combiner::kMean || !op.keep_dims || x->type.rank() != 4 ||
      (x->type.dtype != DT_FLOAT && x->type.dtype != DT_FLOAT16)) {
    return false;
  }
  emit::Axes axes = op.axes;
  for (int64_t& axis : axes) axis = ir::FromStart(axis, 4);
  std::ranges::sort(axes);
  return axes == emit::Axes{2, 3} && HasPixels(x);
}

Value* LowerReduction(Context& n) {
  const ir::Reduction op = *ir::AsReduction(n.node().op());
  const std::string_view type = n.node().op().name();
  const int64_t axes_as_input = op.how == ir::Combiner::kSum ? 13 : 18;
  Value* x = n.operand(0);
  if (n.dtype() == DT_BOOL) n.NeedOpset(20);
  if (Value* axes = n.operand(1)) {
    return n.Onnx(type, {x, n.Int64s(axes)})
        .Since(axes_as_input)
        .Int("keepdims", op.keep_dims)
        .Int("noop_with_empty_axes", 1)
        .Emit();
  }
  if (op.axes.empty()) return x;
  if (IsGlobalAveragePool(op, x)) return n.Onnx("GlobalAveragePool").Emit();
  if (n.opset() >= axes_as_input) {
    return n.Onnx(type, {x, n.Ints(op.axes)})
        .Int("keepdims", op.keep_dims)
        .Emit();
  }
  return n.Onnx(type)
      .Ints("axes", op.axes)
      .Int("keepdims", op.keep_dims)
      .Emit();
}

Value* LowerCumulative(Context& n) {
  const auto& op = n.op<ir::Cumulative>();
  if (n.dtype() == DT_FLOAT16) n.NeedOpset(14);
  return n
      .Onnx(op.product ? "CumProd" : "CumSum",
            {n.operand(0), n.AsScalar(n.operand(1))})
      .Since(op.product ? 26 : 11)
      .Int("exclusive", op.exclusive)
      .Int("reverse", op.reverse)
      .Emit();
}

}  // namespace

void AddReductionRules(Rules& rules) {
  constexpr TypeSet kSummed = kFloats | kIndexTypes | SetOf({DT_UINT64});
  rules.Add({"Cumulative"}, LowerCumulative, kSummed);
  rules.Add({"ReduceMax", "ReduceMin"}, LowerReduction,
            kSummed | kBytes | SetOf({DT_BOOL}));
  rules.Add({"ReduceMean", "ReduceProd", "ReduceSum"}, LowerReduction, kSummed);
}

}  // namespace ge::onnx_export
