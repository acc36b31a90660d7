#ifndef GEARSHIFT_ADAPTERS_TENSOR_ONNX_MESSAGE_H_
#define GEARSHIFT_ADAPTERS_TENSOR_ONNX_MESSAGE_H_

#include "base/file_bytes.h"
#include "base/status.h"

namespace gearshift::onnx_wire {
class ModelProto;
class SparseTensorProto;
class TensorProto;
}  // namespace gearshift::onnx_wire

namespace ge {

namespace onnx_wire = ::gearshift::onnx_wire;

// These parse a whole file without reading its weights: a tensor's long
// raw_data stays where it is, and raw_data_offset and raw_data_size point at
// it. OnnxTensorReader follows them.
absl::Status ParseOnnxMessage(const FileBytes& file,
                              onnx_wire::ModelProto& model);
absl::Status ParseOnnxMessage(const FileBytes& file,
                              onnx_wire::TensorProto& tensor);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_ONNX_MESSAGE_H_
