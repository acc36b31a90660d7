#include "adapters/onnx_export/types.h"

#include <string>

#include "adapters/tensor/onnx_tensor.h"
#include "graph/data_type.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge::onnx_export {
namespace {

bool HoldsEveryValue(DataType wide, DataType narrow) {
  if (narrow == DT_BOOL) return true;
  const int room = BitWidth(wide) - BitWidth(narrow);
  if (IsFloat(narrow)) return IsFloat(wide) && room > 0;
  if (!IsInteger(narrow)) return false;
  if (IsUnsigned(wide) && !IsUnsigned(narrow)) return false;
  return room > 0;
}

void WriteDim(const ir::Dim& dim, wire::TensorShapeProto::Dimension& proto) {
  if (dim.is_constant()) {
    proto.set_dim_value(dim.value());
  } else if (!dim.is_unknown()) {
    proto.set_dim_param(dim.symbol() ? std::string(*dim.symbol())
                                     : ToString(dim));
  }
}

}  // namespace

std::optional<DataType> WiderTypeIn(TypeSet set, DataType type) {
  for (const DataType wide :
       {DT_UINT8, DT_INT8, DT_INT32, DT_INT64, DT_FLOAT, DT_DOUBLE}) {
    if (Contains(set, wide) && HoldsEveryValue(wide, type)) return wide;
  }
  return std::nullopt;
}

int64_t OpsetFor(const ir::ValueType& type) {
  if (type.dtype == DT_INT2 || type.dtype == DT_UINT2) return 25;
  if (type.dtype == DT_FLOAT8_E8M0) return 24;
  if (type.dtype == DT_FLOAT4_E2M1) return 23;
  if (type.dtype == DT_INT4 || type.dtype == DT_UINT4) return 21;
  if (IsFloat(type.dtype) && BitWidth(type.dtype) == 8) return 19;
  if (type.is_optional) return 16;
  return type.is_sequence ? 14 : 1;
}

ir::ValueType WithoutSymbols(ir::ValueType type) {
  if (!type.shape) return type;
  for (ir::Dim& dim : *type.shape) {
    if (!dim.is_constant()) dim = ir::Dim();
  }
  return type;
}

absl::Status WriteType(const ir::ValueType& type, wire::TypeProto& proto) {
  if (type.dtype == DT_UNDEFINED) return absl::OkStatus();
  wire::TypeProto* inner = &proto;
  if (type.is_optional) {
    inner = inner->mutable_optional_type()->mutable_elem_type();
  }
  if (type.is_sequence) {
    inner = inner->mutable_sequence_type()->mutable_elem_type();
  }
  wire::TypeProto::Tensor& tensor = *inner->mutable_tensor_type();
  GE_ASSIGN_OR_RETURN(const int32_t number, DataTypeToOnnx(type.dtype));
  tensor.set_elem_type(number);
  if (!type.shape) return absl::OkStatus();
  wire::TensorShapeProto& shape = *tensor.mutable_shape();
  for (const ir::Dim& dim : *type.shape) WriteDim(dim, *shape.add_dim());
  return absl::OkStatus();
}

absl::Status WriteMapType(const MapType& type, wire::TypeProto& proto) {
  wire::TypeProto& inner =
      type.is_list ? *proto.mutable_sequence_type()->mutable_elem_type()
                   : proto;
  wire::TypeProto::Map& map = *inner.mutable_map_type();
  GE_ASSIGN_OR_RETURN(const int32_t keys, DataTypeToOnnx(type.keys));
  map.set_key_type(keys);
  return WriteType({.dtype = type.values}, *map.mutable_value_type());
}

}  // namespace ge::onnx_export
