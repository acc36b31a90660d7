#include "ir/ops/reference_utils.h"

#include <algorithm>
#include <vector>

#include "formats/strided_copy.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {

int64_t CountOf(std::span<const int64_t> dims) {
  int64_t count = 1;
  for (const int64_t extent : dims) count *= extent;
  return count;
}

Extents StridesOf(std::span<const int64_t> dims) {
  return RowMajorStrides(dims);
}

Extents BroadcastStrides(std::span<const int64_t> dims,
                         std::span<const int64_t> target) {
  Extents strides = StridesOf(dims);
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) strides[i] = 0;
  }
  strides.insert(strides.begin(), target.size() - dims.size(), 0);
  return strides;
}

AroundAxis::AroundAxis(std::span<const int64_t> dims, int64_t axis) {
  axis = FromStart(axis, std::ssize(dims));
  outer = CountOf(dims.first(axis));
  extent = dims[axis];
  inner = CountOf(dims.subspan(axis + 1));
}

Walker::Walker(std::span<const int64_t> dims,
               const std::vector<Extents>& strides)
    : dims_(dims.begin(), dims.end()),
      index_(dims.size()),
      offsets_(strides.size()),
      jumps_(dims.size() * strides.size()),
      count_(CountOf(dims)) {
  for (size_t which = 0; count_ > 0 && which < strides.size(); ++which) {
    int64_t covered = 0;
    for (size_t axis = dims.size(); axis-- > 0;) {
      jumps_[axis * strides.size() + which] = strides[which][axis] - covered;
      covered += strides[which][axis] * (dims[axis] - 1);
    }
  }
}

void Walker::Reset() {
  position_ = 0;
  std::ranges::fill(index_, 0);
  std::ranges::fill(offsets_, 0);
}

void CopyStrided(const Datum& source, std::span<const int64_t> dims,
                 const Extents& strides, int64_t start, Datum& result) {
  if (result.count() == 0) return;
  const int64_t size = ElementSize(source.dtype());
  StridedCopy::Gather(dims, strides, size)
      .Run(source.bytes() + start * size, result.mutable_bytes());
}

absl::StatusOr<std::vector<int64_t>> ReadIndices(const Datum& indices,
                                                 int64_t extent) {
  std::vector<int64_t> values = ReadAs<int64_t>(indices);
  for (int64_t& index : values) {
    if (index < -extent || index >= extent) {
      return InvalidArgument("index ", index, " is out of range for extent ",
                             extent);
    }
    index = FromStart(index, extent);
  }
  return values;
}

ExactOperands::ExactOperands(Arguments arguments)
    : types_(arguments.size()), present_(arguments.size()) {
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].has_value()) continue;
    types_[i] = ExactType(arguments[i]);
    present_[i] = &types_[i];
  }
}

}  // namespace ge::ir
