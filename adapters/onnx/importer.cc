#include "adapters/onnx/importer.h"

#include <algorithm>
#include <map>
#include <set>
#include <string_view>
#include <tuple>
#include <type_traits>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "adapters/expansion_budget.h"
#include "adapters/input_extents.h"
#include "adapters/onnx/metadata.h"
#include "adapters/onnx/operators.h"
#include "adapters/onnx/wire.h"
#include "adapters/opaque_node.h"
#include "adapters/subgraph.h"
#include "adapters/tensor/onnx_tensor.h"
#include "base/limits.h"
#include "base/logging.h"
#include "graph/map_values.h"
#include "ir/weights/keep_narrow.h"
#include "proto/arena_message.h"

namespace ge::onnx {
namespace {

using ir::Value;
using ir::Values;
using WireOpsets = google::protobuf::RepeatedPtrField<wire::OperatorSetIdProto>;
using WireInfos = google::protobuf::RepeatedPtrField<wire::ValueInfoProto>;

// Before it, every initializer had to be listed as an input.
constexpr int64_t kFirstIrVersionWithDefaults = 4;

std::string_view PlainDomain(std::string_view domain) {
  return domain == "ai.onnx" ? "" : domain;
}

// What all the graphs of one model share.
struct Model {
  using FunctionKey =
      std::tuple<std::string_view, std::string_view, std::string_view>;

  const wire::ModelProto& proto;
  OnnxTensorReader tensors;
  ExpansionBudget budget;
  std::map<FunctionKey, const wire::FunctionProto*> functions;
  // The main graph, if the shapes of all its inputs are fixed.
  const ir::Graph* fixed_graph = nullptr;
  bool has_gaps = false;
  // Unless empty, these replace the declared types of the inputs.
  ir::Types input_types;
  bool may_assume_ranks = true;
  bool assumes_ranks = false;
};

// The model's own graph, or one call of a function, with their subgraphs.
struct Frame {
  const WireOpsets& opsets;
  // What the attributes of a function's nodes may refer to.
  std::vector<std::pair<std::string, ForeignValue>> attributes;
};

// Lowers one list of nodes, and holds the values that their names stand for.
class Scope {
 public:
  // Names that are not its own are those of `parent`. If that emits into
  // another graph, `body` brings its values over.
  Scope(Model& model, const Frame& frame, ir::Graph& graph, int depth,
        Scope* parent = nullptr, BodyBuilder* body = nullptr)
      : model_(model),
        frame_(frame),
        graph_(graph),
        depth_(depth),
        parent_(parent),
        body_(body) {}

  absl::Status LowerMainGraph(const wire::GraphProto& proto);

 private:
  class Subgraph;

  absl::Status Define(std::string_view name, Value* value);
  absl::StatusOr<Value*> Find(std::string_view name);
  void Declare(const WireInfos& infos);
  const wire::TypeProto* FindDeclaration(std::string_view name) const;
  ir::ValueType Declared(std::string_view name) const;

  absl::Status AddInitializers(const wire::GraphProto& proto);
  template <typename Tensor>
  absl::Status AddInitializer(const std::string& name, const Tensor& tensor);
  absl::Status AddInputs(const WireInfos& inputs);
  absl::Status AddMapInput(const wire::ValueInfoProto& input);
  // An opaque value that keeps `message`. It blocks the model if it is needed.
  absl::StatusOr<Value*> AddGap(const std::string& name, std::string type,
                                std::string message,
                                const absl::Status& reason);

  absl::StatusOr<Values> LowerSubgraph(const wire::GraphProto& proto,
                                       const Values& inputs);
  absl::StatusOr<Values> LowerBody(const wire::GraphProto& proto);
  absl::Status LowerNodes(const WireNodes& nodes);
  absl::StatusOr<Values> LowerNode(const wire::NodeProto& proto);
  absl::StatusOr<Values> LowerOperator(const wire::NodeProto& proto,
                                       ForeignNode node);
  absl::StatusOr<Values> Call(const wire::FunctionProto& function,
                              const wire::NodeProto& caller, ForeignNode node);

