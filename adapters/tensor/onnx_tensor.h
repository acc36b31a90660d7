#ifndef GEARSHIFT_ADAPTERS_TENSOR_ONNX_TENSOR_H_
#define GEARSHIFT_ADAPTERS_TENSOR_ONNX_TENSOR_H_

#include <cstdint>
#include <map>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "adapters/tensor/external_files.h"
#include "adapters/tensor/onnx_message.h"  // IWYU pragma: export
#include "adapters/tensor/sharing_budget.h"
#include "adapters/tensor/tensor_bytes.h"
#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/constant.h"
#include "graph/ge_tensor.h"

namespace ge {

// ONNX's numbers for data types.
absl::StatusOr<DataType> DataTypeFromOnnx(int64_t number);
absl::StatusOr<int32_t> DataTypeToOnnx(DataType type);

// Reads the tensors of one file:
//
//   onnx_wire::ModelProto model;
//   GE_RETURN_IF_ERROR(ParseOnnxMessage(file, model));
//   OnnxTensorReader reader(file, path);
//   GE_ASSIGN_OR_RETURN(GeTensor w, reader.Read(model.graph().initializer(0)));
//
// A result has the format ND and the proto's name. It outlives the proto and
// the reader, and is read-only.
class OnnxTensorReader {
 public:
  // For protos that were built in memory.
  OnnxTensorReader() : OnnxTensorReader({}, std::string()) {}
  // `path` locates external data, and is empty if `file` came from memory.
  OnnxTensorReader(FileBytes file, std::string path)
      : OnnxTensorReader(std::move(file), ExternalFiles(std::move(path))) {}
  OnnxTensorReader(FileBytes file, ExternalFiles external)
      : file_(std::move(file)), external_(std::move(external)) {}

  // With all the files that have been opened so far.
  const ExternalFiles& external() const { return external_; }

  absl::StatusOr<GeTensor> Read(const onnx_wire::TensorProto& proto);
  // Gives a dense tensor.
  absl::StatusOr<GeTensor> Read(const onnx_wire::SparseTensorProto& proto);

  // The same, except that a copy which the data needs is put off until its
  // first use. The sizes are checked at once.
  absl::StatusOr<ir::ConstantPtr> ReadConstant(
      const onnx_wire::TensorProto& proto);
  absl::StatusOr<ir::ConstantPtr> ReadConstant(
      const onnx_wire::SparseTensorProto& proto);

 private:
  absl::StatusOr<GeTensor> ReadData(const onnx_wire::TensorProto& proto);
  absl::StatusOr<ir::ConstantPtr> Defer(const onnx_wire::TensorProto& proto);
  // The raw data, wherever it is.
  absl::StatusOr<FileBytes> Locate(const onnx_wire::TensorProto& proto,
                                   int64_t needed);
  absl::StatusOr<FileBytes> ExternalBytes(const onnx_wire::TensorProto& proto,
                                          int64_t needed);

  FileBytes file_;
  ExternalFiles external_;
  int64_t densified_bytes_ = 0;
  SharingBudget sharing_;
  // By file, offset, name, type and shape. Each call of a function reads its
  // tensors.
  std::map<std::tuple<const void*, uint64_t, std::string, DataType,
                      std::vector<int64_t>>,
           ir::ConstantPtr>
      deferred_;
};

// Sets the name, shape, type and data of `proto`.
absl::Status TensorToOnnx(const GeTensor& tensor,
                          onnx_wire::TensorProto& proto);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_ONNX_TENSOR_H_
