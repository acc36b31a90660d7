#include "ir/ops/window.h"

#include <algorithm>
#include <vector>

#include "base/checked_math.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/window_cells.h"

namespace ge::ir {
namespace {

Dim OutputExtent(const Window& window, size_t axis, size_t rank,
                 const Dim& input, const Dim& size) {
  const int64_t stride = EntryOr(window.strides, axis, 1);
  if (window.padding != Window::Padding::kExplicit) {
    return DivideUp(input, stride);
  }
  const Dim reach = (size - 1) * EntryOr(window.dilations, axis, 1);
  const Dim input_end = input + EntryOr(window.pads, axis, 0);
  // Windows start at the multiples of the stride below this.
  Dim limit = input_end + EntryOr(window.pads, rank + axis, 0) - reach;
  if (window.ceil_mode) {
    limit = Larger(limit, Smaller(limit + (stride - 1), input_end));
  }
  return DivideUp(limit, stride);
}

}  // namespace

absl::StatusOr<Dims> Window::OutputExtents(std::span<const Dim> input,
                                           std::span<const Dim> size) const {
  const size_t rank = input.size();
  if (size.size() != rank) {
    return InvalidArgument("the window must have ", rank, " axes, got ",
                           FormatList(size));
  }
  GE_RETURN_IF_ERROR(CheckWindowList(strides, rank, 1, "strides"));
  GE_RETURN_IF_ERROR(CheckWindowList(dilations, rank, 1, "dilations"));
  GE_RETURN_IF_ERROR(CheckWindowList(pads, 2 * rank, 0, "pads"));
  Dims output;
  for (size_t i = 0; i < rank; ++i) {
    if (size[i].is_constant()) {
      GE_RETURN_IF_ERROR(
          RequireInRange(size[i].value(), 1, INT32_MAX, "the window's size"));
    }
    const Dim& extent =
        output.emplace_back(OutputExtent(*this, i, rank, input[i], size[i]));
    if (extent.is_constant() && extent.value() < (input[i] == 0 ? 0 : 1)) {
      return InvalidArgument("the window ", FormatList(size),
                             " does not fit the padded input ",
                             FormatList(input));
    }
  }
  return output;
}

std::vector<WindowAxis> Window::Resolve(std::span<const int64_t> input,
                                        std::span<const int64_t> size) const {
  const size_t rank = input.size();
  std::vector<WindowAxis> axes;
  for (size_t i = 0; i < rank; ++i) {
    WindowAxis axis = {
        .input = input[i],
        .output = OutputExtent(*this, i, rank, input[i], size[i]).value(),
        .size = size[i],
        .stride = EntryOr(strides, i, 1),
        .dilation = EntryOr(dilations, i, 1),
        .pad_before = EntryOr(pads, i, 0),
        .pad_after = EntryOr(pads, rank + i, 0)};
    if (padding != Padding::kExplicit) {
      const int64_t covered =
          (axis.output - 1) * axis.stride + (axis.size - 1) * axis.dilation + 1;
      const int64_t total = std::max<int64_t>(covered - axis.input, 0);
      axis.pad_before =
          padding == Padding::kSameUpper ? total / 2 : CeilDiv(total, 2);
      axis.pad_after = total - axis.pad_before;
    }
    axes.push_back(axis);
  }
  return axes;
}

}  // namespace ge::ir
