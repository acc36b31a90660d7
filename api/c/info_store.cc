#include "api/c/info_store.h"

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/c/descriptors.h"
#include "api/cpp/border.h"

namespace ge::api {

template <typename T>
T* InfoStore::Keep(T object) {
  objects_.push_back(std::make_shared<T>(std::move(object)));
  return static_cast<T*>(objects_.back().get());
}

const char* InfoStore::KeepText(const std::string& text) {
  return text.empty() ? "" : Keep(text)->c_str();
}

absl::StatusOr<const GsValueInfo* const*> InfoStore::AddValues(
    const std::vector<ValueInfo>& values) {
  std::vector<const GsValueInfo*> list;
  for (const ValueInfo& value : values) {
    auto* desc = Keep<GsTensorDesc>(GS_TENSOR_DESC_INIT);
    GE_RETURN_IF_ERROR(WriteDesc(value.desc, desc));
    list.push_back(Keep(
        GsValueInfo{KeepText(value.name), desc, KeepTexts(value.dim_names),
                    value.is_sequence, value.is_optional, value.has_default}));
  }
  return Keep(std::move(list))->data();
}

absl::StatusOr<const GsSignature*> InfoStore::Add(
    const std::vector<ValueInfo>& inputs,
    const std::vector<ValueInfo>& outputs) {
  GsSignature signature = {.input_count = inputs.size(),
                           .output_count = outputs.size()};
  GE_ASSIGN_OR_RETURN(signature.inputs, AddValues(inputs));
  GE_ASSIGN_OR_RETURN(signature.outputs, AddValues(outputs));
  return Keep(signature);
}

absl::StatusOr<const GsGraphInfo*> InfoStore::Add(const Graph& graph) {
  GsGraphInfo info = {};
  GE_ASSIGN_OR_RETURN(info.signature, Add(graph.inputs(), graph.outputs()));

  GE_ASSIGN_OR_RETURN(const auto all_nodes, FromPublic(graph.ListNodes()));
  std::vector<const GsNodeInfo*> nodes;
  for (const NodeInfo& node : all_nodes) {
    GE_ASSIGN_OR_RETURN(const auto* signature, Add(node.inputs, node.outputs));
    nodes.push_back(
        Keep(GsNodeInfo{KeepText(node.name), KeepText(node.op), signature}));
  }
  info.node_count = nodes.size();
  info.nodes = Keep(std::move(nodes))->data();

  std::vector<const GsUnsupportedOp*> gaps;
  for (const UnsupportedOp& gap : graph.unsupported()) {
    gaps.push_back(Keep(
        GsUnsupportedOp{KeepText(gap.op), KeepText(gap.reason), gap.count}));
  }
  info.unsupported_count = gaps.size();
  info.unsupported = Keep(std::move(gaps))->data();
  return Keep(info);
}

const char* const* InfoStore::KeepTexts(const std::vector<std::string>& texts) {
  std::vector<const char*> kept;
  for (const std::string& text : texts) kept.push_back(KeepText(text));
  return Keep(std::move(kept))->data();
}

const GsPlacement* InfoStore::AddPlacement(const Model& model) {
  std::vector<const GsNodePlacement*> nodes;
  for (const NodePlacement& node : model.placement()) {
    nodes.push_back(Keep(GsNodePlacement{
        KeepText(node.node), KeepText(node.op), KeepText(node.device),
        KeepText(node.reason), node.sources.size(), KeepTexts(node.sources)}));
  }
  return Keep(GsPlacement{model.placement().size(),
                          Keep(std::move(nodes))->data(), model.notes().size(),
                          KeepTexts(model.notes())});
}

const GsMetadata* InfoStore::AddMetadata(const Metadata& metadata) {
  std::vector<const GsMetadataEntry*> entries;
  for (const auto& [key, value] : metadata) {
    entries.push_back(Keep(
        GsMetadataEntry{key.c_str(), key.size(), value.c_str(), value.size()}));
  }
  return Keep(GsMetadata{metadata.size(), Keep(std::move(entries))->data()});
}

}  // namespace ge::api
