#include "api/c/info_store.h"

#include <memory>
#include <string>
#include <type_traits>
#include <utility>
#include <variant>
#include <vector>

#include "api/c/border.h"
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

template <typename T>
const T* const* InfoStore::KeepAll(std::vector<T> objects) {
  std::vector<const T*> list;
  for (const T& object : *Keep(std::move(objects))) list.push_back(&object);
  return Keep(std::move(list))->data();
}

absl::StatusOr<GsValueInfo*> InfoStore::AddValue(const ValueInfo& value) {
  auto* desc = Keep<GsTensorDesc>(GS_TENSOR_DESC_INIT);
  GE_RETURN_IF_ERROR(WriteDesc(value.desc, desc));
  return Keep(GsValueInfo{KeepText(value.name), desc,
                          KeepTexts(value.dim_names), value.is_sequence,
                          value.is_optional, value.has_default});
}

absl::StatusOr<GsValueInfo*> InfoStore::AddValue(const ValueView& value) {
  GE_ASSIGN_OR_RETURN(GsValueInfo* const info, AddValue(value.info()));
  info->id = value.id();
  info->handle = static_cast<GsValue>(static_cast<Value>(value));
  info->is_constant = value.is_constant() ? 1 : 0;
  return info;
}

absl::StatusOr<const GsValueInfo* const*> InfoStore::AddValues(
    const std::vector<ValueInfo>& values) {
  std::vector<const GsValueInfo*> list;
  for (const ValueInfo& value : values) {
    GE_ASSIGN_OR_RETURN(list.emplace_back(), AddValue(value));
  }
  return Keep(std::move(list))->data();
}

absl::StatusOr<const GsValueInfo* const*> InfoStore::AddValues(
    const std::vector<ValueView>& views, std::vector<GsValueInfo*>& values) {
  std::vector<const GsValueInfo*> list;
  for (const ValueView& view : views) {
    GsValueInfo* absent = nullptr;
    GsValueInfo*& info = view.is_present() ? values[view.id()] : absent;
    if (info == nullptr) {
      GE_ASSIGN_OR_RETURN(info, AddValue(view));
    }
    list.push_back(info);
  }
  return Keep(std::move(list))->data();
}

GsAttribute InfoStore::AddAttribute(const Attribute& attribute) {
  GsAttribute made = {KeepText(attribute.name),
                      static_cast<GsAttributeType>(attribute.value.index()),
                      nullptr, 1};
  const auto point_to = [&]<typename T>(const T& value) {
    if constexpr (std::is_arithmetic_v<T>) {
      made.values = Keep(value);
    } else if constexpr (std::is_same_v<T, std::string>) {
      made.values = KeepText(value);
    } else if constexpr (std::is_same_v<T, Graph>) {
      made.values = objects_.emplace_back(new GsGraph{value}).get();
    } else if constexpr (std::is_same_v<T, Tensor>) {
      made.values = Keep(GsTensor{value});
    } else if constexpr (std::is_same_v<T, std::vector<std::string>>) {
      made.values = KeepTexts(value);
      made.count = value.size();
    } else {
      made.values = Keep(value)->data();
      made.count = value.size();
    }
  };
  std::visit(point_to, attribute.value);
  return made;
}

absl::StatusOr<GsNodeInfo*> InfoStore::AddNode(
    const NodeView& node, std::vector<GsValueInfo*>& values) {
  GsSignature signature = {.input_count = node.operands().size(),
                           .output_count = node.results().size()};
  GE_ASSIGN_OR_RETURN(signature.inputs, AddValues(node.operands(), values));
  GE_ASSIGN_OR_RETURN(signature.outputs, AddValues(node.results(), values));
  GE_ASSIGN_OR_RETURN(const auto all, FromPublic(node.Attributes()));
  std::vector<GsAttribute> attributes;
  for (const Attribute& each : all) attributes.push_back(AddAttribute(each));
  GsNodeInfo* info =
      Keep(GsNodeInfo{KeepText(node.name()), KeepText(node.op()),
                      Keep(signature), node.id(), signature.outputs[0]->handle,
                      all.size(), Keep(std::move(attributes))->data()});
  for (const ValueView& y : node.results()) values[y.id()]->producer = info;
  return info;
}

void InfoStore::AddUsers(const GraphView& view,
                         const std::vector<const GsNodeInfo*>& nodes,
                         const std::vector<GsValueInfo*>& values) {
  auto& users =
      *Keep(std::vector<std::vector<const GsNodeInfo*>>(values.size()));
  for (const NodeView& node : view.nodes()) {
    for (const ValueView& operand : node.operands()) {
      if (!operand.is_present()) continue;
      std::vector<const GsNodeInfo*>& list = users[operand.id()];
      if (list.empty() || list.back()->id != node.id())
        list.push_back(nodes[node.id()]);
    }
  }
  for (size_t id = 0; id < values.size(); ++id) {
    values[id]->user_count = users[id].size();
    values[id]->users = users[id].data();
  }
}

GsOpSchema InfoStore::AddSchema(const OpSchema& schema) {
  std::vector<GsOperandSchema> operands;
  for (const OperandSchema& x : schema.operands) {
    operands.push_back({KeepText(x.name), x.is_optional, x.is_variadic});
  }
  std::vector<GsAttributeSchema> attributes;
  for (const auto& [name, kind, fallback, meaning, choices] :
       schema.attributes) {
    attributes.push_back(
        {KeepText(name), static_cast<GsAttributeType>(kind),
         fallback ? Keep(AddAttribute({name, *fallback})) : nullptr,
         KeepText(meaning), choices.size(), KeepTexts(choices)});
  }
  std::vector<GsKernelInfo> kernels;
  for (const auto& [name, target, precision, layout] : schema.kernels) {
    kernels.push_back({KeepText(name), KeepText(target), precision, layout});
  }
  return {KeepText(schema.name), KeepText(schema.meaning), operands.size(),
          KeepAll(operands),     attributes.size(),        KeepAll(attributes),
          kernels.size(),        KeepAll(kernels)};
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

absl::StatusOr<const GsGraphInfo*> InfoStore::Add(const Graph& graph,
                                                  const GraphView& view) {
  std::vector<GsValueInfo*> values(view.value_count());
  GsSignature signature = {.input_count = view.inputs().size(),
                           .output_count = view.outputs().size()};
  GE_ASSIGN_OR_RETURN(signature.inputs, AddValues(view.inputs(), values));
  std::vector<const GsNodeInfo*> nodes;
  for (const NodeView& node : view.nodes()) {
    GE_ASSIGN_OR_RETURN(nodes.emplace_back(), AddNode(node, values));
  }
  GE_RETURN_IF_ERROR(AddValues(view.outputs(), values).status());
  AddUsers(view, nodes, values);
  // One value can be an output under two names.
  std::vector<GsValueInfo> outputs;
  for (const ValueView& output : view.outputs()) {
    outputs.emplace_back(*values[output.id()]).name = KeepText(output.name());
  }
  signature.outputs = KeepAll(std::move(outputs));
  GsGraphInfo info = {.signature = Keep(signature),
                      .value_count = values.size()};
  info.values = Keep(std::move(values))->data();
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
