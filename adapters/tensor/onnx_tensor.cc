#include "adapters/tensor/onnx_tensor.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "absl/strings/numbers.h"
#include "adapters/tensor/file_weights.h"
#include "base/checked_math.h"
#include "base/limits.h"
#include "formats/cast.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"
#include "graph/string_tensor.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge {
namespace {

// Indexed by ONNX's number.
// clang-format off
constexpr std::array kOnnxTypes = {
    DT_UNDEFINED, DT_FLOAT, DT_UINT8, DT_INT8, DT_UINT16,
    DT_INT16, DT_INT32, DT_INT64, DT_STRING, DT_BOOL,
    DT_FLOAT16, DT_DOUBLE, DT_UINT32, DT_UINT64, DT_COMPLEX64,
    DT_COMPLEX128, DT_BF16, DT_FLOAT8_E4M3FN, DT_FLOAT8_E4M3FNUZ,
    DT_FLOAT8_E5M2, DT_FLOAT8_E5M2FNUZ, DT_UINT4, DT_INT4, DT_FLOAT4_E2M1,
    DT_FLOAT8_E8M0, DT_UINT2, DT_INT2};
// clang-format on

constexpr int32_t kOnnxStringType = 8;
constexpr int32_t kExternalLocation = 1;

template <typename T>
std::string_view FieldBytes(const google::protobuf::RepeatedField<T>& field) {
  if (field.empty()) return {};
  return {reinterpret_cast<const char*>(field.data()),
          field.size() * sizeof(T)};
}

// The low `width` bytes of each number in the field.
template <typename T>
std::string LowBytes(const google::protobuf::RepeatedField<T>& field,
                     int64_t width) {
  std::string bytes(field.size() * width, '\0');
  for (int i = 0; i < field.size(); ++i) {
    std::memcpy(&bytes[i * width], &field[i], width);
  }
  return bytes;
}

// Reads the list of numbers that ONNX gives the type in place of raw_data.
absl::StatusOr<GeTensor> ReadTypedField(const onnx_wire::TensorProto& proto,
                                        DataType type,
                                        std::vector<int64_t> dims) {
  const auto read = [&](std::string_view bytes) {
    return TensorFromPackedBytes(type, std::move(dims), FileBytes::Of({bytes}));
  };
  switch (type) {
    case DT_FLOAT:
    case DT_COMPLEX64:
      return read(FieldBytes(proto.float_data()));
    case DT_DOUBLE:
    case DT_COMPLEX128:
      return read(FieldBytes(proto.double_data()));
    case DT_INT64:
      return read(FieldBytes(proto.int64_data()));
    case DT_UINT32:
    case DT_UINT64:
      return read(LowBytes(proto.uint64_data(), ElementSize(type)));
    default:
      return read(LowBytes(proto.int32_data(), ElementSize(type)));
  }
}

// The row-major position that `coordinates` name in a tensor of shape `dims`.
std::optional<int64_t> PositionOf(std::span<const int64_t> coordinates,
                                  std::span<const int64_t> dims) {
  int64_t position = 0;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (coordinates[axis] < 0 || coordinates[axis] >= dims[axis]) return {};
    position = (position * dims[axis]) + coordinates[axis];
  }
  return position;
}

absl::StatusOr<GeTensor> Densify(const GeTensor& values,
                                 const GeTensor& any_indices,
                                 std::vector<int64_t> dims,
                                 int64_t& total_bytes) {
  const int64_t size = ElementSize(TypeOf(values));
  GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(TypeOf(values), dims));
  if ((total_bytes += bytes) > kMaxExpandedBytes) {
    return ResourceExhausted("the file's sparse tensors need ", total_bytes,
                             " bytes in their dense form; the limit is 1 GiB");
  }
  GE_ASSIGN_OR_RETURN(const GeTensor indices,
                      CastTensor(any_indices, DT_INT64));
  const std::span<const int64_t> coordinates = ElementsOf<int64_t>(indices);
  // An index is either a position or a row of coordinates.
  const std::vector<int64_t> bounds =
      DimsOf(indices).size() == 2 ? dims : std::vector{bytes / size};
  const int64_t count = std::ssize(BytesOf(values)) / size;
  if (coordinates.size() != count * bounds.size()) {
    return InvalidArgument("expected indices for ", count,
                           " values, got shape ", FormatList(DimsOf(indices)));
  }
  GE_ASSIGN_OR_RETURN(GeTensor dense, AllocateTensor(TypeOf(values), dims));
  const std::span<char> target = MutableElementsOf<char>(dense);
  std::ranges::fill(target, 0);
  for (int64_t i = 0; i < count; ++i) {
    const auto index = coordinates.subspan(i * bounds.size(), bounds.size());
    const std::optional<int64_t> position = PositionOf(index, bounds);
    if (!position) {
      return InvalidArgument("index ", FormatList(index), " is outside shape ",
                             FormatList(dims));
    }
    std::memcpy(&target[*position * size], &BytesOf(values)[i * size], size);
  }
  return dense;
}

