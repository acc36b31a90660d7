#ifndef GEARSHIFT_ADAPTERS_TENSOR_TENSOR_BYTES_H_
#define GEARSHIFT_ADAPTERS_TENSOR_TENSOR_BYTES_H_

#include <cstdint>
#include <functional>
#include <map>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "base/file_bytes.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

// Between tensors and the bytes that files hold.
namespace ge {

// What a file says besides its tensors.
using TensorFileMetadata = std::map<std::string, std::string>;

// A tensor of a file, which is decoded only when it is asked for.
struct StoredTensor {
  std::string name;
  std::function<absl::StatusOr<GeTensor>()> read;
  // Of its file. Null unless that is a safetensors file.
  std::shared_ptr<const TensorFileMetadata> metadata;
  // What a safetensors file states. The type is undefined if it is not known.
  DataType dtype = DT_UNDEFINED;
  std::vector<int64_t> dims;
};

// The little-endian number in `bytes`, of which there are at most 8.
uint64_t LoadLittleEndian(std::string_view bytes);
void AppendLittleEndian(std::string& out, uint64_t value, int size);

// An ND tensor of little-endian, row-major elements. It is a read-only view
// of bytes that are already in memory and aligned, and otherwise a copy.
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
