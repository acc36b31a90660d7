#include "api/c/descriptors.h"

#include <algorithm>
#include <cstring>
#include <vector>

#include "api/c/border.h"
#include "base/limits.h"

namespace ge::api {
namespace {

static_assert(GS_MAX_RANK == kMaxRank);

constexpr size_t kOldestDescSize = GS_STRUCT_SIZE(GsTensorDesc, size);

absl::Status WriteShape(const std::vector<int64_t>& dims, GsShape& shape) {
  if (dims.size() > GS_MAX_RANK) return CountElements(dims).status();
  if (dims == std::vector{UNKNOWN_DIM_NUM}) {
    shape.rank = GS_UNKNOWN_RANK;
  } else {
    shape.rank = static_cast<int32_t>(dims.size());
    std::ranges::copy(dims, shape.dims);
  }
  return absl::OkStatus();
}

}  // namespace

absl::StatusOr<Shape> ReadShape(const GsShape& shape) {
  if (shape.rank == GS_UNKNOWN_RANK) return Shape({UNKNOWN_DIM_NUM});
  if (shape.rank < 0 || shape.rank > GS_MAX_RANK) {
    return InvalidArgument("expected a rank from 0 to ", GS_MAX_RANK, ", got ",
                           shape.rank);
  }
  return Shape(std::vector(shape.dims, shape.dims + shape.rank));
}

absl::StatusOr<TensorDesc> ReadDesc(const GsTensorDesc* desc) {
  GS_REQUIRE(desc);
  GE_ASSIGN_OR_RETURN(
      const GsTensorDesc fields,
      ReadSized<GsTensorDesc>("GsTensorDesc", desc, kOldestDescSize,
                              GS_TENSOR_DESC_INIT));
  GE_ASSIGN_OR_RETURN(const Shape shape, ReadShape(fields.shape));
  TensorDesc result(shape, Format{fields.format}, DataType{fields.dtype});
  result.SetSize(fields.size);
  if (fields.has_origin != 0) {
    GE_ASSIGN_OR_RETURN(const Shape origin, ReadShape(fields.origin_shape));
    result.SetOriginShape(origin);
    result.SetOriginFormat(Format{fields.origin_format});
  }
  return result;
}

absl::Status WriteDesc(const TensorDesc& desc, GsTensorDesc* target) {
  GsTensorDesc fields = GS_TENSOR_DESC_INIT;
  GE_RETURN_IF_ERROR(CheckStructSize("GsTensorDesc", target->struct_size,
                                     kOldestDescSize, fields.struct_size));
  fields.struct_size = target->struct_size;
  fields.dtype = desc.GetDataType();
  fields.format = desc.GetFormat();
  fields.has_origin = desc.IsOriginShapeInitialized() ? 1 : 0;
  fields.origin_format = desc.GetOriginFormat();
  fields.size = desc.GetSize();
  GE_RETURN_IF_ERROR(WriteShape(desc.dims(), fields.shape));
  GE_RETURN_IF_ERROR(
      WriteShape(desc.GetOriginShape().dims(), fields.origin_shape));
  std::memcpy(target, &fields, fields.struct_size);
  return absl::OkStatus();
}

}  // namespace ge::api
