// Finds the ModelDef in each kind of file: binary, text, and .om.
#include <google/protobuf/descriptor.pb.h>
#include <google/protobuf/dynamic_message.h>
#include <google/protobuf/io/coded_stream.h>
#include <google/protobuf/io/tokenizer.h>
#include <google/protobuf/io/zero_copy_stream_impl_lite.h>
#include <google/protobuf/text_format.h>

#include <algorithm>
#include <climits>
#include <map>
#include <utility>

#include "adapters/ascend/importer.h"
#include "adapters/ascend/wire.h"
#include "base/limits.h"

namespace ge::ascend {
namespace {

namespace pb = google::protobuf;

constexpr std::string_view kOmMagic = "IMOD";
constexpr std::string_view kByteOrderMark = "\xEF\xBB\xBF";
constexpr std::string_view kSpaces = " \t\r\n";
constexpr int kMaxMessageDepth = 100;

// A ModelDef has no magic number, but only its name and versions come before
// its first graph.
bool LooksLikeBinary(std::string_view bytes) {
  constexpr uint32_t kName = 0x0A;
  constexpr uint32_t kVersion = 0x10;
  constexpr uint32_t kCustomVersion = 0x1A;
  constexpr uint32_t kGraph = 0x3A;
  pb::io::CodedInputStream in(
      reinterpret_cast<const uint8_t*>(bytes.data()),
      static_cast<int>(std::min<size_t>(bytes.size(), INT_MAX)));
  uint32_t tag = in.ReadTag();
  for (const uint32_t field : {kName, kVersion, kCustomVersion}) {
    if (tag != field) continue;
    uint32_t number = 0;
    if (!in.ReadVarint32(&number)) return false;
    if (field != kVersion && !in.Skip(static_cast<int>(number))) return false;
    tag = in.ReadTag();
  }
  return tag == kGraph;
}

void SkipSpaces(std::string_view& text) {
  text.remove_prefix(std::min(text.find_first_not_of(kSpaces), text.size()));
}

std::string_view WithoutMark(std::string_view text) {
  return text.substr(text.starts_with(kByteOrderMark) ? kByteOrderMark.size()
                                                      : 0);
}

bool LooksLikeDump(std::string_view text) {
  text = WithoutMark(text);
  for (SkipSpaces(text); text.starts_with('#'); SkipSpaces(text)) {
    text.remove_prefix(std::min(text.find('\n'), text.size()));
  }
  const auto starts = [&](std::string_view field, char next) {
    if (!text.starts_with(field)) return false;
    std::string_view rest = text.substr(field.size());
    SkipSpaces(rest);
    return rest.starts_with(next);
  };
  return starts("graph", '{') || starts("op", '{') || starts("name:", '"') ||
         (text.starts_with("version:") && text.find("graph {") != text.npos);
}

absl::Status CheckSize(std::string_view bytes) {
  if (bytes.size() <= INT_MAX) return absl::OkStatus();
  return ResourceExhausted("a ModelDef may take at most 2 GiB, got ",
                           bytes.size(), " bytes");
}

absl::Status ParseBinary(std::string_view bytes, pb::MessageLite& message) {
  GE_RETURN_IF_ERROR(CheckSize(bytes));
  if (message.ParseFromArray(bytes.data(), static_cast<int>(bytes.size()))) {
    return absl::OkStatus();
  }
  return DataLoss("the GraphEngine model is cut short or damaged");
}

class FirstError : public pb::io::ErrorCollector {
 public:
#if GOOGLE_PROTOBUF_VERSION >= 4022000
  void RecordError(int line, int column, absl::string_view message) override {
#else
  void AddError(int line, int column, const std::string& message) override {
#endif
    status.Update(InvalidArgument("line ", line + 1, ", column ", column + 1,
                                  " of the GraphEngine dump: ", message));
  }
  absl::Status status;
};

// Text needs reflection, which generated code would register for the whole
// process. Two copies of this library would then clash, so the pool is our own.
class Reflection {
 public:
  static const pb::Message& PrototypeOf(const std::string& type) {
    static auto* const kReflection = new Reflection;
    return *kReflection->prototypes_.at(type);
  }

 private:
  Reflection() {
    static constexpr uint8_t kSchema[] = {
#include "proto/gearshift_ascend_descriptor.h"
    };
    pb::FileDescriptorSet schema;
    std::ignore = schema.ParseFromArray(kSchema, sizeof(kSchema));
    const pb::FileDescriptor* file = pool_.BuildFile(schema.file(0));
    for (const char* type : {"ModelDef", "GraphDef"}) {
      prototypes_[type] =
          factory_.GetPrototype(file->FindMessageTypeByName(type));
    }
  }

