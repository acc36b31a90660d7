#include "ir/ops/movement.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

template <typename T>
std::vector<T> Permuted(const std::vector<T>& values, const Extents& perm) {
  std::vector<T> permuted;
  for (const int64_t axis : perm) {
    permuted.push_back(values[FromStart(axis, std::ssize(values))]);
  }
  return permuted;
}

absl::StatusOr<Dims> ConcatShape(const Operands& in, const ValueType& ranked,
                                 int64_t axis) {
  Dims shape = *ranked.shape;
  shape[axis] = 0;
  for (size_t part = 0; part < in.size(); ++part) {
    GE_RETURN_IF_ERROR(RequireRank(in[part], ranked.rank(), "every operand"));
    for (int64_t i = 0; i < ranked.rank(); ++i) {
      const Dim extent = in[part].dim(i);
      if (i != axis && Differ(shape[i], extent)) {
        return InvalidArgument("extents of axis ", i, " must match, got ",
                               shape[i], " and ", extent);
      }
      shape[i] = i == axis ? shape[i] + extent : MergeExtents(shape[i], extent);
    }
  }
  return shape;
}

// The result must be one that tracks its elements.
Dims ConcatElements(const Operands& in, const Extents& dims, int64_t axis) {
  const AroundAxis whole(dims, axis);
  Dims elements;
  for (int64_t outer = 0; outer < whole.outer; ++outer) {
    for (size_t part = 0; part < in.size(); ++part) {
      const int64_t run = in[part].dim(axis).value() * whole.inner;
      for (int64_t i = outer * run; i < (outer + 1) * run; ++i) {
        elements.push_back(in[part].elements ? (*in[part].elements)[i] : Dim());
      }
    }
  }
  return elements;
}

absl::StatusOr<Dims> PartSizes(const Split& op, const Operands& in) {
  const Dim extent = in[0].dim(op.axis);
  if (!in.has(1)) {
    const Dim size = DivideDown(extent, op.parts);
    if (Differ(size * op.parts, extent)) {
      return InvalidArgument("cannot split an extent of ", extent, " into ",
                             op.parts, " equal parts");
    }
    return Dims(op.parts, size);
  }
  GE_ASSIGN_OR_RETURN(Dims sizes, ReadInts(in[1], op.parts, "the sizes"));
  Dim total = 0;
  for (const Dim& size : sizes) {
    if (size.is_constant()) {
      GE_RETURN_IF_ERROR(
          RequireInRange(size.value(), 0, kMaxElements, "a size"));
    }
    total = total + size;
  }
  if (Differ(total, extent)) {
    return InvalidArgument("the sizes ", FormatList(sizes),
                           " must add up to the extent ", extent);
  }
  return sizes;
}

// What a slice takes from one axis. `start` holds only if that is anything.
struct SliceRange {
  Dim start;
  Dim count;
};

// A bound as a distance from the start of the axis. Exporters write "no bound"
// as an end of int64 or of int32, so those come back as the axis's own ends.
Dim BoundFromStart(const Dim& bound, const Dim& extent) {
  if (!bound.is_constant()) {
    if (IsNonNegative(bound) || bound == extent) return bound;
    return IsNonNegative(-1 - bound) ? extent + bound : Dim();
  }
  const int64_t far = extent.is_constant() ? extent.value() + 1 : INT32_MAX;
  if (bound.value() >= far) return extent;
  if (bound.value() <= -far) return -1;
  return bound.value() < 0 ? extent + bound : bound;
}

SliceRange ResolveSlice(const Dim& extent, const Dim& start_bound,
                        const Dim& end_bound, const Dim& step) {
  if (!step.is_constant()) return {};
  const Dim start = BoundFromStart(start_bound, extent);
  const Dim end = BoundFromStart(end_bound, extent);
  const int64_t stride = std::clamp(step.value(), -kMaxElements, kMaxElements);
  const auto count = [&](const Dim& span) {
    return DivideUp(span == extent ? span : Larger(span, 0), std::abs(stride));
  };
  if (stride < 0) {
    const Dim first = Smaller(start, extent - 1);
    return {first, count(first - (end == -1 ? end : Larger(end, -1)))};
  }
  const Dim last = Smaller(end, extent);
  return {
      Larger(start, 0),
      count(IsNonNegative(start) ? last - start : Smaller(last, last - start))};
}

// A slice as a shape, and where all is constant as a strided view too.
struct SlicePlan {
  Dims shape;
  Dims starts;
  Dims steps;

