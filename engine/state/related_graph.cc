#include "engine/state/related_graph.h"

#include "ir/ops/control_flow.h"

namespace ge::engine {
namespace {

using ir::Node;
using ir::Value;

const Value* SkipViews(const Value* value) {
  while (value->producer() &&
         value->producer()->op().traits().kind == ir::OpKind::kView) {
    value = value->producer()->operand(0);
  }
  return value;
}

// Copies the steps of `program`, and of the branch that `taken` leads to.
void CopySteps(const Program& program, const Value* taken, GraphCopy& copy) {
  for (const Node& node : program.graph().nodes()) {
    const auto* choice = node.As<ir::If>();
    if (choice == nullptr || SkipViews(node.operand(0)) != taken) {
      copy.Add(node, copy.Twins(node.operands()), program.KernelOf(node));
      continue;
    }
    const Program& branch = program.Subprogram(*choice->then_body);
    const ir::Graph& body = branch.graph();
    for (size_t i = 0; i < body.inputs().size(); ++i) {
      copy.SetTwin(body.inputs()[i].value, copy.Twin(node.operand(i + 1)));
    }
    CopySteps(branch, nullptr, copy);
    for (size_t i = 0; i < body.outputs().size(); ++i) {
      copy.SetTwin(node.result(i), copy.Twin(body.outputs()[i].value));
    }
  }
}

// The types of the graph's inputs in terms of `lengths`.
ir::Types RelatedTypes(const ir::Graph& graph, const StateLayout& layout,
                       Lengths& lengths) {
  ir::Types types;
  for (const ir::Input& input : graph.inputs())
    types.push_back(input.value->type);
  ir::Dims& tokens = *types[*layout.tokens].shape;
  if (!tokens[0].is_unknown()) lengths.batch = tokens[0];
  if (!tokens[1].is_unknown()) lengths.tokens = tokens[1];
  for (const auto index : {layout.tokens, layout.position_ids}) {
    if (!index) continue;
    (*types[*index].shape)[0] = lengths.batch;
    (*types[*index].shape)[1] = lengths.tokens;
  }
  if (layout.cache_position) {
    types[*layout.cache_position].shape = {lengths.tokens};
  }
  if (layout.attention_mask) {
    types[*layout.attention_mask].shape = {lengths.batch, lengths.total()};
  }
  for (const StateSlot& slot : layout.slots) {
    if (slot.kind != StateSlot::Kind::kCache) continue;
    types[slot.input].shape = {lengths.batch, slot.type.dim(1), lengths.past,
                               slot.type.dim(3)};
  }
  return types;
}

}  // namespace

absl::StatusOr<Lengths> CopyRelated(const Model& model,
                                    const StateLayout& layout,
                                    GraphCopy& related) {
  const ir::Graph& graph = model.graph();
  Lengths lengths;
  const ir::Types types = RelatedTypes(graph, layout, lengths);
  for (size_t i = 0; i < types.size(); ++i) {
    const auto& [input, fallback] = graph.inputs()[i];
    related.SetTwin(input,
                    related.graph.AddInput(input->name, types[i], fallback));
  }
  CopySteps(model.program(),
            layout.use_cache_branch
                ? graph.inputs()[*layout.use_cache_branch].value
                : nullptr,
            related);
  GE_RETURN_IF_ERROR(related.builder.status());
  for (const ir::Output& output : graph.outputs()) {
    related.graph.AddOutput(output.name, related.Twin(output.value));
  }
  return lengths;
}

}  // namespace ge::engine
