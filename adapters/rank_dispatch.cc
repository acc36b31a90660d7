#include "adapters/rank_dispatch.h"

#include <algorithm>
#include <set>
#include <span>
#include <utility>
#include <vector>

#include "adapters/subgraph.h"
#include "ir/emit.h"
#include "ir/ops/control_flow.h"

namespace ge {
namespace {

namespace emit = ir::emit;

// Adds the ranks that the branches which make `value` give it. Tells whether
// those are all that it can have.
bool AddRanksOfBranches(const ir::Value& value, std::set<int64_t>& ranks) {
  if (value.type.shape) {
    ranks.insert(value.type.rank());
    return true;
  }
  const auto* choice =
      value.producer() ? value.producer()->As<ir::If>() : nullptr;
  const auto add = [&](const ir::GraphPtr& body) {
    return AddRanksOfBranches(*body->outputs()[value.result_index()].value,
                              ranks);
  };
  return choice != nullptr && add(choice->then_body) && add(choice->else_body);
}

// A declared rank is often just that of the exporter's sample, so what the
// branches say comes first.
std::vector<int64_t> PossibleRanks(const ForeignNode& node, size_t index) {
  const bool is_declared =
      index < node.declared_ranks.size() && node.declared_ranks[index] >= 0;
  std::set<int64_t> ranks;
  if (!HoldsGraphs(node) && AddRanksOfBranches(*node.inputs[index], ranks)) {
    return {ranks.begin(), ranks.end()};
  }
  if (is_declared) return {node.declared_ranks[index]};
  // A subgraph can be lowered only into the graph of its node.
  if (HoldsGraphs(node)) return {};
  return emit::AxisRange(0, kMaxDispatchedRank + 1);
}

ForeignNode Captured(ForeignNode node, BodyBuilder& body) {
  for (ir::Value*& input : node.inputs) {
    if (input != nullptr) input = body.Capture(input);
  }
  return node;
}

class Dispatcher {
 public:
  Dispatcher(size_t index, NodeLowering lower) : index_(index), lower_(lower) {}

  // A tree of If nodes, with one of `ranks`, which are sorted, at each leaf.
  absl::StatusOr<ir::Values> Choose(const ForeignNode& node,
                                    std::span<const int64_t> ranks,
                                    ir::Graph& graph) const {
    if (ranks.size() == 1) return WithRank(node, ranks[0], graph);
    const auto writer = [&](std::span<const int64_t> part) {
      return [&, part](BodyBuilder& body, const ir::Values& /*inputs*/) {
        auto results = Choose(Captured(node, body), part, body.graph());
        if (results.ok()) *results = Wanted(node, *results);
        return results;
      };
    };
    const size_t half = ranks.size() / 2;
    ir::Builder b(graph);
    b.set_node_name(node.name);
    ir::Value* rank = emit::Count(b, emit::Shape(b, node.inputs[index_]));
    ir::Values results =
        EmitIf(b, emit::Less(b, rank, ranks[half]), writer(ranks.first(half)),
               writer(ranks.subspan(half)));
    GE_RETURN_IF_ERROR(b.status());
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (node.outputs[i].name.empty())
        results.insert(results.begin() + i, nullptr);
    }
    return results;
  }

  absl::Status Accepts(const ForeignNode& node, int64_t rank) const {
    ir::Graph scratch;
    BodyBuilder body(scratch);
    return WithRank(Captured(node, body), rank, scratch).status();
  }

 private:
  static ir::Values Wanted(const ForeignNode& node, const ir::Values& results) {
    ir::Values wanted;
    for (size_t i = 0; i < node.outputs.size(); ++i) {
      if (!node.outputs[i].name.empty()) wanted.push_back(results[i]);
    }
    return wanted;
  }

  absl::StatusOr<ir::Values> WithRank(ForeignNode node, int64_t rank,
                                      ir::Graph& graph) const {
    ir::Builder b(graph);
    b.set_node_name(node.name);
    ir::Value* x = node.inputs[index_];
    ir::Value* shape = emit::Reshape(b, emit::Shape(b, x), {rank});
    std::ranges::replace(node.inputs, x, emit::Reshape(b, x, {shape}));
    GE_RETURN_IF_ERROR(b.status());
    return lower_(node, graph);
  }

  size_t index_;
  NodeLowering lower_;
};

}  // namespace

absl::StatusOr<ir::Values> LowerForEachRank(const ForeignNode& node,
                                            size_t index, ir::Graph& graph,
                                            NodeLowering lower) {
  const Dispatcher dispatcher(index, lower);
  std::vector<int64_t> ranks = PossibleRanks(node, index);
  absl::Status refusal = Unimplemented(kRankIsNeeded);
  if (ranks.size() > 1) {
    std::erase_if(ranks, [&](int64_t rank) {
      const absl::Status status = dispatcher.Accepts(node, rank);
      if (!status.ok()) refusal = status;
      return !status.ok();
    });
  }
  if (ranks.empty()) return refusal;
  return dispatcher.Choose(node, ranks, graph);
}

}  // namespace ge
