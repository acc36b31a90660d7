// Resize. Ours takes sizes and scales at once, and ONNX's only one of them.

#include "adapters/onnx_export/resize.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "adapters/node_context.h"
#include "adapters/onnx_export/rules.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/ops/resize.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

using Coordinates = ir::Resize::Coordinates;
using ir::Is;

// `all`, which has an entry for each axis of x, with `values` at the op's axes.
Value* AtResizedAxes(Context& n, Value* all, Value* values) {
  const int64_t rank = n.RankOf(n.operand(0));
  if (!n.ok()) return all;
  const emit::Axes& axes = n.op<ir::Resize>().axes;
  emit::Axes sources = emit::AxisRange(0, rank);
  for (int64_t i = 0; i < std::ssize(axes); ++i) {
    sources[ir::FromStart(axes[i], rank)] = rank + i;
  }
  if (sources == emit::AxisRange(rank, 2 * rank)) return values;
  return emit::Gather(n, emit::Concat(n, {all, values}, 0), n.Ints(sources));
}

// Runtimes multiply an extent by its scale in float32, and ONNX's shape
// inference in float64, which makes 6 of 10 * 0.7.
bool MisleadsShapeInference(Context& n) {
  const auto scales = KnownFloats(n.operand(kScales));
  const emit::Axes& axes = n.op<ir::Resize>().axes;
  for (size_t i = 0; scales && i < axes.size(); ++i) {
    const double product =
        static_cast<double>(n.operand(0)->type.dim(axes[i]).value()) *
        (*scales)[i];
    if (product > 0 &&
        std::floor(product) != std::floor(static_cast<float>(product))) {
      return true;
    }
  }
  return false;
}

// One of `scales` and `sizes` is null. Naming the axes takes opset 18, so
// the others get entries that leave them alone, unless there is a `policy`.
Value* EmitResize(Context& n, Value* x, Value* scales, Value* sizes,
                  std::string_view policy = "") {
  constexpr auto kModes =
      std::to_array<std::string_view>({"nearest", "linear", "cubic"});
  constexpr auto kCoordinates = std::to_array<std::string_view>(
      {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel",
       "align_corners", "asymmetric", "", "tf_crop_and_resize",
       "align_corners"});
  const auto& op = n.op<ir::Resize>();
  const bool crops = op.coordinates == Coordinates::kRegion;
  const bool names_axes = !policy.empty() || !x->type.shape;
  const auto spread = [&](Value* values, double fill) {
    if (values == nullptr || names_axes) return values;
    return AtResizedAxes(n, emit::Full(n, DT_FLOAT, {x->type.rank()}, fill),
                         values);
  };
  Value* region = nullptr;
  if (crops) {
    const int64_t count = std::ssize(op.axes);
    const Values bounds =
        n.operand(kRegion)
            ? emit::Split(n, n.As(DT_FLOAT, n.operand(kRegion)), 0, 2)
            : Values{emit::Full(n, DT_FLOAT, {count}, 0),
                     emit::Full(n, DT_FLOAT, {count}, 1)};
    region = emit::Concat(n, {spread(bounds[0], 0), spread(bounds[1], 1)}, 0);
  }
  if (sizes && !names_axes) sizes = AtResizedAxes(n, emit::Shape(n, x), sizes);
  scales = spread(scales, 1);
  if (scales && MisleadsShapeInference(n)) {
    scales = n.Onnx("Identity", {scales}).Emit(scales->type);
  }
  OperatorBuilder resize = n.Onnx("Resize", {x, region, scales, sizes});
  resize.String("mode", kModes[static_cast<int>(op.mode)])
      .String("coordinate_transformation_mode",
              kCoordinates[static_cast<int>(op.coordinates)]);
  if (op.coordinates == Coordinates::kHalfPixelCentered) resize.Since(19);
  if (op.mode == ir::Interpolation::kNearest) {
    resize.String("nearest_mode", NearestMode(n));
  } else {
    if (op.antialias) resize.Since(18).Int("antialias", 1);
    // Two taps come to the edge either way, and runtimes refuse the flag.
    if (op.exclude_outside &&
        (op.antialias || op.mode == ir::Interpolation::kCubic)) {
      resize.Int("exclude_outside", 1);
    }
  }
  if (op.mode == ir::Interpolation::kCubic) {
    resize.Float("cubic_coeff_a", op.cubic_coefficient);
  }
  if (crops) resize.Float("extrapolation_value", op.fill);
  if (names_axes) resize.Since(18).Ints("axes", op.axes);
  if (!policy.empty()) resize.String("keep_aspect_ratio_policy", policy);
  return resize.Emit({.dtype = n.dtype()});
}

