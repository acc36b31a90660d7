#include "ir/ops/sharding_rules.h"

#include <algorithm>

#include "base/strings.h"
#include "ir/ops/shape_rules.h"

namespace ge::ir {

namespace {

Cuts ElementwiseCuts(const Node& node) { return CutOtherAxes(node, {}); }

bool IsPlainTensor(const Value* value) {
  if (value == nullptr) return true;
  return value->type.is_tensor() && value->type.shape && !value->type.storage;
}

bool HasAxis(const std::vector<int64_t>& axes, int64_t axis, int64_t rank) {
  return std::ranges::any_of(
      axes, [&](int64_t each) { return FromStart(each, rank) == axis; });
}

}  // namespace

std::string ToString(const Sharding& sharding) {
  if (sharding.is_split()) return StrCat("split(", sharding.axis, ")");
  return sharding.is_partial() ? "partial" : "replicated";
}

const ShardingRule* FindShardingRule(const Node& node) {
  static constexpr ShardingRule kElementwise = {ElementwiseCuts};
  if (!std::ranges::all_of(node.operands(), IsPlainTensor) ||
      !std::ranges::all_of(node.results(), IsPlainTensor)) {
    return nullptr;
  }
  if (const ShardingRule* own = node.op().sharding_rule()) return own;
  const bool elementwise = node.op().traits().kind == OpKind::kElementwise;
  return elementwise ? &kElementwise : nullptr;
}

std::optional<Dim> UnitSize(const Dim& extent, const Dim& units) {
  if (extent == 0 || units == 0) return std::nullopt;
  Dim size = DivideDown(extent, units);
  if (size * units == extent) return size;
  return std::nullopt;
}

std::optional<Sharding> BroadcastSharding(const ValueType& operand,
                                          const ValueType& whole,
                                          int64_t axis) {
  const int64_t own = axis - (whole.rank() - operand.rank());
  if (own < 0) return Sharding();
  if (operand.dim(own) == whole.dim(axis)) return Sharding::SplitOn(own);
  if (operand.dim(own) == 1) return Sharding();
  return std::nullopt;
}

Cuts CutFreeAxes(const Node& node, absl::FunctionRef<bool(int64_t)> is_free,
                 size_t count) {
  const ValueType& result = node.result()->type;
  count = std::min(count, node.operands().size());
  Cuts cuts;
  for (int64_t axis = 0; axis < result.rank(); ++axis) {
    if (!is_free(axis)) continue;
    Cut cut = {.units = result.dim(axis), .results = Sharding::SplitOn(axis)};
    for (size_t i = 0; i < count; ++i) {
      const Value* operand = node.operand(i);
      const std::optional<Sharding> sharding =
          operand ? BroadcastSharding(operand->type, result, axis) : Sharding();
      if (sharding) cut.operands.push_back(*sharding);
    }
    if (cut.operands.size() == count) cuts.push_back(std::move(cut));
  }
  return cuts;
}

Cuts CutOtherAxes(const Node& node, const std::vector<int64_t>& busy,
                  size_t count) {
  const int64_t rank = node.result()->type.rank();
  return CutFreeAxes(
      node, [&](int64_t axis) { return !HasAxis(busy, axis, rank); }, count);
}

Cuts CutRemainingAxes(const Node& node, const std::vector<int64_t>& removed) {
  const int64_t rank = node.operand(0)->type.rank();
  Cuts cuts;
  for (int64_t axis = 0; axis < rank; ++axis) {
    if (HasAxis(removed, axis, rank)) continue;
    cuts.push_back(CutOneAxis(node, axis, std::ssize(cuts)));
  }
  return cuts;
}

Cut CutOneAxis(const Node& node, int64_t from, int64_t to) {
  return {.units = node.operand(0)->type.dim(from),
          .operands = {Sharding::SplitOn(from)},
          .results = Sharding::SplitOn(to)};
}

}  // namespace ge::ir
