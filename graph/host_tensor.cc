#include "graph/host_tensor.h"

#include <functional>
#include <utility>
#include <vector>

#include "base/memory.h"
#include "graph/string_tensor.h"

namespace ge {
namespace {

absl::Status WrongSize(const GeTensor& tensor, int64_t needed) {
  return InvalidArgument(TypeOf(tensor), " ", FormatList(DimsOf(tensor)),
                         " needs ", needed, " bytes, got ",
                         tensor.GetData().size());
}

// All the bytes, unless the descriptor is known to need fewer.
size_t UsedBytes(const GeTensor& tensor) {
  const size_t all = tensor.GetData().size();
  return TypeOf(tensor) == DT_STRING ? all : NeededBytes(tensor).value_or(all);
}

}  // namespace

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
  if (std::cmp_not_equal(data.size(), needed)) return WrongSize(tensor, needed);
  return absl::OkStatus();
}

absl::StatusOr<int64_t> NeededBytes(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(const int64_t needed,
                      CountBytes(TypeOf(tensor), DimsOf(tensor)));
  if (std::cmp_less(tensor.GetData().size(), needed)) {
    return WrongSize(tensor, needed);
  }
  return needed;
}

GeTensor Trimmed(const GeTensor& tensor) {
  const size_t used = UsedBytes(tensor);
  if (used == tensor.GetData().size()) return tensor;
  return GeTensor::FromBuffer(tensor.GetTensorDesc(),
                              tensor.GetData().First(used));
}

void PointAt(const GeTensor& tensor, GeTensor& view) {
  GeTensorDesc& desc = view.MutableTensorDesc();
  if (desc.dims() != DimsOf(tensor)) {
    desc.MutableShape().SetDimNum(0);
    for (const int64_t dim : DimsOf(tensor)) desc.MutableShape().AppendDim(dim);
  }
  desc.SetFormat(FORMAT_ND);
  desc.SetDataType(TypeOf(tensor));
  view.MutableData() = tensor.GetData().First(UsedBytes(tensor));
}

bool Overlap(const Buffer& a, const Buffer& b) {
  const std::less<const uint8_t*> before;
  return a.size() > 0 && b.size() > 0 &&
         before(a.data(), b.data() + b.size()) &&
         before(b.data(), a.data() + a.size());
}

GeTensor Reshaped(const GeTensor& tensor, std::vector<int64_t> dims) {
  return GeTensor::FromBuffer(
      GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, TypeOf(tensor)),
      tensor.GetData());
}

}  // namespace ge
