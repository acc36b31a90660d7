#ifndef GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_
#define GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_

#include <cstdint>
#include <vector>

#include "adapters/tensor/tensor_bytes.h"
#include "graph/constant.h"

// The weights in other tools' files. Those tools save by writing over the old
// file, so no weight may stay a view of one.
namespace ge {

// TensorFromPackedBytes(), with a result that no write to the file changes.
absl::StatusOr<GeTensor> CopyOutOfFile(DataType type, std::vector<int64_t> dims,
                                       const FileBytes& data);

// A plain constant that is copied out on first use. `data` must have an owner,
// and the size that `desc` needs.
ir::ConstantPtr OpenWeight(GeTensorDesc desc, const FileBytes& data);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TENSOR_FILE_WEIGHTS_H_
