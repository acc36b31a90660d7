#ifndef GEARSHIFT_ADAPTERS_TENSOR_TENSOR_BYTES_H_
#define GEARSHIFT_ADAPTERS_TENSOR_TENSOR_BYTES_H_

#include <cstdint>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/mapped_file.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

// Between tensors and the bytes that files hold.
namespace ge {

// Bytes, and the file that they are part of, if any.
struct FileBytes {
  std::string_view bytes;
  std::shared_ptr<const MappedFile> file;
};

// An ND tensor of little-endian, row-major elements. It is a read-only view
// where there is a file and the elements are aligned, and otherwise a copy.
absl::StatusOr<GeTensor> TensorFromBytes(DataType type,
                                         std::vector<int64_t> dims,
                                         const FileBytes& data);

// The same, where elements narrower than a byte share one, low bits first.
absl::StatusOr<GeTensor> TensorFromPackedBytes(DataType type,
                                               std::vector<int64_t> dims,
                                               const FileBytes& data);

// The inverses, for a readable tensor.
std::string_view BytesOf(const GeTensor& tensor);
std::string PackedBytesOf(const GeTensor& tensor);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_TENSOR_BYTES_H_
