#include "adapters/tensor/safetensors.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <map>
#include <memory>
#include <nlohmann/json.hpp>
#include <optional>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/tensor/json_document.h"
#include "base/checked_math.h"
#include "graph/data_type.h"
#include "graph/host_tensor.h"

// The file is the length of a JSON header, that header, and the data.
namespace ge {
namespace {

constexpr int kLengthSize = 8;
constexpr uint64_t kMaxHeaderSize = 100'000'000;  // The format's own limit.
constexpr std::string_view kMetadataKey = "__metadata__";

struct TypeName {
  std::string_view name;
  DataType type;
};
// clang-format off
constexpr auto kTypeNames = std::to_array<TypeName>({
    {"BOOL", DT_BOOL},
    {"I8", DT_INT8}, {"I16", DT_INT16}, {"I32", DT_INT32}, {"I64", DT_INT64},
    {"U8", DT_UINT8}, {"U16", DT_UINT16}, {"U32", DT_UINT32}, {"U64", DT_UINT64},
    {"F16", DT_FLOAT16}, {"BF16", DT_BF16}, {"F32", DT_FLOAT}, {"F64", DT_DOUBLE},
    {"F8_E4M3", DT_FLOAT8_E4M3FN}, {"F8_E4M3FNUZ", DT_FLOAT8_E4M3FNUZ},
    {"F8_E5M2", DT_FLOAT8_E5M2}, {"F8_E5M2FNUZ", DT_FLOAT8_E5M2FNUZ},
    {"F8_E8M0", DT_FLOAT8_E8M0}, {"F4", DT_FLOAT4_E2M1}, {"C64", DT_COMPLEX64},
});
// clang-format on

struct Entry {
  std::string type_name;
  std::vector<int64_t> dims;
  int64_t begin;
  int64_t end;
};

std::optional<std::vector<int64_t>> CountsAt(const nlohmann::json& object,
                                             const char* key) {
  const auto list = object.find(key);
  if (list == object.end() || !list->is_array()) return std::nullopt;
  std::vector<int64_t> counts;
  for (const nlohmann::json& item : *list) {
    if (!item.is_number_integer() || item.get<int64_t>() < 0)
      return std::nullopt;
    counts.push_back(item.get<int64_t>());
  }
  return counts;
}

std::optional<Entry> ParseEntry(const nlohmann::json& object) {
  const auto type = object.find("dtype");
  auto dims = CountsAt(object, "shape");
  const auto range = CountsAt(object, "data_offsets");
  if (type == object.end() || !type->is_string() || !dims || !range ||
      range->size() != 2 || range->front() > range->back()) {
    return std::nullopt;
  }
  return Entry{type->get<std::string>(), *std::move(dims), range->front(),
               range->back()};
}

// Bytes that are not UTF-8 become U+FFFD.
std::string ToJsonString(std::string_view text) {
  return nlohmann::json(text).dump(-1, ' ', false,
                                   nlohmann::json::error_handler_t::replace);
}

// The format allows only strings. Numbers and booleans are kept as their text.
TensorFileMetadata ParseMetadata(const nlohmann::json& header) {
  TensorFileMetadata metadata;
  const auto object = header.find(kMetadataKey);
  if (object == header.end() || !object->is_object()) return metadata;
  for (const auto& [key, value] :
       object->get_ref<const nlohmann::json::object_t&>()) {
    if (!value.is_primitive()) continue;
    metadata[key] = value.is_string() ? value.get<std::string>() : value.dump();
  }
  return metadata;
}

// The header's member for it, if any.
std::string DescribeMetadata(const TensorFileMetadata& metadata) {
  if (metadata.empty()) return "";
  const auto member = [](const auto& entry) {
    return StrCat(ToJsonString(entry.first), ":", ToJsonString(entry.second));
  };
  return StrCat(ToJsonString(kMetadataKey), ":{",
                StrJoin(metadata, ",", member), "}");
}

DataType TypeNamed(std::string_view name) {
  const auto* known = std::ranges::find(kTypeNames, name, &TypeName::name);
  return known != kTypeNames.end() ? known->type : DT_UNDEFINED;
}

absl::StatusOr<GeTensor> Decode(const Entry& entry, const FileBytes& data) {
  const DataType type = TypeNamed(entry.type_name);
  if (type == DT_UNDEFINED) {
    return Unimplemented("safetensors type ", Quoted(entry.type_name),
                         " is not supported");
  }
  return TensorFromPackedBytes(type, entry.dims, data);
}

// Appends the tensor's member of the header, and moves `offset` past its data.
absl::Status Describe(const GeTensor& tensor, std::string& header,
                      int64_t& offset) {
  const std::string name = tensor.GetTensorDesc().GetName();
  const DataType type = TypeOf(tensor);
  const int64_t bits =
      CountElements(DimsOf(tensor)).value_or(0) * BitWidth(type);
  const auto* known = std::ranges::find(kTypeNames, type, &TypeName::type);
  if (known == kTypeNames.end() || bits % 8 != 0) {
    return Unimplemented("safetensors cannot hold ", Quoted(name),
                         ", which is ", type, " ", FormatList(DimsOf(tensor)),
                         "; .npz can");
  }
  const std::string key = ToJsonString(name);
  if (name == kMetadataKey || nlohmann::json::parse(key) != name) {
    return InvalidArgument("safetensors cannot hold the name ", key,
                           ", which is reserved or not UTF-8");
  }
  header +=
      StrCat(header.size() > 1 ? "," : "", key, R"(:{"dtype":")", known->name,
             R"(","shape":)", FormatList(DimsOf(tensor)),
             R"(,"data_offsets":[)", offset, ",", offset + (bits / 8), "]}");
  offset += bits / 8;
  return absl::OkStatus();
}

}  // namespace

