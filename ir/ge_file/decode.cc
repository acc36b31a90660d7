#include <algorithm>
#include <climits>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/limits.h"
#include "base/memory.h"
#include "graph/stored_constant.h"
#include "ir/ge_file/model_message.h"
#include "ir/ops/registry.h"
#include "ir/restore.h"
#include "ir/text/types.h"
#include "ir/verifier.h"
#include "proto/arena_message.h"
#include "proto/gearshift_ir.pb.h"

namespace ge::ir {
namespace {

namespace wire = gearshift::ir;

template <typename Repeated>
auto ToVector(const Repeated& items) {
  return std::vector(items.begin(), items.end());
}

template <typename T>
absl::StatusOr<T> At(const std::vector<T>& items, int64_t index,
                     std::string_view kind) {
  if (index >= 0 && index < std::ssize(items)) return items[index];
  return InvalidArgument("expected a ", kind, " number below ", items.size(),
                         ", got ", index);
}

absl::StatusOr<Dims> DecodeShape(const wire::Shape& shape) {
  Dims dims;
  for (const std::string& dim : shape.dims()) {
    text::Scanner in(dim);
    dims.push_back(text::ReadDim(in));
    if (!in.ok() || !in.AtEnd()) {
      return InvalidArgument("expected a dimension, got ", Quoted(dim));
    }
  }
  return dims;
}

absl::StatusOr<ValueType> DecodeType(const wire::Type& in) {
  ValueType type = {.dtype = static_cast<DataType>(in.data_type()),
                    .is_sequence = in.is_sequence(),
                    .is_optional = in.is_optional(),
                    .format = static_cast<Format>(in.format()),
                    .size = in.size()};
  if (in.has_shape()) {
    GE_ASSIGN_OR_RETURN(type.shape, DecodeShape(in.shape()));
  }
  if (in.has_storage_shape()) {
    type.storage = Storage{.format = static_cast<Format>(in.storage_format())};
    GE_ASSIGN_OR_RETURN(type.storage->shape, DecodeShape(in.storage_shape()));
  }
  GE_RETURN_IF_ERROR(VerifyType(type));
  return type;
}

absl::StatusOr<StoredValue> DecodeValue(const wire::Value& in) {
  if (!in.has_type()) return StoredValue{.name = in.name()};
  absl::StatusOr<ValueType> type = DecodeType(in.type());
  if (type.ok()) return StoredValue{in.name(), *std::move(type)};
  return WithContext(type.status(), "value " + Quoted(in.name()));
}

GeTensorDesc DecodeDesc(const wire::Descriptor& in) {
  GeTensorDesc desc(GeShape(ToVector(in.shape())),
                    static_cast<Format>(in.format()),
                    static_cast<DataType>(in.data_type()));
  desc.SetName(in.name());
  if (in.has_origin_shape()) {
    desc.SetOriginShape(GeShape(ToVector(in.origin_shape())));
  }
  desc.SetOriginFormat(static_cast<Format>(in.origin_format()));
  desc.SetSize(in.size());
  return desc;
}

class Decoder {
 public:
  // The weights will lead back to `compiled`, which may be null.
  explicit Decoder(FileBytes data,
                   std::shared_ptr<const CompiledFile> compiled = nullptr)
      : data_(std::move(data)), compiled_(std::move(compiled)) {}

  absl::StatusOr<Compilation> DecodeCompilation(const wire::Model& model) {
    GE_RETURN_IF_ERROR(AddWeights(model));
    const wire::Compilation& in = model.compilation();
    Compilation out = {.target = in.target()};
    GE_ASSIGN_OR_RETURN(out.graph, Decode(in.model()));
    for (const wire::Compilation::Packed& packed : in.packed()) {
      PackedWeight& added = out.packed.emplace_back();
      added.form = packed.form();
      GE_ASSIGN_OR_RETURN(added.weight,
                          At(weights_, packed.weight(), "weight"));
      GE_ASSIGN_OR_RETURN(added.packed,
                          At(weights_, packed.packed(), "weight"));
    }
    return out;
  }

  absl::StatusOr<Graph> Decode(const wire::Model& model) {
    GE_RETURN_IF_ERROR(AddWeights(model));
    for (const wire::Graph& graph : model.graphs()) {
      GE_RETURN_IF_ERROR(AddGraph(graph));
    }
    if (graphs_.empty()) return InvalidArgument("the file holds no graph");
    return std::move(*graphs_.back().graph);
  }

 private:
  struct Decoded {
    std::unique_ptr<Graph> graph = std::make_unique<Graph>();  // Until used.
    int nesting = 0;  // Levels of subgraphs in it.
  };

