#include <climits>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <variant>
#include <vector>

#include "base/checked_math.h"
#include "base/memory.h"
#include "graph/stored_constant.h"
#include "ir/ge_file/model_message.h"
#include "ir/ops/structural.h"
#include "ir/restore.h"
#include "proto/gearshift_ir.pb.h"

namespace ge::ir {
namespace {

namespace wire = gearshift::ir;

void EncodeShape(const Dims& dims, wire::Shape& out) {
  for (const Dim& dim : dims) out.add_dims(ToString(dim));
}

void EncodeType(const ValueType& type, wire::Type& out) {
  out.set_data_type(type.dtype);
  if (type.shape) EncodeShape(*type.shape, *out.mutable_shape());
  out.set_is_sequence(type.is_sequence);
  out.set_is_optional(type.is_optional);
  out.set_format(type.format);
  if (type.storage) {
    EncodeShape(type.storage->shape, *out.mutable_storage_shape());
    out.set_storage_format(type.storage->format);
  }
  out.set_size(type.size);
}

void EncodeDesc(const GeTensorDesc& desc, wire::Descriptor& out) {
  out.set_name(desc.GetName());
  out.set_data_type(desc.GetDataType());
  for (const int64_t dim : desc.dims()) out.add_shape(dim);
  out.set_format(desc.GetFormat());
  out.set_has_origin_shape(desc.IsOriginShapeInitialized());
  const GeShape origin = desc.GetOriginShape();
  for (const int64_t dim : origin.dims()) out.add_origin_shape(dim);
  out.set_origin_format(desc.GetOriginFormat());
  out.set_size(desc.GetSize());
}

class Encoder {
 public:
  uint64_t Fingerprint(const Graph& graph) && {
    reads_data_ = false;
    AddGraph(graph);
    return Checksum(model_.SerializeAsString());
  }

  absl::StatusOr<EncodedModel> Encode(const Graph& graph,
                                      const Compilation* compilation) && {
    if (compilation != nullptr) AddSmallWeights(graph);
    AddGraph(graph);
    if (compilation != nullptr) AddCompilation(*compilation);
    GE_RETURN_IF_ERROR(status_);
    if (model_.ByteSizeLong() > INT_MAX) {
      return ResourceExhausted(
          "the graph takes over 2 GiB without its weights");
    }
    encoded_.message = model_.SerializeAsString();
    return std::move(encoded_);
  }

 private:
  // Gives each value of one graph the next number.
  class Numbering {
   public:
    explicit Numbering(const Graph& graph) : numbers_(graph.id_limit()) {}

    void Define(const Value& value, wire::Value& out) {
      numbers_[value.id()] = count_++;
      out.set_name(value.name);
      if (value.is_input() || NeedsStatedType(value)) {
        EncodeType(value.type, *out.mutable_type());
      }
    }
    int64_t Of(const Value* value) const {
      return value != nullptr ? numbers_[value->id()] : -1;
    }

   private:
    std::vector<int64_t> numbers_;
    int64_t count_ = 0;
  };

  // Keeps them together, away from the large ones that a run does not read.
  void AddSmallWeights(const Graph& graph) {
    constexpr int64_t kMaxElements = 1 << 13;
    for (const Value* value : graph.constants()) {
      if (value->type.ElementCount().value() <= kMaxElements) {
        AddWeight(value->constant(), value->name);
      }
    }
    for (const Node& node : graph.nodes()) {
      if (const auto* fused = node.As<Fused>()) AddSmallWeights(*fused->body);
    }
  }

  void AddCompilation(const Compilation& compilation) {
    wire::Compilation& out = *model_.mutable_compilation();
    out.set_target(compilation.target);
    current_ = out.mutable_model();
    AddSmallWeights(compilation.graph);
    AddGraph(compilation.graph);
    std::map<std::pair<int64_t, std::string_view>, ConstantPtr> in_order;
    for (const auto& [weight, form, packed] : compilation.packed) {
      const auto found = weights_.find(weight.get());
      if (found != weights_.end()) in_order[{found->second, form}] = packed;
    }
    for (const auto& [key, packed] : in_order) {
      wire::Compilation::Packed& added = *out.add_packed();
      added.set_weight(key.first);
      added.set_form(std::string(key.second));
      added.set_packed(AddWeight(packed, key.second));
    }
  }

