#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_FOREIGN_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_FOREIGN_H_

#include <string>

#include "adapters/onnx_export/context.h"
#include "graph/graph.h"

// Nodes whose meaning the exporter does not know: opaque ones and custom ops.
namespace ge::onnx_export {

// A custom op "domain.Type" becomes that operator, with the same attributes.
Values LowerCustom(Context& n);

// How a refusal points at `node`. An opaque one goes by its operator.
std::string DescribeForExport(const ir::Node& node);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_FOREIGN_H_
