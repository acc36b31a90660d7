#include "api/core/describe.h"

#include <vector>

#include "api/core/graphs.h"
#include "api/core/snapshot.h"
#include "engine/compile/placement/placement.h"
#include "ir/unsupported.h"

namespace ge::api {
namespace {

std::vector<ValueInfo> DescribeValues(
    const std::vector<ValueSnapshot>& values) {
  std::vector<ValueInfo> infos;
  infos.reserve(values.size());
  for (const ValueSnapshot& value : values) {
    infos.push_back(DescribeValue(value));
  }
  return infos;
}

}  // namespace

ValueInfo DescribeValue(const ValueSnapshot& value) {
  const ir::ValueType& type = value.type;
  ValueInfo info = {.name = value.name,
                    .desc = TensorDesc::From(ir::ToDesc(type)),
                    .is_sequence = type.is_sequence,
                    .is_optional = type.is_optional,
                    .has_default = value.default_value != nullptr};
  info.desc.SetName(value.name);
  for (int64_t axis = 0; axis < type.rank(); ++axis) {
    info.dim_names.push_back(DimName(type.dim(axis)));
  }
  return info;
}

std::vector<ValueInfo> DescribeInputs(const ir::Graph& graph) {
  std::vector<ValueInfo> infos;
  for (const ir::Input& input : graph.inputs()) {
    infos.push_back(DescribeValue(ValueSnapshot::Of(input.value)));
    infos.back().has_default = input.default_value != nullptr;
  }
  return infos;
}

std::vector<ValueInfo> DescribeOutputs(const ir::Graph& graph) {
  std::vector<ValueInfo> infos;
  for (const ir::Output& output : graph.outputs()) {
    ValueSnapshot value = ValueSnapshot::Of(output.value);
    value.name = output.name;  // One value can be an output under two names.
    infos.push_back(DescribeValue(value));
  }
  return infos;
}

std::vector<NodeInfo> DescribeNodes(const ir::Graph& graph) {
  std::vector<NodeInfo> infos;
  for (const ir::Node& node : graph.nodes()) {
    const NodeSnapshot snapshot = NodeSnapshot::Of(node);
    infos.push_back({snapshot.name, snapshot.op,
                     DescribeValues(snapshot.operands),
                     DescribeValues(snapshot.results)});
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
