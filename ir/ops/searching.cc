#include "ir/ops/searching.h"

#include <algorithm>
#include <bit>
#include <cmath>
#include <numeric>

#include "ir/ops/lines.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// Integers that sort as the elements do, with every NaN equal and last.
std::vector<uint64_t> SortKeys(const Datum& x) {
  constexpr uint64_t kSign = uint64_t{1} << 63;
  if (!IsFloat(x.dtype())) {
    std::vector<uint64_t> keys = ReadAs<uint64_t>(x);
    const uint64_t flip = IsUnsigned(x.dtype()) ? 0 : kSign;
    for (uint64_t& key : keys) key ^= flip;
    return keys;
  }
  std::vector<uint64_t> keys;
  keys.reserve(x.count());
  for (const double value : ReadAs<double>(x)) {
    const auto bits = std::bit_cast<uint64_t>(value == 0 ? 0.0 : value);
    keys.push_back(std::isnan(value) ? UINT64_MAX
                   : value < 0       ? ~bits
                                     : bits | kSign);
  }
  return keys;
}

absl::Status RequireOrdered(const ValueType& type) {
  return type.dtype == DT_BOOL ? absl::OkStatus() : RequireNumber(type, "x");
}

std::vector<int64_t> Positions(int64_t count) {
  std::vector<int64_t> positions(count);
  std::iota(positions.begin(), positions.end(), 0);
  return positions;
}

absl::Status AssignVector(Datum& result, const std::vector<int64_t>& values) {
  return AssignTo(result, DT_INT64, {std::ssize(values)}, values);
}

}  // namespace

absl::StatusOr<ValueType> ArgMax::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireOrdered(in[0]));
  std::optional<Dims> shape = in[0].shape;
  if (shape) {
    GE_ASSIGN_OR_RETURN(const int64_t at, NormalizeAxis(axis, in[0].rank()));
    shape->erase(shape->begin() + at);
    if (in[0].dim(at) == 0 && Differ(Product(*shape), 0)) {
      return InvalidArgument("axis ", axis, " is empty");
    }
  }
  return ValueType::Tensor(DT_INT64, std::move(shape));
}

absl::Status ArgMax::Reference(Arguments in, Results out) const {
  const AroundAxis shape(in[0].dims(), FromStart(axis, in[0].rank()));
  std::vector<uint64_t> keys = SortKeys(in[0]);
  const bool has_nan = IsFloat(in[0].dtype());
  for (uint64_t& key : keys) {
    if (smallest && !(has_nan && key == UINT64_MAX)) key = ~key;
  }
  std::vector<int64_t> best(out[0].count());
  for (int64_t line = 0; line < std::ssize(best); ++line) {
    uint64_t peak = keys[LineOffset(shape, line, 0)];
    for (int64_t i = 1; i < shape.extent; ++i) {
      const uint64_t key = keys[LineOffset(shape, line, i)];
      if (key < peak || (key == peak && !last)) continue;
      peak = key;
      best[line] = i;
    }
  }
  WriteTo(out[0], best);
  return absl::OkStatus();
}

absl::StatusOr<Types> TopK::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireOrdered(in[0]));
  GE_RETURN_IF_ERROR(RequireIndexType(in[1], "k"));
  GE_RETURN_IF_ERROR(RequireScalar(in[1], "k"));
  std::optional<Dims> shape = in[0].shape;
  if (shape) {
    GE_ASSIGN_OR_RETURN(const int64_t at, NormalizeAxis(axis, in[0].rank()));
    const Dim k = in[1].elements ? in[1].elements->front() : Dim();
    if (k.is_constant() && in[0].dim(at).is_constant()) {
      GE_RETURN_IF_ERROR(
          RequireInRange(k.value(), 0, in[0].dim(at).value(), "k"));
    }
    (*shape)[at] = k;
  }
  return Types{ValueType::Tensor(in[0].dtype, shape),
               ValueType::Tensor(DT_INT64, shape)};
}

