// Ops that read images at points and in boxes.

#include <array>
#include <string_view>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/detection.h"
#include "ir/ops/grid_sample.h"

namespace ge::onnx_export {
namespace {

// ONNX has no coordinates that count pixels. The edges of the image become -1
// and 1, since its first and last centre may be one point.
Value* NormalizedGrid(Context& n, Value* x, Value* grid) {
  Value* extents = emit::Slice(n, emit::Shape(n, x), 0, -1, 1, -1);
  grid = emit::Add(n, emit::Mul(n, grid, 2), 1);
  return emit::Sub(n, emit::Div(n, grid, n.As(grid->type.dtype, extents)), 1);
}

Value* LowerGridSample(Context& n) {
  using Op = ir::GridSample;
  constexpr auto kModes =
      std::to_array<std::string_view>({"nearest", "linear", "cubic"});
  constexpr auto kPaddings =
      std::to_array<std::string_view>({"zeros", "border", "reflection"});
  const auto& op = n.op<Op>();
  Value* x = n.operand(0);
  Value* grid = n.operand(1);
  if (x->type.shape && grid->type.shape &&
      x->type.rank() != grid->type.rank()) {
    return n.Refuse("ONNX needs a grid of the same rank as the image");
  }
  if (op.range == Op::Range::kIndices) {
    if (op.padding == Op::Padding::kReflect) {
      return n.Refuse("ONNX cannot reflect coordinates that count pixels");
    }
    grid = NormalizedGrid(n, x, emit::Widen(n, grid));
  }
  // Runtimes want one type for both.
  if (grid->type.dtype != n.dtype()) {
    const bool is_wide =
        n.dtype() == DT_DOUBLE || grid->type.dtype == DT_DOUBLE;
    x = n.As(is_wide ? DT_DOUBLE : DT_FLOAT, x);
    grid = n.As(x->type.dtype, grid);
  }
  // Opset 20 added the other ranks, and renamed the modes.
  n.NeedOpset(x->type.rank() == 4 ? 16 : 20);
  const bool has_prefix =
      n.opset() < 20 && op.mode != ir::Interpolation::kNearest;
  Value* y =
      n.Onnx("GridSample", {x, grid})
          .String("mode", StrCat(has_prefix ? "bi" : "",
                                 kModes[static_cast<int>(op.mode)]))
          .String("padding_mode", kPaddings[static_cast<int>(op.padding)])
          .Int("align_corners", op.range == Op::Range::kCenters)
          .Emit({.dtype = x->type.dtype});
  return n.As(n.dtype(), y);
}

Value* LowerRoiAlign(Context& n) {
  const auto& op = n.op<ir::RoiAlign>();
  return n
      .Onnx("RoiAlign", {n.operand(0), n.As(n.dtype(), n.operand(1)),
                         n.Int64s(n.operand(2))})
      .Since(16)
      .String("coordinate_transformation_mode",
              op.aligned ? "half_pixel" : "output_half_pixel")
      .String("mode", op.max ? "max" : "avg")
      .Int("output_height", op.height)
      .Int("output_width", op.width)
      .Int("sampling_ratio", op.samples)
      .Float("spatial_scale", op.scale)
      .Emit();
}

// Each of ONNX's regions starts with its image.
Value* LowerRoiPool(Context& n) {
  const auto& op = n.op<ir::RoiPool>();
  Value* images = emit::Unsqueeze(n, n.As(n.dtype(), n.operand(2)), {1});
  Value* regions = emit::Concat(n, {images, n.As(n.dtype(), n.operand(1))}, 1);
  return n.Onnx("MaxRoiPool", {n.operand(0), regions})
      .Ints("pooled_shape", std::array{op.height, op.width})
      .Float("spatial_scale", op.scale)
      .Emit();
}

Value* LowerNonMaxSuppression(Context& n) {
  const auto real = [&](size_t i) { return n.As(DT_FLOAT, n.operand(i)); };
  return n
      .Onnx("NonMaxSuppression",
            {n.operand(0), real(1), n.AsScalar(n.Int64s(n.operand(2))),
             n.AsScalar(real(3)), n.AsScalar(real(4))})
      .Emit();
}

}  // namespace

void AddSamplingRules(Rules& rules) {
  rules.Add({"GridSample"}, LowerGridSample, kFloats);
  rules.Add({"NonMaxSuppression"}, LowerNonMaxSuppression, SetOf({DT_FLOAT}));
  rules.Add({"RoiAlign"}, LowerRoiAlign, kFloats);
  rules.Add({"RoiPool"}, LowerRoiPool, kFloats);
}

}  // namespace ge::onnx_export
