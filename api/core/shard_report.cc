#include "api/core/shard_report.h"

#include <algorithm>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "engine/parallel/model.h"
#include "ir/unsupported.h"

namespace ge::api {
namespace {

using ir::Dim;

// By the name of the symbol.
using Extents = std::map<std::string, int64_t, std::less<>>;

absl::StatusOr<Extents> BindSymbols(const ir::Graph& graph,
                                    const InputShapes& shapes) {
  Extents extents;
  const std::vector<ir::InputExtent> symbols = ir::InputExtentsOf(graph);
  for (const auto& [name, dims] : shapes) {
    const absl::StatusOr<size_t> index = FindInput(graph, name);
    if (!index.ok()) {
      if (std::ranges::count(symbols, name, &ir::InputExtent::symbol) == 0 ||
          dims.size() != 1) {
        return index.status();
      }
      extents[name] = dims[0];
      continue;
    }
    const ir::ValueType& type = graph.inputs()[*index].value->type;
    bool fits = type.rank() == std::ssize(dims);
    for (int64_t axis = 0; fits && axis < type.rank(); ++axis) {
      const Dim extent = type.dim(axis);
      if (extent.symbol()) extents[std::string(*extent.symbol())] = dims[axis];
      fits = !Differ(extent, dims[axis]);
    }
    if (!fits) {
      return InvalidArgument("input ", Quoted(name), " must be ", type,
                             ", got ", FormatList(dims));
    }
  }
  return extents;
}

Dim Bound(const Dim& dim, const Extents& extents) {
  return dim.Substitute([&](std::string_view symbol) {
    const auto found = extents.find(symbol);
    return found != extents.end() ? Dim(found->second)
                                  : Dim::Symbol(std::string(symbol));
  });
}

std::string NameOf(const ir::Value& value) {
  if (!value.name.empty()) return value.name;
  const ir::Node* node = value.producer();
  return node && !node->name.empty() ? node->name : StrCat("%", value.id());
}

// A number, an expression over symbols, or null.
Json SizeToJson(const Dim& bytes) {
  if (bytes.is_unknown()) return {};
  return bytes.is_constant() ? Json(bytes.value()) : Json(ToString(bytes));
}

}  // namespace

absl::StatusOr<Shard> DescribeShard(const ir::Graph& graph, ir::Policy policy,
                                    ir::Rank rank, const InputShapes& shapes) {
  if (rank.count > kMaxRanks || rank.index < 0 || rank.index >= rank.count) {
    return InvalidArgument("expected one of 1 to ", kMaxRanks,
                           " ranks, counted from 0, got rank ", rank.index,
                           " of ", rank.count);
  }
  GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
  GE_ASSIGN_OR_RETURN(const Extents extents, BindSymbols(graph, shapes));
  GE_ASSIGN_OR_RETURN(const ir::Graph simple,
                      parallel::Simplified(graph, policy, {}));
  const ir::ShardingPlan plan = PlanSharding(simple, policy, rank.count);
  const ir::WeightBytes weights = CountWeights(simple, plan, rank);
  Shard shard = {.policy = plan.policy, .rank = rank, .weights = weights};
  shard.weights.own = Bound(weights.own, extents);
  shard.weights.whole = Bound(weights.whole, extents);
  for (const ir::Node& node : simple.nodes()) {
    shard.nodes.push_back(
        {node.name.empty() ? NameOf(*node.result()) : node.name,
         std::string(node.op().name()),
         ToString(plan.holdings[node.result()->id()].sharding),
         BlobsOf(node, plan, rank)});
    for (auto& [name, type] : shard.nodes.back().blobs) {
      if (!type.shape) continue;
      for (Dim& extent : *type.shape) extent = Bound(extent, extents);
    }
  }
  for (const ir::Transfer& each : ListTransfers(simple, plan, rank)) {
    const Dim bytes = Bound(each.bytes_received, extents);
    shard.transfers.push_back(
        {std::string(each.collective), NameOf(*each.value), bytes});
    shard.bytes_received = shard.bytes_received + bytes;
  }
  return shard;
}

Json ToJson(const Shard& shard) {
  std::vector<Json> nodes;
  for (const Shard::Node& node : shard.nodes) {
    Json::Members blobs;
    for (const auto& [name, type] : node.blobs) {
      blobs.emplace_back(name, Json::Object({{"dtype", ToString(type.dtype)},
                                             {"shape", ShapeToJson(type)}}));
    }
    nodes.push_back(Json::Object({{"name", node.name},
                                  {"op", node.op},
                                  {"sharding", node.sharding},
                                  {"blobs", Json::Object(blobs)}}));
  }
  std::vector<Json> transfers;
  for (const auto& [collective, value, bytes] : shard.transfers) {
    transfers.push_back(Json::Object({{"collective", collective},
                                      {"value", value},
                                      {"bytes_received", SizeToJson(bytes)}}));
  }
  return Json::Object({{"parallel", ToString(shard.policy)},
                       {"rank", shard.rank.index},
                       {"ranks", shard.rank.count},
                       {"weight_bytes", SizeToJson(shard.weights.own)},
                       {"model_weight_bytes", SizeToJson(shard.weights.whole)},
                       {"bytes_received", SizeToJson(shard.bytes_received)},
                       {"transfers", Json::Array(transfers)},
                       {"nodes", Json::Array(nodes)}});
}

}  // namespace ge::api
