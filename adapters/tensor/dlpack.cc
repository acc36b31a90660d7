#include "adapters/tensor/dlpack.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <memory>
#include <span>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "base/limits.h"
#include "formats/strided_copy.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"

namespace ge {
namespace {

constexpr DLPackVersion kVersion = {1, 1};
constexpr uint64_t kReadOnlyFlag = 1;
constexpr uint64_t kSubBytePaddedFlag = 4;

// The type codes that older headers lack.
struct TypeCode {
  DataType type;
  uint8_t code;
};
constexpr auto kNewerCodes = std::to_array<TypeCode>({
    {DT_BOOL, 6},
    {DT_FLOAT8_E4M3FN, 10},
    {DT_FLOAT8_E4M3FNUZ, 11},
    {DT_FLOAT8_E5M2, 12},
    {DT_FLOAT8_E5M2FNUZ, 13},
    {DT_FLOAT8_E8M0, 14},
    {DT_FLOAT4_E2M1, 17},
});

uint8_t CodeOf(DataType type) {
  const auto* newer = std::ranges::find(kNewerCodes, type, &TypeCode::type);
  if (newer != kNewerCodes.end()) return newer->code;
  if (type == DT_BF16) return kDLBfloat;
  if (IsFloat(type)) return kDLFloat;
  if (IsComplex(type)) return kDLComplex;
  return IsUnsigned(type) ? kDLUInt : kDLInt;
}

DLDataType ExportType(DataType type) {
  return {CodeOf(type), static_cast<uint8_t>(BitWidth(type)), 1};
}

absl::StatusOr<DataType> ImportType(DLDataType dtype, uint64_t flags) {
  const bool whole_bytes = dtype.bits >= 8 || (flags & kSubBytePaddedFlag) != 0;
  for (const DataType type : NumericTypes()) {
    if (CodeOf(type) == dtype.code && BitWidth(type) == dtype.bits &&
        dtype.lanes == 1 && whole_bytes) {
      return type;
    }
  }
  return Unimplemented("the DLPack type with code ", dtype.code, ", ",
                       dtype.bits, " bits and ", dtype.lanes,
                       " lanes is not supported");
}

absl::StatusOr<Device> ImportDevice(const DLDevice& device) {
  int32_t kind = 0;  // The value may be outside an older header's enumeration.
  std::memcpy(&kind, &device.device_type, sizeof(kind));
  if (kind == kDLCPU || kind == kDLCUDAHost) return Device{};
  if (kind == kDLCUDA || kind == kDLCUDAManaged) {
    return Device{Device::kCuda, device.device_id};
  }
  return Unimplemented(
      "expected memory on the host or a CUDA device, got DLPack "
      "device type ",
      kind);
}

// Whether the strides differ from row-major ones where it matters.
absl::StatusOr<bool> IsStrided(const DLTensor& view,
                               std::span<const int64_t> dims) {
  if (view.strides == nullptr) return false;
  const std::vector<int64_t> dense = RowMajorStrides(dims);
  bool strided = false;
  for (size_t i = 0; i < dims.size(); ++i) {
    if (dims[i] == 1) continue;
    const int64_t reach =
        CheckedMul(view.strides[i], dims[i]).value_or(INT64_MAX);
    if (reach > 2 * kMaxElements || reach < -2 * kMaxElements) {
      return InvalidArgument("stride ", view.strides[i], " of shape ",
                             FormatList(dims), " is out of range");
    }
    strided |= view.strides[i] != dense[i];
  }
  return strided;
}

absl::StatusOr<GeTensor> Import(const DLTensor& view, uint64_t flags,
                                Buffer::Deleter release) {
  GE_ASSIGN_OR_RETURN(const DataType type, ImportType(view.dtype, flags));
  GE_ASSIGN_OR_RETURN(const Device device, ImportDevice(view.device));
  if (view.ndim < 0 || view.ndim > kMaxRank ||
      (view.ndim > 0 && view.shape == nullptr)) {
    return InvalidArgument(
        "expected a DLPack shape of rank 0 to ", kMaxRank,
        view.shape == nullptr ? ", got null of rank " : ", got rank ",
        view.ndim);
  }
  const std::vector<int64_t> dims(view.shape, view.shape + view.ndim);
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type, dims));
  if (size > 0 && view.data == nullptr) {
    return InvalidArgument("the DLPack tensor of shape ", FormatList(dims),
                           " has no data");
  }
  uint8_t* data =
      size > 0 ? static_cast<uint8_t*>(view.data) + view.byte_offset : nullptr;
  GE_ASSIGN_OR_RETURN(const bool strided,
                      size > 0 ? IsStrided(view, dims) : false);
  const int64_t alignment = ElementSize(type) / (IsComplex(type) ? 2 : 1);
  if (!strided && reinterpret_cast<uintptr_t>(data) % alignment == 0) {
    const Buffer shared = Buffer::Adopt(data, size, std::move(release), device);
    return GeTensor::FromBuffer(
        GeTensorDesc(GeShape(dims), FORMAT_ND, type),
        (flags & kReadOnlyFlag) != 0 ? shared.AsReadOnly() : shared);
  }
  if (device.kind != Device::kHost) {
    return Unimplemented("a tensor on a device must be contiguous and aligned");
  }
  GE_ASSIGN_OR_RETURN(GeTensor copy, AllocateTensor(type, dims));
  const std::vector<int64_t> strides =
      strided ? std::vector(view.strides, view.strides + view.ndim)
              : RowMajorStrides(dims);
  StridedCopy::Gather(dims, strides, ElementSize(type))
      .Run(data, copy.MutableData().data());
  release(data);
  copy.MutableData() = copy.GetData().AsReadOnly();
  return copy;
}

