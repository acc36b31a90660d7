#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_EXPORT_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_EXPORT_H_

#include <cstdint>
#include <string>

#include "base/status.h"
#include "graph/graph.h"

namespace ge {

// The most bytes that protobuf reads as one message.
inline constexpr int64_t kMaxOnnxFileBytes = INT32_MAX;

// Writes `graph` as an ONNX model, as docs/export.md describes. If the file
// would have more than `max_file_bytes`, the weights go into "PATH.data". What
// ONNX cannot express is an error that names the node. After an error, the old
// files are as they were.
absl::Status SaveOnnx(const ir::Graph& graph, const std::string& path,
                      int64_t max_file_bytes = kMaxOnnxFileBytes);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_EXPORT_H_
