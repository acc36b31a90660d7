#include "ir/ops/tensor_attribute.h"

#include <memory>
#include <utility>
#include <variant>

#include "graph/graph.h"

namespace ge::ir {

AttributeValue MakeTensorAttribute(ConstantPtr tensor) {
  Graph graph;
  graph.AddOutput("", graph.AddConstant(std::move(tensor)));
  return std::make_shared<const Graph>(std::move(graph));
}

ConstantPtr ReadTensorAttribute(const AttributeValue& value) {
  const auto* held = std::get_if<GraphPtr>(&value);
  if (held == nullptr || !*held) return nullptr;
  const Graph& graph = **held;
  const bool only_returns = graph.inputs().empty() && graph.nodes().empty() &&
                            graph.outputs().size() == 1;
  return only_returns ? graph.outputs()[0].value->constant() : nullptr;
}

}  // namespace ge::ir
