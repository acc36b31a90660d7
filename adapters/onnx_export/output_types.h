#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_OUTPUT_TYPES_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_OUTPUT_TYPES_H_

#include <map>
#include <string>

#include "graph/graph.h"

namespace ge::onnx_export {

using OutputTypes = std::map<std::string, ir::ValueType>;

// What the file declares for each output of `graph`, by name. ONNX's checker
// wants a shape for each, so a rank that cannot be inferred is that which the
// model's file declared, or else the highest that the output can have.
OutputTypes DeclareOutputs(const ir::Graph& graph);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_OUTPUT_TYPES_H_
