#include "formats/layout.h"

#include <algorithm>
#include <cstdint>
#include <functional>
#include <optional>
#include <span>
#include <vector>

#include "base/checked_math.h"
#include "base/limits.h"
#include "graph/data_type.h"

namespace ge {

absl::StatusOr<Layout> Layout::Create(std::span<const int64_t> dims,
                                      std::span<const StorageAxis> axes,
                                      std::optional<Shear> shear) {
  GE_RETURN_IF_ERROR(CountElements(dims).status());
  Layout layout;
  layout.dims_.assign(dims.begin(), dims.end());
  layout.shear_ = shear;
  layout.has_holes_ = shear.has_value();
  GE_RETURN_IF_ERROR(layout.AddDigits(axes));
  for (int axis = 0; axis < std::ssize(dims) && layout.size_ > 0; ++axis) {
    GE_RETURN_IF_ERROR(layout.AddTerms(axis));
  }
  return layout;
}

absl::Status Layout::AddDigits(std::span<const StorageAxis> axes) {
  const auto rank = static_cast<int>(dims_.size());
  uint64_t named = shear_ ? uint64_t{1} << shear_->by_axis : 0;
  for (const StorageAxis& part : axes) {
    if (part.axis < -rank || part.axis >= rank || part.step < 1 ||
        part.step > kMaxElements || part.extent < StorageAxis::kAsNeeded) {
      return InvalidArgument("a layout of shape ", FormatList(dims_),
                             " cannot have axis ", part.axis, " with step ",
                             part.step, " and extent ", part.extent);
    }
    named |= uint64_t{1} << (part.axis < 0 ? part.axis + rank : part.axis);
  }
  for (int axis = 0; axis < rank; ++axis) {
    if ((named >> axis) % 2 == 0) {
      digits_.push_back({.axis = axis, .step = 1, .extent = dims_[axis]});
    }
  }
  for (const StorageAxis& part : axes) {
    const int axis = part.axis < 0 ? part.axis + rank : part.axis;
    const int64_t extent = part.extent == StorageAxis::kAsNeeded
                               ? CeilDiv(ShearedDim(axis), part.step)
                               : part.extent;
    digits_.push_back({axis, part.joined, part.step, extent});
  }

  int64_t stride = 1;
  bool empty = false;
  for (auto digit = digits_.rbegin(); digit != digits_.rend(); ++digit) {
    digit->stride = stride;
    empty |= digit->extent == 0;
    stride = CheckedMul(stride, std::max<int64_t>(digit->extent, 1))
                 .value_or(INT64_MAX);
  }
  if (stride > kMaxElements) {
    return ResourceExhausted("shape ", FormatList(dims_),
                             " with its padding is over the limit of 2^40 "
                             "elements");
  }
  size_ = empty ? 0 : stride;
  if (empty && std::ranges::count(dims_, 0) == 0) {
    return InvalidArgument("a layout of shape ", FormatList(dims_),
                           " cannot have blocks of no elements");
  }
  return absl::OkStatus();
}

// Also checks that the digits tell all indices of the axis apart.
absl::Status Layout::AddTerms(int axis) {
  Digits own;
  for (const Digit& digit : digits_) {
    if (digit.axis == axis && digit.extent > 1) own.push_back(digit);
  }
  std::ranges::sort(own, std::greater(), &Digit::step);

  const bool carried = shear_ && shear_->by_axis == axis && own.empty();
  int64_t range =
      carried ? 1 : ShearedDim(axis);  // What is left to tell apart.
  const Digit* above = nullptr;
  for (const Digit& digit : own) {
    if (above != nullptr && above->step == digit.step &&
        above->extent == digit.extent) {  // A diagonal.
      terms_.back().stride += digit.stride;
      has_holes_ = true;
      continue;
    }
    if (digit.extent < CeilDiv(range, digit.step)) break;
    if (above != nullptr) {
      const bool nested = CheckedMul(digit.step, digit.extent) == above->step;
      has_holes_ |= !nested;
      if (nested && terms_.back().stride == digit.stride * digit.extent) {
        terms_.pop_back();
      }
    }
    terms_.push_back(digit);
    range = digit.step;
    above = &digit;
  }
  if (range > 1) {
    return InvalidArgument("the layout has no place for every index on axis ",
                           axis, " of shape ", FormatList(dims_));
  }
  return absl::OkStatus();
}

std::vector<int64_t> Layout::StorageDims() const {
  std::vector<int64_t> dims;
  for (const Digit& digit : digits_) {
    if (digit.joined && !dims.empty()) {
      dims.back() *= digit.extent;
    } else {
      dims.push_back(digit.extent);
    }
  }
  return dims;
}

int64_t Layout::ShearedDim(int axis) const {
  if (!shear_ || shear_->axis != axis) return dims_[axis];
  return dims_[axis] + ((shear_->count - 1) * shear_->shift);
}

int64_t Layout::ShearedIndex(std::span<const int64_t> index, int axis) const {
  if (!shear_ || shear_->axis != axis) return index[axis];
  return index[axis] + (index[shear_->by_axis] / shear_->step % shear_->count *
                        shear_->shift);
}

int64_t Layout::Offset(std::span<const int64_t> index) const {
  int64_t offset = 0;
  for (int axis = 0; axis < std::ssize(dims_); ++axis) {
    offset += AxisOffset(axis, ShearedIndex(index, axis));
  }
  return offset;
}

int64_t Layout::AxisOffset(int axis, int64_t index) const {
  int64_t offset = 0;
  for (const Digit& term : terms_) {
    if (term.axis != axis || index < term.step) continue;
    offset += index / term.step * term.stride;
    index %= term.step;
  }
  return offset;
}

int64_t Layout::RunLength(std::span<const int64_t> index, int axis) const {
  int64_t length = INT64_MAX;
  if (shear_ && shear_->by_axis == axis) {
    length = shear_->step - (index[axis] % shear_->step);
  }
  int64_t rest = ShearedIndex(index, axis);
  for (const Digit& term : terms_) {
    if (term.axis != axis || term.step == 1) continue;
    rest %= term.step;
    length = std::min(length, term.step - rest);
  }
  return length;
}

}  // namespace ge
