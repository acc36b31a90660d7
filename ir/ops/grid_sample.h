#ifndef GEARSHIFT_IR_OPS_GRID_SAMPLE_H_
#define GEARSHIFT_IR_OPS_GRID_SAMPLE_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/resize.h"

namespace ge::ir {

// GridSample(x, grid) reads x, [N, C, spatial...], at the points of `grid`,
// [N, any..., spatial rank], and gives [N, C, any...]. A point's first
// coordinate is along the last axis of x. kNearest rounds ties to even.
struct GridSample {
  static constexpr OpTraits kTraits = {.name = "GridSample", .min_operands = 2};
  enum class Range {
    kEdges,    // -1 and 1 are the outer edges of the first and last cell.
    kCenters,  // They are those cells' centres.
    kIndices,  // Coordinates count cells.
  };
  // What lies outside x. Mirrors stand at the ends of the range.
  enum class Padding { kZeros, kEdge, kReflect };

  Interpolation mode = Interpolation::kLinear;
  Range range = Range::kEdges;
  Padding padding = Padding::kZeros;
  void Fields(AttributeVisitor& visit) {
    visit("mode", mode, {"nearest", "linear", "cubic"});
    visit("range", range, {"edges", "centers", "indices"});
    visit("padding", padding, {"zeros", "edge", "reflect"});
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_GRID_SAMPLE_H_
