#ifndef GEARSHIFT_API_CORE_DESCRIBE_H_
#define GEARSHIFT_API_CORE_DESCRIBE_H_

#include <vector>

#include "api/core/snapshot.h"
#include "engine/compile/model.h"
#include "gearshift/gearshift.h"
#include "graph/graph.h"

// Fills the plain structs through which C, C++ and Python describe a graph.
// Values and nodes are read through api/core/snapshot.h.
namespace ge::api {

ValueInfo DescribeValue(const ValueSnapshot& value);
std::vector<ValueInfo> DescribeInputs(const ir::Graph& graph);
std::vector<ValueInfo> DescribeOutputs(const ir::Graph& graph);
std::vector<NodeInfo> DescribeNodes(const ir::Graph& graph);
std::vector<UnsupportedOp> DescribeUnsupported(const ir::Graph& graph);
std::vector<NodePlacement> DescribePlacement(const engine::Model& model);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_DESCRIBE_H_