  std::optional<int64_t> VersionOf(std::string_view domain) const;
  absl::Status ReadAttribute(const wire::AttributeProto& proto,
                             ForeignNode& node);
  absl::Status ReadList(const wire::AttributeProto& proto, ForeignNode& node);
  absl::StatusOr<ForeignValue> ReadValue(const wire::AttributeProto& proto);
  template <typename Message>
  absl::StatusOr<ForeignValue> ReadMessage(const Message& proto);

  Model& model_;
  const Frame& frame_;
  ir::Graph& graph_;
  int depth_;
  Scope* parent_;
  BodyBuilder* body_;
  std::unordered_map<std::string_view, Value*> values_;
  // For each of those that is a map, its keys. See graph/map_values.h.
  std::unordered_map<std::string_view, Value*> keys_;
  std::unordered_map<std::string_view, const wire::TypeProto*> declared_;
};

class Scope::Subgraph final : public ForeignGraph {
 public:
  Subgraph(const wire::GraphProto& proto, Scope& around)
      : proto_(proto), around_(around) {}

  std::vector<Input> DeclaredInputs() const override {
    std::set<std::string_view> initialized;
    for (const auto& tensor : proto_.initializer()) {
      initialized.insert(tensor.name());
    }
    std::vector<Input> inputs;
    for (const wire::ValueInfoProto& input : proto_.input()) {
      inputs.push_back(
          {input.name(), ReadType(input.type()).value_or(ir::ValueType())});
    }
    while (!inputs.empty() && initialized.contains(inputs.back().name)) {
      inputs.pop_back();
    }
    return inputs;
  }
  absl::StatusOr<Values> Inline(const Values& inputs) const override {
    return Nested(around_.graph_, nullptr).LowerSubgraph(proto_, inputs);
  }
  absl::StatusOr<Values> Lower(BodyBuilder& body,
                               const Values& inputs) const override {
    return Nested(body.graph(), &body).LowerSubgraph(proto_, inputs);
  }

  bool belongs_to(const ir::Graph& graph) const {
    return &around_.graph_ == &graph;
  }

 private:
  Scope Nested(ir::Graph& graph, BodyBuilder* body) const {
    return {around_.model_,     around_.frame_, graph,
            around_.depth_ + 1, &around_,       body};
  }

