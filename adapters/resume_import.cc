#include "adapters/resume_import.h"

#include <memory>
#include <utility>
#include <variant>
#include <vector>

#include "adapters/bridge_registry.h"
#include "adapters/expansion_budget.h"
#include "adapters/opaque_node.h"
#include "adapters/subgraph.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/custom.h"
#include "ir/ops/movement.h"
#include "ir/ops/opaque.h"
#include "ir/restore.h"
#include "ir/verifier.h"

namespace ge {
namespace {

using ir::Value;
using ir::Values;

bool HasBecomeKnown(const ir::Opaque& op) {
  const Bridge* bridge = FindBridge(op.bridge);
  return bridge != nullptr && op.reason.starts_with(kUnknownOperator) &&
         (bridge->Has(op.type) || ir::IsCustomOp(op.type));
}

// Of a graph with its subgraphs.
struct Survey {
  void Add(const ir::Graph& graph) {
    nodes += std::ssize(graph.nodes());
    for (const ir::Node& node : graph.nodes()) {
      const auto* opaque = node.As<ir::Opaque>();
      can_resume |= opaque != nullptr && HasBecomeKnown(*opaque);
      if (!opaque && !node.Is<ir::If>() && !node.Is<ir::Loop>()) continue;
      for (const ir::Attribute& attribute : node.op().attributes()) {
        const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
        if (body != nullptr) Add(**body);
      }
    }
  }

  int64_t nodes = 0;
  bool can_resume = false;
};

// A node was lowered for the types that the model declared after a gap. Only an
// elementwise one is right whatever they really are.
absl::Status CheckDeclaredTypes(const ir::Node& node, const Values& operands) {
  if (node.op().traits().kind == ir::OpKind::kElementwise) {
    return absl::OkStatus();
  }
  for (size_t i = 0; i < operands.size(); ++i) {
    const Value* declared = node.operand(i);
    if (!declared || !Contradict(declared->type, operands[i]->type)) continue;
    return InvalidArgument(
        Describe(node), ": the model was saved with ", Quoted(declared->name),
        " as ", declared->type, ", but the registered ops make it ",
        operands[i]->type, "; load the original model instead");
  }
  return absl::OkStatus();
}

// Copies saved graphs node by node, and lowers the Opaque ones on the way.
class Resumer {
 public:
  explicit Resumer(int64_t stored_nodes) : budget_(stored_nodes) {}

  // Emits the nodes of `saved` into `graph`, and gives its outputs.
  absl::StatusOr<Values> Copy(const ir::Graph& saved, const Values& inputs,
                              ir::Graph& graph);

 private:
  class Subgraph;

  absl::StatusOr<Values> CopyNode(const ir::Node& node, const Values& operands,
                                  ir::Graph& graph);
  absl::StatusOr<Values> Lower(const Bridge& bridge, const ir::Node& node,
                               const Values& operands, ir::Graph& graph);
  Values CopyIf(ir::Builder& b, const ir::If& op, const Values& operands);
  Values CopyLoop(ir::Builder& b, const ir::Loop& op, const Values& operands);

  ExpansionBudget budget_;
  bool has_gaps_ = false;
};

// A saved subgraph, whose last inputs are values of the graph `around`.
class Resumer::Subgraph final : public ForeignGraph {
 public:
  Subgraph(Resumer& resumer, const ir::Graph& saved, Values captures,
           ir::Graph& around)
      : resumer_(resumer),
        saved_(saved),
        captures_(std::move(captures)),
        around_(around) {}

  std::vector<Input> DeclaredInputs() const override {
    std::vector<Input> inputs;
    for (const ir::Input& input : saved_.inputs()) {
      inputs.push_back({input.value->name, input.value->type});
    }
    inputs.resize(inputs.size() - captures_.size());
    return inputs;
  }
  absl::StatusOr<Values> Inline(const Values& inputs) const override {
    Values all = inputs;
    all.insert(all.end(), captures_.begin(), captures_.end());
    return resumer_.Copy(saved_, all, around_);
  }
  absl::StatusOr<Values> Lower(BodyBuilder& body,
                               const Values& inputs) const override {
    Values all = inputs;
    for (Value* outer : captures_) all.push_back(body.Capture(outer));
    return resumer_.Copy(saved_, all, body.graph());
  }

  // As a BodyWriter.
  absl::StatusOr<Values> operator()(BodyBuilder& body,
                                    const Values& inputs) const {
    return Lower(body, inputs);
  }

