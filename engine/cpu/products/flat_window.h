#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_FLAT_WINDOW_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_FLAT_WINDOW_H_

#include <cstdint>
#include <span>
#include <vector>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/products/loops.h"
#include "ir/ops/window.h"

namespace ge::cpu {

// Lays out a plane of a convolution's input so that each tap reads one run of
// it: the window at position p has tap t at plane[taps[t] + p].
//
// The plane is padded. Along an axis with a stride it is split into phases,
// each with every stride-th element. Positions count the elements of one phase,
// whose rows are longer than those of the output, so some belong to no output.
struct FlatWindow {
  static absl::StatusOr<FlatWindow> Create(
      std::span<const ir::WindowAxis> axes);

  int64_t positions() const { return output_rows.back() + output_width; }

  int64_t plane_size;
  Extents taps;
  Extents output_rows;  // The position at which each starts.
  int64_t output_width;

  // How to make the plane, as ProductLoops::pad_rows() takes it. There are no
  // rows if the input has this layout already.
  std::vector<PaddedRow> rows;
  int64_t step;
  int64_t width;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_FLAT_WINDOW_H_
