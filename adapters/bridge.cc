#include "adapters/bridge.h"

#include <algorithm>
#include <optional>
#include <type_traits>
#include <utility>
#include <variant>

#include "adapters/opaque_node.h"
#include "adapters/rank_dispatch.h"
#include "base/limits.h"
#include "ir/ops/custom.h"
#include "ir/ops/opaque.h"
#include "ir/ops/tensor_attribute.h"

namespace ge {
namespace {

// Why the inputs keep the node from being lowered, if they do. The reason is
// empty where the fault lies with an earlier node.
std::optional<std::string> Obstacle(const ir::Values& inputs) {
  for (const ir::Value* input : inputs) {
    if (input == nullptr || IsTensorType(input->type.dtype)) continue;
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
bool LacksInnerType(const ForeignNode& node,
                    const absl::StatusOr<ir::Values>& results) {
  const auto is_untyped = [](const ir::Value* result) {
    return result != nullptr && result->type.dtype == DT_UNDEFINED &&
           result->producer() && !result->producer()->Is<ir::Opaque>();
  };
  return HoldsGraphs(node) &&
         (results.ok() ? std::ranges::any_of(*results, is_untyped)
                       : absl::IsInvalidArgument(results.status()));
}

void RemoveNodesAfter(size_t count, ir::Graph& graph) {
  while (graph.nodes().size() > count) graph.RemoveNode(graph.nodes().back());
}

bool IsUnranked(const ir::Value* value) {
  return value != nullptr && value->type.is_tensor() && !value->type.shape;
}

// Whether an opaque node, not far back, is why the rank of `value` is unknown.
bool FollowsGap(const ir::Value* value) {
  constexpr int kMaxSteps = 64;
  for (int step = 0; step < kMaxSteps && value->producer(); ++step) {
    const ir::Node& producer = *value->producer();
    if (producer.Is<ir::Opaque>()) return true;
    const auto operand = std::ranges::find_if(producer.operands(), IsUnranked);
    if (operand == producer.operands().end()) break;
    value = *operand;
  }
  return false;
}

// Whether a product or convolution among the nodes past the first `count` lacks
// the ranks that its tuned kernels need.
bool HasUnrankedContraction(const ir::Graph& graph, size_t count) {
  return std::any_of(
      graph.nodes().rbegin(),
      std::next(graph.nodes().rbegin(), graph.nodes().size() - count),
      [](const ir::Node& node) {
        return node.op().traits().kind == ir::OpKind::kContraction &&
               std::ranges::any_of(node.operands(), IsUnranked);
      });
}

// The input whose rank is to be assumed: `wanted` if that is one.
std::optional<size_t> UnrankedInput(const ForeignNode& node,
                                    const ir::Value* wanted) {
  auto found = std::ranges::find(node.inputs, wanted);
  if (wanted == nullptr || found == node.inputs.end() || !IsUnranked(wanted)) {
    found = std::ranges::find_if(node.inputs, IsUnranked);
  }
  if (found == node.inputs.end()) return std::nullopt;
  return found - node.inputs.begin();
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
absl::Status WithoutName(const ForeignNode& node, const absl::Status& error) {
  const std::string prefix = StrCat("node ", Quoted(node.name), " = ");
  std::string_view message(error.message().data(), error.message().size());
  if (message.starts_with(prefix)) message.remove_prefix(prefix.size());
  return {error.code(), ToAbsl(message)};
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

absl::Status Bridge::RefuseUnknown(const std::string& type) const {
  for (const auto& [types, reason] : omissions_) {
    if (std::ranges::count(types, type) == 0) continue;
    return Unimplemented(kUnknownOperator, ". ", reason);
  }
  return Unimplemented(kUnknownOperator);
}

absl::StatusOr<ir::Values> Bridge::TryToLower(const ForeignNode& node,
                                              ir::Graph& graph,
                                              int dispatches) const {
  // Each one multiplies the number of lowerings, unless its rank is declared.
  constexpr int kMaxDispatches = 3;
  const auto found = functions_.find(node.type);
  const bool known = found != functions_.end();
  if (!known && !ir::IsCustomOp(node.type)) return RefuseUnknown(node.type);
  if (const auto obstacle = Obstacle(node.inputs))
    return Unimplemented(*obstacle);

  const size_t node_count = graph.nodes().size();
  NodeContext context(graph, node);
  ir::Values results;
  if (known) {
    const auto [one, many] = found->second;
    results = one ? ir::Values{one(context)} : many(context);
  } else {
    results = LowerCustom(node, context);
  }
  context.Finish(results);
  results.resize(node.outputs.size());

  const std::optional<size_t> index = UnrankedInput(node, context.unranked());
  const bool can_dispatch = index && dispatches < kMaxDispatches;
  const bool awaits_gap =
      can_dispatch && FollowsGap(node.inputs[*index]) &&
      (*index >= node.declared_ranks.size() || node.declared_ranks[*index] < 0);
  const bool is_slow = context.ok() && can_dispatch && !awaits_gap &&
                       HasUnrankedContraction(graph, node_count);
  if (context.ok() && !is_slow) return results;
  RemoveNodesAfter(node_count, graph);
  if (!can_dispatch || (!is_slow && context.unranked() == nullptr)) {
    return WithoutName(node, context.status());
  }
  if (awaits_gap) return Unimplemented("");
  auto dispatched = LowerForEachRank(
      node, *index, graph, [&](const ForeignNode& ranked, ir::Graph& into) {
        return TryToLower(ranked, into, dispatches + 1);
      });
  if (!dispatched.ok()) RemoveNodesAfter(node_count, graph);
  return dispatched;
}

absl::StatusOr<ir::Values> Bridge::Lower(const ForeignNode& node,
                                         ir::Graph& graph,
                                         bool& has_gaps) const {
  if (std::ssize(node.outputs) > kMaxResults) {
    return ResourceExhausted(Describe(node), ": it has ", node.outputs.size(),
                             " outputs; the limit is ", kMaxResults);
  }
  const size_t node_count = graph.nodes().size();
  const size_t first_id = graph.id_limit();
  absl::StatusOr<ir::Values> results = TryToLower(node, graph);
  absl::Status fault = results.status();
  if (has_gaps && LacksInnerType(node, results)) fault = Unimplemented("");
  if (fault.ok() && conform_ != nullptr) {
    NameResults(node, first_id, *results);
    fault = conform_(node, *results, graph);
  }
  if (fault.ok()) {
    NameResults(node, first_id, *results);
    return results;
  }
  if (!absl::IsUnimplemented(fault) && !absl::IsInvalidArgument(fault)) {
    return WithContext(fault, Describe(node));
  }
  RemoveNodesAfter(node_count, graph);
  has_gaps |= absl::IsUnimplemented(fault) && !fault.message().empty();
  return AddOpaqueNode(node, fault, graph, front_end_);
}

ir::Values Bridge::Emit(ir::Builder& b, std::string_view type, int64_t version,
                        ir::Values inputs, ForeignAttributes attributes,
                        size_t outputs) const {
  const ForeignNode node = {
      .name = b.node_name(),
      .type = std::string(type),
      .version = version,
      .inputs = std::move(inputs),
      .outputs = std::vector<ForeignNode::Output>(outputs, {"output"}),
      .attributes = std::move(attributes)};
  const absl::StatusOr<ir::Values> results =
      b.status().ok() ? TryToLower(node, b.graph()) : b.status();
  return results.ok() ? *results
                      : ir::Values(outputs, b.Fail(results.status()));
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
