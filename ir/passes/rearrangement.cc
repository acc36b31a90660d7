#include "ir/passes/rearrangement.h"

#include <algorithm>
#include <optional>
#include <utility>
#include <vector>

#include "ir/emit.h"
#include "ir/ops/movement.h"

namespace ge::ir::passes {
namespace {

bool HasUsableShape(const Value* value) {
  const std::optional<Dims>& shape = value->type.shape;
  return shape && std::ranges::none_of(*shape, [](const Dim& extent) {
           return extent.is_unknown() || extent == 0;
         });
}

std::optional<Dim> DivideExactly(const Dim& a, const Dim& b) {
  const Dim quotient = DivideDown(a, b);
  return quotient * b == a ? std::optional(quotient) : std::nullopt;
}

Dims Permuted(const Dims& shape, const Axes& perm) {
  Dims permuted;
  for (const int64_t axis : perm) permuted.push_back(shape[axis]);
  return permuted;
}

Axes AxesWithExtentOtherThanOne(const Dims& shape) {
  Axes axes;
  for (int64_t axis = 0; axis < std::ssize(shape); ++axis) {
    if (shape[axis] != 1) axes.push_back(axis);
  }
  return axes;
}

// The permutation that takes axis from[i] to to[i], and keeps the order of the
// other axes.
Axes CompletePermutation(const Axes& from, const Axes& to, size_t rank) {
  Axes perm(rank, -1);
  for (size_t i = 0; i < from.size(); ++i) perm[to[i]] = from[i];
  for (int64_t axis = 0; axis < std::ssize(perm); ++axis) {
    if (std::ranges::count(from, axis) == 0)
      *std::ranges::find(perm, -1) = axis;
  }
  return perm;
}

// For each of the distinct `keys`, how many are smaller.
Axes Ranks(const Axes& keys) {
  Axes ranks;
  for (const int64_t key : keys) {
    ranks.push_back(
        std::ranges::count_if(keys, [&](int64_t k) { return k < key; }));
  }
  return ranks;
}

}  // namespace

bool IsRearranging(const Node* node) {
  return IsKind(node, OpKind::kView) || (node && node->Is<Transpose>());
}

Rearrangement::Rearrangement(Value* source)
    : source_(source), shape_(*source->type.shape) {
  for (size_t axis = 0; axis < shape_.size(); ++axis) {
    if (shape_[axis] == 1) continue;
    factors_.push_back({shape_[axis], axis, factors_.size()});
  }
}

std::optional<Rearrangement> Rearrangement::OfChain(Value* result, int length) {
  Values values = {result};
  for (int i = 0; i < length; ++i) {
    values.push_back(values.back()->producer()->operand(0));
  }
  if (!std::ranges::all_of(values, HasUsableShape)) return std::nullopt;
  Rearrangement chain(values.back());
  for (int i = length - 1; i >= 0; --i) {
    const std::optional<Axes> perm = PermutationOf(values[i]->producer());
    if (perm && !chain.Permute(*perm)) return std::nullopt;
    chain.shape_ = *values[i]->type.shape;
  }
  return chain;
}

// Splits factors so that each axis of `shape_` is a run of them.
std::optional<Rearrangement::Cuts> Rearrangement::Cut() {
  Cuts cuts = {0};
  for (const Dim& extent : shape_) {
    const std::optional<size_t> end = CutAxis(cuts.back(), extent);
    if (!end) return std::nullopt;
    cuts.push_back(*end);
  }
  if (cuts.back() != factors_.size()) return std::nullopt;
  return cuts;
}

// Gives the end of the run from `first` whose product is `extent`.
std::optional<size_t> Rearrangement::CutAxis(size_t first, const Dim& extent) {
  Dims products = {1};
  for (size_t i = first; products.back() != extent && i < factors_.size();
       ++i) {
    products.push_back(products.back() * factors_[i].extent);
  }
  if (products.back() == extent) return first + products.size() - 1;

  for (size_t i = first; i < factors_.size(); ++i) {
    const auto outer = DivideExactly(extent, products[i - first]);
    const auto inner =
        outer ? DivideExactly(factors_[i].extent, *outer) : std::nullopt;
    if (!inner) continue;
    const Factor whole = factors_[i];
    for (Factor& other : factors_) other.place += other.place > whole.place;
    factors_[i].extent = *outer;
    factors_.insert(factors_.begin() + i + 1,
                    {*inner, whole.source_axis, whole.place + 1});
    return i + 1;
  }
  return std::nullopt;
}

bool Rearrangement::Permute(const Axes& perm) {
  const std::optional<Cuts> cuts = Cut();
  if (!cuts) return false;
  std::vector<Factor> permuted;
  for (const int64_t axis : perm) {
    permuted.insert(permuted.end(), factors_.begin() + (*cuts)[axis],
                    factors_.begin() + (*cuts)[axis + 1]);
  }
  factors_ = std::move(permuted);
  return true;
}

// Whether these factors follow each other in the source too.
bool Rearrangement::IsConsecutive(size_t begin, size_t end) const {
  for (size_t i = begin; i + 1 < end; ++i) {
    if (factors_[i + 1].place != factors_[i].place + 1) return false;
  }
  return true;
}

Rearrangement::Plan Rearrangement::MakePlan() const {
  if (IsConsecutive(0, factors_.size())) {
    return {shape_, emit::AxisRange(0, std::ssize(shape_))};
  }
  if (auto plan = PlanEndingInTranspose()) return *std::move(plan);
  if (auto plan = PlanStartingWithTranspose()) return *std::move(plan);
  return PlanOfRuns();
}

// Possible if each axis of the result lies in one piece in the source.
std::optional<Rearrangement::Plan> Rearrangement::PlanEndingInTranspose()
    const {
  Rearrangement cut = *this;
  const std::optional<Cuts> cuts = cut.Cut();
  if (!cuts) return std::nullopt;
  const Axes to = AxesWithExtentOtherThanOne(shape_);
  Axes places;
  for (const int64_t axis : to) {
    const size_t first = (*cuts)[axis];
    if (!cut.IsConsecutive(first, (*cuts)[axis + 1])) return std::nullopt;
    places.push_back(static_cast<int64_t>(cut.factors_[first].place));
  }
  // Axes of extent 1 go where the source has them, if it has as many.
  const Dims& source = *source_->type.shape;
  Axes slots = AxesWithExtentOtherThanOne(source);
  if (source.size() != shape_.size() || slots.size() != to.size()) slots = to;
  Axes from;
  for (const int64_t rank : Ranks(places)) from.push_back(slots[rank]);
  const Axes perm = CompletePermutation(from, to, shape_.size());
  return Plan{Permuted(shape_, Inverse(perm)), perm};
}

// Possible if each axis of the source lies in one piece in the result.
std::optional<Rearrangement::Plan> Rearrangement::PlanStartingWithTranspose()
    const {
  Axes from;
  for (size_t i = 0; i < factors_.size(); ++i) {
    if (i == 0 || factors_[i].source_axis != factors_[i - 1].source_axis ||
        !IsConsecutive(i - 1, i + 1)) {
      from.push_back(static_cast<int64_t>(factors_[i].source_axis));
    }
  }
  const Dims& source = *source_->type.shape;
  const Axes to = AxesWithExtentOtherThanOne(source);
  if (from.size() != to.size()) return std::nullopt;
  return Plan{source, CompletePermutation(from, to, source.size())};
}

// Transposes the runs of factors that stay together.
Rearrangement::Plan Rearrangement::PlanOfRuns() const {
  Dims extents;
  Axes places;
  for (size_t i = 0; i < factors_.size(); ++i) {
    if (i == 0 || !IsConsecutive(i - 1, i + 1)) {
      extents.emplace_back(1);
      places.push_back(static_cast<int64_t>(factors_[i].place));
    }
    extents.back() = extents.back() * factors_[i].extent;
  }
  const Axes perm = Ranks(places);
  return {Permuted(extents, Inverse(perm)), perm};
}

int Rearrangement::Cost() const {
  const auto [shape, perm] = MakePlan();
  return (shape == source_->type.shape ? 0 : 1) +
         (std::ranges::is_sorted(perm) ? 0 : 2) +
         (Permuted(shape, perm) == shape_ ? 0 : 1);
}

Value* Rearrangement::Emit(Rewriter& rewriter) const {
  const auto [shape, perm] = MakePlan();
  Value* cut = EmitReshape(rewriter, source_, shape);
  return EmitReshape(rewriter, emit::Transpose(rewriter.builder(), cut, perm),
                     shape_);
}

bool Rearrangement::SlicesLastAxis(int64_t axis) const {
  Rearrangement cut = *this;
  const std::optional<Cuts> cuts = cut.Cut();
  if (!cuts || (*cuts)[axis + 1] != (*cuts)[axis] + 1) return false;
  const Factor& picked = cut.factors_[(*cuts)[axis]];
  const size_t last = source_->type.shape->size() - 1;
  return picked.source_axis == last &&
         std::ranges::none_of(cut.factors_, [&](const Factor& other) {
           return other.source_axis == last && other.place < picked.place;
         });
}

Rearrangement Rearrangement::OfSlice(int64_t axis, Value* slice) const {
  Rearrangement part = *this;
  const size_t index = (*part.Cut())[axis];
  const size_t place = part.factors_[index].place;
  part.factors_.erase(part.factors_.begin() + index);
  for (Factor& other : part.factors_) other.place -= other.place > place;
  part.source_ = slice;
  part.shape_[axis] = 1;
  return part;
}

}  // namespace ge::ir::passes