bool IsSafetensors(std::string_view bytes) {
  if (bytes.size() < kLengthSize + 2) return false;
  const uint64_t length = LoadLittleEndian(bytes.substr(0, kLengthSize));
  constexpr std::string_view kBlanks = " \t\r\n";
  const size_t first = bytes.find_first_not_of(kBlanks, kLengthSize);
  if (first == std::string_view::npos) return false;
  const size_t second = bytes.find_first_not_of(kBlanks, first + 1);
  return length >= 2 && length <= kMaxHeaderSize && bytes[first] == '{' &&
         second < bytes.size() &&
         (bytes[second] == '"' || bytes[second] == '}');
}

absl::StatusOr<std::vector<StoredTensor>> ListSafetensors(
    const FileBytes& file) {
  GE_ASSIGN_OR_RETURN(const std::string length,
                      file.ReadString(0, kLengthSize));
  GE_ASSIGN_OR_RETURN(const std::string text,
                      file.ReadString(kLengthSize, LoadLittleEndian(length)));
  const JsonDocument document(
      nlohmann::json::parse(text, nullptr, /*allow_exceptions=*/false));
  const nlohmann::json& header = document.root();
  if (!header.is_object()) {
    return DataLoss("the safetensors header is not a JSON object");
  }
  const auto metadata =
      std::make_shared<const TensorFileMetadata>(ParseMetadata(header));
  std::multimap<int64_t, StoredTensor> by_offset;
  uint64_t unclaimed = file.size();
  for (const auto& [name, object] :
       header.get_ref<const nlohmann::json::object_t&>()) {
    if (name == kMetadataKey) continue;
    const std::optional<Entry> entry = ParseEntry(object);
    if (!entry) {
      return DataLoss("expected dtype, shape and data_offsets for tensor ",
                      Quoted(name));
    }
    GE_ASSIGN_OR_RETURN(const FileBytes data,
                        file.Part(kLengthSize + text.size() + entry->begin,
                                  entry->end - entry->begin));
    if (data.size() > unclaimed) {
      return DataLoss("tensor ", Quoted(name), " overlaps others");
    }
    unclaimed -= data.size();
    const auto read = [entry = *entry, data] { return Decode(entry, data); };
    by_offset.emplace(entry->begin,
                      StoredTensor{name, read, metadata,
                                   TypeNamed(entry->type_name), entry->dims});
  }
  std::vector<StoredTensor> tensors;
  for (auto& [offset, tensor] : by_offset) tensors.push_back(std::move(tensor));
  return tensors;
}

bool SafetensorsCanHold(DataType type) {
  return std::ranges::any_of(
      kTypeNames, [&](const auto& known) { return known.type == type; });
}

absl::Status WriteSafetensors(OutputFile& file,
                              std::span<const GeTensor> tensors,
                              const TensorFileMetadata& metadata) {
  // Widest first, which aligns them all.
  std::multimap<int64_t, const GeTensor*> by_width;
  for (const GeTensor& tensor : tensors) {
    by_width.emplace(-ElementSize(TypeOf(tensor)), &tensor);
  }
  std::string header = "{" + DescribeMetadata(metadata);
  int64_t offset = 0;
  for (const auto& [width, tensor] : by_width) {
    GE_RETURN_IF_ERROR(Describe(*tensor, header, offset));
  }
  header += '}';
  header.resize(RoundUp(std::ssize(header), kLengthSize), ' ');
  if (header.size() > kMaxHeaderSize) {
    return ResourceExhausted("a safetensors header holds at most ",
                             kMaxHeaderSize, " bytes, got ", header.size());
  }
  std::string length;
  AppendLittleEndian(length, header.size(), kLengthSize);
  GE_RETURN_IF_ERROR(file.Write(length + header));
  for (const auto& [width, tensor] : by_width) {
    GE_RETURN_IF_ERROR(BitWidth(TypeOf(*tensor)) < 8
                           ? file.Write(PackedBytesOf(*tensor))
                           : file.Write(BytesOf(*tensor)));
  }
  return absl::OkStatus();
}

}  // namespace ge