template <typename Managed>
Buffer::Deleter ReleaserOf(Managed* managed) {
  return [managed](uint8_t* /*data*/) {
    if (managed->deleter != nullptr) managed->deleter(managed);
  };
}

template <typename Managed>
absl::StatusOr<Managed*> Export(const GeTensor& tensor) {
  GE_RETURN_IF_ERROR(NeededBytes(tensor).status());
  if (tensor.GetData().GetDevice().kind > Device::kCuda) {
    return Unimplemented("DLPack has no name for this tensor's device");
  }
  // Holds the buffer rather than the tensor, whose data may be replaced.
  struct Holder {
    Buffer data;
    std::vector<int64_t> dims;
    std::vector<int64_t> strides;
    Managed managed;
  };
  auto* holder = new Holder{tensor.GetData(), DimsOf(tensor),
                            RowMajorStrides(DimsOf(tensor))};
  const Device device = holder->data.GetDevice();
  holder->managed.dl_tensor = {
      .data = holder->data.data(),
      .device = {device.kind == Device::kHost ? kDLCPU : kDLCUDA, device.index},
      .ndim = static_cast<int>(holder->dims.size()),
      .dtype = ExportType(TypeOf(tensor)),
      .shape = holder->dims.data(),
      .strides = holder->strides.data()};
  holder->managed.manager_ctx = holder;
  holder->managed.deleter = [](Managed* self) {
    delete static_cast<Holder*>(self->manager_ctx);
  };
  return &holder->managed;
}

bool IsSubByte(DataType type) { return BitWidth(type) % 8 != 0; }

absl::Status CheckUnversionedType(DataType type) {
  if (!IsSubByte(type)) return absl::OkStatus();
  return Unimplemented(type, " needs the versioned form of DLPack");
}

absl::Status Retype(DLTensor& view, DataType type) {
  if (view.dtype.bits != 8 * ElementSize(type)) {
    return InvalidArgument("elements of ", int{view.dtype.bits},
                           " bits cannot be ", type);
  }
  view.dtype = ExportType(type);
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<GeTensor> FromDlpack(DLManagedTensor* managed) {
  if (managed == nullptr) return InvalidArgument("the DLPack tensor is null");
  return Import(managed->dl_tensor, 0, ReleaserOf(managed));
}

absl::StatusOr<GeTensor> FromDlpack(DLManagedTensorVersioned* managed) {
  if (managed == nullptr) return InvalidArgument("the DLPack tensor is null");
  if (managed->version.major != kVersion.major) {
    return Unimplemented("expected DLPack version ", kVersion.major, ", got ",
                         managed->version.major);
  }
  return Import(managed->dl_tensor, managed->flags, ReleaserOf(managed));
}

absl::StatusOr<DLManagedTensor*> ToDlpack(const GeTensor& tensor) {
  GE_RETURN_IF_ERROR(CheckUnversionedType(TypeOf(tensor)));
  const Buffer& data = tensor.GetData();
  if (!data.IsReadOnly()) return Export<DLManagedTensor>(tensor);
  if (data.GetDevice().kind != Device::kHost) {
    return Unimplemented(
        "read-only memory on a device needs the versioned form of DLPack");
  }
  GeTensor copy(tensor.GetTensorDesc());
  copy.MutableData() = Buffer::CopyFrom(data.data(), data.size());
  return Export<DLManagedTensor>(copy);
}

absl::StatusOr<DLManagedTensorVersioned*> ToVersionedDlpack(
    const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(auto* managed, Export<DLManagedTensorVersioned>(tensor));
  managed->version = kVersion;
  managed->flags = (tensor.GetData().IsReadOnly() ? kReadOnlyFlag : 0) |
                   (IsSubByte(TypeOf(tensor)) ? kSubBytePaddedFlag : 0);
  return managed;
}

absl::Status SetDlpackType(DLManagedTensor* managed, DataType type) {
  GE_RETURN_IF_ERROR(CheckUnversionedType(type));
  return Retype(managed->dl_tensor, type);
}

absl::Status SetDlpackType(DLManagedTensorVersioned* managed, DataType type) {
  GE_RETURN_IF_ERROR(Retype(managed->dl_tensor, type));
  if (IsSubByte(type)) managed->flags |= kSubBytePaddedFlag;
  return absl::OkStatus();
}

}  // namespace ge
