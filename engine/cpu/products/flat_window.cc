#include "engine/cpu/products/flat_window.h"

#include <algorithm>
#include <numeric>
#include <utility>

namespace ge::cpu {
namespace {

// Element j of phase p is the padded input's p * dilation + j * stride.
struct SplitAxis : ir::WindowAxis {
  explicit SplitAxis(const ir::WindowAxis& axis) : ir::WindowAxis(axis) {
    const int64_t count = std::max<int64_t>(size, 1);
    phases = std::min(count, stride / std::gcd(stride, dilation));
    extent = output + Shift(count - 1);
    // Windows that hardly overlap take less room with a phase for each tap.
    if (extent / output > count / phases) {
      phases = count;
      extent = output;
    }
  }

  // Where `tap` of the first window is within its phase.
  int64_t Shift(int64_t tap) const {
    return (tap - tap % phases) * dilation / stride;
  }
  int64_t InputIndex(int64_t phase, int64_t element) const {
    return phase * dilation + element * stride - pad_before;
  }
  bool IsInput() const {
    return phases == 1 && stride == 1 && pad_before == 0 && extent == input;
  }

  int64_t phases;
  int64_t extent;
};

// Each of `offsets` plus each of offset(0) to offset(count - 1), in that order.
Extents AppendAxis(const Extents& offsets, int64_t count, auto offset) {
  Extents sums;
  sums.reserve(offsets.size() * count);
  for (const int64_t outer : offsets) {
    for (int64_t i = 0; i < count; ++i) sums.push_back(outer + offset(i));
  }
  return sums;
}

// Row `row` of the phase whose number over all axes is `phase`.
PaddedRow RowOfPhase(std::span<const SplitAxis> axes, int64_t phase,
                     int64_t row) {
  const SplitAxis& x = axes.back();
  const int64_t first = x.InputIndex(phase % x.phases, 0);
  const auto first_from = [&](int64_t index) {
    return std::clamp<int64_t>(-FloorDiv(first - index, x.stride), 0, x.extent);
  };
  PaddedRow padded = {.begin = first_from(0), .end = first_from(x.input)};
  if (padded.begin == padded.end) return {};
  padded.source = first + padded.begin * x.stride;
  int64_t stride = 1;
  for (size_t i = axes.size() - 1; i-- > 0; row /= axes[i].extent) {
    phase /= axes[i + 1].phases;
    stride *= axes[i + 1].input;
    const int64_t index =
        axes[i].InputIndex(phase % axes[i].phases, row % axes[i].extent);
    if (index < 0 || index >= axes[i].input) return {};
    padded.source += index * stride;
  }
  return padded;
}

}  // namespace

absl::StatusOr<FlatWindow> FlatWindow::Create(
    std::span<const ir::WindowAxis> axes) {
  const std::vector<SplitAxis> split(axes.begin(), axes.end());
  Extents dims;  // The phases along each axis, and then the extents of one.
  for (const SplitAxis& axis : split) dims.push_back(axis.phases);
  for (const SplitAxis& axis : split) dims.push_back(axis.extent);
  FlatWindow window = {.taps = {0},
                       .output_rows = {0},
                       .output_width = axes.back().output,
                       .step = axes.back().stride,
                       .width = dims.back()};
  GE_ASSIGN_OR_RETURN(window.plane_size, CountElements(dims));

  const std::vector<int64_t> strides = BroadcastStrides(dims, dims.size());
  for (size_t i = 0; i < split.size(); ++i) {
    const SplitAxis& axis = split[i];
    const int64_t stride = strides[split.size() + i];
    window.taps = AppendAxis(window.taps, axis.size, [&](int64_t tap) {
      return tap % axis.phases * strides[i] + axis.Shift(tap) * stride;
    });
    if (i + 1 == split.size()) break;
    window.output_rows = AppendAxis(window.output_rows, axis.output,
                                    [&](int64_t row) { return row * stride; });
  }
  if (std::ranges::all_of(split, &SplitAxis::IsInput)) return window;

  const int64_t phases = Product(std::span(dims).first(split.size()));
  const int64_t rows = window.plane_size / phases / window.width;
  window.rows.reserve(phases * rows);
  for (int64_t i = 0; i < phases * rows; ++i) {
    window.rows.push_back(RowOfPhase(split, i / rows, i % rows));
  }
  return window;
}

}  // namespace ge::cpu
