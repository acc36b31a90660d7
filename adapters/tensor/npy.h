#ifndef GEARSHIFT_ADAPTERS_TENSOR_NPY_H_
#define GEARSHIFT_ADAPTERS_TENSOR_NPY_H_

#include <optional>
#include <string>
#include <string_view>

#include "adapters/tensor/tensor_bytes.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

// NumPy's .npy format. It has no names for the types of ml_dtypes, which it
// stores as opaque bytes. It pads strings with zeros to one width.
namespace ge {

bool IsNpy(std::string_view bytes);

// Opaque elements are of `opaque_type` if its size fits; failing that, those of
// two bytes are bfloat16.
absl::StatusOr<GeTensor> ReadNpy(const FileBytes& file,
                                 std::optional<DataType> opaque_type);

// A readable tensor as a file: the header, and then the bytes of `data`.
struct NpyFile {
  std::string header;
  GeTensor data;
};
absl::StatusOr<NpyFile> ToNpy(const GeTensor& tensor);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_NPY_H_
