#include "adapters/onnx_export/output_types.h"

#include <algorithm>
#include <variant>

#include "graph/declarations.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/movement.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"

namespace ge::onnx_export {
namespace {

// Gives 0 where it cannot tell. It follows at most `steps` nodes.
int64_t HighestRank(const ir::Value& value, int& steps) {
  const ir::Node* node = value.producer();
  if (value.type.shape || node == nullptr || --steps < 0) {
    return std::max<int64_t>(value.type.rank(), 0);
  }
  int64_t rank = 0;
  if (const auto* choice = node->As<ir::If>()) {
    for (const ir::GraphPtr& body : {choice->then_body, choice->else_body}) {
      const ir::Value& output = *body->outputs()[value.result_index()].value;
      rank = std::max(rank, HighestRank(output, steps));
    }
  } else if (node->Is<ir::Reshape>()) {
    // A squeeze of whichever extents are 1 gathers the others as its target.
    const ir::Node* target = node->operand(1)->producer();
    if (target && target->Is<ir::Gather>()) {
      rank = HighestRank(*node->operand(0), steps);
    }
  } else if (node->op().traits().keeps_axes || node->Is<ir::Fused>()) {
    for (const ir::Value* operand : node->operands()) {
      if (operand) rank = std::max(rank, HighestRank(*operand, steps));
    }
  }
  return rank;
}

// Takes the rank and the names of dimensions wherever `type` lacks them.
void AddDeclaration(const ir::Declarations::Value& declared,
                    ir::ValueType& type) {
  if (!declared.shape) return;
  if (!type.shape) type.shape.emplace(declared.shape->size());
  if (type.shape->size() != declared.shape->size()) return;
  for (size_t axis = 0; axis < type.shape->size(); ++axis) {
    ir::Dim& dim = (*type.shape)[axis];
    const auto* symbol = std::get_if<std::string>(&(*declared.shape)[axis]);
    if (symbol && dim.is_unknown()) dim = ir::Dim::Symbol(*symbol);
  }
}

}  // namespace

OutputTypes DeclareOutputs(const ir::Graph& graph) {
  OutputTypes types;
  for (const auto& [name, value] : graph.outputs()) types[name] = value->type;
  if (graph.declarations) {
    for (const ir::Declarations::Value& output : graph.declarations->outputs) {
      const auto found = types.find(output.name);
      if (found != types.end()) AddDeclaration(output, found->second);
    }
  }
  for (const auto& [name, value] : graph.outputs()) {
    ir::ValueType& type = types[name];
    // An input keeps its own declaration, which must accept any rank.
    if (type.shape || !type.is_tensor() || value->is_input()) continue;
    int steps = 64;
    type.shape.emplace(HighestRank(*value, steps));
  }
  return types;
}

}  // namespace ge::onnx_export
