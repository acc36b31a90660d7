#ifndef GEARSHIFT_ADAPTERS_ONNX_IMPORTER_H_
#define GEARSHIFT_ADAPTERS_ONNX_IMPORTER_H_

#include <string>
#include <string_view>

#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::onnx {

// Whether `bytes` start as an ONNX model does, with its IR version.
bool LooksLikeModel(std::string_view bytes);

// Lowers the ONNX model that `file` holds. `path` locates its external data,
// and is empty if the file came from memory.
absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_IMPORTER_H_
