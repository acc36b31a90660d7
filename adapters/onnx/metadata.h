#ifndef GEARSHIFT_ADAPTERS_ONNX_METADATA_H_
#define GEARSHIFT_ADAPTERS_ONNX_METADATA_H_

#include <map>
#include <string>

#include "adapters/onnx/wire.h"
#include "graph/declarations.h"

namespace ge::onnx {

// The properties of the model and of its main graph, and their doc strings as
// "doc_string" and "graph_doc_string". Where values share a key, the model's
// last property keeps it, as in ONNX Runtime, and the others go to "key.2",
// "key.3" and so on.
std::map<std::string, std::string> ReadMetadata(const wire::ModelProto& model);

ir::Declarations ReadDeclarations(const wire::ModelProto& model);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_METADATA_H_
