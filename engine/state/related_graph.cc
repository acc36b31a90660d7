#include "engine/state/related_graph.h"

#include "engine/compile/placement/placement.h"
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

// The graph whose steps are copied, or null.
const ir::Graph* StepsOf(const Program* program, bool unplaced) {
  if (program == nullptr) return nullptr;
  return unplaced ? program->unplaced() : &program->graph();
}

// Copies the steps of `program`, and of the branch that `taken` leads to.
void CopySteps(const Program& program, bool unplaced, const Value* taken,
               GraphCopy& copy) {
  for (const Node& node : StepsOf(&program, unplaced)->nodes()) {
    const auto* choice = node.As<ir::If>();
    const Program* branch = choice && SkipViews(node.operand(0)) == taken
                                ? program.Subprogram(*choice->then_body)
                                : nullptr;
    const ir::Graph* body = StepsOf(branch, unplaced);
    if (body == nullptr) {
      copy.Add(node, copy.Twins(node.operands()), program.KernelOf(node));
      continue;
    }
    for (size_t i = 0; i < body->inputs().size(); ++i) {
      copy.SetTwin(body->inputs()[i].value, copy.Twin(node.operand(i + 1)));
    }
    CopySteps(*branch, unplaced, nullptr, copy);
    for (size_t i = 0; i < body->outputs().size(); ++i) {
      copy.SetTwin(node.result(i), copy.Twin(body->outputs()[i].value));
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
  const bool unplaced = model.placement().has_partitions();
  const ir::Graph* steps = StepsOf(&model.program(), unplaced);
  if (steps == nullptr)
    return Unimplemented("the device cannot keep these caches");
  const ir::Graph& graph = *steps;
  Lengths lengths;
  const ir::Types types = RelatedTypes(graph, layout, lengths);
  for (size_t i = 0; i < types.size(); ++i) {
    const auto& [input, fallback] = graph.inputs()[i];
    related.SetTwin(input,
                    related.graph.AddInput(input->name, types[i], fallback));
  }
  CopySteps(model.program(), unplaced,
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
