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
struct Window {
  enum class Padding { kExplicit, kSameUpper, kSameLower };
  std::vector<int64_t> strides;
  std::vector<int64_t> dilations;
  std::vector<int64_t> pads;
  Padding padding = Padding::kExplicit;
  bool ceil_mode = false;

  void Fields(AttributeVisitor& visit) {
    visit("strides", strides,
          "The step of the window along each spatial axis. An empty list means "
          "1.");
    visit("dilations", dilations,
          "The distance between the elements of the window along each spatial "
          "axis. An empty list means 1.");
    visit("pads", pads,
          "The padding before each spatial axis, then after each. An empty "
          "list means 0.");
    visit("padding", padding, {"explicit", "same_upper", "same_lower"},
          "`explicit` uses `pads`. The other two choices ignore it and pad so "
          "that there are `ceil(input / stride)` outputs. An odd element of "
          "padding goes after the input for `same_upper`, and before it for "
          "`same_lower`.");
    visit("ceil_mode", ceil_mode,
          "Rounds the extent of the output up, unless the last window would "
          "then start after the input.");
  }

  // Checks the attributes. Both arguments hold the spatial extents only.
  absl::StatusOr<Dims> OutputExtents(std::span<const Dim> input,
                                     std::span<const Dim> size) const;
  // The extents must be ones that OutputExtents() accepts.
  std::vector<WindowAxis> Resolve(std::span<const int64_t> input,
                                  std::span<const int64_t> size) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_WINDOW_H_
