#ifndef GEARSHIFT_IR_OPS_WINDOW_CELLS_H_
#define GEARSHIFT_IR_OPS_WINDOW_CELLS_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <vector>

#include "ir/ops/reference_utils.h"
#include "ir/ops/window.h"

// What the rules and references of ops with a window share. Cells are offsets
// within one plane: the spatial axes of one image and channel.
namespace ge::ir {

// The extents of [N, C, spatial...] after the first two.
template <typename T>
std::span<const T> Spatial(const std::vector<T>& dims) {
  return std::span(dims).subspan(2);
}

// Entry i of a list of a window, which is empty if all are `absent`.
int64_t EntryOr(const std::vector<int64_t>& list, size_t i, int64_t absent);
// Such a list has `count` entries from `least` to the end of int32, which keeps
// window arithmetic inside int64.
absl::Status CheckWindowList(const std::vector<int64_t>& list, size_t count,
                             int64_t least, std::string_view what);

// Checks what any convolution asks of (x, filter, bias?). -1 if unknown.
absl::StatusOr<int64_t> ConvolutionRank(const Operands& in, int64_t groups);

// A convolution's result of shape `dims` before any product is added.
template <typename T>
std::vector<T> SpreadBias(const Datum& bias, const Extents& dims) {
  if (!bias.has_value()) return std::vector<T>(CountOf(dims));
  return Strided(ReadAs<T>(bias),
                 Extents{dims[0], dims[1], CountOf(Spatial(dims))}, {0, 1, 0});
}

inline constexpr int64_t kInPadding = -1;

// For each output position, the input cell under one tap of the window, or
// kInPadding.
Extents CellsUnderTap(std::span<const WindowAxis> axes, const Extents& tap);

// Sets `cells` to those that the window covers at one output position, in
// row-major order and without the padding.
void FindCellsInWindow(std::span<const WindowAxis> axes,
                       const Extents& position, Extents& cells);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_WINDOW_CELLS_H_
