#include "formats/converter.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <span>

#include "base/checked_math.h"
#include "formats/cast.h"
#include "graph/data_type.h"

namespace ge {
namespace {

// Axes of length 1 at the end of a shape make no difference.
std::span<const int64_t> LongerDims(const Layout& a, const Layout& b) {
  return a.dims().size() > b.dims().size() ? a.dims() : b.dims();
}

bool HaveOneShape(const Layout& a, const Layout& b) {
  const auto is_one = [](int64_t dim) { return dim == 1; };
  const auto [in_a, in_b] = std::ranges::mismatch(a.dims(), b.dims());
  return std::all_of(in_a, a.dims().end(), is_one) &&
         std::all_of(in_b, b.dims().end(), is_one);
}

// The block sizes of both layouts along an axis, falling to 1.
Layout::Index StepsOf(const Layout& a, const Layout& b, int axis) {
  Layout::Index steps;
  for (const Layout* layout : {&a, &b}) {
    for (const Layout::Digit& term : layout->terms()) {
      if (term.axis == axis && term.step > 1 &&
          std::ranges::count(steps, term.step) == 0) {
        steps.push_back(term.step);
      }
    }
  }
  std::ranges::sort(steps, std::greater());
  steps.push_back(1);
  return steps;
}

// Whether each block of either layout is a whole number of the smaller ones.
bool BlocksLineUp(const Layout& a, const Layout& b) {
  if (a.shear() || b.shear()) return false;
  for (int axis = 0; axis < std::ssize(LongerDims(a, b)); ++axis) {
    const Layout::Index steps = StepsOf(a, b, axis);
    for (size_t i = 1; i + 1 < steps.size(); ++i) {
      if (steps[i - 1] % steps[i] != 0) return false;
    }
  }
  return true;
}

}  // namespace

class Converter::BoxPlanner {
 public:
  BoxPlanner(const Layout& from, const Layout& to, Converter& converter)
      : from_(from),
        to_(to),
        dims_(LongerDims(from, to)),
        converter_(converter) {}

  // For layouts whose blocks line up.
  void AddAll() {
    // A zero that passes through a cast must stay zero bytes.
    const CopyOptions& options = converter_.options_;
    if (!to_.has_holes() && options.from != DT_FLOAT8_E8M0 &&
        options.to != DT_FLOAT8_E8M0) {
      for (const Layout::Digit& digit : to_.digits()) {
        if (digit.extent > 1) innermost_ = digit.step == 1 ? &digit : nullptr;
      }
    }
    if (to_.has_holes()) ZeroEverything();
    AddCopies(0, 0, 0, 0);
    if (to_.has_holes()) return;
    for (const Layout::Digit& digit : to_.digits()) {
      if (&digit != innermost_ || !copies_pad_) ZeroPastEnd(digit);
    }
  }

  void ZeroEverything() { AddZeros(0, {{to_.size(), 0, 1}}); }

 private:
  // Cuts `axis` into its largest whole blocks, then the next largest in what
  // is left, and so on, and recurses on the other axes for each piece.
  void AddCopies(int axis, int64_t source, int64_t target, int64_t padding) {
    if (axis == std::ssize(dims_)) {
      CopyOptions options = converter_.options_;
      options.padding = padding;
      converter_.boxes_.push_back(
          {source, target, {loops_, converter_.source_size_, options}});
      return;
    }
    const Layout::Index steps = StepsOf(from_, to_, axis);
    const size_t outer_loops = loops_.size();
    int64_t start = 0;
    for (size_t level = 0; level < steps.size(); ++level) {
      const int64_t count = (dims_[axis] - start) / steps[level];
      if (count == 0) continue;
      for (size_t i = level; i < steps.size(); ++i) {
        const int64_t extent = i == level ? count : steps[i - 1] / steps[i];
        if (extent == 1) continue;
        loops_.push_back({extent, from_.AxisOffset(axis, steps[i]),
                          to_.AxisOffset(axis, steps[i])});
      }
      // The last few elements of the innermost axis take its padding along.
      if (steps[level] == 1 && innermost_ != nullptr &&
          innermost_->axis == axis) {
        padding = RoundUp(dims_[axis], innermost_->extent) - dims_[axis];
        copies_pad_ = true;
      }
      AddCopies(axis + 1, source + from_.AxisOffset(axis, start),
                target + to_.AxisOffset(axis, start), padding);
      loops_.resize(outer_loops);
      start += count * steps[level];
    }
  }

