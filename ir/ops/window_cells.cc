#include "ir/ops/window_cells.h"

#include <algorithm>

#include "base/checked_math.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {
namespace {

// Replaces each of `cells` with `count` of them along one more axis, at the
// indices first, first + step, ...
void AddAxis(Extents& cells, int64_t extent, int64_t first, int64_t step,
             int64_t count) {
  const int64_t old_count = std::ssize(cells);
  cells.resize(old_count * count);
  for (int64_t old = old_count; count > 0 && old-- > 0;) {
    const int64_t row = cells[old];
    for (int64_t i = 0; i < count; ++i) {
      const int64_t index = first + i * step;
      const bool inside = row != kInPadding && index >= 0 && index < extent;
      cells[old * count + i] = inside ? row * extent + index : kInPadding;
    }
  }
}

}  // namespace

int64_t EntryOr(const std::vector<int64_t>& list, size_t i, int64_t absent) {
  return list.empty() ? absent : list[i];
}

absl::Status CheckWindowList(const std::vector<int64_t>& list, size_t count,
                             int64_t least, std::string_view what) {
  if (!list.empty() && list.size() != count) {
    return InvalidArgument(what, " must have ", count, " entries, got ",
                           FormatList(list));
  }
  for (const int64_t entry : list) {
    GE_RETURN_IF_ERROR(RequireInRange(entry, least, INT32_MAX, what));
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> ConvolutionRank(const Operands& in, int64_t groups) {
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireInRange(groups, 1, INT32_MAX, "groups"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 3, "the input"));
  GE_RETURN_IF_ERROR(RequireMinRank(in[1], 3, "the filter"));
  const int64_t rank = in[0].shape ? in[0].rank() : in[1].rank();
  GE_RETURN_IF_ERROR(RequireRank(in[1], rank, "the filter"));
  return rank;
}

Extents CellsUnderTap(std::span<const WindowAxis> axes, const Extents& tap) {
  Extents cells = {0};
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    AddAxis(cells, axis.input, tap[i] * axis.dilation - axis.pad_before,
            axis.stride, axis.output);
  }
  return cells;
}

void FindCellsInWindow(std::span<const WindowAxis> axes,
                       const Extents& position, Extents& cells) {
  cells.assign(1, 0);
  for (size_t i = 0; i < axes.size(); ++i) {
    const WindowAxis& axis = axes[i];
    const int64_t start = position[i] * axis.stride - axis.pad_before;
    const int64_t begin = std::max<int64_t>(CeilDiv(-start, axis.dilation), 0);
    const int64_t end =
        std::min(CeilDiv(axis.input - start, axis.dilation), axis.size);
    AddAxis(cells, axis.input, start + begin * axis.dilation, axis.dilation,
            std::max<int64_t>(end - begin, 0));
  }
}

}  // namespace ge::ir