  const wire::GraphProto& proto_;
  Scope& around_;
};

absl::Status Scope::Define(std::string_view name, Value* value) {
  if (name.empty() || values_.emplace(name, value).second) {
    return absl::OkStatus();
  }
  return InvalidArgument("value ", Quoted(name), " is defined twice");
}

// Null for an absent input.
absl::StatusOr<Value*> Scope::Find(std::string_view name) {
  if (name.empty()) return nullptr;
  if (const auto found = values_.find(name); found != values_.end()) {
    return found->second;
  }
  if (parent_ == nullptr) {
    return InvalidArgument("value ", Quoted(name),
                           " is not an input, an initializer or the output "
                           "of a node");
  }
  GE_ASSIGN_OR_RETURN(Value * outer, parent_->Find(name));
  return body_ != nullptr && outer != nullptr ? body_->Capture(outer) : outer;
}

void Scope::Declare(const WireInfos& infos) {
  for (const auto& info : infos) declared_[info.name()] = &info.type();
}

const wire::TypeProto* Scope::FindDeclaration(std::string_view name) const {
  const auto found = declared_.find(name);
  if (found != declared_.end()) return found->second;
  return parent_ != nullptr ? parent_->FindDeclaration(name) : nullptr;
}

// A wholly fixed shape where others vary is often that of the sample that the
// model was exported with, so only its rank is believed.
ir::ValueType Scope::Declared(std::string_view name) const {
  const wire::TypeProto* proto = FindDeclaration(name);
  if (proto == nullptr) return {};
  ir::ValueType type = ReadType(*proto).value_or(ir::ValueType());
  if (type.StaticShape() && &graph_ != model_.fixed_graph) {
    type.shape = ir::Dims(type.rank());
  }
  return type;
}

absl::Status Scope::AddInitializers(const wire::GraphProto& proto) {
  std::optional<std::unordered_set<std::string_view>> read;
  // One that is damaged does no harm unless it is read.
  const auto add = [&](const std::string& name, const auto& tensor) {
    absl::Status status = AddInitializer(name, tensor);
    if (status.ok() || absl::IsResourceExhausted(status)) return status;
    if (!read) read = NamesRead(proto);
    return read->contains(name) ? status : absl::OkStatus();
  };
  for (const wire::TensorProto& tensor : proto.initializer()) {
    GE_RETURN_IF_ERROR(add(tensor.name(), tensor));
  }
  for (const wire::SparseTensorProto& tensor : proto.sparse_initializer()) {
    GE_RETURN_IF_ERROR(add(tensor.values().name(), tensor));
  }
  return absl::OkStatus();
}

// Of two with one name the last counts, as in ONNX Runtime.
template <typename Tensor>
absl::Status Scope::AddInitializer(const std::string& name,
                                   const Tensor& tensor) {
  absl::StatusOr<ir::ConstantPtr> constant =
      model_.tensors.ReadConstant(tensor);
  if (constant.ok()) {
    values_[name] = graph_.AddConstant(*std::move(constant), name);
    return absl::OkStatus();
  }
  if (!absl::IsUnimplemented(constant.status())) return constant.status();
  GE_ASSIGN_OR_RETURN(
      values_[name],
      AddGap(name, "Constant", tensor.SerializeAsString(), constant.status()));
  return absl::OkStatus();
}

absl::StatusOr<Value*> Scope::AddGap(const std::string& name, std::string type,
                                     std::string message,
                                     const absl::Status& reason) {
  model_.has_gaps = true;
  const ForeignNode node = {.name = name,
                            .type = std::move(type),
                            .outputs = {{name}},
                            .attributes = {{"@value", std::move(message)}}};
  GE_ASSIGN_OR_RETURN(const Values results,
                      AddOpaqueNode(node, reason, graph_));
  return results[0];
}

absl::Status Scope::AddMapInput(const wire::ValueInfoProto& input) {
  const std::string& name = input.name();
  GE_ASSIGN_OR_RETURN(const MapTypes types,
                      ReadMapType(input.type().map_type()));
  GE_RETURN_IF_ERROR(Define(name, graph_.AddInput(name, types.values)));
  keys_[name] = graph_.AddInput(NameOfKeys(name), types.keys);
  return absl::OkStatus();
}

absl::Status Scope::AddInputs(const WireInfos& inputs) {
  for (const wire::ValueInfoProto& input : inputs) {
    const std::string& name = input.name();
    if (name.empty()) return InvalidArgument("an input has no name");
    if (input.type().has_map_type()) {
      GE_RETURN_IF_ERROR(
          WithContext(AddMapInput(input), StrCat("input ", Quoted(name))));
      continue;
    }
    ir::ConstantPtr default_value;
    if (const auto found = values_.find(name);
        found != values_.end() && !found->second->is_input()) {
      default_value = found->second->constant();
      if (!default_value ||
          model_.proto.ir_version() < kFirstIrVersionWithDefaults) {
        continue;
      }
      values_.erase(found);
    }
    absl::StatusOr<ir::ValueType> type = ReadType(input.type());
    if (default_value && !type.ok()) type = ir::FromDesc(default_value->desc());
    if (absl::IsUnimplemented(type.status())) {
      GE_ASSIGN_OR_RETURN(
          values_[name],
          AddGap(name, "Input", input.SerializeAsString(), type.status()));
      continue;
    }
    if (!type.ok()) {
      return WithContext(type.status(), StrCat("input ", Quoted(name)));
    }
    // The tensors of a sequence may differ where they share a name.
    if (type->is_sequence && type->shape) {
      std::ranges::replace_if(
          *type->shape, [](const ir::Dim& dim) { return !dim.is_constant(); },
          ir::Dim());
    }
    GE_RETURN_IF_ERROR(
        Define(name, graph_.AddInput(name, *std::move(type), default_value)));
  }
  for (size_t i = 0; i < model_.input_types.size(); ++i) {
    graph_.inputs()[i].value->type = model_.input_types[i];
  }
  NameUnknownExtents(graph_);
  const auto is_fixed = [](const ir::Input& input) {
    return input.value->type.StaticShape().has_value();
  };
  if (std::ranges::all_of(graph_.inputs(), is_fixed)) {
    model_.fixed_graph = &graph_;
  }
  return absl::OkStatus();
}

absl::Status Scope::LowerMainGraph(const wire::GraphProto& proto) {
  graph_.name = proto.name();
  GE_RETURN_IF_ERROR(AddInitializers(proto));
  GE_RETURN_IF_ERROR(AddInputs(proto.input()));
  GE_ASSIGN_OR_RETURN(const Values outputs, LowerBody(proto));
  // An output that is listed again keeps its position under another name.
  std::set<std::string> listed;
  for (int i = 0; i < proto.output_size(); ++i) {
    std::string name = proto.output(i).name();
    while (!listed.insert(name).second) {
      do {
        name += StrCat("_", i);
      } while (values_.contains(name));
    }
    graph_.AddOutput(name, outputs[i]);
  }
  for (int i = 0; i < proto.output_size(); ++i) {
    const auto keys = keys_.find(proto.output(i).name());
    if (keys == keys_.end()) continue;
    graph_.AddOutput(NameOfKeys(graph_.outputs()[i].name), keys->second);
  }
  graph_.RemoveUnusedConstants();
  return absl::OkStatus();
}

// Inputs past those that are given must have initializers.
absl::StatusOr<Values> Scope::LowerSubgraph(const wire::GraphProto& proto,
                                            const Values& inputs) {
  GE_RETURN_IF_ERROR(AddInitializers(proto));
  const int given = static_cast<int>(inputs.size());
  bool fits = given <= proto.input_size();
  for (int i = 0; i < proto.input_size(); ++i) {
    if (i < given) values_[proto.input(i).name()] = inputs[i];
    fits &= values_.contains(proto.input(i).name());
  }
  if (!fits) {
    return InvalidArgument("expected a graph of ", given, " inputs, got ",
                           proto.input_size());
  }
  Declare(proto.input());
  return LowerBody(proto);
}

absl::StatusOr<Values> Scope::LowerBody(const wire::GraphProto& proto) {
  Declare(proto.value_info());
  Declare(proto.output());
  GE_RETURN_IF_ERROR(LowerNodes(proto.node()));
  if (proto.output().empty()) return InvalidArgument("the graph has no output");
  Values outputs;
  for (const wire::ValueInfoProto& output : proto.output()) {
    GE_ASSIGN_OR_RETURN(outputs.emplace_back(), Find(output.name()));
    if (outputs.back() == nullptr) {
      return InvalidArgument("output ", Quoted(output.name()), " is absent");
    }
  }
  return outputs;
}

absl::Status Scope::LowerNodes(const WireNodes& nodes) {
  if (depth_ > kMaxGraphNesting) {
    return ResourceExhausted("subgraphs and functions are nested more than ",
                             kMaxGraphNesting, " deep");
  }
  size_t bytes = 0;
  for (const wire::NodeProto& node : nodes) bytes += node.ByteSizeLong();
  GE_RETURN_IF_ERROR(model_.budget.Spend(nodes.size() + 1, bytes));
  GE_ASSIGN_OR_RETURN(const auto sorted, SortNodes(nodes));
  for (const wire::NodeProto* node : sorted) {
    GE_ASSIGN_OR_RETURN(const Values outputs, LowerNode(*node));
    for (int i = 0; i < node->output_size(); ++i) {
      GE_RETURN_IF_ERROR(Define(node->output(i), outputs[i]));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<Values> Scope::LowerNode(const wire::NodeProto& proto) {
  const std::string_view domain = PlainDomain(proto.domain());
  ForeignNode node = {
      .name = proto.name(),
      .type = StrCat(domain, domain.empty() ? "" : ".", proto.op_type())};
  const auto at_node = [&](const absl::Status& error) {
    return WithContext(error, Describe(node));
  };
  for (const std::string& name : proto.output()) {
    node.outputs.push_back({name, Declared(name)});
  }
  for (const std::string& name : proto.input()) {
    const absl::StatusOr<Value*> input = Find(name);
    if (!input.ok()) return at_node(input.status());
    node.inputs.push_back(*input);
    const bool unranked = *input != nullptr && !(*input)->type.shape;
    const int64_t rank =
        unranked && model_.may_assume_ranks ? Declared(name).rank() : -1;
    node.declared_ranks.push_back(rank);
    model_.assumes_ranks |= rank >= 0;
  }
  const std::optional<int64_t> version = VersionOf(domain);
  node.version = version.value_or(1);
  absl::Status refusal;
  for (const wire::AttributeProto& attribute : proto.attribute()) {
    const absl::Status status =
        WithContext(ReadAttribute(attribute, node),
                    StrCat("attribute ", Quoted(attribute.name())));
    if (status.ok()) continue;
    if (!absl::IsUnimplemented(status)) return at_node(status);
    refusal.Update(status);
    node.attributes.emplace_back("@" + attribute.name(),
                                 attribute.SerializeAsString());
  }
  if (!refusal.ok()) {
    model_.has_gaps = true;
    return AddOpaqueNode(node, refusal, graph_);
  }

  const auto function =
      model_.functions.find({domain, proto.op_type(), proto.overload()});
  if (function != model_.functions.end() && !OnnxBridge().Has(node.type)) {
    absl::StatusOr<Values> outputs = Call(*function->second, proto, node);
    return outputs.ok() ? outputs : at_node(outputs.status());
  }
  if (!version && domain.empty()) {
    return at_node(InvalidArgument("the model states no opset version"));
  }
  if (!proto.overload().empty() && !OnnxBridge().Has(node.type)) {
    node.attributes.emplace_back("@overload", proto.overload());
  }
  return LowerOperator(proto, std::move(node));
}

// The keys of a map are a further input or output of the operators on maps.
absl::StatusOr<Values> Scope::LowerOperator(const wire::NodeProto& proto,
                                            ForeignNode node) {
  const auto found =
      node.inputs.size() == 1 ? keys_.find(proto.input(0)) : keys_.end();
  Value* keys = found != keys_.end() ? found->second : nullptr;
  const bool has_one_output = node.outputs.size() == 1;
  if (node.type == "Identity" && keys && has_one_output) {
    keys_[proto.output(0)] = keys;
  } else if (keys != nullptr) {
    node.inputs.push_back(keys);
  }
  if (node.type != "ai.onnx.ml.ZipMap" || !has_one_output) {
    return OnnxBridge().Lower(node, graph_, model_.has_gaps);
  }
  if (depth_ > 0) {
    model_.has_gaps = true;
    return AddOpaqueNode(
        node, Unimplemented("only the main graph can give a map"), graph_);
  }
  node.outputs.push_back({NameOfKeys(proto.output(0))});
  GE_ASSIGN_OR_RETURN(Values results,
                      OnnxBridge().Lower(node, graph_, model_.has_gaps));
  keys_[proto.output(0)] = results[1];
  return results;
}

absl::StatusOr<Values> Scope::Call(const wire::FunctionProto& function,
                                   const wire::NodeProto& caller,
                                   ForeignNode node) {
  if (std::ssize(node.inputs) > function.input_size() ||
      std::ssize(node.outputs) > function.output_size()) {
    return InvalidArgument("the function has ", function.input_size(),
                           " inputs and ", function.output_size(),
                           " outputs, got ", node.inputs.size(), " and ",
                           node.outputs.size());
  }
  GE_RETURN_IF_ERROR(model_.budget.Spend(0, function.ByteSizeLong()));
  Frame frame = {function.opset_import()};
  Scope scope(model_, frame, graph_, depth_ + 1);
  for (const wire::AttributeProto& fallback : function.attribute_proto()) {
    const auto is_it = [&](const auto& given) {
      return given.first == fallback.name() ||
             given.first == fallback.name() + "[0]";
    };
    if (std::ranges::any_of(node.attributes, is_it)) continue;
    GE_RETURN_IF_ERROR(scope.ReadAttribute(fallback, node));
  }
  frame.attributes = std::move(node.attributes);
  node.inputs.resize(function.input_size());
  for (int i = 0; i < function.input_size(); ++i) {
    GE_RETURN_IF_ERROR(scope.Define(function.input(i), node.inputs[i]));
  }
  const size_t first_id = graph_.id_limit();
  const auto pass_declarations = [&](const auto& outer, const auto& inner) {
    for (int i = 0; i < outer.size(); ++i) {
      scope.declared_[inner[i]] = FindDeclaration(outer[i]);
    }
  };
  pass_declarations(caller.input(), function.input());
  pass_declarations(caller.output(), function.output());
  scope.Declare(function.value_info());
  GE_RETURN_IF_ERROR(scope.LowerNodes(function.node()));
  Values outputs(node.outputs.size());
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (node.outputs[i].name.empty()) continue;
    GE_ASSIGN_OR_RETURN(outputs[i], scope.Find(function.output()[i]));
  }
  NameResults(node, first_id, outputs);
  return outputs;
}

// A function's own imports come before the model's. Of several versions of one
// domain, the highest counts.
std::optional<int64_t> Scope::VersionOf(std::string_view domain) const {
  std::optional<int64_t> version;
  for (const auto* opsets : {&frame_.opsets, &model_.proto.opset_import()}) {
    for (const wire::OperatorSetIdProto& opset : *opsets) {
      if (PlainDomain(opset.domain()) != domain) continue;
      version = std::max(version, std::optional<int64_t>(opset.version()));
    }
    if (version) break;
  }
  return version;
}

absl::Status Scope::ReadAttribute(const wire::AttributeProto& proto,
                                  ForeignNode& node) {
  const std::string& reference = proto.ref_attr_name();
  if (reference.empty()) {
    if (HoldsMessages(proto)) return ReadList(proto, node);
    GE_ASSIGN_OR_RETURN(ForeignValue value, ReadValue(proto));
    node.attributes.emplace_back(proto.name(), std::move(value));
    return absl::OkStatus();
  }
  // A reference to what the caller did not give leaves the attribute out.
  for (const auto& [name, value] : frame_.attributes) {
    if (name != reference && !name.starts_with(reference + "[")) continue;
    const auto* held = std::get_if<std::shared_ptr<const ForeignGraph>>(&value);
    if (held && !static_cast<const Subgraph&>(**held).belongs_to(graph_)) {
      return Unimplemented(
          "a function cannot use a graph that it was given "
          "inside another graph");
    }
    GE_RETURN_IF_ERROR(model_.budget.Spend(0, BytesOf(value)));
    node.attributes.emplace_back(proto.name() + name.substr(reference.size()),
                                 value);
  }
  return absl::OkStatus();
}

template <typename Message>
absl::StatusOr<ForeignValue> Scope::ReadMessage(const Message& proto) {
  if constexpr (std::is_same_v<Message, wire::GraphProto>) {
    return std::make_shared<const Subgraph>(proto, *this);
  } else if constexpr (std::is_same_v<Message, wire::TypeProto>) {
    return ReadType(proto);
  } else {
    return model_.tensors.ReadConstant(proto);
  }
}

// The items of a list of tensors, types or graphs become "name[0]" and so on.
absl::Status Scope::ReadList(const wire::AttributeProto& proto,
                             ForeignNode& node) {
  const auto read = [&](const auto& items) -> absl::Status {
    for (int i = 0; i < items.size(); ++i) {
      GE_ASSIGN_OR_RETURN(ForeignValue value, ReadMessage(items[i]));
      node.attributes.emplace_back(StrCat(proto.name(), "[", i, "]"),
                                   std::move(value));
    }
    return absl::OkStatus();
  };
  GE_RETURN_IF_ERROR(read(proto.tensors()));
  GE_RETURN_IF_ERROR(read(proto.sparse_tensors()));
  GE_RETURN_IF_ERROR(read(proto.type_protos()));
  return read(proto.graphs());
}

template <typename T>
ForeignValue ListOf(const auto& field) {
  return std::vector<T>(field.begin(), field.end());
}

absl::StatusOr<ForeignValue> Scope::ReadValue(
    const wire::AttributeProto& proto) {
  using Kind = wire::AttributeProto;
  switch (KindOf(proto)) {
    case Kind::INT:
      return ForeignValue(int64_t{proto.i()});
    case Kind::FLOAT:
      return ForeignValue(double{proto.f()});
    case Kind::STRING:
      return ForeignValue(proto.s());
    case Kind::INTS:
      return ListOf<int64_t>(proto.ints());
    case Kind::FLOATS:
      return ListOf<double>(proto.floats());
    case Kind::STRINGS:
      return ListOf<std::string>(proto.strings());
    case Kind::TENSOR:
      return ReadMessage(proto.t());
    case Kind::SPARSE_TENSOR:
      return ReadMessage(proto.sparse_tensor());
    case Kind::TYPE_PROTO:
      return ReadMessage(proto.tp());
    case Kind::GRAPH:
      return ReadMessage(proto.g());
    case Kind::TENSORS:
    case Kind::SPARSE_TENSORS:
    case Kind::TYPE_PROTOS:
    case Kind::GRAPHS:
      return ForeignValue(std::vector<int64_t>());  // The list is empty.
    default:
      return Unimplemented("attributes of kind ", KindOf(proto),
                           " are not supported");
  }
}

absl::Status CheckModel(const wire::ModelProto& proto) {
  if (!proto.has_graph()) {
    return DataLoss(
        "the file has no graph: it is cut short, or holds a tensor or another "
        "message instead of an ONNX model");
  }
  if (proto.opset_import().empty()) {
    return DataLoss("the model states no opset: the file may be cut short");
  }
  for (const wire::OperatorSetIdProto& opset : proto.opset_import()) {
    if (PlainDomain(opset.domain()).empty() && opset.version() > kNewestOpset) {
      Log(Severity::kWarning,
          StrCat("the model's opset ", opset.version(), " is read as opset ",
                 kNewestOpset, ", the newest that is known"));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ir::Graph> ImportFor(const ir::Types& inputs, bool assume_ranks,
                                    const FileBytes& file,
                                    const ExternalFiles& external) {
  const ArenaMessage<wire::ModelProto> message;
  wire::ModelProto& proto = *message;
  GE_RETURN_IF_ERROR(ParseOnnxMessage(file, proto));
  GE_RETURN_IF_ERROR(CheckModel(proto));
  const ExpansionBudget budget(static_cast<int64_t>(file.size()) / 4);
  Model model = {.proto = proto,
                 .tensors = OnnxTensorReader(file, external),
                 .budget = budget,
                 .input_types = inputs,
                 .may_assume_ranks = assume_ranks};
  for (const wire::FunctionProto& function : proto.functions()) {
    model.functions[{PlainDomain(function.domain()), function.name(),
                     function.overload()}] = &function;
  }
  ir::Graph graph;
  graph.metadata = ReadMetadata(proto);
  graph.declarations =
      std::make_shared<const ir::Declarations>(ReadDeclarations(proto));
  const Frame frame = {proto.opset_import()};
  GE_RETURN_IF_ERROR(
      Scope(model, frame, graph, 0).LowerMainGraph(proto.graph()));
  GE_RETURN_IF_ERROR(ir::PackSubByteWeights(graph));
  graph.reimport = [file, opened = model.tensors.external()](
                       const ir::Types& types, bool ranks) {
    return ImportFor(types, ranks, file, opened);
  };
  graph.assumes_ranks = model.assumes_ranks;
  return graph;
}

}  // namespace

bool LooksLikeModel(std::string_view bytes) {
  constexpr char kIrVersionTag = 0x08;
  return bytes.starts_with(kIrVersionTag);
}

absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path) {
  return ImportFor({}, /*assume_ranks=*/true, file, ExternalFiles(path));
}

}  // namespace ge::onnx