 private:
  Resumer& resumer_;
  const ir::Graph& saved_;
  Values captures_;
  ir::Graph& around_;
};

absl::StatusOr<Values> Resumer::Copy(const ir::Graph& saved,
                                     const Values& inputs, ir::Graph& graph) {
  if (inputs.size() != saved.inputs().size()) {
    return InvalidArgument("expected a graph of ", inputs.size(),
                           " inputs, got ", saved.inputs().size());
  }
  GE_RETURN_IF_ERROR(budget_.Spend(std::ssize(saved.nodes()) + 1));
  Values twins(saved.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    twins[saved.inputs()[i].value->id()] = inputs[i];
  }
  for (const Value* value : saved.constants()) {
    twins[value->id()] = graph.AddConstant(value->constant(), value->name);
    twins[value->id()]->type = value->type;
  }
  for (const ir::Node& node : saved.nodes()) {
    Values operands;
    for (const Value* operand : node.operands()) {
      operands.push_back(operand ? twins[operand->id()] : nullptr);
    }
    const size_t first_id = graph.id_limit();
    GE_ASSIGN_OR_RETURN(const Values results, CopyNode(node, operands, graph));
    for (const Value* result : node.results()) {
      Value* twin = twins[result->id()] = results[result->result_index()];
      if (twin != nullptr && twin->id() >= first_id) twin->name = result->name;
    }
  }
  Values outputs;
  for (const ir::Output& output : saved.outputs()) {
    outputs.push_back(twins[output.value->id()]);
  }
  return outputs;
}

absl::StatusOr<Values> Resumer::CopyNode(const ir::Node& node,
                                         const Values& operands,
                                         ir::Graph& graph) {
  if (node.Is<ir::If>() || node.Is<ir::Loop>()) {
    ir::Builder b(graph);
    b.set_node_name(node.name);
    Values results = node.Is<ir::If>()
                         ? CopyIf(b, *node.As<ir::If>(), operands)
                         : CopyLoop(b, *node.As<ir::Loop>(), operands);
    GE_RETURN_IF_ERROR(WithContext(b.status(), Describe(node)));
    return results;
  }
  if (const auto* opaque = node.As<ir::Opaque>()) {
    const Bridge* bridge = FindBridge(opaque->bridge);
    if (bridge != nullptr) return Lower(*bridge, node, operands, graph);
    has_gaps_ = true;
  } else {
    GE_RETURN_IF_ERROR(CheckDeclaredTypes(node, operands));
  }
  std::vector<ir::StoredValue> results;
  for (const Value* result : node.results()) {
    results.push_back({.name = result->name});
    if (NeedsStatedType(*result)) results.back().type = result->type;
  }
  GE_ASSIGN_OR_RETURN(
      ir::Node * copy,
      RestoreNode(graph, node.name, node.shared_op(), operands, results));
  copy->sources = node.sources;
  return copy->results();
}

absl::StatusOr<Values> Resumer::Lower(const Bridge& bridge,
                                      const ir::Node& node,
                                      const Values& operands,
                                      ir::Graph& graph) {
  const auto open = [&](const ir::Graph& saved, Values captures) {
    return std::make_shared<const Subgraph>(*this, saved, std::move(captures),
                                            graph);
  };
  GE_ASSIGN_OR_RETURN(const ForeignNode foreign,
                      ReadOpaqueNode(node, operands, open));
  for (const auto& [name, value] : foreign.attributes) {
    GE_RETURN_IF_ERROR(budget_.Spend(0, name.size() + BytesOf(value)));
  }
  return bridge.Lower(foreign, graph, has_gaps_);
}

// The types that have become known may decide the condition.
Values Resumer::CopyIf(ir::Builder& b, const ir::If& op,
                       const Values& operands) {
  const Values captures(operands.begin() + 1, operands.end());
  const Subgraph then_body(*this, *op.then_body, captures, b.graph());
  const Subgraph else_body(*this, *op.else_body, captures, b.graph());
  const std::optional<int64_t> known = KnownInt(operands[0]);
  if (!known) return EmitIf(b, operands[0], then_body, else_body);
  absl::StatusOr<Values> results =
      (*known != 0 ? then_body : else_body).Inline({});
  return results.ok() ? *std::move(results) : Values{b.Fail(results.status())};
}

Values Resumer::CopyLoop(ir::Builder& b, const ir::Loop& op,
                         const Values& operands) {
  const auto first_capture = operands.begin() + 2 + op.states;
  return EmitLoop(
      b,
      {.limit = operands[0],
       .condition = operands[1],
       .state = {operands.begin() + 2, first_capture},
       .as_sequences = op.as_sequences},
      Subgraph(*this, *op.body, {first_capture, operands.end()}, b.graph()));
}

// An Opaque node may have given an output in the stored form that the model
// asks for. Ops give logical forms.
Value* InStoredForm(ir::Builder& b, Value* output, const ir::ValueType& saved) {
  if (!saved.storage || output->type.storage) return output;
  return b.Emit(ir::TransData{saved.format, saved.storage->format}, {output});
}

}  // namespace

absl::StatusOr<ir::Graph> ResumeImport(ir::Graph graph) {
  Survey survey;
  survey.Add(graph);
  if (!survey.can_resume) return graph;

  ir::Graph resumed;
  resumed.name = graph.name;
  resumed.metadata = graph.metadata;
  Values inputs;
  for (const auto& [value, default_value] : graph.inputs()) {
    inputs.push_back(resumed.AddInput(value->name, value->type, default_value));
  }
  GE_ASSIGN_OR_RETURN(const Values outputs,
                      Resumer(survey.nodes).Copy(graph, inputs, resumed));
  ir::Builder b(resumed);
  for (size_t i = 0; i < outputs.size(); ++i) {
    const auto& [name, saved] = graph.outputs()[i];
    resumed.AddOutput(name, InStoredForm(b, outputs[i], saved->type));
  }
  GE_RETURN_IF_ERROR(b.status());
  resumed.RemoveUnusedConstants();
  GE_RETURN_IF_ERROR(Verify(resumed));
  return resumed;
}

}  // namespace ge
