#include "adapters/onnx_export/lower.h"

#include <algorithm>
#include <iterator>
#include <list>
#include <optional>
#include <vector>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/duplicates.h"
#include "adapters/onnx_export/foreign.h"
#include "adapters/onnx_export/maps.h"
#include "adapters/onnx_export/rules.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/structural.h"

namespace ge::onnx_export {
namespace {

using Position = std::list<ir::Node>::iterator;

// From this opset on, axes and sizes are inputs, and Softmax has one axis.
constexpr int64_t kOldestOpset = 13;
// From this one on, the operators that compute on floats all take bfloat16.
constexpr int64_t kBfloat16Opset = 22;

// Where's first operand is its condition.
size_t FirstDataOperand(const ir::Node& node) {
  return node.Is<ir::Where>() ? 1 : 0;
}

// The same op between casts, for a type that its rule does not take.
Values InWiderType(Context& n, DataType dtype, TypeSet types) {
  const ir::Node& node = n.node();
  const std::optional<DataType> wide = WiderTypeIn(types, dtype);
  if (!wide || !n.operand(0)->type.is_tensor() ||
      !n.result_type().is_tensor()) {
    return {n.Refuse("ONNX has no such operator for ", dtype)};
  }
  Values operands = node.operands();
  for (size_t i = FirstDataOperand(node); i < operands.size(); ++i) {
    if (operands[i] && operands[i]->type.dtype == dtype) {
      operands[i] = emit::Cast(n, operands[i], *wide);
    }
  }
  Values results = n.EmitAll(node.shared_op(), operands);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = emit::Cast(n, results[i], node.result(i)->type.dtype);
  }
  return results;
}

Values ApplyRule(Context& n) {
  const ir::Op& op = n.node().op();
  const Rule* rule = Rules::Get().Find(op.name());
  if (rule == nullptr) return LowerCustom(n);
  if (!rule->refusal.empty()) return {n.Refuse(rule->refusal)};
  if (rule->types != kAllTypes) {
    const DataType dtype = n.operand(FirstDataOperand(n.node()))->type.dtype;
    if (!Contains(rule->types, dtype)) {
      return InWiderType(n, dtype, rule->types);
    }
    if (dtype == DT_FLOAT16 && op.traits().kind == ir::OpKind::kElementwise &&
        std::ranges::any_of(n.node().operands(), IsOutOfHalfRange)) {
      return InWiderType(n, dtype, SetOf({DT_FLOAT}));
    }
    if (dtype == DT_BF16 && rule->types != kMovable) {
      n.NeedOpset(kBfloat16Opset);
    }
  }
  return rule->one_result ? Values{rule->one_result(n)} : rule->many_results(n);
}

// Removes `node`, whose place the nodes of its lowering take.
absl::Status LowerNode(ir::Node& node, ir::Graph& graph, ModelState& state) {
  Context n(graph, &node, state);
  const Values results = ApplyRule(n);
  if (!n.ok()) return WithContext(n.status(), DescribeForExport(node));
  for (size_t i = 0; i < results.size(); ++i) {
    n.Replace(*node.result(i), *results[i]);
  }
  graph.RemoveNode(node);
  return absl::OkStatus();
}

// Folds the nodes just before `end` whose ids are at least `first_id`.
void FoldHelpers(ir::Graph& graph, size_t first_id, Position end,
                 ModelState& state) {
  Position next = end;
  while (next != graph.nodes().begin() && std::prev(next)->id() >= first_id) {
    --next;
  }
  while (next != end) state.folder.Fold(*next++, graph);
}

// Fused nodes go first, so that patterns can see into them.
absl::Status InlineFusedNodes(ir::Graph& graph, ModelState& state) {
  std::list<ir::Node>& nodes = graph.nodes();
  for (Position after = nodes.end(); after != nodes.begin();) {
    ir::Node& node = *std::prev(after);
    if (node.Is<ir::Fused>()) {
      GE_RETURN_IF_ERROR(LowerNode(node, graph, state));
    } else {
      --after;
    }
  }
  return absl::OkStatus();
}

absl::Status LowerNodes(ir::Graph& graph, ModelState& state) {
  std::list<ir::Node>& nodes = graph.nodes();
  for (Position after = nodes.end(); after != nodes.begin();) {
    ir::Node& node = *std::prev(after);
    if (std::ranges::none_of(node.results(), &Value::is_used)) {
      graph.RemoveNode(node);
    } else if (node.Is<Operator>()) {
      --after;
    } else {
      const size_t first_id = graph.id_limit();
      GE_RETURN_IF_ERROR(LowerNode(node, graph, state));
      FoldHelpers(graph, first_id, after, state);
    }
  }
  return absl::OkStatus();
}

// In ONNX an output is the name of a value, which only the main graph may take
// straight from an input.
void SeparateOutputs(Context& n, bool is_main) {
  ir::Graph& graph = n.graph();
  std::vector<bool> is_taken(graph.id_limit());
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    const auto& [name, value] = graph.outputs()[i];
    if (is_main && value->is_input() && value->name == name) continue;
    // What an output of unknown rank declares must not mislead other readers.
    const bool is_shared = is_main && value->type.is_tensor() &&
                           !value->type.shape && !value->uses().empty();
    if (value->producer() && !is_taken[value->id()] && !is_shared) {
      is_taken[value->id()] = true;
      continue;
    }
    graph.SetOutput(i, n.Onnx("Identity", {value}).Emit(value->type));
  }
}

void NeedOpsetsOfTypes(Context& n) {
  for (const ir::Input& input : n.graph().inputs()) {
    n.NeedOpset(OpsetFor(input.value->type));
  }
  for (const ir::Node& node : n.graph().nodes()) {
    for (const Values* values : {&node.operands(), &node.results()}) {
      for (const Value* value : *values) {
        if (value != nullptr) n.NeedOpset(OpsetFor(value->type));
      }
    }
  }
}

absl::Status LowerGraph(ir::Graph& graph, ModelState& state, bool is_main) {
  GE_RETURN_IF_ERROR(InlineFusedNodes(graph, state));
  FoldHelpers(graph, 0, graph.nodes().end(), state);
  if (is_main) GE_RETURN_IF_ERROR(RestoreMaps(graph, state));
  GE_RETURN_IF_ERROR(LowerNodes(graph, state));
  MergeDuplicates(graph);
  Context n(graph, nullptr, state);
  SeparateOutputs(n, is_main);
  NeedOpsetsOfTypes(n);
  return n.status();
}

}  // namespace

absl::Status LowerBody(ir::Graph& graph, ModelState& state) {
  return LowerGraph(graph, state, /*is_main=*/false);
}

absl::StatusOr<LoweredModel> LowerModel(const ir::Graph& graph) {
  // Versions only rise, so this ends, most often after the second round.
  for (Opsets opsets = {{"", kOldestOpset}};;) {
    LoweredModel model = {graph.Clone(), {.opsets = opsets}};
    GE_RETURN_IF_ERROR(LowerGraph(model.graph, model.state, /*is_main=*/true));
    if (model.state.opsets == opsets) return model;
    opsets = model.state.opsets;
  }
}

}  // namespace ge::onnx_export
