#ifndef GEARSHIFT_ADAPTERS_TENSOR_TENSOR_FILE_H_
#define GEARSHIFT_ADAPTERS_TENSOR_TENSOR_FILE_H_

#include <optional>
#include <span>
#include <string>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

// Tensor files: .npy, .npz, safetensors, ONNX TensorProto and raw dumps.
//
// A file that is read is told by its content. `raw_type` is for data that has
// no type of its own: a raw dump, which comes back flat, or opaque .npy
// elements. A tensor that is read has the format ND and the name that the file
// gives it, and may be read-only. Errors name the path; that of a missing
// `raw_type` is a FailedPrecondition.
namespace ge {

// What a file holds, in its own order, without decoding any of it.
absl::StatusOr<std::vector<StoredTensor>> ListTensorFile(
    const std::string& path, std::optional<DataType> raw_type = {});

absl::StatusOr<std::vector<GeTensor>> ReadTensorFile(
    const std::string& path, std::optional<DataType> raw_type = {});

// The only tensor of a file, or of several the one that has `name`.
absl::StatusOr<GeTensor> ReadTensor(const std::string& path,
                                    const std::string& name = "",
                                    std::optional<DataType> raw_type = {});

// The first few names, for a message.
std::string FormatTensorNames(std::span<const StoredTensor> listing);

// The extension picks the format: .npy, .pb, .bin or .raw for one tensor, .npz
// or .safetensors for any number. A tensor without a name is called arr_0,
// arr_1, ... there. Only .safetensors holds `metadata`. The file appears whole
// or not at all.
absl::Status WriteTensorFile(const std::string& path,
                             std::span<const GeTensor> tensors,
                             const TensorFileMetadata& metadata = {});
absl::Status WriteTensorFile(const std::string& path, const GeTensor& tensor);

// Fails unless the extension is one of those.
absl::Status CheckTensorFileExtension(const std::string& path);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_TENSOR_FILE_H_