  // Gives the strides into a tensor of `dims`, and the first offset.
  std::pair<Extents, int64_t> View(const Extents& dims) const {
    Extents strides = StridesOf(dims);
    int64_t offset = 0;
    for (size_t i = 0; i < strides.size(); ++i) {
      offset += strides[i] * starts[i].value();
      if (shape[i].value() > 1) strides[i] *= steps[i].value();
    }
    return {std::move(strides), offset};
  }
};

// The rank of the operand must be known.
absl::StatusOr<SlicePlan> PlanSlice(const Slice& op, const Operands& in) {
  const int64_t count = std::ssize(op.axes);
  const int64_t rank = in[0].rank();
  GE_ASSIGN_OR_RETURN(const Extents axes, NormalizeAxes(op.axes, rank));
  GE_ASSIGN_OR_RETURN(const Dims starts, ReadInts(in[1], count, "starts"));
  GE_ASSIGN_OR_RETURN(const Dims ends, ReadInts(in[2], count, "ends"));
  Dims steps(count, 1);
  if (in.has(3)) {
    GE_ASSIGN_OR_RETURN(steps, ReadInts(in[3], count, "steps"));
  }
  SlicePlan plan = {*in[0].shape, Dims(rank, 0), Dims(rank, 1)};
  for (int64_t i = 0; i < count; ++i) {
    if (steps[i] == 0) return InvalidArgument("a step must not be 0");
    const SliceRange range =
        ResolveSlice(plan.shape[axes[i]], starts[i], ends[i], steps[i]);
    plan.shape[axes[i]] = range.count;
    plan.starts[axes[i]] = range.start;
    plan.steps[axes[i]] = steps[i];
  }
  return plan;
}

Dims GatherElements(const ValueType& x, const Dims& indices, int64_t axis) {
  const AroundAxis source(*x.StaticShape(), axis);
  Dims elements;
  for (int64_t outer = 0; outer < source.outer; ++outer) {
    for (const Dim& given : indices) {
      const int64_t index = FromStart(given.value(), source.extent);
      const bool known =
          given.is_constant() && index >= 0 && index < source.extent;
      for (int64_t i = 0; i < source.inner; ++i) {
        elements.push_back(
            known
                ? (*x.elements)[(outer * source.extent + index) * source.inner +
                                i]
                : Dim());
      }
    }
  }
  return elements;
}

}  // namespace

absl::StatusOr<ValueType> Transpose::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  const int64_t rank = std::ssize(perm);
  GE_RETURN_IF_ERROR(RequireInRange(rank, 0, kMaxRank, "the length of perm"));
  if ((x.shape && x.rank() != rank) || !NormalizeAxes(perm, rank).ok()) {
    return InvalidArgument("perm must name each axis of ", x, " once, got ",
                           FormatList(perm));
  }
  ValueType result =
      ValueType::Tensor(x.dtype, Permuted(ShapeOrUnknown(x, rank), perm));
  if (x.elements) {
    result.elements = Strided(*x.elements, *result.StaticShape(),
                              Permuted(StridesOf(*x.StaticShape()), perm));
  }
  return result;
}

absl::Status Transpose::Reference(Arguments in, Results out) const {
  CopyStrided(in[0], out[0].dims(), Permuted(StridesOf(in[0].dims()), perm), 0,
              out[0]);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Concat::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  const ValueType* ranked = &in[0];
  bool any_tracked = false;
  for (size_t i = 0; i < in.size(); ++i) {
    if (!ranked->shape) ranked = &in[i];
    any_tracked = any_tracked || in[i].elements;
  }
  ValueType result = {.dtype = in[0].dtype};
  if (!ranked->shape) return result;
  GE_ASSIGN_OR_RETURN(const int64_t along, NormalizeAxis(axis, ranked->rank()));
  GE_ASSIGN_OR_RETURN(result.shape, ConcatShape(in, *ranked, along));
  if (any_tracked && TracksElements(result)) {
    result.elements = ConcatElements(in, *result.StaticShape(), along);
  }
  return result;
}

absl::Status Concat::Reference(Arguments in, Results out) const {
  const AroundAxis whole(out[0].dims(), axis);
  const int64_t size = ElementSize(out[0].dtype());
  const int64_t row = whole.extent * whole.inner * size;
  uint8_t* target = out[0].mutable_bytes();
  for (const Datum& part : in) {
    const int64_t run = part.count() / whole.outer * size;
    for (int64_t i = 0; run > 0 && i < whole.outer; ++i) {
      std::memcpy(target + i * row, part.bytes() + i * run, run);
    }
    target += run;
  }
  return absl::OkStatus();
}