  // These two give the index of what they added.
  int64_t AddGraph(const Graph& graph) {
    wire::Graph out;
    Numbering numbering(graph);
    out.set_name(graph.name);
    for (const auto& [key, value] : graph.metadata) {
      wire::Graph::Property& property = *out.add_metadata();
      property.set_key(key);
      property.set_value(value);
    }
    for (const auto& [value, fallback] : graph.inputs()) {
      wire::Input& input = *out.add_inputs();
      numbering.Define(*value, *input.mutable_value());
      if (fallback) input.set_default_weight(AddWeight(fallback, value->name));
    }
    for (const Value* value : graph.constants()) {
      wire::Constant& constant = *out.add_constants();
      numbering.Define(*value, *constant.mutable_value());
      constant.set_weight(AddWeight(value->constant(), value->name));
    }
    for (const Node& node : graph.nodes()) {
      EncodeNode(node, numbering, *out.add_nodes());
    }
    for (const auto& [name, value] : graph.outputs()) {
      wire::Output& output = *out.add_outputs();
      output.set_name(name);
      output.set_value(numbering.Of(value));
    }
    *current_->add_graphs() = std::move(out);
    return current_->graphs_size() - 1;
  }

  int64_t AddWeight(const ConstantPtr& constant, std::string_view name) {
    const auto [entry, is_new] =
        weights_.try_emplace(constant.get(), std::ssize(weights_));
    if (!is_new) return entry->second;
    wire::Weight& weight = *current_->add_weights();
    EncodeDesc(constant->desc(), *weight.mutable_desc());
    if (!constant->has_data()) return entry->second;
    if (!reads_data_) {
      Identify(constant, *weight.mutable_data());
    } else if (const auto data = PeekAt(constant); data.ok()) {
      PlaceData(constant, *data, *weight.mutable_data());
    } else {
      status_.Update(WithContext(data.status(), "weight " + Quoted(name)));
    }
    return entry->second;
  }

  static void Identify(const ConstantPtr& constant, wire::Weight::Data& out) {
    const ConstantSourcePtr source = SourceOf(constant);
    if (!source) return;
    out.set_offset(source->number);
    out.set_checksum(reinterpret_cast<uintptr_t>(source->compiled_file.get()));
  }

  void PlaceData(const ConstantPtr& weight, const Buffer& data,
                 wire::Weight::Data& out) {
    const EncodedModel::Piece piece = {RoundUp(encoded_.data_size, kAlignment),
                                       weight};
    out.set_offset(piece.offset);
    out.set_length(data.size());
    out.set_checksum(
        Checksum({reinterpret_cast<const char*>(data.data()), data.size()}));
    encoded_.pieces.push_back(piece);
    encoded_.data_size = piece.offset + std::ssize(data);
  }

  void EncodeNode(const Node& node, Numbering& numbering, wire::Node& out) {
    out.set_op(std::string(node.op().name()));
    for (const Attribute& attribute : node.op().attributes()) {
      wire::Attribute& added = *out.add_attributes();
      added.set_name(attribute.name);
      std::visit([&](const auto& value) { Set(value, added); },
                 attribute.value);
    }
    for (const Value* operand : node.operands()) {
      out.add_operands(numbering.Of(operand));
    }
    for (const Value* result : node.results()) {
      numbering.Define(*result, *out.add_results());
    }
    out.set_name(node.name);
    for (const std::string& source : node.sources) out.add_sources(source);
  }

  static void Set(int64_t value, wire::Attribute& out) {
    out.set_integer(value);
  }
  static void Set(double value, wire::Attribute& out) { out.set_number(value); }
  static void Set(const std::string& value, wire::Attribute& out) {
    out.set_text(value);
  }
  static void Set(const std::vector<int64_t>& values, wire::Attribute& out) {
    out.mutable_integers()->mutable_values()->Add(values.begin(), values.end());
  }
  static void Set(const std::vector<double>& values, wire::Attribute& out) {
    out.mutable_numbers()->mutable_values()->Add(values.begin(), values.end());
  }
  static void Set(const std::vector<std::string>& values,
                  wire::Attribute& out) {
    out.mutable_strings()->mutable_values()->Add(values.begin(), values.end());
  }
  static void Set(const Dims& dims, wire::Attribute& out) {
    EncodeShape(dims, *out.mutable_dims());
  }
  void Set(const GraphPtr& graph, wire::Attribute& out) {
    out.set_graph(AddGraph(*graph));
  }

  wire::Model model_;
  wire::Model* current_ = &model_;  // Or that of its compilation.
  bool reads_data_ = true;
  EncodedModel encoded_;
  std::unordered_map<const Constant*, int64_t> weights_;
  absl::Status status_;
};

}  // namespace

absl::StatusOr<EncodedModel> EncodeModel(const Graph& graph,
                                         const Compilation* compilation) {
  return Encoder().Encode(graph, compilation);
}

uint64_t Fingerprint(const Graph& graph) {
  return Encoder().Fingerprint(graph);
}

}  // namespace ge::ir