  absl::Status AddWeights(const wire::Model& model) {
    for (const wire::Weight& weight : model.weights()) {
      GE_RETURN_IF_ERROR(
          WithContext(AddWeight(weight), StrCat("weight ", weights_.size())));
    }
    return absl::OkStatus();
  }

  absl::Status AddWeight(const wire::Weight& in) {
    GeTensorDesc desc = DecodeDesc(in.desc());
    GE_RETURN_IF_ERROR(VerifyType(FromDesc(desc)));
    ConstantSource source;
    if (in.has_data()) {
      GE_ASSIGN_OR_RETURN(const FileBytes bytes, Locate(desc, in.data()));
      source = WeightSource(bytes, in.data().checksum());
    }
    source.compiled_file = compiled_;
    source.number = std::ssize(weights_);
    ConstantPtr weight = OpenConstant(
        std::move(desc), std::make_shared<ConstantSource>(std::move(source)));
    if (in.has_data() && in.data().length() <= kMaxEagerBytes) {
      GE_RETURN_IF_ERROR(weight->tensor().status());
    }
    weights_.push_back(std::move(weight));
    return absl::OkStatus();
  }

  absl::StatusOr<FileBytes> Locate(const GeTensorDesc& desc,
                                   const wire::Weight::Data& in) {
    uint64_t needed = in.length();  // Strings are checked when they are read.
    if (desc.GetDataType() != DT_STRING) {
      GE_ASSIGN_OR_RETURN(needed, CountBytes(desc.GetDataType(), desc.dims()));
    }
    if (in.length() != needed) {
      return InvalidArgument("expected ", needed, " bytes, got ", in.length());
    }
    if (in.offset() % kAlignment != 0 || in.offset() < data_used_ ||
        in.offset() > data_.size() || needed > data_.size() - in.offset()) {
      return InvalidArgument("expected an aligned place between offsets ",
                             data_used_, " and ", data_.size(), ", got ",
                             needed, " bytes at ", in.offset());
    }
    data_used_ = in.offset() + needed;
    return data_.Slice(in.offset(), needed);
  }

  absl::Status AddGraph(const wire::Graph& in) {
    current_ = {};
    values_.clear();
    current_.graph->name = in.name();
    for (const wire::Graph::Property& property : in.metadata()) {
      GE_RETURN_IF_ERROR(
          RestoreMetadata(*current_.graph, property.key(), property.value()));
    }
    for (const wire::Input& input : in.inputs()) {
      GE_RETURN_IF_ERROR(AddInput(input));
    }
    for (const wire::Constant& constant : in.constants()) {
      GE_RETURN_IF_ERROR(AddConstant(constant));
    }
    for (const wire::Node& node : in.nodes()) GE_RETURN_IF_ERROR(AddNode(node));
    for (const wire::Output& output : in.outputs()) {
      GE_ASSIGN_OR_RETURN(Value * value, At(values_, output.value(), "value"));
      current_.graph->AddOutput(output.name(), value);
    }
    graphs_.push_back(std::move(current_));
    return absl::OkStatus();
  }

  absl::Status AddInput(const wire::Input& in) {
    GE_ASSIGN_OR_RETURN(const StoredValue value, DecodeValue(in.value()));
    if (!value.type) {
      return InvalidArgument("input ", Quoted(value.name), " has no type");
    }
    ConstantPtr fallback;
    if (in.fallback_case() == wire::Input::kDefaultWeight) {
      GE_ASSIGN_OR_RETURN(fallback,
                          At(weights_, in.default_weight(), "weight"));
    }
    values_.push_back(
        current_.graph->AddInput(value.name, *value.type, std::move(fallback)));
    return absl::OkStatus();
  }

  absl::Status AddConstant(const wire::Constant& in) {
    GE_ASSIGN_OR_RETURN(const StoredValue value, DecodeValue(in.value()));
    GE_ASSIGN_OR_RETURN(ConstantPtr weight,
                        At(weights_, in.weight(), "weight"));
    GE_ASSIGN_OR_RETURN(
        values_.emplace_back(),
        RestoreConstant(*current_.graph, std::move(weight), value));
    return absl::OkStatus();
  }

