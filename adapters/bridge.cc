#include "adapters/bridge.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/limits.h"
#include "ir/emit.h"
#include "ir/ops/custom.h"
#include "ir/ops/structural.h"

namespace ge {
namespace {

// Why the inputs keep the node from being lowered, if they do. The reason is
// empty where the fault lies with an earlier node.
std::optional<std::string> Obstacle(const ir::Values& inputs) {
  for (const ir::Value* input : inputs) {
    if (input == nullptr || ElementSize(input->type.dtype) > 0) continue;
    if (input->type.dtype == DT_UNDEFINED) return "";
    return StrCat("inputs of type ", input->type.dtype, " are not supported");
  }
  return std::nullopt;
}

void RemoveNodesAfter(size_t count, ir::Graph& graph) {
  while (graph.nodes().size() > count) graph.RemoveNode(graph.nodes().back());
}

// The node with inputs of their declared ranks, which the run then checks.
ForeignNode WithDeclaredRanks(ForeignNode node, ir::Graph& graph) {
  ir::Builder b(graph);
  b.set_node_name(node.name);
  const std::vector<int64_t> ranks = std::exchange(node.declared_ranks, {});
  for (size_t i = 0; i < ranks.size(); ++i) {
    ir::Value*& x = node.inputs[i];
    if (ranks[i] < 0 || !x || !x->type.is_tensor() || x->type.shape) continue;
    ir::Value* shape = ir::emit::Reshape(b, ir::emit::Shape(b, x), {ranks[i]});
    x = ir::emit::Reshape(b, x, {shape});
  }
  return node;
}

// An operator that the host program has registered as an op keeps its inputs
// and attributes. One that an op cannot hold is left unread, and so refused.
ir::Values LowerCustom(const ForeignNode& node, NodeContext& n) {
  ir::Attributes attributes;
  for (const auto& attribute : node.attributes) {
    const auto keep = [&]<typename T>(const T& value) {
      if constexpr (std::is_constructible_v<ir::AttributeValue, T>) {
        attributes.push_back({attribute.first, value});
        n.Ignore(attribute.first);
      }
    };
    std::visit(keep, attribute.second);
  }
  ir::Values operands;
  for (size_t i = 0; i < n.input_count(); ++i) {
    operands.push_back(n.optional_input(i));
  }
  const absl::StatusOr<ir::OpPtr> op = ir::MakeCustomOp(node.type, attributes);
  return op.ok() ? n.EmitAll(*op, operands) : ir::Values{n.Fail(op.status())};
}

// Drops the builder's own mention of the node.
absl::Status PointAt(const ForeignNode& node, const absl::Status& error) {
  const std::string prefix = StrCat("node ", Quoted(node.name), " = ");
  std::string_view message(error.message().data(), error.message().size());
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return {error.code(), StrCat(Describe(node), ": ", message)};
}

}  // namespace

void Bridge::Add(std::string_view type, OneOutput lower) {
  functions_.emplace(type, Function{.one = lower});
}

void Bridge::Add(std::string_view type, ManyOutputs lower) {
  functions_.emplace(type, Function{.many = lower});
}

std::vector<std::string> Bridge::OperatorTypes() const {
  std::vector<std::string> types;
  for (const auto& [type, function] : functions_) types.push_back(type);
  return types;
}

absl::StatusOr<ir::Values> Bridge::Lower(const ForeignNode& node,
                                         ir::Graph& graph,
                                         bool& has_gaps) const {
  if (std::ssize(node.outputs) > kMaxResults) {
    return PointAt(node,
                   ResourceExhausted("it has ", node.outputs.size(),
                                     " outputs; the limit is ", kMaxResults));
  }
  const auto give_up = [&](std::string_view reason) {
    has_gaps = true;
    return AddOpaqueNode(node, reason, graph);
  };
  const auto found = functions_.find(node.type);
  const bool known = found != functions_.end();
  if (!known && !ir::IsCustomOp(node.type)) return give_up("unknown operator");
  if (const auto obstacle = Obstacle(node.inputs)) return give_up(*obstacle);

  const size_t node_count = graph.nodes().size();
  const size_t first_id = graph.id_limit();
  NodeContext context(graph, node);
  ir::Values results;
  if (known) {
    const auto [one, many] = found->second;
    results = one ? ir::Values{one(context)} : many(context);
  } else {
    results = LowerCustom(node, context);
  }
  context.Finish(results);
  if (context.ok()) {
    results.resize(node.outputs.size());
    NameResults(node, first_id, results);
    return results;
  }
  if (!absl::IsUnimplemented(context.status())) {
    return PointAt(node, context.status());
  }
  RemoveNodesAfter(node_count, graph);
  if (context.lacked_rank() && !node.declared_ranks.empty()) {
    return Lower(WithDeclaredRanks(node, graph), graph, has_gaps);
  }
  if (context.lacked_rank() && has_gaps) return give_up("");
  return give_up(std::string(context.status().message()));
}

std::string Describe(const ForeignNode& node) {
  const bool named = !node.name.empty() || node.outputs.empty();
  return StrCat("node ", Quoted(named ? node.name : node.outputs[0].name), " (",
                node.type, ")");
}

void NameResults(const ForeignNode& node, size_t first_id,
                 const ir::Values& results) {
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    ir::Value* result = results[i];
    if (result == nullptr || result->is_input()) continue;
    if (result->id() >= first_id && !node.outputs[i].name.empty()) {
      result->name = node.outputs[i].name;
    }
  }
}

ir::Values AddOpaqueNode(const ForeignNode& node, std::string_view reason,
                         ir::Graph& graph) {
  ir::Values operands = node.inputs;
  std::erase(operands, nullptr);
  ir::Types types;
  for (const auto& output : node.outputs) types.push_back(output.declared);
  if (types.empty()) types.emplace_back();
  const ir::OpPtr op = MakeOp(ir::Opaque{.type = node.type,
                                         .reason = std::string(reason),
                                         .results = std::ssize(types)});
  ir::Node* added = graph.AddNode(op, operands, std::move(types));
  added->name = node.name;
  NameResults(node, 0, added->results());
  return added->results();
}

}  // namespace ge
