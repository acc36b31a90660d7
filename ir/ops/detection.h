#ifndef GEARSHIFT_IR_OPS_DETECTION_H_
#define GEARSHIFT_IR_OPS_DETECTION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops on boxes.
namespace ge::ir {

// The two region ops take (x, boxes, images): [N, C, H, W], [R, 4] and [R]. A
// box is x1, y1, x2, y2, times `scale`, in the image that `images` names. Each
// is cut into `height` by `width` bins, which gives [R, C, height, width].

// Combines bilinear samples on a regular grid in each bin.
struct RoiAlign {
  static constexpr OpTraits kTraits = {.name = "RoiAlign", .min_operands = 3};
  int64_t height = 1;
  int64_t width = 1;
  double scale = 1;
  int64_t samples = 0;  // Along each axis of a bin; 0 for one for each cell.
  // Moves boxes back by half a cell. Without it, they are at least 1 by 1.
  bool aligned = false;
  // The largest weighted corner of any sample, instead of the samples' mean.
  bool max = false;
  void Fields(AttributeVisitor& visit) {
    visit("height", height);
    visit("width", width);
    visit("scale", scale);
    visit("samples", samples);
    visit("aligned", aligned);
    visit("max", max);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// The largest cell in each bin, or 0 if it has none. Boxes are rounded to whole
// cells, and include both corners.
struct RoiPool {
  static constexpr OpTraits kTraits = {.name = "RoiPool", .min_operands = 3};
  int64_t height = 1;
  int64_t width = 1;
  double scale = 1;
  void Fields(AttributeVisitor& visit) {
    visit("height", height);
    visit("width", width);
    visit("scale", scale);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// NonMaxSuppression(boxes, scores, limit, max_overlap, min_score?) of [N, B,
// 4], [N, classes, B] and three scalars. A box is two opposite corners. For
// each image and class it keeps, best first, up to `limit` boxes that score
// above `min_score` and whose intersection over union with each kept box is at
// most `max_overlap`. The result has a row of image, class and box for each.
struct NonMaxSuppression {
  static constexpr OpTraits kTraits = {.name = "NonMaxSuppression",
                                       .min_operands = 4,
                                       .max_operands = 5,
                                       .data_dependent = true};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_DETECTION_H_
