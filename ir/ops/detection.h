#ifndef GEARSHIFT_IR_OPS_DETECTION_H_
#define GEARSHIFT_IR_OPS_DETECTION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops on boxes.
namespace ge::ir {

struct RoiAlign {
  static constexpr OpTraits kTraits = {
      .name = "RoiAlign",
      .operands = "x, boxes, images",
      .meaning =
          "Divides regions of the float `x` of [N, C, H, W] into bins, and "
          "gives the mean of a regular grid of bilinear samples in each bin, "
          "as [R, C, height, width]. Each row of the float `boxes` of [R, 4] "
          "is x1, y1, x2, y2. The indices `images` of [R] say in which image "
          "each box lies.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  int64_t height = 1;
  int64_t width = 1;
  double scale = 1;
  int64_t samples = 0;
  bool aligned = false;
  bool max = false;
  void Fields(AttributeVisitor& visit) {
    visit("height", height, "The number of rows of bins.");
    visit("width", width, "The number of columns of bins.");
    visit("scale", scale,
          "The factor that turns the coordinates of a box into those of `x`.");
    visit("samples", samples,
          "The number of samples along each axis of a bin. 0 means the size of "
          "the bin, rounded up.");
    visit("aligned", aligned,
          "Moves the boxes back by half a pixel. Without it, a box counts as "
          "at least 1 by 1.");
    visit("max", max,
          "Gives the largest weighted corner of any sample instead of the "
          "mean, as ONNX does.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct RoiPool {
  static constexpr OpTraits kTraits = {
      .name = "RoiPool",
      .operands = "x, boxes, images",
      .meaning =
          "Divides regions of the float `x` of [N, C, H, W] into bins, and "
          "gives the largest element of each bin, or 0 for an empty one, as "
          "[R, C, height, width]. Each row of the float `boxes` of [R, 4] is "
          "x1, y1, x2, y2, which are rounded to whole pixels and include both "
          "corners. The indices `images` of [R] say in which image each box "
          "lies.",
      .folding = Folding::kNever,
      .channels_first_operands = 1,
  };
  int64_t height = 1;
  int64_t width = 1;
  double scale = 1;
  void Fields(AttributeVisitor& visit) {
    visit("height", height, "The number of rows of bins.");
    visit("width", width, "The number of columns of bins.");
    visit("scale", scale,
          "The factor that turns the coordinates of a box into those of `x`.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct NonMaxSuppression {
  static constexpr OpTraits kTraits = {
      .name = "NonMaxSuppression",
      .operands = "boxes, scores, limit, max_overlap, min_score?",
      .meaning =
          "Selects among the float `boxes` of [N, B, 4], each given as two "
          "opposite corners, by their float `scores` of [N, classes, B]; the "
          "other operands are scalars. For each image and class, it keeps up "
          "to `limit` boxes, best first, that score above `min_score` and "
          "whose intersection over union with each kept box is at most "
          "`max_overlap`. The int64 result of [count, 3] holds the image, "
          "class and index of each kept box.",
      .data_dependent = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_DETECTION_H_
