#include "ir/ops/shapes.h"

#include <algorithm>
#include <numeric>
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

ValueType ViewOf(const ValueType& x, std::optional<Dims> shape) {
  return {.dtype = x.dtype, .shape = std::move(shape), .elements = x.elements};
}

absl::Status AssignView(const auto& op, Arguments in, Results out) {
  GE_ASSIGN_OR_RETURN(const ValueType type, InferExact(op, in));
  auto dims = type.StaticShape();
  if (!dims) return InvalidArgument("cannot compute the shape ", type);
  out[0] = Reshaped(in[0].tensor(), *std::move(dims));
  return absl::OkStatus();
}

// Product(dividend) / Product(divisor), for a division that is exact.
Dim ExactQuotient(Dims dividend, const Dims& divisor) {
  Dim rest = 1;
  for (const Dim& factor : divisor) {
    const auto twin = std::ranges::find(dividend, factor);
    if (twin == dividend.end()) {
      rest = rest * factor;
    } else {
      *twin = 1;
    }
  }
  return DivideDown(Product(dividend), rest);
}

// The extent at `axis` that gives `target` as many elements as x has.
Dim RemainingExtent(const ValueType& x, Dims target, size_t axis) {
  target[axis] = 1;
  return x.shape ? ExactQuotient(*x.shape, target) : Dim();
}

// A target with no literal -1 may still hold an expression that comes to -1.
Dims ResolveDoubtfulExtents(const ValueType& x, const Dims& target) {
  Dims shape = target;
  for (size_t i = 0; i < target.size(); ++i) {
    if (IsNonNegative(target[i])) continue;
    if (x.shape && std::ranges::count(*x.shape, target[i]) > 0) continue;
    if (!target[i].is_unknown() && Product(target) == x.ElementCount())
      continue;
    shape[i] = 1;
    shape[i] = IsNonNegative(Product(shape) - 1) ? RemainingExtent(x, target, i)
                                                 : Dim();
  }
  return shape;
}

// Resolves a -1 where `target` also has a 0, so that any extent would do. As in
// ONNX Runtime, it is the one that the extents other than 0 leave.
absl::StatusOr<Dim> RemainingExtentOfEmpty(const ValueType& x,
                                           const Dims& target) {
  if (!x.StaticShape() || !ToConstants(target)) return Dim();
  Dims from = *x.shape;
  Dims to = target;
  std::erase(from, Dim(0));
  std::erase_if(to, [](const Dim& extent) { return extent.value() <= 0; });
  Dim rest = ExactQuotient(from, to);
  if (rest * Product(to) == Product(from)) return rest;
  return InvalidArgument("-1 could be any extent in the empty shape ",
                         FormatList(target));
}

absl::StatusOr<Dims> ResolveTarget(const ValueType& x, Dims target) {
  const auto is_invalid = [](const Dim& extent) { return extent.value() < -1; };
  if (std::ranges::count(target, Dim(-1)) > 1 ||
      std::ranges::any_of(target, is_invalid)) {
    return InvalidArgument("the shape may hold extents and one -1, got ",
                           FormatList(target));
  }
  const auto rest = std::ranges::find(target, Dim(-1));
  if (rest == target.end()) return ResolveDoubtfulExtents(x, target);
  if (std::ranges::count(target, Dim(0)) > 0) {
    GE_ASSIGN_OR_RETURN(*rest, RemainingExtentOfEmpty(x, target));
  } else {
    *rest = RemainingExtent(x, target, rest - target.begin());
  }
  return target;
}

// The values of `op` in terms of the extents of its operands.
absl::StatusOr<Dims> BindValues(const Dimensions& op, const Operands& in) {
  for (size_t i = 0; i < in.size(); ++i) {
    if (!in[i].shape) continue;
    GE_RETURN_IF_ERROR(NormalizeAxis(op.axes[i], in[i].rank()).status());
  }
  absl::Status status;
  const auto extent_of = [&](std::string_view symbol) {
    const size_t i = std::ranges::find(op.symbols, symbol) - op.symbols.begin();
    if (i < in.size()) return in[i].dim(op.axes[i]);
    status = InvalidArgument("no operand gives the symbol ", Quoted(symbol));
    return Dim();
  };
  Dims bound;
  for (const Dim& value : op.values)
    bound.push_back(value.Substitute(extent_of));
  GE_RETURN_IF_ERROR(status);
  return bound;
}

}  // namespace