// The inverse of what the importer makes of keep_aspect_ratio_policy. Null for
// any other node.
Value* KeepingAspectRatio(Context& n) {
  Value* scale = nullptr;
  Value* bounds = nullptr;
  Value* extents = nullptr;
  if (!Matches(n.operand(kScales), Is<ir::Expand>({&scale})) ||
      !Matches(
          scale,
          ir::OneOf({Is<ir::ReduceMin>({Is<ir::Div>({&bounds, &extents})}),
                     Is<ir::ReduceMax>({Is<ir::Div>({&bounds, &extents})})})) ||
      !Matches(n.operand(kSizes),
               Is<ir::Cast>(
                   {Is<ir::Add>({Is<ir::Mul>({&extents, &scale}), 0.5})}))) {
    return nullptr;
  }
  return EmitResize(
      n, n.operand(0), nullptr, n.As(DT_INT64, bounds),
      scale->producer()->Is<ir::ReduceMin>() ? "not_larger" : "not_smaller");
}

// ONNX Runtime moves a Transpose past a Resize, and then cannot shrink an image
// with the cubic filter. A Reshape between the two keeps it from that.
bool NeedsReshape(Context& n) {
  const auto& op = n.op<ir::Resize>();
  const Value* x = n.operand(0);
  return op.mode == ir::Interpolation::kCubic && x->type.rank() == 4 &&
         op.axes == emit::Axes{2, 3} && x->producer() &&
         x->producer()->Is<ir::Transpose>();
}

Value* ResizePlanes(Context& n) {
  Value* x = n.operand(0);
  Values in = n.node().operands();
  in[0] =
      emit::Reshape(n, x, {emit::Count(n, x, 0, 2), 1, emit::Extents(n, x, 2)});
  Value* y = n.Emit(n.op<ir::Resize>(), in);
  return emit::Reshape(n, y, {emit::Extents(n, x, 0, 2), in[kSizes]});
}

Value* LowerResize(Context& n) {
  const auto& op = n.op<ir::Resize>();
  Value* x = n.operand(0);
  if (op.axes.empty()) return x;
  if (NeedsReshape(n)) return ResizePlanes(n);
  if (op.mode == ir::Interpolation::kNearest && NearestMode(n).empty()) {
    return GatherCells(n);
  }
  if (op.coordinates == Coordinates::kAsymmetricMidpoint) {
    return n.Refuse("ONNX no longer interpolates at these coordinates");
  }
  Value* sizes = n.Int64s(n.operand(kSizes));
  Value* scales = n.As(DT_FLOAT, n.operand(kScales));
  if (scales == nullptr) return EmitResize(n, x, nullptr, sizes);
  if (std::ranges::all_of(emit::AxisRange(0, std::ssize(op.axes)),
                          [&](int64_t i) { return IsScaledExtent(n, i); })) {
    return EmitResize(n, x, scales, nullptr);
  }
  if (Value* y = KeepingAspectRatio(n)) return y;
  const bool ignores_scales =
      op.coordinates == Coordinates::kAlignCorners ||
      op.coordinates == Coordinates::kAlignScaledCorners ||
      op.coordinates == Coordinates::kRegion;
  return ignores_scales && !op.antialias ? EmitResize(n, x, nullptr, sizes)
                                         : GatherCells(n);
}

}  // namespace

Value* ResizedExtents(Context& n, Value* x) {
  return emit::Gather(n, emit::Shape(n, x), n.Ints(n.op<ir::Resize>().axes));
}

void AddResizeRules(Rules& rules) {
  rules.Add({"Resize"}, LowerResize, kMovable & ~kShorts & ~SetOf({DT_BOOL}));
}

}  // namespace ge::onnx_export
