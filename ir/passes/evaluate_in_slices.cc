#include "ir/passes/evaluate_in_slices.h"

#include <algorithm>
#include <cstring>
#include <optional>
#include <utility>

#include "ir/evaluate.h"
#include "ir/ops/reference_utils.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir::passes {
namespace {

constexpr int64_t kSliceElements = 1 << 16;
// Slices along an inner axis read the same cache lines again, so there are few.
constexpr int64_t kMaxSlices = 32;

// Whether slices of the operands give slices of the result, with the same op,
// and without any large operand being read whole.
bool CutsIntoSlices(const Cut& cut, Arguments arguments) {
  if (!cut.results.is_split() || cut.op_for || cut.shape_operand) return false;
  for (size_t i = 0; i < arguments.size(); ++i) {
    if (!arguments[i].has_value() || cut.operand(i).is_split()) continue;
    if (cut.operand(i).is_partial() || arguments[i].count() > kSliceElements)
      return false;
  }
  return true;
}

// The first cut with `wanted` units, or else the one with the most.
std::optional<Cut> ChooseCut(const Node& node, Arguments arguments,
                             int64_t wanted) {
  const OpKind kind = node.op().traits().kind;
  const ShardingRule* rule = FindShardingRule(node);
  if (rule == nullptr || node.results().size() != 1 || kind == OpKind::kView ||
      kind == OpKind::kInjective || kind == OpKind::kShapeQuery) {
    return std::nullopt;
  }
  std::optional<Cut> best;
  int64_t best_slices = 1;
  for (Cut& cut : rule->cuts(node)) {
    const int64_t slices = std::min(cut.units.value(), wanted);
    if (slices <= best_slices || !CutsIntoSlices(cut, arguments)) continue;
    best = std::move(cut);
    best_slices = slices;
  }
  return best;
}

// The units from `begin` to `end`, out of `total`.
struct Units {
  int64_t begin;
  int64_t end;
  int64_t total;
};

// Calls copy(offset in the whole, offset in the slice, size), in bytes, for
// each contiguous run of a slice of `whole`.
void ForEachRun(const Datum& whole, int64_t axis, Units units, auto copy) {
  const AroundAxis shape(whole.dims(), axis);
  const int64_t unit =
      shape.extent / units.total * shape.inner * ElementSize(whole.dtype());
  const int64_t size = (units.end - units.begin) * unit;
  for (int64_t i = 0; i < shape.outer && size > 0; ++i) {
    copy((i * units.total + units.begin) * unit, i * size, size);
  }
}

absl::StatusOr<Datum> SliceOf(const Datum& whole, Sharding sharding,
                              Units units) {
  if (!whole.has_value() || !sharding.is_split()) return whole;
  Extents dims = whole.dims();
  dims[sharding.axis] =
      dims[sharding.axis] / units.total * (units.end - units.begin);
  GE_ASSIGN_OR_RETURN(Datum slice, AllocateTensor(whole.dtype(), dims));
  ForEachRun(
      whole, sharding.axis, units, [&](int64_t from, int64_t to, int64_t size) {
        std::memcpy(slice.mutable_bytes() + to, whole.bytes() + from, size);
      });
  return slice;
}

}  // namespace

absl::StatusOr<Data> EvaluateInSlices(const Node& node, Arguments arguments) {
  const ValueType& type = node.result()->type;
  int64_t largest = type.ElementCount().value();
  for (const Datum& argument : arguments) {
    if (argument.has_value()) largest = std::max(largest, argument.count());
  }
  const int64_t wanted = std::min(largest / kSliceElements, kMaxSlices);
  const std::optional<Cut> cut =
      wanted > 1 ? ChooseCut(node, arguments, wanted) : std::nullopt;
  if (!cut) return EvaluateOp(node.op(), arguments);

  GE_ASSIGN_OR_RETURN(Datum result,
                      AllocateTensor(type.dtype, *type.StaticShape()));
  const int64_t total = cut->units.value();
  const int64_t slices = std::min(wanted, total);
  for (int64_t i = 0; i < slices; ++i) {
    const Units units = {total * i / slices, total * (i + 1) / slices, total};
    Data parts(arguments.size());
    for (size_t j = 0; j < parts.size(); ++j) {
      GE_ASSIGN_OR_RETURN(parts[j],
                          SliceOf(arguments[j], cut->operand(j), units));
    }
    GE_ASSIGN_OR_RETURN(const Data slice, EvaluateOp(node.op(), parts));
    ForEachRun(result, cut->results.axis, units,
               [&](int64_t to, int64_t from, int64_t size) {
                 std::memcpy(result.mutable_bytes() + to,
                             slice[0].bytes() + from, size);
               });
  }
  return Data{result};
}

}  // namespace ge::ir::passes
