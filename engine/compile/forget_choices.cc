#include <algorithm>
#include <iterator>

#include "engine/compile/passes.h"
#include "ir/builder.h"
#include "ir/ops/movement.h"
#include "ir/ops/structural.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

using ir::Node;
using ir::Value;

// Returns the first node of the replacement, since groups may nest.
absl::StatusOr<std::list<Node>::iterator> InlineGroup(
    ir::Graph& graph, std::list<Node>::iterator group) {
  const bool first = group == graph.nodes().begin();
  const auto previous = first ? group : std::prev(group);
  ir::Builder builder(graph, &*group);
  builder.set_node_name(group->name);
  const ir::Values results =
      builder.Inline(*group->As<ir::Fused>()->body, group->operands());
  GE_RETURN_IF_ERROR(builder.status());
  for (size_t i = 0; i < results.size(); ++i) {
    graph.ReplaceUses(*group->result(i), *results[i]);
  }
  graph.RemoveNode(*group);
  return first ? graph.nodes().begin() : std::next(previous);
}

absl::Status ForgetChoices(ir::Rewriter& rewriter) {
  const auto is_choice = [](const Node& node) {
    return node.Is<ir::Fused>() ||
           (!node.Is<ir::TransData>() &&
            std::ranges::any_of(node.results(), [](const Value* result) {
              return result->type.storage.has_value();
            }));
  };
  if (std::ranges::none_of(rewriter.graph().nodes(), is_choice)) {
    return absl::OkStatus();
  }
  ir::Graph& graph = rewriter.Edit();
  for (auto node = graph.nodes().begin(); node != graph.nodes().end();) {
    if (node->Is<ir::Fused>()) {
      GE_ASSIGN_OR_RETURN(node, InlineGroup(graph, node));
      continue;
    }
    if (is_choice(*node)) {
      for (Value* result : node->results()) result->type.storage.reset();
    }
    ++node;
  }
  return absl::OkStatus();
}

}  // namespace

ir::Pass ForgetChoicesPass() {
  return {"ForgetChoices", ForgetChoices, /*optional=*/false};
}

}  // namespace ge::engine
