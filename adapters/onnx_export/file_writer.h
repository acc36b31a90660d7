#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_FILE_WRITER_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_FILE_WRITER_H_

#include <cstdint>
#include <span>
#include <string>

#include "adapters/onnx_export/graph_writer.h"
#include "base/status.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge::onnx_export {

// Writes `model` with `weights` as further initializers of its graph, and holds
// only one of them in memory at a time. If the file would have more than
// `max_file_bytes`, their data goes into "PATH.data". Uses `model` up.
absl::Status WriteModelFiles(wire::ModelProto& model,
                             std::span<const Weight> weights,
                             const std::string& path, int64_t max_file_bytes);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_FILE_WRITER_H_
