#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_MAPS_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_MAPS_H_

#include "adapters/onnx_export/context.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::onnx_export {

// Makes maps again of the pairs of tensors that stand for them (see
// graph/map_values.h), and notes those in `state`. ONNX can only read a map
// with DictVectorizer and make one with ZipMap, so other pairs stay tensors.
absl::Status RestoreMaps(ir::Graph& graph, ModelState& state);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_MAPS_H_