  // The places that share their higher digits with the last index on the axis,
  // and exceed it in `digit`.
  void ZeroPastEnd(const Layout::Digit& digit) {
    const int64_t last = dims_[digit.axis] - 1;
    const int64_t used = (last / digit.step % digit.extent) + 1;
    if (used == digit.extent) return;
    int64_t offset = used * digit.stride;
    CopyAxes loops = {{digit.extent - used, 0, digit.stride}};
    for (const Layout::Digit& other : to_.digits()) {
      if (other.axis != digit.axis || other.step < digit.step) {
        loops.push_back({other.extent, 0, other.stride});
      } else if (other.step > digit.step) {
        offset += last / other.step % other.extent * other.stride;
      }
    }
    AddZeros(offset, loops);
  }

  void AddZeros(int64_t offset, const CopyAxes& loops) {
    const CopyOptions options = {.isa = converter_.options_.isa};
    converter_.boxes_.push_back(
        {std::nullopt, offset, {loops, converter_.target_size_, options}});
  }

  const Layout& from_;
  const Layout& to_;
  std::span<const int64_t> dims_;
  Converter& converter_;
  CopyAxes loops_;
  const Layout::Digit* innermost_ = nullptr;
  bool copies_pad_ = false;
};

// Cuts each axis wherever either layout starts a block, and copies the pieces.
class Converter::RunCopier {
 public:
  RunCopier(const Converter& converter, const uint8_t* source, uint8_t* target,
            ThreadPool* pool)
      : converter_(converter),
        from_(converter.irregular_[0]),
        to_(converter.irregular_[1]),
        dims_(LongerDims(from_, to_)),
        source_(source),
        target_(target),
        pool_(pool),
        index_(dims_.size()),
        loops_(dims_.size()) {
    // The cuts of a sheared axis depend on the indices before it.
    for (const bool sheared : {false, true}) {
      for (int axis = 0; axis < std::ssize(dims_); ++axis) {
        if (IsSheared(axis) == sheared) order_.push_back(axis);
      }
    }
  }

  void Copy(size_t depth) {
    if (depth == order_.size()) {
      StridedCopy(loops_, converter_.source_size_, converter_.options_)
          .Run(source_ + (from_.Offset(index_) * converter_.source_size_),
               target_ + (to_.Offset(index_) * converter_.target_size_), pool_);
      return;
    }
    const int axis = order_[depth];
    CopyAxis& loop = loops_[depth];
    loop = {0, from_.AxisOffset(axis, 1), to_.AxisOffset(axis, 1)};
    for (index_[axis] = 0; index_[axis] < dims_[axis];
         index_[axis] += loop.extent) {
      loop.extent =
          std::min({dims_[axis] - index_[axis], from_.RunLength(index_, axis),
                    to_.RunLength(index_, axis)});
      Copy(depth + 1);
    }
  }

 private:
  bool IsSheared(int axis) const {
    return (from_.shear() && from_.shear()->axis == axis) ||
           (to_.shear() && to_.shear()->axis == axis);
  }

  const Converter& converter_;
  const Layout& from_;
  const Layout& to_;
  std::span<const int64_t> dims_;
  const uint8_t* source_;
  uint8_t* target_;
  ThreadPool* pool_;
  absl::InlinedVector<int, 8> order_;
  Layout::Index index_;
  CopyAxes loops_;
};

absl::StatusOr<Converter> Converter::Plan(const Layout& from, const Layout& to,
                                          DataType type,
                                          const ConverterOptions& options) {
  const DataType target_type = options.cast_to.value_or(type);
  GE_RETURN_IF_ERROR(CheckCastable(type, target_type));
  if (!HaveOneShape(from, to)) {
    return InvalidArgument("expected two layouts of one logical shape, got ",
                           FormatList(from.dims()), " and ",
                           FormatList(to.dims()));
  }
  Converter converter;
  converter.source_count_ = from.size();
  converter.target_count_ = to.size();
  converter.source_size_ = ElementSize(type);
  converter.target_size_ = ElementSize(target_type);
  converter.options_ = {options.isa, options.stores, type, target_type};
  if (to.size() == 0) return converter;

  BoxPlanner planner(from, to, converter);
  if (from.size() == 0) {
    planner.ZeroEverything();
  } else if (BlocksLineUp(from, to)) {
    if (options.stores == Stores::kBySize) {
      converter.options_.stores =
          StoresForSize(converter.source_bytes() + converter.target_bytes());
    }
    planner.AddAll();
  } else {
    planner.ZeroEverything();
    converter.irregular_ = {from, to};
  }
  return converter;
}

void Converter::Run(const void* source, void* target, ThreadPool* pool) const {
  static constexpr std::array<uint8_t, 16> kZeroOfAnyType = {};
  const auto* from = static_cast<const uint8_t*>(source);
  auto* to = static_cast<uint8_t*>(target);
  for (const Box& box : boxes_) {
    box.copy.Run(box.source_offset ? from + (*box.source_offset * source_size_)
                                   : kZeroOfAnyType.data(),
                 to + (box.target_offset * target_size_), pool);
  }
  if (!irregular_.empty()) RunCopier(*this, from, to, pool).Copy(0);
}

}  // namespace ge
