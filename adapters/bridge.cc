#include "adapters/bridge.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "adapters/opaque_node.h"
#include "base/limits.h"
#include "ir/emit.h"
#include "ir/ops/custom.h"
#include "ir/ops/opaque.h"
#include "ir/ops/tensor_attribute.h"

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

bool IsGraph(const ForeignValue& value) {
  return std::holds_alternative<std::shared_ptr<const ForeignGraph>>(value);
}

// Whether a gap in a subgraph has hidden a type that lowering `node` needed.
// The state of a loop, for one, is then taken to keep its first shape.
bool LacksInnerType(const ForeignNode& node, const absl::Status& status,
                    const ir::Values& results) {
  const auto is_graph = [](const auto& pair) { return IsGraph(pair.second); };
  const auto is_untyped = [](const ir::Value* result) {
    return result != nullptr && result->type.dtype == DT_UNDEFINED &&
           result->producer() && !result->producer()->Is<ir::Opaque>();
  };
  return std::ranges::any_of(node.attributes, is_graph) &&
         (status.ok() ? std::ranges::any_of(results, is_untyped)
                      : absl::IsInvalidArgument(status));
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
// and attributes, but for the importer's own, which start with "@". A graph is
// left unread, and so refused.
ir::Values LowerCustom(const ForeignNode& node, NodeContext& n) {
  ir::Attributes attributes;
  for (const auto& attribute : node.attributes) {
    const std::string& name = attribute.first;
    if (IsGraph(attribute.second)) continue;
    n.Ignore(name);
    if (name.starts_with('@')) continue;
    const auto keep = [&]<typename T>(const T& value) {
      if constexpr (std::is_constructible_v<ir::AttributeValue, T>) {
        attributes.push_back({name, value});
      } else if constexpr (std::is_same_v<T, ir::ConstantPtr>) {
        attributes.push_back({name, MakeTensorAttribute(value)});
      } else if constexpr (std::is_same_v<T, ir::ValueType>) {
        const bool bare = value.is_tensor() && !value.shape;
        attributes.push_back(
            {name, bare ? ShortName(value.dtype) : ToString(value)});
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
    return AddOpaqueNode(node, reason, graph, front_end_);
  };
  const auto found = functions_.find(node.type);
  const bool known = found != functions_.end();
  if (!known && !ir::IsCustomOp(node.type)) return give_up(kUnknownOperator);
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
  if (has_gaps && LacksInnerType(node, context.status(), results)) {
    RemoveNodesAfter(node_count, graph);
    return give_up("");
  }
  if (context.ok()) {
    results.resize(node.outputs.size());
    NameResults(node, first_id, results);
    if (conform_ == nullptr) return results;
    GE_RETURN_IF_ERROR(
        WithContext(conform_(node, results, graph), Describe(node)));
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

}  // namespace ge
