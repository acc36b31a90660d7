// Pad in every mode, on plain tensors and on blocked images.
#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>
#include <vector>

#include "engine/cpu/movement/movement.h"
#include "formats/plane_kernels.h"
#include "formats/strided_copy.h"
#include "ir/ops/movement.h"

namespace ge::cpu {
namespace {

using PadMode = ir::Pad::Mode;

// Adjacent positions along an axis of the result, whose sources are evenly
// spaced.
struct PadRun {
  int64_t count;
  int64_t source = 0;
  int64_t step = 0;    // 1, -1 or 0.
  bool fills = false;  // They hold the padding value, and have no source.
};

struct PaddedAxis {
  int64_t extent;  // Of the result.
  int64_t added;   // The positions before those that are kept.
  int64_t cropped;
  int64_t kept;
  int64_t source_stride;  // In bytes.
  int64_t target_stride;
  bool is_padded;

  // The run that starts at `position`, and stops at `end` at the latest.
  PadRun RunAt(PadMode mode, int64_t position, int64_t end) const {
    PadRun run = WholeRunAt(mode, position - added);
    run.count = std::min(run.count, end - position);
    run.source += cropped;
    return run;
  }

  // `index` counts from the first position that is kept.
  PadRun WholeRunAt(PadMode mode, int64_t index) const {
    if (index >= 0 && index < kept) return {kept - index, index, 1};
    const int64_t outside = index < 0 ? -index : extent;
    if (mode == PadMode::kConstant) return {.count = outside, .fills = true};
    if (mode == PadMode::kEdge || kept == 1) {
      return {outside, index < 0 ? 0 : kept - 1};
    }
    const int64_t period = mode == PadMode::kWrap ? kept : 2 * kept - 2;
    int64_t phase = index < 0 ? index + period : index;
    if (phase < 0 || phase >= period) phase -= FloorDiv(phase, period) * period;
    return phase < kept ? PadRun{kept - phase, phase, 1}
                        : PadRun{period - phase, period - phase, -1};
  }
};

// Writes each byte of the result once. Each run along the last axis is copied
// for a whole band of positions along one other axis at a time, so that short
// rows and thin borders cost no more than a loop's step each.
class Padder {
 public:
  Padder(PadMode mode, Isa isa, const ir::Operands& operands,
         const ir::ValueType& result)
      : mode_(mode),
        copy_(PlaneKernelsFor(isa).copy),
        element_size_(ElementSize(result.dtype)) {
    FindAxes(operands, result);
    while (axes_[task_axis_].target_stride > kMovedBytesPerTask) ++task_axis_;
    const size_t last = axes_.size() - 1;
    band_axis_ = last > 0 ? last - 1 : 0;
    // A band should have enough rows to pay for finding its runs.
    constexpr int64_t kMinRows = 16;
    for (size_t i = band_axis_; i-- > 0;) {
      if (axes_[i].target_stride * kMinRows > kBandBytes) break;
      if (axes_[i].extent > axes_[band_axis_].extent) band_axis_ = i;
    }
    band_rows_ = CeilDiv(kBandBytes, axes_[band_axis_].target_stride);
  }

  absl::Status operator()(const Frame& frame) const {
    Filler filler = {};
    if (const auto* value = frame.operand<uint8_t>(2)) {
      Fill(value, filler.data(), filler.size(), {1, 0, 0}, element_size_);
    }
    int64_t outer = 1;
    for (size_t i = 0; i < task_axis_; ++i) outer *= axes_[i].extent;
    const PaddedAxis& axis = axes_[task_axis_];
    const auto write = [&](Range range) {
      for (int64_t at = range.begin; at < range.end;) {
        const int64_t first = at % axis.extent;
        const int64_t count = std::min(axis.extent - first, range.end - at);
        WriteSlices(frame, filler, at / axis.extent, {first, first + count});
        at += count;
      }
    };
    ForMovedRanges(frame.pool, outer * axis.extent, axis.target_stride, write);
    return absl::OkStatus();
  }

 private:
  // The padding value, repeated.
  using Filler = std::array<uint8_t, 256>;

  // Merges the axes that are not padded. The last of them becomes part of the
  // cells that the others move.
  void FindAxes(const ir::Operands& operands, const ir::ValueType& result) {
    const Extents in = StoredDims(operands[0]);
    const int64_t rank = result.rank();
    const auto pad = [&](int64_t axis, int64_t side) -> int64_t {
      // The lanes of a blocked image are an axis that the pads do not name.
      if (axis >= rank) return 0;
      return (*operands[1].elements)[side * rank + axis].value();
    };
    int64_t source_stride = element_size_;
    int64_t target_stride = element_size_;
    axes_ = {{1, 0, 0, 1, source_stride, target_stride, false}};
    for (int64_t i = std::ssize(in); i-- > 0;) {
      const int64_t before = pad(i, 0);
      const int64_t after = pad(i, 1);
      const bool is_padded = before != 0 || after != 0;
      const int64_t cropped = std::max<int64_t>(-before, 0);
      if (is_padded || axes_.back().is_padded) {
        axes_.push_back({in[i] + before + after, before + cropped, cropped,
                         in[i] - cropped + std::min<int64_t>(after, 0),
                         source_stride, target_stride, is_padded});
      } else {
        axes_.back().kept = axes_.back().extent *= in[i];
      }
      source_stride *= in[i];
      target_stride *= in[i] + before + after;
    }
    if (axes_.size() > 1 && axes_[1].target_stride <= kMovedBytesPerTask) {
      axes_.erase(axes_.begin());
    }
    std::ranges::reverse(axes_);
  }