  pb::DescriptorPool pool_;
  pb::DynamicMessageFactory factory_;
  std::map<std::string, const pb::Message*> prototypes_;
};

absl::Status ParseText(std::string_view text, const std::string& type,
                       pb::MessageLite& message) {
  GE_RETURN_IF_ERROR(CheckSize(text));
  const ArenaMessage<pb::Message> parsed(Reflection::PrototypeOf(type));
  FirstError errors;
  pb::TextFormat::Parser parser;
  parser.RecordErrorsTo(&errors);
  parser.AllowUnknownField(true);
  parser.SetRecursionLimit(kMaxMessageDepth);
  pb::io::ArrayInputStream input(text.data(), static_cast<int>(text.size()));
  if (!parser.Parse(&input, &*parsed)) {
    errors.status.Update(DataLoss("the GraphEngine dump is damaged"));
  }
  GE_RETURN_IF_ERROR(errors.status);
  return ParseBinary(parsed->SerializeAsString(), message);
}

// TorchAir dumps a GraphDef with no ModelDef around it.
absl::Status ParseDump(std::string_view text, wire::ModelDef& model) {
  GE_RETURN_IF_ERROR(ParseText(text, "ModelDef", model));
  if (!model.graph().empty()) return absl::OkStatus();
  return ParseText(text, "GraphDef", *model.add_graph());
}

// Newer .om files keep the names and the string values of attributes in tables.
class AttributeTables {
 public:
  explicit AttributeTables(const WireAttributes& model)
      : names_(Find(model, "attr_name_enum").list()),
        values_(Find(model, "attr_value_enum").list()),
        is_string_(Find(model, "attrs_use_string_value").list()) {}

  absl::Status Expand(wire::GraphDef& graph) {
    for (wire::OpDef& op : *graph.mutable_op()) {
      Expand(*op.mutable_attr());
      for (auto& desc : *op.mutable_input_desc()) Expand(*desc.mutable_attr());
      for (auto& desc : *op.mutable_output_desc()) Expand(*desc.mutable_attr());
    }
    return status_;
  }

 private:
  void Expand(WireAttributes& attributes) {
    for (wire::Attribute& attribute : attributes) {
      wire::AttrDef& value = *attribute.mutable_value();
      if (value.has_t())
        Expand(*value.mutable_t()->mutable_desc()->mutable_attr());
      if (!attribute.key().starts_with('\0')) continue;
      const uint64_t index = IndexOf(attribute.key());
      attribute.set_key(At(names_, index));
      if (std::cmp_less(index, is_string_.b_size()) &&
          is_string_.b(static_cast<int>(index))) {
        ExpandStrings(value);
      }
    }
  }

  void ExpandStrings(wire::AttrDef& value) {
    if (!value.has_list()) return value.set_s(At(values_, value.i()));
    wire::AttrDef::ListValue strings;
    for (const int64_t i : value.list().i()) strings.add_s(At(values_, i));
    *value.mutable_list() = std::move(strings);
  }

  // After the NUL come digits in base 127, the lowest first, each plus 1.
  static uint64_t IndexOf(std::string_view key) {
    uint64_t index = 0;
    for (size_t i = key.size() - 1; i > 0; --i) {
      index = index * 127 + static_cast<uint8_t>(key[i]) - 1;
    }
    return index;
  }

  std::string At(const wire::AttrDef::ListValue& table, uint64_t index) {
    if (std::cmp_greater_equal(index, table.s_size())) {
      status_.Update(
          DataLoss("the .om file is damaged: an attribute refers to entry ",
                   index, " of a table of ", table.s_size()));
      return "";
    }
    const std::string& text = table.s(static_cast<int>(index));
    // Each use is a copy, so a small file could otherwise fill all memory.
    if ((expanded_bytes_ += std::ssize(text)) <= kMaxExpandedBytes) return text;
    status_.Update(ResourceExhausted("its attributes expand to over 1 GiB"));
    return "";
  }

