#include "adapters/opaque_node.h"

#include <algorithm>
#include <optional>
#include <span>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "adapters/bridge.h"
#include "adapters/subgraph.h"
#include "base/limits.h"
#include "ir/ops/opaque.h"
#include "ir/ops/tensor_attribute.h"
#include "ir/text/types.h"

namespace ge {
namespace {

// The name of a kept attribute starts with its kind.
constexpr std::string_view kPlain = "attr.";
constexpr std::string_view kTensor = "tensor.";
constexpr std::string_view kType = "type.";
constexpr std::string_view kGraph = "graph.";

// The numbers, strings and lists that both kinds of attribute can hold. An
// empty list becomes one of integers, as it does in the text form.
template <typename To, typename From>
std::optional<To> ConvertPlain(const From& from) {
  return std::visit(
      []<typename T>(const T& value) -> std::optional<To> {
        if constexpr (std::is_constructible_v<ir::AttributeValue, T> &&
                      std::is_constructible_v<ForeignValue, T>) {
          return IsEmptyList(value) ? To(std::vector<int64_t>()) : To(value);
        }
        return std::nullopt;
      },
      from);
}

// Nothing is known of the inputs while the nodes are lowered, so those that
// read them stay opaque, and will suit whatever the inputs turn out to be.
absl::StatusOr<ir::GraphPtr> KeepSubgraph(const ForeignGraph& subgraph,
                                          ir::Values& captures) {
  ir::Graph graph;
  BodyBuilder body(graph);
  const std::vector<ForeignGraph::Input> declared = subgraph.DeclaredInputs();
  ir::Values inputs;
  for (const auto& input : declared) {
    inputs.push_back(body.AddInput(input.name, {}));
  }
  GE_ASSIGN_OR_RETURN(const ir::Values outputs, subgraph.Lower(body, inputs));
  for (size_t i = 0; i < inputs.size(); ++i) inputs[i]->type = declared[i].type;
  for (ir::Value* output : outputs) graph.AddOutput(output->name, output);
  graph.RemoveUnusedConstants();
  captures = body.captures();
  return std::make_shared<const ir::Graph>(std::move(graph));
}

absl::Status KeepAttribute(const std::string& name, const ForeignValue& value,
                           ir::Opaque& op, ir::Values& operands) {
  if (auto plain = ConvertPlain<ir::AttributeValue>(value)) {
    op.foreign.push_back({StrCat(kPlain, name), *std::move(plain)});
  } else if (const auto* tensor = std::get_if<ir::ConstantPtr>(&value)) {
    op.foreign.push_back({StrCat(kTensor, name), MakeTensorAttribute(*tensor)});
  } else if (const auto* type = std::get_if<ir::ValueType>(&value)) {
    op.foreign.push_back({StrCat(kType, name), ir::text::FormatType(*type)});
  } else {
    const auto& subgraph = std::get<std::shared_ptr<const ForeignGraph>>(value);
    ir::Values captures;
    GE_ASSIGN_OR_RETURN(ir::GraphPtr graph, KeepSubgraph(*subgraph, captures));
    op.foreign.push_back({StrCat(kGraph, name), std::move(graph)});
    op.captures.push_back(std::ssize(captures));
    operands.insert(operands.end(), captures.begin(), captures.end());
  }
  return absl::OkStatus();
}

// Nothing unless `kept` is a plain attribute, a tensor or a type.
std::optional<ForeignValue> ReadValue(const ir::Attribute& kept) {
  if (kept.name.starts_with(kPlain)) {
    return ConvertPlain<ForeignValue>(kept.value);
  }
  if (kept.name.starts_with(kTensor)) {
    if (ir::ConstantPtr tensor = ReadTensorAttribute(kept.value)) return tensor;
  }
  const auto* text = std::get_if<std::string>(&kept.value);
  if (!kept.name.starts_with(kType) || text == nullptr) return std::nullopt;
  ir::text::Scanner in(*text);
  ir::ValueType type = ir::text::ReadType(in);
  if (!in.ok() || !in.AtEnd()) return std::nullopt;
  return type;
}

// Takes the captures off the end of `operands`, so it works backwards.
absl::Status ReadAttributes(const ir::Opaque& op, ir::Values& operands,
                            SubgraphOpener open, ForeignNode& node) {
  std::vector<int64_t> counts = op.captures;
  node.attributes.resize(op.foreign.size());
  for (size_t i = op.foreign.size(); i-- > 0;) {
    const ir::Attribute& kept = op.foreign[i];
    std::optional<ForeignValue> value = ReadValue(kept);
    const auto* graph = std::get_if<ir::GraphPtr>(&kept.value);
    if (kept.name.starts_with(kGraph) && graph != nullptr) {
      const int64_t count = counts.empty() ? -1 : counts.back();
      if (count < 0 || count > std::ssize(operands) ||
          count > std::ssize((*graph)->inputs())) {
        return InvalidArgument("captures does not fit ", Quoted(kept.name));
      }
      counts.pop_back();
      value = open(**graph, {operands.end() - count, operands.end()});
      operands.resize(operands.size() - count);
    }
    if (!value) {
      return InvalidArgument("attribute ", Quoted(kept.name),
                             " is not of the kind that its name gives");
    }
    node.attributes[i] = {kept.name.substr(kept.name.find('.') + 1),
                          *std::move(value)};
  }
  if (counts.empty()) return absl::OkStatus();
  return InvalidArgument("captures has more entries than there are graphs");
}

absl::Status ReadInputs(const ir::Node& kept, const ir::Values& operands,
                        ForeignNode& node) {
  const ir::Opaque& op = *kept.As<ir::Opaque>();
  std::span<const int64_t> absent = op.absent;
  for (size_t next = 0; next < operands.size() || !absent.empty();) {
    int64_t rank = -1;
    if (!absent.empty() && absent[0] == std::ssize(node.inputs)) {
      absent = absent.subspan(1);
      node.inputs.push_back(nullptr);
    } else if (next < operands.size()) {
      rank = kept.operand(next)->type.rank();
      node.inputs.push_back(operands[next++]);
    } else {
      return InvalidArgument("absent must list positions of inputs in order, ",
                             "got ", FormatList(op.absent));
    }
    const size_t position = node.declared_ranks.size();
    if (rank < 0 && position < op.declared_ranks.size()) {
      rank = op.declared_ranks[position];
    }
    node.declared_ranks.push_back(rank <= kMaxRank ? rank : -1);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<ir::Values> AddOpaqueNode(const ForeignNode& node,
                                         const absl::Status& reason,
                                         ir::Graph& graph,
                                         std::string_view bridge) {
  ir::Types types;
  for (const auto& output : node.outputs) types.push_back(output.declared);
  if (types.empty()) types.emplace_back();
  ir::Opaque op = {.type = node.type,
                   .reason = std::string(reason.message()),
                   .invalid = absl::IsInvalidArgument(reason),
                   .results = std::ssize(types),
                   .bridge = std::string(bridge),
                   .version = node.version};
  ir::Values operands;
  for (size_t i = 0; i < node.inputs.size(); ++i) {
    ir::Value* input = node.inputs[i];
    if (input == nullptr) {
      op.absent.push_back(static_cast<int64_t>(i));
      continue;
    }
    operands.push_back(input);
    if (!input->type.shape && i < node.declared_ranks.size() &&
        node.declared_ranks[i] >= 0) {
      op.declared_ranks = node.declared_ranks;
    }
  }
  for (const auto& [name, value] : node.attributes) {
    const absl::Status status = KeepAttribute(name, value, op, operands);
    if (status.ok()) continue;
    return WithContext(status, StrCat(Describe(node), ": ", name));
  }
  ir::Node* added = graph.AddNode(MakeOp(op), operands, std::move(types));
  added->name = node.name;
  NameResults(node, 0, added->results());
  return added->results();
}

absl::StatusOr<ForeignNode> ReadOpaqueNode(const ir::Node& kept,
                                           ir::Values operands,
                                           SubgraphOpener open) {
  const ir::Opaque& op = *kept.As<ir::Opaque>();
  ForeignNode node = {
      .name = kept.name, .type = op.type, .version = op.version};
  for (const ir::Value* result : kept.results()) {
    // A bridge gives only the outputs that have names.
    const bool needs_name = result->name.empty() && result->is_used();
    node.outputs.push_back(
        {needs_name ? "output" : result->name, result->type});
  }
  absl::Status status = ReadAttributes(op, operands, open, node);
  if (status.ok()) status = ReadInputs(kept, operands, node);
  if (!status.ok()) return WithContext(status, Describe(node));
  return node;
}

}  // namespace ge
