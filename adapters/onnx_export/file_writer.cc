#include "adapters/onnx_export/file_writer.h"

#include <array>
#include <filesystem>
#include <utility>
#include <vector>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/export.h"
#include "adapters/tensor/onnx_tensor.h"
#include "adapters/tensor/tensor_bytes.h"
#include "base/checked_math.h"
#include "base/output_file.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"

namespace ge::onnx_export {
namespace {

// A page, so that a reader can map each weight.
constexpr int64_t kExternalAlignment = 4096;

// What precedes the `size` bytes of a message or a string in protobuf's wire
// format. The number of the field is below 16.
std::string FieldPrefix(int field, uint64_t size) {
  constexpr int kLengthDelimited = 2;
  std::string bytes(1, static_cast<char>(field << 3 | kLengthDelimited));
  for (; size >= 0x80; size >>= 7) bytes += static_cast<char>(size | 0x80);
  return bytes + static_cast<char>(size);
}

// Sets all of `proto` but its data.
absl::Status DescribeWeight(const Weight& weight, wire::TensorProto& proto) {
  const ir::ValueType type = ir::FromDesc(weight.constant->desc());
  GE_ASSIGN_OR_RETURN(const int32_t number, DataTypeToOnnx(type.dtype));
  proto.set_name(weight.name);
  proto.set_data_type(number);
  for (const ir::Dim& dim : *type.shape) proto.add_dims(dim.value());
  return absl::OkStatus();
}

absl::Status WriteWeightData(const Weight& weight, OutputFile& file) {
  const absl::StatusOr<GeTensor> tensor = ReadOnce(weight.constant);
  if (!tensor.ok()) {
    return WithContext(tensor.status(), StrCat("weight ", Quoted(weight.name)));
  }
  return BitWidth(TypeOf(*tensor)) < 8 ? file.Write(PackedBytesOf(*tensor))
                                       : file.Write(BytesOf(*tensor));
}

// A model with its weights inside. Protobuf reads fields in any order, so the
// graph can come last, and the data of the weights last in that.
struct InlineLayout {
  std::string head;                   // All that precedes the first weight.
  std::vector<std::string> prefixes;  // What precedes the data of each.
  int64_t size = 0;
};

absl::StatusOr<InlineLayout> LayOutInline(wire::ModelProto& model,
                                          std::span<const Weight> weights) {
  InlineLayout layout;
  for (const Weight& weight : weights) {
    wire::TensorProto proto;
    GE_RETURN_IF_ERROR(DescribeWeight(weight, proto));
    const int64_t bytes = FileBytesOf(*weight.constant);
    const std::string fields =
        proto.SerializeAsString() +
        FieldPrefix(wire::TensorProto::kRawDataFieldNumber, bytes);
    layout.prefixes.push_back(
        FieldPrefix(wire::GraphProto::kInitializerFieldNumber,
                    fields.size() + bytes) +
        fields);
    layout.size += std::ssize(layout.prefixes.back()) + bytes;
  }
  wire::GraphProto* graph = model.unsafe_arena_release_graph();
  layout.head = model.SerializeAsString();
  model.unsafe_arena_set_allocated_graph(graph);
  layout.head += FieldPrefix(wire::ModelProto::kGraphFieldNumber,
                             graph->ByteSizeLong() + layout.size);
  graph->AppendToString(&layout.head);
  layout.size += std::ssize(layout.head);
  return layout;
}

absl::Status WriteInline(const InlineLayout& layout,
                         std::span<const Weight> weights, OutputFile file) {
  GE_RETURN_IF_ERROR(file.Write(layout.head));
  for (size_t i = 0; i < weights.size(); ++i) {
    GE_RETURN_IF_ERROR(file.Write(layout.prefixes[i]));
    GE_RETURN_IF_ERROR(WriteWeightData(weights[i], file));
  }
  return file.Commit();
}

absl::Status CheckMessageSize(const wire::ModelProto& model) {
  const size_t size = model.ByteSizeLong();
  if (size <= kMaxOnnxFileBytes) return absl::OkStatus();
  return ResourceExhausted("its nodes and strings take ", size,
                           " bytes, and ONNX allows them 2 GiB");
}

void AddExternalEntry(const std::string& key, const std::string& value,
                      wire::TensorProto& proto) {
  wire::StringStringEntryProto& entry = *proto.add_external_data();
  entry.set_key(key);
  entry.set_value(value);
}

absl::Status WriteExternal(wire::ModelProto& model,
                           std::span<const Weight> weights,
                           const std::string& path, OutputFile file) {
  constexpr int32_t kExternal = 1;
  const std::string data_path = path + ".data";
  const std::string location = std::filesystem::path(data_path).filename();
  GE_ASSIGN_OR_RETURN(OutputFile data, OutputFile::Create(data_path));
  for (const Weight& weight : weights) {
    const int64_t offset = RoundUp(data.size(), kExternalAlignment);
    GE_RETURN_IF_ERROR(data.Write(std::string(offset - data.size(), '\0')));
    GE_RETURN_IF_ERROR(WriteWeightData(weight, data));
    wire::TensorProto& proto = *model.mutable_graph()->add_initializer();
    GE_RETURN_IF_ERROR(DescribeWeight(weight, proto));
    proto.set_data_location(kExternal);
    AddExternalEntry("location", location, proto);
    AddExternalEntry("offset", StrCat(offset), proto);
    AddExternalEntry("length", StrCat(data.size() - offset), proto);
  }
  GE_RETURN_IF_ERROR(CheckMessageSize(model));
  GE_RETURN_IF_ERROR(file.Write(model.SerializeAsString()));
  std::array files = {std::move(data), std::move(file)};
  return OutputFile::CommitAll(files);
}

}  // namespace

absl::Status WriteModelFiles(wire::ModelProto& model,
                             std::span<const Weight> weights,
                             const std::string& path, int64_t max_file_bytes) {
  GE_RETURN_IF_ERROR(CheckMessageSize(model));
  GE_ASSIGN_OR_RETURN(const InlineLayout layout, LayOutInline(model, weights));
  GE_ASSIGN_OR_RETURN(OutputFile file, OutputFile::Create(path));
  // Protobuf's parser keeps a few bytes below its limit in reserve.
  constexpr int64_t kReserve = 64;
  return layout.size <= max_file_bytes - kReserve
             ? WriteInline(layout, weights, std::move(file))
             : WriteExternal(model, weights, path, std::move(file));
}

}  // namespace ge::onnx_export
