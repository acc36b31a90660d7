#include "adapters/onnx/wire.h"

#include <algorithm>
#include <string_view>
#include <unordered_map>
#include <unordered_set>

#include "adapters/tensor/onnx_tensor.h"
#include "base/limits.h"

namespace ge::onnx {
namespace {

using Names = std::vector<std::string_view>;

// Exporters write these for "any size", so two of them need not be equal.
bool IsPlaceholder(std::string_view name) {
  return name.find_first_not_of("?*-_ ") == std::string_view::npos ||
         name == "-1" || name == "None" || name == "none" || name == "unk" ||
         name == "unknown" || name == "dynamic";
}

ir::Dim ReadDim(const wire::TensorShapeProto::Dimension& dim) {
  if (dim.has_dim_value() && dim.dim_value() >= 0) return dim.dim_value();
  if (IsPlaceholder(dim.dim_param())) return {};
  return ir::Dim::Symbol(dim.dim_param());
}

absl::StatusOr<ir::ValueType> ReadTensorType(
    const wire::TypeProto::Tensor& proto) {
  ir::ValueType type;
  GE_ASSIGN_OR_RETURN(type.dtype, DataTypeFromOnnx(proto.elem_type()));
  if (!proto.has_shape()) return type;
  std::vector<int64_t> known;
  type.shape.emplace();
  for (const auto& dim : proto.shape().dim()) {
    const ir::Dim& added = type.shape->emplace_back(ReadDim(dim));
    known.push_back(added.is_constant() ? added.value() : 1);
  }
  GE_RETURN_IF_ERROR(CountElements(known).status());
  return type;
}

void AppendReads(const wire::NodeProto& node, Names& reads);

// The names that `graph` takes from the graphs around it.
void AppendOuterReads(const wire::GraphProto& graph, Names& reads) {
  std::unordered_set<std::string_view> own;
  Names all;
  for (const auto& input : graph.input()) own.insert(input.name());
  for (const auto& tensor : graph.initializer()) own.insert(tensor.name());
  for (const auto& node : graph.node()) {
    own.insert(node.output().begin(), node.output().end());
    AppendReads(node, all);
  }
  for (const auto& output : graph.output()) all.push_back(output.name());
  for (const std::string_view name : all) {
    if (!own.contains(name)) reads.push_back(name);
  }
}

void AppendReads(const wire::NodeProto& node, Names& reads) {
  reads.insert(reads.end(), node.input().begin(), node.input().end());
  for (const auto& attribute : node.attribute()) {
    if (attribute.has_g()) AppendOuterReads(attribute.g(), reads);
    for (const auto& graph : attribute.graphs()) AppendOuterReads(graph, reads);
  }
}

}  // namespace

absl::StatusOr<ir::ValueType> ReadType(const wire::TypeProto& proto) {
  if (proto.has_tensor_type()) return ReadTensorType(proto.tensor_type());
  if (proto.has_sequence_type()) {
    GE_ASSIGN_OR_RETURN(ir::ValueType type,
                        ReadType(proto.sequence_type().elem_type()));
    if (!type.is_tensor()) return Unimplemented("sequences hold only tensors");
    type.is_sequence = true;
    return type;
  }
  if (proto.has_optional_type()) {
    GE_ASSIGN_OR_RETURN(ir::ValueType type,
                        ReadType(proto.optional_type().elem_type()));
    type.is_optional = true;
    return type;
  }
  if (proto.value_case() == wire::TypeProto::VALUE_NOT_SET) {
    return InvalidArgument("its type is missing");
  }
  return Unimplemented(
      "sparse tensors, opaque types and nested maps are not supported");
}

absl::StatusOr<MapTypes> ReadMapType(const wire::TypeProto::Map& proto) {
  GE_ASSIGN_OR_RETURN(const DataType keys, DataTypeFromOnnx(proto.key_type()));
  GE_ASSIGN_OR_RETURN(const ir::ValueType values, ReadType(proto.value_type()));
  return MapTypes{ir::ValueType::Tensor(keys, ir::Dims(1)),
                  ir::ValueType::Tensor(values.dtype, ir::Dims(1))};
}

std::unordered_set<std::string_view> NamesRead(const wire::GraphProto& graph) {
  Names reads;
  for (const auto& node : graph.node()) AppendReads(node, reads);
  for (const auto& output : graph.output()) reads.push_back(output.name());
  return {reads.begin(), reads.end()};
}

int KindOf(const wire::AttributeProto& attribute) {
  using Kind = wire::AttributeProto;
  if (attribute.type() != Kind::UNDEFINED) return attribute.type();
  if (attribute.has_f()) return Kind::FLOAT;
  if (attribute.has_i()) return Kind::INT;
  if (attribute.has_s()) return Kind::STRING;
  if (attribute.has_t()) return Kind::TENSOR;
  if (attribute.has_g()) return Kind::GRAPH;
  if (attribute.floats_size() > 0) return Kind::FLOATS;
  return attribute.strings_size() > 0 ? Kind::STRINGS : Kind::INTS;
}

bool HoldsMessages(const wire::AttributeProto& attribute) {
  return !attribute.tensors().empty() || !attribute.sparse_tensors().empty() ||
         !attribute.type_protos().empty() || !attribute.graphs().empty();
}

// Depth first, with a stack of our own: chains can be longer than the call
// stack allows.
absl::StatusOr<std::vector<const wire::NodeProto*>> SortNodes(
    const WireNodes& nodes) {
  std::unordered_map<std::string_view, int> producers;
  for (int i = 0; i < nodes.size(); ++i) {
    for (const std::string& name : nodes[i].output()) {
      if (!name.empty()) producers.emplace(name, i);
    }
  }
  enum class Mark { kNew, kOpen, kPlaced };
  struct Visit {
    int node;
    Names unseen;
  };
  std::vector<Mark> marks(nodes.size(), Mark::kNew);
  std::vector<Visit> path;
  const auto open = [&](int node) {
    if (marks[node] != Mark::kNew) return;
    marks[node] = Mark::kOpen;
    AppendReads(nodes[node], path.emplace_back(Visit{node}).unseen);
  };
  std::vector<const wire::NodeProto*> order;
  for (int root = 0; root < nodes.size(); ++root) {
    for (open(root); !path.empty();) {
      auto& [node, unseen] = path.back();
      if (unseen.empty()) {
        marks[node] = Mark::kPlaced;
        order.push_back(&nodes[node]);
        path.pop_back();
        continue;
      }
      const auto producer = producers.find(unseen.back());
      unseen.pop_back();
      if (producer == producers.end()) continue;
      if (marks[producer->second] == Mark::kOpen) {
        return InvalidArgument("value ", Quoted(producer->first),
                               " depends on itself");
      }
      open(producer->second);
    }
  }
  return order;
}

}  // namespace ge::onnx
