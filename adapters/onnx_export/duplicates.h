#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_DUPLICATES_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_DUPLICATES_H_

#include "graph/graph.h"

namespace ge::onnx_export {

// Each lowering brings its own small constants and shape queries. This merges
// those that are equal, in a lowered graph. Values with a name stay.
void MergeDuplicates(ir::Graph& graph);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_DUPLICATES_H_
