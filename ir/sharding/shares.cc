#include "ir/sharding/shares.h"

#include <algorithm>
#include <map>

#include "base/strings.h"

namespace ge::ir {
namespace {

// OwnedRange().size, for units that may be symbolic.
Dim OwnedUnits(const Dim& units, Rank rank) {
  if (units.is_constant()) return OwnedRange(units.value(), rank).size;
  return DivideDown(units + (rank.count - 1 - rank.index), rank.count);
}

ValueType OwnedType(const Value& value, Sharding sharding, const Dim& units,
                    Rank rank) {
  return TypeOfShare(value.type, sharding, units, OwnedUnits(units, rank));
}

Dim BytesOf(const ValueType& type) {
  return type.is_tensor() ? type.ElementCount() * ElementSize(type.dtype)
                          : Dim();
}

// For an op without names of its own: its results, and its constant operands.
Blobs PlainBlobs(const Node& node, const Operands& in, const Types& out) {
  Blobs blobs;
  const auto add = [&](const char* stem, size_t i, const ValueType& type) {
    blobs.push_back({i == 0 ? stem : StrCat(stem, "_", i), type});
  };
  for (size_t i = 0; i < out.size(); ++i) add("out", i, out[i]);
  size_t weights = 0;
  for (size_t i = 0; i < in.size(); ++i) {
    const bool states_shape =
        i < 32 && (node.op().traits().shape_operands >> i & 1) != 0;
    if (in.has(i) && node.operand(i)->constant() && !states_shape) {
      add("weight", weights++, in[i]);
    }
  }
  return blobs;
}

Blobs BlobsUnder(const Node& node, const Cut& cut, const Dim& units,
                 Rank rank) {
  Types operands(node.operands().size());
  std::vector<const ValueType*> present(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) {
    if (node.operand(i) == nullptr) continue;
    operands[i] = OwnedType(*node.operand(i), cut.operand(i), units, rank);
    present[i] = &operands[i];
  }
  Types results;
  for (const Value* result : node.results()) {
    results.push_back(OwnedType(*result, cut.results, units, rank));
  }
  const ShardingRule* rule = FindShardingRule(node);
  return rule && rule->blobs
             ? rule->blobs(node.op(), Operands(present), results)
             : PlainBlobs(node, Operands(present), results);
}

}  // namespace

Range OwnedRange(int64_t units, Rank rank) {
  const int64_t each = units / rank.count;
  const int64_t remainder = units % rank.count;
  return {each * rank.index + std::min(rank.index, remainder),
          each + (rank.index < remainder ? 1 : 0)};
}

Range ComputedRange(int64_t units, Rank rank) {
  const Range owned = OwnedRange(units, rank);
  return owned.size > 0 || units == 0 ? owned : Range{units - 1, 1};
}

ValueType TypeOfShare(const ValueType& type, Sharding sharding,
                      const Dim& units, const Dim& share) {
  if (sharding.is_replicated()) return type;
  ValueType part = type;
  part.elements.reset();
  part.size = 0;
  if (sharding.is_split()) {
    Dim& extent = (*part.shape)[sharding.axis];
    extent = UnitSize(extent, units).value_or(Dim()) * share;
  }
  return part;
}

Blobs BlobsOf(const Node& node, Policy policy, Rank rank) {
  const ShardingRule* rule = FindShardingRule(node);
  if (policy == Policy::kModel && rule != nullptr) {
    for (const Cut& cut : rule->cuts(node)) {
      if (cut.divides_weights) return BlobsUnder(node, cut, cut.units, rank);
    }
  }
  return BlobsUnder(node, {}, 1, rank);
}

Blobs BlobsOf(const Node& node, const ShardingPlan& plan, Rank rank) {
  const ShardingPlan::Division& step = plan.steps[node.id()];
  return BlobsUnder(node, step.cut.value_or(Cut()), step.units, rank);
}

WeightBytes CountWeights(const Graph& graph, const ShardingPlan& plan,
                         Rank rank) {
  WeightBytes bytes;
  for (const Value* weight : graph.constants()) {
    bytes.whole = bytes.whole + BytesOf(weight->type);
    // A weight with several readers is held once in each form that they ask.
    std::map<std::string, Dim> forms;
    if (weight->is_output()) forms[""] = BytesOf(weight->type);
    for (const Use& use : weight->uses()) {
      const ShardingPlan::Division& step = plan.steps[use.node->id()];
      const Sharding sharding =
          step.cut ? step.cut->operand(use.index) : Sharding();
      if (sharding.is_partial() && rank.index > 0) continue;
      forms[sharding.is_split() ? StrCat(sharding, step.units) : ""] =
          BytesOf(OwnedType(*weight, sharding, step.units, rank));
    }
    for (const auto& [form, size] : forms) bytes.own = bytes.own + size;
  }
  return bytes;
}

std::vector<Transfer> ListTransfers(const Graph& graph,
                                    const ShardingPlan& plan, Rank rank) {
  std::vector<Transfer> transfers;
  if (rank.count == 1) return transfers;
  const auto own_bytes = [&](const Value& value) {
    const ShardingPlan::Holding& holding = plan.holdings[value.id()];
    return BytesOf(OwnedType(value, holding.sharding, holding.units, rank));
  };
  const auto add_collective = [&](const Value* value) {
    const ShardingPlan::Holding& holding = plan.holdings[value->id()];
    if (!holding.made_whole) return;
    const Dim whole = BytesOf(value->type);
    if (holding.sharding.is_split()) {
      transfers.push_back({"AllGather", value, whole - own_bytes(*value)});
    } else {
      const Dim ring = DivideDown(whole * (2 * (rank.count - 1)), rank.count);
      transfers.push_back({"AllReduce", value, ring});
    }
  };
  for (const auto& [value, default_value] : graph.inputs()) {
    if (default_value) continue;
    const bool split = plan.holdings[value->id()].sharding.is_split();
    transfers.push_back({split ? "Scatter" : "Broadcast", value,
                         rank.index == 0 ? 0 : own_bytes(*value)});
    add_collective(value);
  }
  for (const Node& node : graph.nodes()) {
    std::ranges::for_each(node.results(), add_collective);
  }
  return transfers;
}

}  // namespace ge::ir
