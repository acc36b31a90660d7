#include "ir/ops/resize.h"

#include <optional>
#include <vector>

#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

using Coordinates = ir::Resize::Coordinates;
using Rounding = ir::Resize::Rounding;
using ir::Interpolation;

// The operands of our op, with an entry for each of its axes.
struct Target {
  Value* sizes = nullptr;
  Value* scales = nullptr;
  Value* region = nullptr;
};

Value* ExtentsAt(NodeContext& n, Value* x, const emit::Axes& axes) {
  return emit::Gather(n, emit::Shape(n, x), n.Ints(axes));
}

// One scale for all axes, with which the result fits inside `sizes` or covers
// them.
Target KeepAspectRatio(NodeContext& n, Value* x, const emit::Axes& axes,
                       Value* sizes, bool inside) {
  Value* extents = emit::Cast(n, ExtentsAt(n, x, axes), DT_FLOAT);
  Value* ratios = emit::Div(n, emit::Cast(n, sizes, DT_FLOAT), extents);
  Value* scale = inside ? n.Emit(ir::ReduceMin{.axes = {0}}, {ratios})
                        : n.Emit(ir::ReduceMax{.axes = {0}}, {ratios});
  Value* rounded = emit::Add(n, emit::Mul(n, extents, scale), 0.5);
  return {.sizes = Folded(n, emit::Cast(n, rounded, DT_INT64)),
          .scales = Folded(n, emit::Expand(n, scale, {axes.size()}))};
}

// Leaves out the axes that are known to stay as they are.
void DropUnchangedAxes(NodeContext& n, const Value* x, ir::Resize& op,
                       Target& target) {
  const std::optional<ir::Dims>& sizes = target.sizes->type.elements;
  const auto scales = KnownFloats(target.scales);
  const size_t count = op.axes.size();
  if (!sizes || sizes->size() != count || target.region) return;
  if (target.scales && (!scales || scales->size() != count)) return;
  emit::Axes kept;
  for (size_t i = 0; i < count; ++i) {
    if ((*sizes)[i] == x->type.dim(op.axes[i]) &&
        (!scales || (*scales)[i] == 1))
      continue;
    op.axes[kept.size()] = op.axes[i];
    kept.push_back(i);
  }
  op.axes.resize(kept.size());
  // Sizes that the model computes from a shape must go on following it.
  const bool is_fixed = target.sizes->constant() != nullptr;
  target.sizes = emit::Gather(n, target.sizes, n.Ints(kept));
  if (is_fixed) target.sizes = Folded(n, target.sizes);
  if (scales)
    target.scales = Folded(n, emit::Gather(n, target.scales, n.Ints(kept)));
}

Value* EmitResize(NodeContext& n, ir::Resize op, Value* x, Target target) {
  DropUnchangedAxes(n, x, op, target);
  if (op.axes.empty()) return x;
  const DataType dtype = x->type.dtype;
  const bool cast = op.mode != Interpolation::kNearest && !IsFloat(dtype);
  if (cast) x = emit::Cast(n, x, BitWidth(dtype) <= 16 ? DT_FLOAT : DT_DOUBLE);
  Value* y = n.Emit(op, {x, target.sizes, target.scales, target.region});
  if (cast && op.antialias) y = n.Emit(ir::Round{}, {y});
  return emit::Cast(n, y, dtype);
}

Value* ResizeByScales(NodeContext& n, const ir::Resize& op, Value* x,
                      Value* scales, Value* region = nullptr) {
  Require(n, ir::RequireShape(scales->type, {std::ssize(op.axes)}, "scales"));
  return EmitResize(n, op, x,
                    {ScaledExtents(n, x, op.axes, scales), scales, region});
}

// Upsample, and Resize at opset 10.
Value* ResizeAsymmetrically(NodeContext& n) {
  Value* x = n.input(0);
  const bool nearest =
      n.GetChoice("mode", {"nearest", "linear", "bilinear"}) == 0;
  const ir::Resize op = {
      .axes = emit::AxisRange(0, n.RankOf(x)),
      .mode = nearest ? Interpolation::kNearest : Interpolation::kLinear,
      .coordinates = Coordinates::kAsymmetric,
      .rounding = Rounding::kUpIfShrinking};
  Value* scales = nullptr;
  if (n.version() < 9) {
    const std::vector<double> given = n.GetFloats("scales");
    scales = emit::Cast(n, n.Constant(MakeTensor({std::ssize(given)}, given)),
                        DT_FLOAT);
  } else {
    scales = n.input(1);
  }
  return ResizeByScales(n, op, x, scales);
}

// The choices are in the order of our enumerators.
ir::Resize GetResize(NodeContext& n) {
  return {.axes = n.Has("axes") ? n.GetInts("axes")
                                : emit::AxisRange(0, n.RankOf(n.input(0))),
          .mode = static_cast<Interpolation>(
              n.GetChoice("mode", {"nearest", "linear", "cubic"})),
          .coordinates = static_cast<Coordinates>(
              n.GetChoice("coordinate_transformation_mode",
                          {"half_pixel", "half_pixel_symmetric",
                           "pytorch_half_pixel", "align_corners", "asymmetric",
                           "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
          .rounding = static_cast<Rounding>(n.GetChoice(
              "nearest_mode",
              {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
          .cubic_coefficient = n.GetFloat("cubic_coeff_a", -0.75),
          .antialias = n.GetBool("antialias", false),
          .exclude_outside = n.GetBool("exclude_outside", false),
          .fill = n.GetFloat("extrapolation_value", 0)};
}

// Exporters write an empty tensor for an input that they leave out.
Value* NonEmptyInput(NodeContext& n, size_t i) {
  Value* input = n.optional_input(i);
  return input != nullptr && input->type.ElementCount() != 0 ? input : nullptr;
}

Value* Resize(NodeContext& n) {
  if (n.version() < 11) return ResizeAsymmetrically(n);
  Value* x = n.input(0);
  const ir::Resize op = GetResize(n);
  const int policy = n.GetChoice("keep_aspect_ratio_policy",
                                 {"stretch", "not_larger", "not_smaller"});
  Value* region = NonEmptyInput(n, 1);
  if (op.coordinates != Coordinates::kRegion) region = nullptr;
  Value* scales = NonEmptyInput(n, 2);
  Value* sizes = NonEmptyInput(n, 3);
  if (!scales && !sizes)
    return n.Invalid("one of the inputs scales and sizes is required");
  if (!sizes) return ResizeByScales(n, op, x, scales, region);
  if (scales && scales->type.StaticShape()) {
    return n.Invalid("only one of the inputs scales and sizes may be given");
  }
  Target target = policy == 0
                      ? Target{sizes}
                      : KeepAspectRatio(n, x, op.axes, sizes, policy == 1);
  target.region = region;
  return EmitResize(n, op, x, target);
}

}  // namespace

void AddResize(Bridge& bridge) {
  bridge.Add("Resize", Resize);
  bridge.Add("Upsample", ResizeAsymmetrically);
}

}  // namespace ge::onnx
