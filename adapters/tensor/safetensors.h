#ifndef GEARSHIFT_ADAPTERS_TENSOR_SAFETENSORS_H_
#define GEARSHIFT_ADAPTERS_TENSOR_SAFETENSORS_H_

#include <span>
#include <string_view>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "base/output_file.h"
#include "base/status.h"
#include "graph/ge_tensor.h"

namespace ge {

bool IsSafetensors(std::string_view bytes);

bool SafetensorsCanHold(DataType type);

// In the order of their data.
absl::StatusOr<std::vector<StoredTensor>> ListSafetensors(
    const FileBytes& file);

// The tensors must be readable, and their names distinct. In `metadata`, bytes
// that are not UTF-8 become U+FFFD.
absl::Status WriteSafetensors(OutputFile& file,
                              std::span<const GeTensor> tensors,
                              const TensorFileMetadata& metadata);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_SAFETENSORS_H_