absl::Status TopK::Reference(Arguments in, Results out) const {
  const AroundAxis from(in[0].dims(), FromStart(axis, in[0].rank()));
  const AroundAxis to(out[0].dims(), FromStart(axis, in[0].rank()));
  const std::vector<uint64_t> keys = SortKeys(in[0]);
  const int64_t size = ElementSize(in[0].dtype());
  std::vector<int64_t> positions(out[1].count());
  std::vector<std::pair<uint64_t, int64_t>> ranked(from.extent);
  for (int64_t line = 0; line < from.outer * from.inner; ++line) {
    for (int64_t i = 0; i < from.extent; ++i) {
      const uint64_t key = keys[LineOffset(from, line, i)];
      ranked[i] = {smallest ? key : ~key, i};
    }
    std::partial_sort(ranked.begin(), ranked.begin() + to.extent, ranked.end());
    for (int64_t i = 0; i < to.extent; ++i) {
      const int64_t target = LineOffset(to, line, i);
      positions[target] = ranked[i].second;
      std::copy_n(
          in[0].bytes() + LineOffset(from, line, ranked[i].second) * size, size,
          out[0].mutable_bytes() + target * size);
    }
  }
  WriteTo(out[1], positions);
  return absl::OkStatus();
}

absl::StatusOr<ValueType> NonZero::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(CheckCastable(in[0].dtype, DT_BOOL));
  return ValueType::Tensor(
      DT_INT64, Dims{in[0].shape ? Dim(in[0].rank()) : Dim(), Dim()});
}

absl::Status NonZero::Reference(Arguments in, Results out) const {
  GE_ASSIGN_OR_RETURN(const GeTensor mask, CastTensor(in[0].tensor(), DT_BOOL));
  const std::span<const uint8_t> is_set = ElementsOf<uint8_t>(mask);
  const int64_t count = std::ssize(is_set) - std::ranges::count(is_set, 0);
  std::vector<int64_t> indices(in[0].rank() * count);
  int64_t found = 0;
  for (Walker at(in[0].dims()); !at.done(); at.Next()) {
    if (is_set[at.position()] == 0) continue;
    for (int64_t axis = 0; axis < in[0].rank(); ++axis) {
      indices[axis * count + found] = at.index()[axis];
    }
    ++found;
  }
  return AssignTo(out[0], DT_INT64, {in[0].rank(), count}, indices);
}

absl::StatusOr<Types> Unique::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireOrdered(in[0]));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 1, "x"));
  const ValueType groups = ValueType::Tensor(DT_INT64, Dims(1));
  return Types{groups, ValueType::Tensor(DT_INT64, Dims{in[0].dim(0)}), groups};
}

absl::Status Unique::Reference(Arguments in, Results out) const {
  const AroundAxis shape(in[0].dims(), 0);
  const std::vector<uint64_t> keys = SortKeys(in[0]);
  const auto before = [&](int64_t a, int64_t b) {
    const auto slice = [&](int64_t i) {
      return std::span(keys).subspan(i * shape.inner, shape.inner);
    };
    return std::ranges::lexicographical_compare(slice(a), slice(b));
  };
  std::vector<int64_t> order = Positions(shape.extent);
  std::sort(order.begin(), order.end(), [&](int64_t a, int64_t b) {
    return a < b ? !before(b, a) : before(a, b);
  });

  std::vector<int64_t> firsts;
  std::vector<int64_t> first_of(shape.extent);
  for (const int64_t i : order) {
    if (firsts.empty() || before(firsts.back(), i)) firsts.push_back(i);
    first_of[i] = firsts.back();
  }
  if (!sorted) std::sort(firsts.begin(), firsts.end());

  std::vector<int64_t> group_of(shape.extent);
  std::vector<int64_t> sizes(firsts.size());
  for (int64_t group = 0; group < std::ssize(firsts); ++group) {
    group_of[firsts[group]] = group;
  }
  for (int64_t i = 0; i < shape.extent; ++i) {
    ++sizes[group_of[i] = group_of[first_of[i]]];
  }
  GE_RETURN_IF_ERROR(AssignVector(out[0], firsts));
  GE_RETURN_IF_ERROR(AssignVector(out[1], group_of));
  return AssignVector(out[2], sizes);
}

void AddSearchingOps(OpDefinitions& ops) {
  AddOps<ArgMax, NonZero, TopK, Unique>(ops);
}

Cuts ArgMax::ShardingCuts(const Node& node) const {
  return CutRemainingAxes(node, {axis});
}

Cuts TopK::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, {axis}, 1);
}

}  // namespace ge::ir