  // Writes `range` of the task axis, at position `outer` of the axes before it.
  void WriteSlices(const Frame& frame, const Filler& filler, int64_t outer,
                   Range range) const {
    const PaddedAxis& axis = axes_[task_axis_];
    uint8_t* target =
        frame.results[0] + outer * axis.extent * axis.target_stride;
    int64_t offset = 0;
    for (size_t i = task_axis_; i-- > 0; outer /= axes_[i].extent) {
      const int64_t position = outer % axes_[i].extent;
      const PadRun run = axes_[i].RunAt(mode_, position, position + 1);
      if (run.fills) {
        return Fill(filler, target + range.begin * axis.target_stride,
                    range.size() * axis.target_stride, {1, 0, 0});
      }
      offset += run.source * axes_[i].source_stride;
    }
    Write(task_axis_, range, frame.operands[0] + offset, target, {1, 0, 0},
          filler);
  }

  // Writes `range` of axis `index` and all of the later axes, once for each of
  // the `rows` of a band. Their strides are in bytes.
  void Write(size_t index, Range range, const uint8_t* source, uint8_t* target,
             const CopyAxis& rows, const Filler& filler) const {
    const PaddedAxis& axis = axes_[index];
    for (int64_t at = range.begin; at < range.end;) {
      const PadRun run = axis.RunAt(mode_, at, range.end);
      uint8_t* to = target + at * axis.target_stride;
      at += run.count;
      if (run.fills) {
        Fill(filler, to, run.count * axis.target_stride, rows);
        continue;
      }
      const uint8_t* from = source + run.source * axis.source_stride;
      const int64_t step = run.step * axis.source_stride;
      if (index + 1 == axes_.size()) {
        copy_({.cell_size = axis.target_stride,
               .rows = rows.extent,
               .columns = run.count,
               .source_row_stride = rows.source_stride,
               .source_column_stride = step,
               .target_row_stride = rows.target_stride},
              from, to);
        continue;
      }
      const int64_t height = index == band_axis_ ? band_rows_ : 1;
      for (int64_t i = 0; i < run.count; i += height) {
        const CopyAxis band = {std::min(height, run.count - i), step,
                               axis.target_stride};
        Write(index + 1, {0, axes_[index + 1].extent}, from + i * step,
              to + i * axis.target_stride, index == band_axis_ ? band : rows,
              filler);
      }
    }
  }

  // Covers `bytes` of each row with copies of the `cell_size` bytes at `cell`.
  void Fill(const uint8_t* cell, uint8_t* target, int64_t bytes,
            const CopyAxis& rows, int64_t cell_size) const {
    copy_({.cell_size = cell_size,
           .rows = rows.extent,
           .columns = bytes == cell_size ? 1 : bytes / cell_size,
           .target_row_stride = rows.target_stride},
          cell, target);
  }

  // A short run is a single cell.
  void Fill(const Filler& filler, uint8_t* target, int64_t bytes,
            const CopyAxis& rows) const {
    Fill(filler.data(), target, bytes, rows,
         bytes <= std::ssize(filler) ? bytes : element_size_);
  }

  PadMode mode_;
  decltype(PlaneKernels::copy) copy_;
  int64_t element_size_;
  std::vector<PaddedAxis> axes_;
  size_t task_axis_ = 0;  // The first whose slices are small enough for a task.
  size_t band_axis_ = 0;
  int64_t band_rows_ = 1;
};

absl::StatusOr<Launch> BindPad(const ir::Op& op, Isa isa,
                               const ir::Operands& operands,
                               const ir::Types& results) {
  return Launch{Padder(op.As<ir::Pad>()->mode, isa, operands, results[0])};
}

absl::Status CheckBlockedPad(const ir::Node& node,
                             const KernelContext& /*context*/) {
  const auto& pads = node.operand(1)->type.elements;
  return Needs(IsImage(node.operand(0)->type) && pads && (*pads)[1] == 0 &&
                   (*pads)[5] == 0,
               "an image whose channels are not padded");
}

}  // namespace

void AddPadKernels(KernelRegistry& registry) {
  registry.Add(DefineMovement("Pad", "runs", BindPad));
  engine::KernelDefinition blocked =
      DefineMovement("Pad", "runs", BindPad, FORMAT_NC1HWC0);
  blocked.check = CheckBlockedPad;
  registry.Add(std::move(blocked));
}

}  // namespace ge::cpu
