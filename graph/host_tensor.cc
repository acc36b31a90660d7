#include "graph/host_tensor.h"

#include <utility>
#include <vector>

#include "base/memory.h"
#include "graph/string_tensor.h"

namespace ge {

absl::StatusOr<GeTensor> AllocateTensor(DataType type,
                                        std::vector<int64_t> dims) {
  GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(type, dims));
  GE_ASSIGN_OR_RETURN(auto memory, AllocateAligned(bytes));
  uint8_t* data = memory.get();
  return GeTensor::FromBuffer(
      GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, type),
      Buffer::Share(data, bytes, std::move(memory)));
}

absl::Status CheckReadable(const GeTensor& tensor) {
  const Buffer& data = tensor.GetData();
  if (data.GetDevice().kind != Device::kHost) {
    return InvalidArgument("expected host memory, got a tensor on a device");
  }
  if (TypeOf(tensor) == DT_STRING) return CheckStrings(tensor);
  GE_ASSIGN_OR_RETURN(const int64_t needed,
                      CountBytes(TypeOf(tensor), DimsOf(tensor)));
  if (std::cmp_not_equal(data.size(), needed)) {
    return InvalidArgument(TypeOf(tensor), " ", FormatList(DimsOf(tensor)),
                           " needs ", needed, " bytes, got ", data.size());
  }
  return absl::OkStatus();
}

GeTensor Reshaped(const GeTensor& tensor, std::vector<int64_t> dims) {
  return GeTensor::FromBuffer(
      GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, TypeOf(tensor)),
      tensor.GetData());
}

}  // namespace ge
