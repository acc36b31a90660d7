#include "adapters/onnx/metadata.h"

#include <set>
#include <string_view>
#include <utility>
#include <vector>

#include "adapters/tensor/onnx_tensor.h"

namespace ge::onnx {
namespace {

using Entry = std::pair<std::string_view, std::string_view>;

// In the order of their claim to a key.
std::vector<Entry> ListEntries(const wire::ModelProto& model) {
  std::vector<Entry> entries;
  for (const auto* properties :
       {&model.metadata_props(), &model.graph().metadata_props()}) {
    for (auto at = properties->rbegin(); at != properties->rend(); ++at) {
      entries.emplace_back(at->key(), at->value());
    }
  }
  if (!model.doc_string().empty()) {
    entries.emplace_back("doc_string", model.doc_string());
  }
  if (!model.graph().doc_string().empty()) {
    entries.emplace_back("graph_doc_string", model.graph().doc_string());
  }
  return entries;
}

std::string SpellElement(int64_t number) {
  const DataType dtype = DataTypeFromOnnx(number).value_or(DT_UNDEFINED);
  if (dtype == DT_FLOAT || dtype == DT_DOUBLE)
    return dtype == DT_FLOAT ? "float" : "double";
  if (dtype == DT_FLOAT8_E8M0) return "float8e8m0";
  if (dtype == DT_FLOAT4_E2M1) return "float4e2m1";
  std::string name = ToString(dtype);
  std::erase(name, '_');
  return name;
}

// Empty if the type is not stated.
std::string SpellType(const wire::TypeProto& type) {
  if (type.has_tensor_type())
    return StrCat("tensor(", SpellElement(type.tensor_type().elem_type()), ")");
  if (type.has_sequence_type())
    return StrCat("seq(", SpellType(type.sequence_type().elem_type()), ")");
  if (type.has_optional_type())
    return StrCat("optional(", SpellType(type.optional_type().elem_type()),
                  ")");
  if (!type.has_map_type()) return "";
  return StrCat("map(", SpellElement(type.map_type().key_type()), ",",
                SpellType(type.map_type().value_type()), ")");
}

ir::Declarations::Value ReadDeclaration(const wire::ValueInfoProto& info) {
  ir::Declarations::Value value = {info.name(), SpellType(info.type())};
  const wire::TypeProto::Tensor& tensor = info.type().tensor_type();
  if (!tensor.has_shape()) return value;
  value.shape.emplace();
  for (const auto& dim : tensor.shape().dim()) {
    ir::Declarations::Extent& extent = value.shape->emplace_back();
    if (dim.has_dim_value() && dim.dim_value() >= 0)
      extent = int64_t{dim.dim_value()};
    if (dim.has_dim_param()) extent = dim.dim_param();
  }
  return value;
}

}  // namespace

ir::Declarations ReadDeclarations(const wire::ModelProto& model) {
  ir::Declarations all = {
      .producer = model.producer_name(),
      .domain = model.domain(),
      .version = model.has_model_version() ? model.model_version() : INT64_MAX,
      .description = model.doc_string(),
      .graph_description = model.graph().doc_string()};
  for (const auto& input : model.graph().input())
    all.inputs.push_back(ReadDeclaration(input));
  for (const auto& output : model.graph().output())
    all.outputs.push_back(ReadDeclaration(output));
  for (const auto& entry : model.metadata_props())
    all.properties[entry.key()] = entry.value();
  return all;
}

std::map<std::string, std::string> ReadMetadata(const wire::ModelProto& model) {
  std::map<std::string, std::string> metadata;
  std::set<Entry> seen;
  std::vector<Entry> displaced;
  for (const Entry& entry : ListEntries(model)) {
    if (seen.insert(entry).second && !metadata.emplace(entry).second) {
      displaced.push_back(entry);
    }
  }
  // Only now, so that a suffix never takes a key that the model uses.
  std::map<std::string_view, int64_t> last_suffixes;
  for (const auto& [key, value] : displaced) {
    int64_t& suffix = last_suffixes.try_emplace(key, 1).first->second;
    while (!metadata.emplace(StrCat(key, ".", ++suffix), value).second)
      continue;
  }
  return metadata;
}

}  // namespace ge::onnx
