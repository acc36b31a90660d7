#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_GRAPH_WRITER_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_GRAPH_WRITER_H_

#include <string>
#include <vector>

#include "adapters/onnx_export/lower.h"
#include "adapters/onnx_export/output_types.h"
#include "base/status.h"
#include "graph/constant.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge::onnx_export {

// A large initializer of the main graph, whose data has not been read.
struct Weight {
  std::string name;
  ir::ConstantPtr constant;
};

// Fills `proto` with all of the graph but its weights, and gives those. Names
// change only where they would repeat.
absl::StatusOr<std::vector<Weight>> WriteGraph(const LoweredModel& model,
                                               const OutputTypes& output_types,
                                               wire::GraphProto& proto);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_GRAPH_WRITER_H_
