#ifndef GEARSHIFT_IR_OPS_WINDOW_CELLS_H_
#define GEARSHIFT_IR_OPS_WINDOW_CELLS_H_

#include <cstdint>
#include <span>
#include <vector>

#include "ir/ops/reference_utils.h"
#include "ir/ops/window.h"

// Which cells a window covers, for references. Offsets count within one plane:
// the spatial axes of one image and channel.
namespace ge::ir {

// The extents of [N, C, spatial...] after the first two.
template <typename T>
std::span<const T> Spatial(const std::vector<T>& dims) {
  return std::span(dims).subspan(2);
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
