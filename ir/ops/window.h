#ifndef GEARSHIFT_IR_OPS_WINDOW_H_
#define GEARSHIFT_IR_OPS_WINDOW_H_

#include <cstdint>
#include <span>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

// One spatial axis of a Window, with nothing left to a default.
struct WindowAxis {
  int64_t input;
  int64_t output;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  int64_t pad_before;
  int64_t pad_after;
};

// How a filter or pool slides over the spatial axes of [N, C, spatial...].
// An empty list means strides and dilations of 1, and no padding.
struct Window {
  // The two "same" forms ignore `pads`, give ceil(input / stride) outputs, and
  // put an odd cell of padding after or before the input.
  enum class Padding { kExplicit, kSameUpper, kSameLower };
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> pads;  // Before each axis, then after each.
  Padding padding = Padding::kExplicit;
  // Rounds the output's extent up, unless the last window would then start
  // after the input.
  bool ceil_mode = false;

  void Fields(AttributeVisitor& visit) {
    visit("strides", strides);
    visit("dilations", dilations);
    visit("pads", pads);
    visit("padding", padding, {"explicit", "same_upper", "same_lower"});
    visit("ceil_mode", ceil_mode);
  }

  // Checks the attributes. Both arguments hold the spatial extents only.
  absl::StatusOr<Dims> OutputExtents(std::span<const Dim> input,
                                     std::span<const Dim> size) const;
  // For extents that OutputExtents() accepts.
  std::vector<WindowAxis> Resolve(std::span<const int64_t> input,
                                  std::span<const int64_t> size) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_WINDOW_H_