absl::StatusOr<ValueType> ShapeOf::Infer(const Operands& in) const {
  const Dim rank = in[0].shape ? Dim(in[0].rank()) : Dim();
  return ValueType{
      .dtype = DT_INT64, .shape = Dims{rank}, .elements = in[0].shape};
}

absl::Status ShapeOf::Reference(Arguments in, Results out) const {
  WriteTo(out[0], *ExactType(in[0]).StaticShape());
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Dimensions::Infer(const Operands& in) const {
  if (symbols.size() != in.size() || axes.size() != in.size()) {
    return InvalidArgument("expected a symbol and an axis for each of ",
                           in.size(), " operands, got ", symbols.size(),
                           " and ", axes.size());
  }
  if (!IsInteger(dtype) && dtype != DT_BOOL) {
    return InvalidArgument("dtype must be an integer type or bool, got ",
                           dtype);
  }
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(shape));
  GE_RETURN_IF_ERROR(
      RequireExtent(std::ssize(values), count, "the number of values"));
  ValueType result = ValueType::Tensor(dtype, ToDims(shape));
  GE_ASSIGN_OR_RETURN(result.elements, BindValues(*this, in));
  for (Dim& element : *result.elements) {
    element = IfRepresentable(element, dtype);
  }
  return result;
}

absl::Status Dimensions::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const ValueType type, InferExact(*this, in));
  const auto numbers = type.StaticElements();
  if (!numbers) {
    return InvalidArgument(FormatList(values), " has no value in ", dtype,
                           " for these shapes");
  }
  WriteTo(out[0], *numbers);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Reshape::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  GE_ASSIGN_OR_RETURN(const auto target, ReadInts(in[1], "the shape"));
  if (!target) return ValueType{.dtype = x.dtype};
  GE_RETURN_IF_ERROR(
      RequireInRange(std::ssize(*target), 0, kMaxRank, "the rank"));
  GE_ASSIGN_OR_RETURN(Dims shape, ResolveTarget(x, *target));
  if (Differ(Product(shape), x.ElementCount())) {
    return InvalidArgument("cannot give ", x.ElementCount(),
                           " elements the shape ", FormatList(*target));
  }
  return ViewOf(x, std::move(shape));
}

absl::Status Reshape::Reference(Arguments in, Results out) const {
  return AssignView(*this, in, out);
}

absl::StatusOr<ValueType> Squeeze::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  if (!x.shape) return TensorLike(x);
  GE_ASSIGN_OR_RETURN(const auto removed, NormalizeAxes(axes, x.rank()));
  Dims shape;
  for (int64_t axis = 0; axis < x.rank(); ++axis) {
    if (std::ranges::count(removed, axis) == 0) {
      shape.push_back(x.dim(axis));
    } else if (Differ(x.dim(axis), 1)) {
      return InvalidArgument("axis ", axis, " must have extent 1, got ",
                             x.dim(axis));
    }
  }
  return ViewOf(x, std::move(shape));
}

absl::Status Squeeze::Reference(Arguments in, Results out) const {
  return AssignView(*this, in, out);
}

absl::StatusOr<ValueType> Unsqueeze::Infer(const Operands& in) const {
  const ValueType& x = in[0];
  if (!x.shape) return TensorLike(x);
  const int64_t rank = x.rank() + std::ssize(axes);
  GE_RETURN_IF_ERROR(RequireInRange(rank, 0, kMaxRank, "the rank"));
  GE_ASSIGN_OR_RETURN(auto inserted, NormalizeAxes(axes, rank));
  std::ranges::sort(inserted);
  Dims shape = *x.shape;
  for (const int64_t axis : inserted) shape.insert(shape.begin() + axis, 1);
  return ViewOf(x, std::move(shape));
}

absl::Status Unsqueeze::Reference(Arguments in, Results out) const {
  return AssignView(*this, in, out);
}