absl::StatusOr<GeTensor> Named(absl::StatusOr<GeTensor> tensor,
                               const std::string& name) {
  if (!tensor.ok()) {
    return WithContext(tensor.status(), StrCat("tensor ", Quoted(name)));
  }
  tensor->MutableTensorDesc().SetName(name);
  return tensor;
}

absl::StatusOr<ir::ConstantPtr> AsConstant(
    const absl::StatusOr<GeTensor>& tensor) {
  if (!tensor.ok()) return tensor.status();
  return std::make_shared<const ir::Constant>(*tensor);
}

bool IsInFile(const onnx_wire::TensorProto& proto) {
  return proto.data_location() == kExternalLocation ||
         proto.has_raw_data_size();
}

struct Header {
  DataType type;
  std::vector<int64_t> dims;
  int64_t raw_size;
};

absl::StatusOr<Header> ReadHeader(const onnx_wire::TensorProto& proto) {
  if (proto.has_segment()) return Unimplemented("segments are not supported");
  GE_ASSIGN_OR_RETURN(const DataType type, DataTypeFromOnnx(proto.data_type()));
  std::vector<int64_t> dims(proto.dims().begin(), proto.dims().end());
  GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(type, dims));
  const int64_t bits = bytes / ElementSize(type) * BitWidth(type);
  return Header{type, std::move(dims), CeilDiv(bits, 8)};
}

}  // namespace

absl::StatusOr<DataType> DataTypeFromOnnx(int64_t number) {
  if (number <= 0) return InvalidArgument(number, " is not an ONNX data type");
  if (number >= std::ssize(kOnnxTypes)) {
    return Unimplemented("ONNX data type ", number, " is not supported");
  }
  return kOnnxTypes[number];
}

absl::StatusOr<int32_t> DataTypeToOnnx(DataType type) {
  const auto* found = std::ranges::find(kOnnxTypes, type);
  if (found == kOnnxTypes.end() || type == DT_UNDEFINED) {
    return Unimplemented("ONNX has no data type ", type);
  }
  return static_cast<int32_t>(found - kOnnxTypes.begin());
}

absl::StatusOr<GeTensor> OnnxTensorReader::Read(
    const onnx_wire::TensorProto& proto) {
  return Named(ReadData(proto), proto.name());
}

absl::StatusOr<GeTensor> OnnxTensorReader::Read(
    const onnx_wire::SparseTensorProto& proto) {
  GE_ASSIGN_OR_RETURN(const GeTensor values, Read(proto.values()));
  GE_ASSIGN_OR_RETURN(const GeTensor indices,
                      proto.has_indices() ? Read(proto.indices())
                                          : MakeTensor<int64_t>({0}, {}));
  return Named(
      Densify(values, indices, {proto.dims().begin(), proto.dims().end()},
              densified_bytes_),
      proto.values().name());
}

absl::StatusOr<ir::ConstantPtr> OnnxTensorReader::ReadConstant(
    const onnx_wire::TensorProto& proto) {
  if (!IsInFile(proto)) return AsConstant(Read(proto));
  absl::StatusOr<ir::ConstantPtr> constant = Defer(proto);
  if (constant.ok()) return constant;
  return Named(constant.status(), proto.name()).status();
}