  const wire::AttrDef::ListValue& names_;
  const wire::AttrDef::ListValue& values_;
  const wire::AttrDef::ListValue& is_string_;
  int64_t expanded_bytes_ = 0;
  absl::Status status_;
};

// The partitions of one model, by type. Takes them and their table off `rest`.
absl::StatusOr<std::map<uint64_t, FileBytes>> TakePartitions(FileBytes& rest,
                                                             bool is_wide) {
  // The count, and an entry's type, offset and size, take a field each.
  const size_t field = is_wide ? 8 : 4;
  GE_ASSIGN_OR_RETURN(const std::string start, rest.ReadString(0, field));
  const uint64_t count = LoadLittleEndian(start.substr(0, 4));
  GE_ASSIGN_OR_RETURN(const std::string table,
                      rest.ReadString(field, 3 * field * count));
  rest = rest.Slice(field + table.size());
  std::map<uint64_t, FileBytes> partitions;
  uint64_t end = 0;
  for (uint64_t i = 0; i < count; ++i) {
    const std::string entry = table.substr(3 * field * i, 3 * field);
    const uint64_t offset = LoadLittleEndian(entry.substr(field, field));
    const uint64_t size = LoadLittleEndian(entry.substr(2 * field, field));
    GE_ASSIGN_OR_RETURN(partitions[LoadLittleEndian(entry.substr(0, 4))],
                        rest.Part(offset, size));
    end = std::max(end, offset + size);
  }
  rest = rest.Slice(end);
  return partitions;
}

absl::StatusOr<StoredModel> TakeOmModel(FileBytes& rest, bool is_wide) {
  constexpr uint64_t kModelDef = 0;
  constexpr uint64_t kWeights = 1;
  GE_ASSIGN_OR_RETURN(auto partitions, TakePartitions(rest, is_wide));
  StoredModel model;
  model.weights = partitions[kWeights];
  GE_ASSIGN_OR_RETURN(const SharedBytes definition,
                      partitions[kModelDef].Read());
  GE_RETURN_IF_ERROR(ParseBinary(definition.view, *model.proto));
  const int64_t compression =
      Find(model.proto->attr(), "om_compress_version").i();
  if (compression == 0) return model;
  if (compression != 1) {
    return Unimplemented("the .om file compresses its attributes in version ",
                         compression, "; only version 1 is known");
  }
  AttributeTables tables(model.proto->attr());
  for (wire::GraphDef& graph : *model.proto->mutable_graph()) {
    GE_RETURN_IF_ERROR(tables.Expand(graph));
  }
  return model;
}

absl::StatusOr<std::vector<StoredModel>> ReadOm(FileBytes rest) {
  constexpr uint64_t kHeaderSize = 256;
  constexpr uint64_t kVersion1 = 0x10000000;
  constexpr uint64_t kVersion2 = 0x20000000;
  GE_ASSIGN_OR_RETURN(const std::string header,
                      rest.ReadString(0, kHeaderSize));
  const auto number = [&](size_t offset, size_t size) {
    return LoadLittleEndian(header.substr(offset, size));
  };
  const uint64_t header_size = number(4, 4);
  const uint64_t version = number(8, 4);
  const bool is_encrypted = number(80, 1) != 0;
  const uint64_t model_count = version == kVersion1 ? 1 : number(156, 4);
  const bool is_wide = number(184, 8) != 0;
  if (header_size != kHeaderSize ||
      (version != kVersion1 && version != kVersion2)) {
    return Unimplemented("expected an .om header of version 1 or 2 and ",
                         kHeaderSize, " bytes, got version ", version >> 28,
                         " and ", header_size, " bytes");
  }
  if (is_encrypted) return Unimplemented("the .om file is encrypted");
  rest = rest.Slice(kHeaderSize);
  std::vector<StoredModel> models;
  do {
    GE_ASSIGN_OR_RETURN(models.emplace_back(), TakeOmModel(rest, is_wide));
    if (models.back().proto->graph().empty()) {
      return InvalidArgument("the .om file holds no graph");
    }
  } while (models.size() < model_count);
  return models;
}

}  // namespace

bool LooksLikeModel(std::string_view bytes) {
  return bytes.starts_with(kOmMagic) || LooksLikeDump(bytes) ||
         LooksLikeBinary(bytes);
}

absl::StatusOr<std::vector<StoredModel>> ReadContainer(const FileBytes& file) {
  GE_ASSIGN_OR_RETURN(const std::string start,
                      file.Slice(0, kOmMagic.size()).ReadString());
  if (start == kOmMagic) return ReadOm(file);
  GE_ASSIGN_OR_RETURN(const SharedBytes whole, file.Read());
  const std::string_view bytes = whole.view;
  std::vector<StoredModel> models(1);
  wire::ModelDef& model = *models[0].proto;
  GE_RETURN_IF_ERROR(LooksLikeDump(bytes) ? ParseDump(WithoutMark(bytes), model)
                                          : ParseBinary(bytes, model));
  if (model.graph().empty() || model.graph(0).op().empty()) {
    return InvalidArgument("expected a GraphEngine graph, but found no nodes");
  }
  return models;
}

}  // namespace ge::ascend