absl::StatusOr<ValueType> Expand::Infer(const Operands& in) const {
  GE_ASSIGN_OR_RETURN(const auto target, ReadInts(in[1], "the shape"));
  const auto is_negative = [](const Dim& extent) {
    return extent.is_constant() && extent.value() < 0;
  };
  if (target && std::ranges::any_of(*target, is_negative)) {
    return InvalidArgument("the shape must not be negative, got ",
                           FormatList(*target));
  }
  ValueType result = {.dtype = in[0].dtype};
  GE_ASSIGN_OR_RETURN(result.shape, BroadcastShapes(in[0].shape, target));
  if (in[0].elements && TracksElements(result)) {
    result.elements = BroadcastElements(in[0], *result.StaticShape());
  }
  return result;
}

absl::Status Expand::Reference(Arguments in, Results out) const {
  const Extents& dims = out[0].dims();
  CopyStrided(in[0], dims, BroadcastStrides(in[0].dims(), dims), 0, out[0]);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> Iota::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireIndexType(in[0], "the count"));
  GE_RETURN_IF_ERROR(RequireScalar(in[0], "the count"));
  const Dim count = in[0].elements ? Larger(in[0].elements->front(), 0) : Dim();
  ValueType result = ValueType::Tensor(DT_INT64, Dims{count});
  if (TracksElements(result)) {
    Dims& elements = result.elements.emplace(count.value());
    std::iota(elements.begin(), elements.end(), int64_t{0});
  }
  return result;
}

absl::Status Iota::Reference(Arguments /*in*/, Results out) const {
  const auto elements = MutableElementsOf<int64_t>(out[0].tensor());
  std::iota(elements.begin(), elements.end(), int64_t{0});
  return absl::OkStatus();
}

void AddShapeOps(OpDefinitions& ops) {
  AddOps<Dimensions, Expand, Iota, Reshape, ShapeOf, Squeeze, Unsqueeze>(ops);
}

namespace {

// Counts of units into which both extents can be cut.
Dims CommonUnits(const Dim& a, const Dim& b) {
  if (a == b) return {a};
  if (a.is_constant() && b.is_constant()) {
    return {std::gcd(a.value(), b.value())};
  }
  Dims units = {a, b};
  for (std::string& name : a.Symbols()) {
    if (name != a.symbol() && name != b.symbol()) {
      units.push_back(Dim::Symbol(std::move(name)));
    }
  }
  std::erase_if(units, [&](const Dim& count) {
    return !UnitSize(a, count) || !UnitSize(b, count);
  });
  return units;
}

}  // namespace

// Two axes that have as many elements before them hold the same runs of bytes.
Cuts Reshape::ShardingCuts(const Node& node) const {
  const std::span<const Dim> from = *node.operand(0)->type.shape;
  const std::span<const Dim> to = *node.result()->type.shape;
  Cuts cuts;
  for (int64_t i = 0; i < std::ssize(from); ++i) {
    for (int64_t j = 0; j < std::ssize(to); ++j) {
      if (Product(from.first(i)) != Product(to.first(j))) continue;
      for (const Dim& units : CommonUnits(from[i], to[j])) {
        Cut& cut = cuts.emplace_back(CutOneAxis(node, i, j));
        cut.units = units;
        cut.shape_operand = 1;
      }
    }
  }
  return cuts;
}

Cuts Expand::ShardingCuts(const Node& node) const {
  Cuts cuts = CutOtherAxes(node, {}, 1);
  for (Cut& cut : cuts) cut.shape_operand = 1;
  return cuts;
}

Cuts Unsqueeze::ShardingCuts(const Node& node) const {
  const int64_t rank = node.result()->type.rank();
  const auto inserted = *NormalizeAxes(axes, rank);
  Cuts cuts;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (std::ranges::count(inserted, axis) > 0) continue;
    cuts.push_back(CutOneAxis(node, std::ssize(cuts), axis));
  }
  return cuts;
}

Cuts Squeeze::ShardingCuts(const Node& node) const {
  return CutRemainingAxes(node, axes);
}

}  // namespace ge::ir
