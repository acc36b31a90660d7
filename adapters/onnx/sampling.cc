// Operators that read images at points and in boxes.

#include <vector>

#include "adapters/onnx/layers.h"
#include "adapters/onnx/operators.h"
#include "ir/ops/detection.h"
#include "ir/ops/grid_sample.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

Value* GridSample(NodeContext& n) {
  using Op = ir::GridSample;
  // Opset 20 renamed the modes; files of either age use both names.
  const int mode = n.GetChoice(
      "mode", {"nearest", "linear", "cubic", "bilinear", "bicubic"}, "linear");
  const Op op = {
      .mode = static_cast<ir::Interpolation>(mode > 2 ? mode - 2 : mode),
      .range = n.GetBool("align_corners", false) ? Op::Range::kCenters
                                                 : Op::Range::kEdges,
      .padding = static_cast<Op::Padding>(
          n.GetChoice("padding_mode", {"zeros", "border", "reflection"}))};
  return n.Emit(op, {n.input(0), n.input(1)});
}

// Where the cells of an axis lie in [-1, 1]. A lone one is at 0, as in PyTorch.
Value* NormalizedPositions(NodeContext& n, Value* extent, DataType dtype,
                           bool align_corners) {
  Value* doubled = emit::Mul(n, emit::Iota(n, extent), 2);
  Value* span =
      align_corners ? emit::Max(n, emit::Sub(n, extent, 1), 1) : extent;
  Value* offsets = emit::Sub(n, doubled, emit::Sub(n, extent, 1));
  return emit::Div(n, emit::Cast(n, offsets, dtype),
                   emit::Cast(n, span, dtype));
}

Value* AffineGrid(NodeContext& n) {
  Value* theta = emit::Widen(n, n.input(0));
  Value* size = n.input(1);
  const DataType dtype = theta->type.dtype;
  const bool align_corners = n.GetBool("align_corners", false);
  const int64_t rank =
      ir::MergeExtents(theta->type.dim(1), size->type.dim(0) - 2).value();
  if (rank != 2 && rank != 3)
    return n.Refuse("the grid must be known to be 2-D or 3-D");
  Require(n, ir::RequireShape(theta->type, {theta->type.dim(0), rank, rank + 1},
                              "theta"));
  Value* extents = emit::Slice(n, size, 0, 2);
  // The grid is a sum with one term for each axis. A row of points is
  // flattened, so that the terms broadcast along long rows.
  const auto positions = [&](int64_t axis) {
    return NormalizedPositions(n, emit::Gather(n, extents, axis), dtype,
                               align_corners);
  };
  const auto column = [&](int64_t i) {
    return emit::Unsqueeze(n, emit::Gather(n, theta, i, 2),
                           emit::AxisRange(1, rank + 1));
  };
  Value* row = emit::Add(
      n, emit::Mul(n, emit::Unsqueeze(n, positions(rank - 1), {1}), column(0)),
      column(rank));
  const auto flatten = [&](Value* points) {
    return emit::Reshape(
        n, emit::Expand(n, points, {emit::Shape(n, row)}),
        {emit::Extents(n, row, 0, -2), emit::Count(n, row, -2)});
  };
  Value* grid = flatten(row);
  for (int64_t axis = rank - 2; axis >= 0; --axis) {
    Value* along = emit::AlongAxis(n, positions(axis), axis + 1, rank + 1);
    grid = emit::Add(n, grid,
                     emit::Mul(n, along, flatten(column(rank - 1 - axis))));
  }
  grid = emit::Reshape(n, grid, {emit::Extent(n, theta, 0), extents, rank});
  return emit::Cast(n, grid, n.input(0)->type.dtype);
}

Value* RoiAlign(NodeContext& n) {
  const bool aligned =
      n.GetChoice("coordinate_transformation_mode",
                  {"half_pixel", "output_half_pixel"},
                  n.version() >= 16 ? "half_pixel" : "output_half_pixel") == 0;
  return n.Emit(ir::RoiAlign{.height = n.GetInt("output_height", 1),
                             .width = n.GetInt("output_width", 1),
                             .scale = n.GetFloat("spatial_scale", 1),
                             .samples = n.GetInt("sampling_ratio", 0),
                             .aligned = aligned,
                             .max = n.GetChoice("mode", {"avg", "max"}) == 1},
                n.inputs());
}

Value* MaxRoiPool(NodeContext& n) {
  const std::vector<int64_t> shape = n.GetInts("pooled_shape");
  if (shape.size() != 2) {
    return n.Invalid("attribute \"pooled_shape\" must have 2 entries, got ",
                     FormatList(shape));
  }
  Value* regions = n.input(1);
  return n.Emit(ir::RoiPool{shape[0], shape[1], n.GetFloat("spatial_scale", 1)},
                {n.input(0), emit::Slice(n, regions, 1, 1),
                 emit::Cast(n, emit::Gather(n, regions, 0, 1), DT_INT64)});
}

Value* NonMaxSuppression(NodeContext& n) {
  Value* boxes = n.input(0);
  if (n.GetBool("center_point_box", false)) {
    const Values parts = emit::Split(n, boxes, 2, 2);
    Value* radii = emit::Mul(n, parts[1], 0.5);
    boxes = emit::Concat(
        n, {emit::Sub(n, parts[0], radii), emit::Add(n, parts[0], radii)}, 2);
  }
  return n.Emit(ir::NonMaxSuppression{},
                {boxes, n.input(1), n.has_input(2) ? n.input(2) : n.Int(0),
                 n.has_input(3) ? n.input(3) : n.Scalar(DT_FLOAT, 0),
                 n.optional_input(4)});
}

}  // namespace

void AddSampling(Bridge& bridge) {
  bridge.Add("AffineGrid", AffineGrid);
  bridge.Add("GridSample", GridSample);
  bridge.Add("MaxRoiPool", MaxRoiPool);
  bridge.Add("NonMaxSuppression", NonMaxSuppression);
  bridge.Add("RoiAlign", RoiAlign);
}

}  // namespace ge::onnx