absl::StatusOr<ir::ConstantPtr> OnnxTensorReader::ReadConstant(
    const onnx_wire::SparseTensorProto& proto) {
  return AsConstant(Read(proto));
}

absl::StatusOr<GeTensor> OnnxTensorReader::ReadData(
    const onnx_wire::TensorProto& proto) {
  if (proto.data_type() == kOnnxStringType) {
    const auto& texts = proto.string_data();
    return MakeStringTensor(
        {proto.dims().begin(), proto.dims().end()},
        std::vector<std::string>(texts.begin(), texts.end()));
  }
  GE_ASSIGN_OR_RETURN(const Header header, ReadHeader(proto));
  if (!IsInFile(proto) && proto.raw_data().empty()) {
    return ReadTypedField(proto, header.type, header.dims);
  }
  GE_ASSIGN_OR_RETURN(const FileBytes data, Locate(proto, header.raw_size));
  if (IsInFile(proto)) GE_RETURN_IF_ERROR(sharing_.Charge(data));
  return TensorFromPackedBytes(header.type, header.dims, data);
}

absl::StatusOr<ir::ConstantPtr> OnnxTensorReader::Defer(
    const onnx_wire::TensorProto& proto) {
  GE_ASSIGN_OR_RETURN(const Header header, ReadHeader(proto));
  GE_ASSIGN_OR_RETURN(const FileBytes data, Locate(proto, header.raw_size));
  // With the wrong size, reading only explains that.
  if (std::cmp_not_equal(data.size(), header.raw_size)) {
    return TensorFromPackedBytes(header.type, header.dims, data).status();
  }
  ir::ConstantPtr& constant =
      deferred_[{data.file_identity(), data.offset(), proto.name(), header.type,
                 header.dims}];
  if (constant) return constant;
  GE_RETURN_IF_ERROR(sharing_.Charge(data));
  GeTensorDesc desc(GeShape(header.dims), FORMAT_ND, header.type);
  desc.SetName(proto.name());
  constant = OpenWeight(std::move(desc), data);
  return constant;
}

absl::StatusOr<FileBytes> OnnxTensorReader::Locate(
    const onnx_wire::TensorProto& proto, int64_t needed) {
  if (proto.data_location() == kExternalLocation) {
    return ExternalBytes(proto, needed);
  }
  if (!proto.has_raw_data_size()) return FileBytes::Of({proto.raw_data()});
  return file_.Part(proto.raw_data_offset(), proto.raw_data_size());
}

absl::StatusOr<FileBytes> OnnxTensorReader::ExternalBytes(
    const onnx_wire::TensorProto& proto, int64_t needed) {
  std::string location;
  uint64_t offset = 0;
  uint64_t length = 0;
  for (const auto& entry : proto.external_data()) {
    if (entry.key() == "location") location = entry.value();
    if (entry.key() != "offset" && entry.key() != "length") continue;
    if (!absl::SimpleAtoi(entry.value(),
                          entry.key() == "offset" ? &offset : &length)) {
      return InvalidArgument("expected a number as the ", entry.key(),
                             " of its external data, got ",
                             Quoted(entry.value()));
    }
  }
  GE_ASSIGN_OR_RETURN(const FileBytes file, external_.Open(location));
  auto part = file.Part(offset, length != 0 ? length : needed);
  if (part.ok()) return part;
  return WithContext(part.status(), StrCat("external data ", Quoted(location)));
}

absl::Status TensorToOnnx(const GeTensor& tensor,
                          onnx_wire::TensorProto& proto) {
  GE_RETURN_IF_ERROR(CheckReadable(tensor));
  GE_ASSIGN_OR_RETURN(const int32_t type, DataTypeToOnnx(TypeOf(tensor)));
  proto.Clear();
  proto.set_name(tensor.GetTensorDesc().GetName());
  proto.set_data_type(type);
  for (const int64_t dim : DimsOf(tensor)) proto.add_dims(dim);
  if (TypeOf(tensor) != DT_STRING) {
    proto.set_raw_data(PackedBytesOf(tensor));
    return absl::OkStatus();
  }
  for (const std::string_view text : StringsOf(tensor)) {
    proto.add_string_data(text.data(), text.size());
  }
  return absl::OkStatus();
}

}  // namespace ge
