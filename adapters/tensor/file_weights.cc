#include "adapters/tensor/file_weights.h"

#include <utility>

#include "adapters/tensor/tensor_bytes.h"
#include "graph/stored_constant.h"

namespace ge {

ir::ConstantPtr OpenWeight(GeTensorDesc desc, const FileBytes& data) {
  auto load = [type = desc.GetDataType(), dims = desc.dims(),
               data]() -> absl::StatusOr<Buffer> {
    GE_ASSIGN_OR_RETURN(const GeTensor tensor,
                        TensorFromPackedBytes(type, dims, data));
    return tensor.GetData();
  };
  return ir::OpenConstant(std::move(desc), std::move(load));
}

}  // namespace ge
