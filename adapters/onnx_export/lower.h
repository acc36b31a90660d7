#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_LOWER_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_LOWER_H_

#include "adapters/onnx_export/context.h"
#include "base/status.h"
#include "graph/graph.h"

// Turns our ops into ONNX's operators. In a lowered graph, every node is an
// Operator that an output depends on, and every output is a value of its own.
namespace ge::onnx_export {

struct LoweredModel {
  ir::Graph graph;
  ModelState state;
};

// Chooses the oldest opsets that serve. `graph` must have been verified.
absl::StatusOr<LoweredModel> LowerModel(const ir::Graph& graph);

// Lowers a subgraph in place.
absl::Status LowerBody(ir::Graph& graph, ModelState& state);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_LOWER_H_
