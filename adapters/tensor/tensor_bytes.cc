#include "adapters/tensor/tensor_bytes.h"

#include <algorithm>
#include <bit>
#include <cstdint>
#include <memory>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"

namespace ge {
namespace {

static_assert(std::endian::native == std::endian::little);

absl::Status CheckSize(DataType type, const std::vector<int64_t>& dims,
                       int64_t needed, const FileBytes& bytes) {
  if (std::cmp_equal(bytes.size(), needed)) return absl::OkStatus();
  return InvalidArgument(type, " ", FormatList(dims), " needs ", needed,
                         " bytes, got ", bytes.size());
}

}  // namespace

uint64_t LoadLittleEndian(std::string_view bytes) {
  uint64_t value = 0;
  std::ranges::copy(bytes, reinterpret_cast<char*>(&value));
  return value;
}

void AppendLittleEndian(std::string& out, uint64_t value, int size) {
  out.append(reinterpret_cast<const char*>(&value), size);
}

absl::StatusOr<GeTensor> TensorFromBytes(DataType type,
                                         std::vector<int64_t> dims,
                                         const FileBytes& data) {
  GE_ASSIGN_OR_RETURN(const int64_t size, CountBytes(type, dims));
  GE_RETURN_IF_ERROR(CheckSize(type, dims, size, data));
  auto* start =
      reinterpret_cast<uint8_t*>(const_cast<char*>(data.shared_data()));
  const bool aligned =
      reinterpret_cast<uintptr_t>(start) % ElementSize(type) == 0;
  if (start != nullptr && aligned && size > 0 && type != DT_BOOL) {
    GE_ASSIGN_OR_RETURN(SharedBytes shared, data.Read());
    return GeTensor::FromBuffer(
        GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, type),
        Buffer::Share(start, size, std::move(shared.owner)));
  }
  GE_ASSIGN_OR_RETURN(GeTensor tensor, AllocateTensor(type, std::move(dims)));
  const std::span<uint8_t> target = MutableElementsOf<uint8_t>(tensor);
  GE_RETURN_IF_ERROR(data.ReadInto(target.data()));
  if (type == DT_BOOL) {  // Kernels count on exactly 0 or 1.
    for (uint8_t& byte : target) byte = byte != 0 ? 1 : 0;
  }
  return tensor;
}

absl::StatusOr<GeTensor> TensorFromPackedBytes(DataType type,
                                               std::vector<int64_t> dims,
                                               const FileBytes& data) {
  const int bits = BitWidth(type);
  if (bits % 8 == 0) return TensorFromBytes(type, std::move(dims), data);
  GE_ASSIGN_OR_RETURN(const int64_t count, CountElements(dims));
  GE_RETURN_IF_ERROR(CheckSize(type, dims, CeilDiv(count * bits, 8), data));
  GE_ASSIGN_OR_RETURN(const SharedBytes packed, data.Read());
  GE_ASSIGN_OR_RETURN(GeTensor tensor, AllocateTensor(type, std::move(dims)));
  const std::span<uint8_t> elements = MutableElementsOf<uint8_t>(tensor);
  for (int64_t i = 0; i < count; ++i) {
    const auto byte = static_cast<uint8_t>(packed.view[i * bits / 8]);
    elements[i] = (byte >> (i * bits % 8)) & ((1U << bits) - 1);
  }
  return tensor;
}

std::string_view BytesOf(const GeTensor& tensor) {
  const std::span<const char> bytes = ElementsOf<char>(tensor);
  return {bytes.data(), bytes.size()};
}

std::string PackedBytesOf(const GeTensor& tensor) {
  const int bits = BitWidth(TypeOf(tensor));
  if (bits % 8 == 0) return std::string(BytesOf(tensor));
  const std::span<const uint8_t> elements = ElementsOf<uint8_t>(tensor);
  std::string packed(CeilDiv(std::ssize(elements) * bits, 8), '\0');
  for (size_t i = 0; i < elements.size(); ++i) {
    const uint32_t value = elements[i] & ((1U << bits) - 1);
    char& byte = packed[i * bits / 8];
    byte = static_cast<char>(byte | (value << (i * bits % 8)));
  }
  return packed;
}

}  // namespace ge