  absl::Status AddNode(const wire::Node& in) {
    Attributes attributes;
    for (const wire::Attribute& attribute : in.attributes()) {
      GE_ASSIGN_OR_RETURN(AttributeValue value, DecodeAttribute(attribute));
      attributes.push_back({attribute.name(), std::move(value)});
    }
    Values operands;
    for (const int64_t number : in.operands()) {
      operands.push_back(nullptr);
      if (number == -1) continue;
      GE_ASSIGN_OR_RETURN(operands.back(), At(values_, number, "value"));
    }
    std::vector<StoredValue> results;
    for (const wire::Value& result : in.results()) {
      GE_ASSIGN_OR_RETURN(results.emplace_back(), DecodeValue(result));
    }
    GE_ASSIGN_OR_RETURN(OpPtr op,
                        RestoreOp(in.op(), attributes, operands, results));
    GE_ASSIGN_OR_RETURN(Node * node,
                        RestoreNode(*current_.graph, in.name(), std::move(op),
                                    std::move(operands), results));
    node->sources = ToVector(in.sources());
    values_.insert(values_.end(), node->results().begin(),
                   node->results().end());
    return absl::OkStatus();
  }

  absl::StatusOr<AttributeValue> DecodeAttribute(const wire::Attribute& in) {
    switch (in.value_case()) {
      case wire::Attribute::kInteger:
        return in.integer();
      case wire::Attribute::kNumber:
        return in.number();
      case wire::Attribute::kText:
        return in.text();
      case wire::Attribute::kIntegers:
        return ToVector(in.integers().values());
      case wire::Attribute::kNumbers:
        return ToVector(in.numbers().values());
      case wire::Attribute::kStrings:
        return ToVector(in.strings().values());
      case wire::Attribute::kDims:
        return DecodeShape(in.dims());
      case wire::Attribute::kGraph:
        return TakeSubgraph(in.graph());
      case wire::Attribute::VALUE_NOT_SET:
        break;
    }
    return InvalidArgument("attribute ", Quoted(in.name()), " has no value");
  }

  // Sharing a subgraph would let a small file stand for a vast graph.
  absl::StatusOr<GraphPtr> TakeSubgraph(int64_t index) {
    if (index < 0 || index >= std::ssize(graphs_) || !graphs_[index].graph) {
      return InvalidArgument(
          "expected the number of an earlier, unused graph, got ", index);
    }
    current_.nesting = std::max(current_.nesting, graphs_[index].nesting + 1);
    if (current_.nesting > kMaxGraphNesting) {
      return ResourceExhausted("graphs nest deeper than ", kMaxGraphNesting,
                               " levels");
    }
    return GraphPtr(std::move(graphs_[index].graph));
  }

  FileBytes data_;
  uint64_t data_used_ = 0;
  std::shared_ptr<const CompiledFile> compiled_;
  std::vector<ConstantPtr> weights_;
  std::vector<Decoded> graphs_;
  Decoded current_;
  Values values_;  // Of `current_`, by number.
};

absl::Status Parse(std::string_view message, wire::Model& model) {
  if (message.size() <= INT_MAX &&
      model.ParseFromArray(message.data(), static_cast<int>(message.size()))) {
    return absl::OkStatus();
  }
  return DataLoss("the graph in the .ge file is not a Model message");
}

std::shared_ptr<const CompiledFile> CompiledFileOf(const Graph& graph) {
  const Values constants = graph.constants();
  if (constants.empty()) return nullptr;
  const ConstantSourcePtr source = SourceOf(constants[0]->constant());
  return source ? source->compiled_file : nullptr;
}

}  // namespace

absl::StatusOr<Graph> DecodeModel(std::string_view message,
                                  const FileBytes& data) {
  const ArenaMessage<wire::Model> parsed;
  wire::Model& model = *parsed;
  GE_RETURN_IF_ERROR(Parse(message, model));
  if (!model.has_compilation()) return Decoder(data).Decode(model);
  const auto compiled = std::make_shared<CompiledFile>(
      CompiledFile{std::string(message), data, model.compilation().target()});
  GE_ASSIGN_OR_RETURN(Graph graph, Decoder(data, compiled).Decode(model));
  compiled->fingerprint = Fingerprint(graph);
  return graph;
}

std::optional<std::string> StoredTarget(const Graph& graph) {
  const auto compiled = CompiledFileOf(graph);
  if (!compiled || compiled->fingerprint != Fingerprint(graph))
    return std::nullopt;
  return compiled->target;
}

absl::StatusOr<Compilation> LoadCompilation(const Graph& graph) {
  const auto compiled = CompiledFileOf(graph);
  if (!compiled) return NotFound("the graph is not from a compiled file");
  const ArenaMessage<wire::Model> parsed;
  wire::Model& model = *parsed;
  GE_RETURN_IF_ERROR(Parse(compiled->message, model));
  GE_ASSIGN_OR_RETURN(Compilation compilation,
                      Decoder(compiled->data).DecodeCompilation(model));
  GE_RETURN_IF_ERROR(Verify(compilation.graph));
  return compilation;
}

}  // namespace ge::ir
