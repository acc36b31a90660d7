#include "adapters/tensor/file_weights.h"

#include <memory>
#include <utility>

#include "graph/data_type.h"
#include "graph/stored_constant.h"

namespace ge {
namespace {

absl::Status CheckUnchanged(const FileBytes& data) {
  return data.file ? data.file->CheckUnchanged() : absl::OkStatus();
}

absl::StatusOr<Buffer> View(const FileBytes& data) {
  GE_RETURN_IF_ERROR(CheckUnchanged(data));
  GE_ASSIGN_OR_RETURN(
      const GeTensor bytes,
      TensorFromBytes(DT_UINT8, {std::ssize(data.bytes)}, data));
  return bytes.GetData();
}

}  // namespace

absl::StatusOr<GeTensor> CopyOutOfFile(DataType type, std::vector<int64_t> dims,
                                       const FileBytes& data) {
  if (!data.file || !data.file->is_mapping()) {
    return TensorFromPackedBytes(type, std::move(dims), data);
  }
  GE_RETURN_IF_ERROR(CheckUnchanged(data));
  absl::StatusOr<GeTensor> copy =
      TensorFromPackedBytes(type, std::move(dims), {.bytes = data.bytes});
  data.file->Evict(data.bytes);
  GE_RETURN_IF_ERROR(CheckUnchanged(data));  // Or the copy may be a mixture.
  return copy;
}

ir::ConstantPtr OpenWeight(GeTensorDesc desc, const FileBytes& data) {
  const DataType type = desc.GetDataType();
  auto source = std::make_shared<ir::ConstantSource>();
  source->load = [type, dims = desc.dims(), data]() -> absl::StatusOr<Buffer> {
    GE_ASSIGN_OR_RETURN(const GeTensor tensor, CopyOutOfFile(type, dims, data));
    return tensor.GetData();
  };
  const bool stored_as_in_memory = type != DT_BOOL && BitWidth(type) % 8 == 0;
  if (stored_as_in_memory) source->view = [data] { return View(data); };
  return ir::OpenConstant(std::move(desc), std::move(source));
}

}  // namespace ge
