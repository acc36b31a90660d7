#include "api/core/describe.h"

#include <string>
#include <vector>

#include "api/core/graphs.h"
#include "engine/compile/placement/placement.h"
#include "ir/unsupported.h"

namespace ge::api {
namespace {

ValueInfo DescribeValue(const std::string& name, const ir::ValueType& type) {
  ValueInfo info = {.name = name,
                    .desc = TensorDesc::From(ir::ToDesc(type)),
                    .is_sequence = type.is_sequence,
                    .is_optional = type.is_optional};
  info.desc.SetName(name);
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    info.dim_names.push_back(DimName(type.dim(axis)));
  }
  return info;
}

std::vector<ValueInfo> DescribeValues(const ir::Values& values) {
  std::vector<ValueInfo> infos;
  for (const ir::Value* value : values) {
    infos.push_back(value != nullptr ? DescribeValue(value->name, value->type)
                                     : DescribeValue("", {}));
  }
  return infos;
}

}  // namespace

std::vector<ValueInfo> DescribeInputs(const ir::Graph& graph) {
  std::vector<ValueInfo> infos;
  for (const ir::Input& input : graph.inputs()) {
    infos.push_back(DescribeValue(input.value->name, input.value->type));
    infos.back().has_default = input.default_value != nullptr;
  }
  return infos;
}

std::vector<ValueInfo> DescribeOutputs(const ir::Graph& graph) {
  std::vector<ValueInfo> infos;
  for (const ir::Output& output : graph.outputs()) {
    infos.push_back(DescribeValue(output.name, output.value->type));
  }
  return infos;
}

std::vector<NodeInfo> DescribeNodes(const ir::Graph& graph) {
  std::vector<NodeInfo> infos;
  for (const ir::Node& node : graph.nodes()) {
    infos.push_back({node.name, std::string(node.op().name()),
                     DescribeValues(node.operands()),
                     DescribeValues(node.results())});
  }
  return infos;
}

std::vector<UnsupportedOp> DescribeUnsupported(const ir::Graph& graph) {
  std::vector<UnsupportedOp> ops;
  for (const ir::Gap& gap : ir::FindGaps(graph)) {
    ops.push_back({gap.type, gap.reason, gap.count});
  }
  return ops;
}

std::vector<NodePlacement> DescribePlacement(const engine::Model& model) {
  std::vector<NodePlacement> nodes;
  for (const engine::Decision& decision : model.placement().decisions()) {
    nodes.push_back({decision.node, decision.op, decision.device,
                     decision.reason, decision.sources});
  }
  return nodes;
}

}  // namespace ge::api