absl::StatusOr<Types> Split::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  GE_RETURN_IF_ERROR(RequireInRange(parts, 1, kMaxResults, "parts"));
  GE_ASSIGN_OR_RETURN(const Dims sizes, PartSizes(*this, in));
  Types results(parts, TensorLike(x));
  if (!x.shape) return results;
  GE_ASSIGN_OR_RETURN(const int64_t along, NormalizeAxis(axis, x.rank()));
  const bool tracked = x.elements && ToConstants(sizes);
  const Extents strides = tracked ? StridesOf(*x.StaticShape()) : Extents();
  for (int64_t i = 0, start = 0; i < parts; ++i) {
    (*results[i].shape)[along] = sizes[i];
    if (!tracked) continue;
    results[i].elements = Strided(*x.elements, *results[i].StaticShape(),
                                  strides, start * strides[along]);
    start += sizes[i].value();
  }
  return results;
}

absl::Status Split::Reference(Arguments in, Results out) const {
  const int64_t along = FromStart(axis, in[0].rank());
  const Extents strides = StridesOf(in[0].dims());
  int64_t start = 0;
  for (Datum& part : out) {
    CopyStrided(in[0], part.dims(), strides, start * strides[along], part);
    start += part.dims()[along];
  }
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Slice::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  if (!x.shape) return TensorLike(x);
  GE_ASSIGN_OR_RETURN(const SlicePlan plan, PlanSlice(*this, in));
  ValueType result = ValueType::Tensor(x.dtype, plan.shape);
  if (x.elements && TracksElements(result) && ToConstants(plan.starts)) {
    const auto [strides, start] = plan.View(*x.StaticShape());
    result.elements =
        Strided(*x.elements, *result.StaticShape(), strides, start);
  }
  return result;
}

absl::Status Slice::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const SlicePlan plan,
                      PlanSlice(*this, ExactOperands(in).operands()));
  const auto [strides, start] = plan.View(in[0].dims());
  CopyStrided(in[0], out[0].dims(), strides, start, out[0]);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Gather::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  const ValueType& indices = in[1];
  GE_RETURN_IF_ERROR(RequireIndexType(indices, "the indices"));
  ValueType result = {.dtype = x.dtype};
  if (!x.shape || !indices.shape) return result;
  GE_ASSIGN_OR_RETURN(const int64_t along, NormalizeAxis(axis, x.rank()));
  Dims& shape = result.shape.emplace(*x.shape);
  shape.insert(shape.erase(shape.begin() + along), indices.shape->begin(),
               indices.shape->end());
  if (x.elements && indices.elements && TracksElements(result)) {
    result.elements = GatherElements(x, *indices.elements, along);
  }
  return result;
}

absl::Status Gather::Reference(Arguments in, Results out) const {
  const AroundAxis source(in[0].dims(), axis);
  GE_ASSIGN_OR_RETURN(const Extents indices, ReadIndices(in[1], source.extent));
  const int64_t run = source.inner * ElementSize(in[0].dtype());
  uint8_t* target = out[0].mutable_bytes();
  for (int64_t outer = 0; outer < source.outer; ++outer) {
    const uint8_t* block = in[0].bytes() + outer * source.extent * run;
    for (const int64_t index : indices) {
      std::memcpy(target, block + index * run, run);
      target += run;
    }
  }
  return absl::OkStatus();
}

void AddMovementOps(OpDefinitions& ops) {
  AddOps<Concat, Gather, Pad, Slice, Split, TransData, Transpose>(ops);
}

Cuts Transpose::ShardingCuts(const Node& node) const {
  Cuts cuts;
  for (int64_t i = 0; i < std::ssize(perm); ++i) {
    cuts.push_back(CutOneAxis(node, FromStart(perm[i], std::ssize(perm)), i));
  }
  return cuts;
}

// Cuts by the axes of the indices, or by the other axes of x. An embedding
// table is divided by its columns.
Cuts Gather::ShardingCuts(const Node& node) const {
  const Value& x = *node.operand(0);
  const ValueType& indices = node.operand(1)->type;
  const int64_t gathered = FromStart(axis, x.type.rank());
  Cuts cuts;
  for (int64_t i = 0; i < indices.rank(); ++i) {
    cuts.push_back({.units = indices.dim(i),
                    .operands = {Sharding(), Sharding::SplitOn(i)},
                    .results = Sharding::SplitOn(gathered + i)});
  }
  for (int64_t i = 0; i < x.type.rank(); ++i) {
    if (i == gathered) continue;
    const int64_t shift = i < gathered ? 0 : indices.rank() - 1;
    cuts.push_back(CutOneAxis(node, i, i + shift));
    cuts.back().divides_weights = x.constant() && x.type.dim(i).value() > 1;
  }
  return cuts;
}

Cuts Concat::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, {axis});
}

Cuts Slice::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, axes, 1);
}

Cuts Split::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, {axis}, 1);
}

}  // namespace ge::ir
