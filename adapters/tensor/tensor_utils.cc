#include "adapters/tensor/tensor_utils.h"

#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "base/status.h"
#include "formats/layout.h"
#include "graph/data_type.h"

namespace ge {
namespace {

// Whether `dims` has the rank of the format's stored arrays, and their blocks.
bool IsStorageShape(const std::vector<int64_t>& dims, Format format,
                    DataType type) {
  const Format ungrouped = static_cast<Format>(format & ~0xFFFF00);
  const Format origin = DefaultOrigin(format, 0);
  const auto smallest = StorageShape({}, origin, ungrouped, type);
  if (!smallest.ok()) return false;
  const bool has_batch = origin == FORMAT_ND && dims.size() > smallest->size();
  if (dims.size() != smallest->size() && !has_batch) return false;
  return std::equal(
      smallest->rbegin(), smallest->rend(), dims.rbegin(),
      [](int64_t block, int64_t dim) { return block == 1 || block == dim; });
}

}  // namespace

graphStatus TensorUtils::GetSize(const GeTensorDesc& desc, int64_t& size) {
  size = desc.GetSize();
  return GRAPH_SUCCESS;
}

graphStatus TensorUtils::GetSize(const GeTensorDesc& desc, uint32_t& size) {
  if (!std::in_range<uint32_t>(desc.GetSize())) return GRAPH_FAILED;
  size = static_cast<uint32_t>(desc.GetSize());
  return GRAPH_SUCCESS;
}

void TensorUtils::SetSize(GeTensorDesc& desc, int64_t size) {
  desc.SetSize(size);
}

graphStatus TensorUtils::CalcTensorMemSize(const GeShape& shape, Format format,
                                           DataType type, int64_t& size) {
  const std::vector<int64_t>& dims = shape.dims();
  const absl::StatusOr<int64_t> bytes =
      IsStorageShape(dims, format, type)
          ? CountBytes(type, dims)
          : StorageBytes(dims, DefaultOrigin(format, std::ssize(dims)), format,
                         type);
  if (!bytes.ok()) return GRAPH_FAILED;
  size = *bytes;
  return GRAPH_SUCCESS;
}

graphStatus TensorUtils::GetTensorSizeInBytes(const GeTensorDesc& desc,
                                              int64_t& size) {
  return CalcTensorMemSize(desc.GetShape(), desc.GetFormat(),
                           desc.GetDataType(), size);
}

graphStatus TensorUtils::GetTensorMemorySizeInBytes(const GeTensorDesc& desc,
                                                    int64_t& size) {
  constexpr int64_t kDeviceBlock = 32;
  if (GetTensorSizeInBytes(desc, size) != GRAPH_SUCCESS) return GRAPH_FAILED;
  size = RoundUp(size, kDeviceBlock) + kDeviceBlock;
  return GRAPH_SUCCESS;
}

graphStatus TensorUtils::GetRealDimCnt(const GeTensorDesc& desc,
                                       uint32_t& count) {
  if (!std::in_range<uint32_t>(desc.GetRealDimCnt())) return GRAPH_FAILED;
  count = static_cast<uint32_t>(desc.GetRealDimCnt());
  return GRAPH_SUCCESS;
}

void TensorUtils::SetRealDimCnt(GeTensorDesc& desc, uint32_t count) {
  desc.SetRealDimCnt(count);
}

}  // namespace ge
