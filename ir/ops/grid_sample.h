#ifndef GEARSHIFT_IR_OPS_GRID_SAMPLE_H_
#define GEARSHIFT_IR_OPS_GRID_SAMPLE_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/resize.h"

namespace ge::ir {

struct GridSample {
  static constexpr OpTraits kTraits = {
      .name = "GridSample",
      .operands = "x, grid",
      .meaning =
          "Samples `x` of [N, C, spatial...] at the points of the float `grid` "
          "of [N, any..., S], and gives [N, C, any...]. S is the number of "
          "spatial axes, from 1 to 8. The coordinates of a point are in "
          "reverse order, so the first one runs along the last axis of `x`.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  enum class Range {
    kEdges,
    kCenters,
    kIndices,
  };
  enum class Padding { kZeros, kEdge, kReflect };

  Interpolation mode = Interpolation::kLinear;
  Range range = Range::kEdges;
  Padding padding = Padding::kZeros;
  void Fields(AttributeVisitor& visit) {
    visit("mode", mode, {"nearest", "linear", "cubic"},
          "How a sample is interpolated. `nearest` rounds ties to even, and "
          "`cubic` uses the coefficient -0.75.");
    visit("range", range, {"edges", "centers", "indices"},
          "What the coordinates mean. With `edges`, -1 and 1 are the outer "
          "edges of the first and last pixel, and with `centers` they are "
          "those pixels' centres. With `indices`, coordinates count pixels.");
    visit("padding", padding, {"zeros", "edge", "reflect"},
          "What lies outside `x`: zeros, the nearest pixel, or `x` mirrored at "
          "the ends of the range.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_GRID_SAMPLE_H_
