#include "adapters/ascend/importer.h"

#include <algorithm>
#include <array>
#include <map>
#include <set>
#include <unordered_map>
#include <utility>

#include "adapters/ascend/operators.h"
#include "adapters/ascend/wire.h"
#include "adapters/expansion_budget.h"
#include "adapters/input_extents.h"
#include "adapters/opaque_node.h"
#include "adapters/subgraph.h"
#include "base/limits.h"
#include "graph/format_names.h"
#include "ir/ops/movement.h"

namespace ge::ascend {
namespace {

using Descriptors = google::protobuf::RepeatedPtrField<wire::TensorDescriptor>;

// What all the graphs of one file share.
struct Model {
  std::map<std::string_view, const wire::GraphDef*> graphs;
  std::unordered_map<const wire::OpDef*, absl::StatusOr<ir::ConstantPtr>>
      constants;
  ExpansionBudget budget;
  ExternalFiles files;
  SharingBudget sharing;
  bool has_gaps = false;
};

bool IsData(const wire::OpDef& op) {
  return op.type() == "Data" || op.type() == "RefData";
}

// Its value is not in the file, so the caller gives it.
bool IsVariable(const wire::OpDef& op) {
  return op.type() == "Variable" || op.type() == "VariableV2";
}

// These only order the work of the device.
bool IsSkipped(const wire::OpDef& op) {
  constexpr auto kTypes = std::to_array<std::string_view>(
      {"AtomicAddrClean", "MemSet", "NoOp", "Recv", "Send"});
  return std::ranges::count(kTypes, op.type()) > 0;
}

// Why the node's type and attributes do not tell what it computes, if so.
std::optional<std::string> LostMeaning(const wire::OpDef& op) {
  const WireAttributes& attributes = op.attr();
  if (op.type() == "FrameworkOp") {
    return StrCat("it wraps the framework's operator ",
                  Quoted(Find(attributes, "original_type").s()));
  }
  const auto& members =
      Find(attributes, "_datadump_original_op_names").list().s();
  const auto has_plain_ports = [&](std::string_view name) {
    return std::ranges::count(Find(attributes, name).list().s(), "__input0") >
           0;
  };
  // Older files have no flag, but their fused nodes lose the names of ports.
  const bool is_fused =
      Find(attributes, "_is_compiled_fusion_op").b() ||
      ((members.size() > 1 || Find(attributes, "fusion_scope").i() > 0) &&
       (has_plain_ports("_input_name_key") ||
        has_plain_ports("_input_name_idx_key")));
  if (!is_fused) return std::nullopt;
  return StrCat(
      "the compiler fused ",
      members.empty() ? "several nodes" : StrJoin(members, ", ", Quoted),
      " into ", Quoted(op.name()), " and did not keep what they compute");
}

absl::StatusOr<Descriptor> DescriptorAt(const Descriptors& list, int64_t port) {
  if (port >= list.size()) return Descriptor();
  return ReadDescriptor(list[static_cast<int>(port)]);
}

// 0, false and "" switch nothing on.
bool IsNeutral(const ForeignValue& value) {
  if (const auto* integer = std::get_if<int64_t>(&value)) return *integer == 0;
  if (const auto* number = std::get_if<double>(&value)) return *number == 0;
  const auto* text = std::get_if<std::string>(&value);
  return text != nullptr && text->empty();
}

// A node carries the compiler's notes among its operator's attributes. Only one
// that the operator's signature lists, and that is set, must be understood.
void ReadAttributes(const wire::OpDef& op, ForeignNode& node) {
  const auto& signature = Find(op.attr(), "_ir_attr_names").list().s();
  std::vector<std::string> notes;
  for (const wire::Attribute& attribute : op.attr()) {
    const std::string& name = attribute.key();
    std::optional<ForeignValue> value = ReadValue(attribute.value());
    if (!value || name.starts_with('_') || name.starts_with('@')) continue;
    if (IsNeutral(*value) || std::ranges::count(signature, name) == 0) {
      notes.push_back(name);
    }
    const bool is_list =
        name == "axes" || (name == "axis" && op.type() == "Squeeze");
    if (const auto* one = std::get_if<int64_t>(&*value); one && is_list) {
      value = std::vector{*one};
    }
    node.attributes.emplace_back(name, *std::move(value));
  }
  node.attributes.emplace_back(kNotes, std::move(notes));
}

// The Data nodes by their `index`, if all have one, and else as in the file.
std::vector<const wire::OpDef*> DataNodes(const wire::GraphDef& proto) {
  std::multimap<int64_t, const wire::OpDef*> by_index;
  const bool indexed =
      std::ranges::all_of(proto.op(), [](const wire::OpDef& op) {
        return !IsData(op) || Has(op.attr(), "index");
      });
  for (const wire::OpDef& op : proto.op()) {
    if (IsData(op))
      by_index.emplace(indexed ? Find(op.attr(), "index").i() : 0, &op);
  }
  std::vector<const wire::OpDef*> nodes;
  for (const auto& [index, op] : by_index) nodes.push_back(op);
  return nodes;
}

// The port of the enclosing node that an input or output of a subgraph is for.
int64_t ParentPort(const WireAttributes& attributes, int64_t position) {
  constexpr std::string_view kName = "_parent_node_index";
  return Has(attributes, kName) ? Find(attributes, kName).i() : position;
}

// Lowers one graph, and holds the values that its edges stand for.
class Scope {
 public:
  Scope(Model& model, ir::Graph& graph, int depth)
      : model_(model), graph_(graph), depth_(depth) {}

  absl::Status LowerMainGraph(const wire::GraphDef& proto,
                              const wire::AttrDef::ListValue& output_names);

 private:
  class Subgraph;
  struct Output {
    Edge edge;
    const wire::TensorDescriptor* desc;  // NetOutput's, or null.
  };

  absl::StatusOr<Values> LowerSubgraph(const wire::GraphDef& proto,
                                       const Values& inputs);
  absl::Status AddInput(const wire::OpDef& op);
  absl::Status BindInput(const wire::OpDef& op, Value* given);
  absl::StatusOr<std::vector<Output>> LowerNodes(const wire::GraphDef& proto);
  absl::StatusOr<Values> LowerNode(const WiredNode& wired);
  absl::StatusOr<Values> LowerConstant(const wire::OpDef& op,
                                       const ForeignNode& node);
  absl::Status DeclareOutputs(const wire::OpDef& op, ForeignNode& node);
  absl::Status ReadInputs(const WiredNode& wired, ForeignNode& node);
  absl::Status AddSubgraphs(const wire::OpDef& op, ForeignNode& node);
  void KeepOtherAttributes(const wire::OpDef& op, ForeignNode& node);
  std::optional<ForeignValue> ReadTensor(const wire::AttrDef& attribute);
  absl::StatusOr<Value*> Read(const Edge& edge, const Descriptor& wanted);
  absl::StatusOr<Value*> ReadOutput(const Output& output, bool as_stored);

  Model& model_;
  ir::Graph& graph_;
  int depth_;
  std::unordered_map<const wire::OpDef*, Values> values_;
  std::unordered_map<const wire::OpDef*, std::set<int>> used_ports_;
};

class Scope::Subgraph final : public ForeignGraph {
 public:
  // `ports` is the number of inputs of the node that holds it.
  Subgraph(const wire::GraphDef& proto, Scope& around, size_t ports)
      : proto_(proto), around_(around), ports_(ports) {}

  std::vector<Input> DeclaredInputs() const override {
    std::vector<Input> inputs(ports_);
    int64_t position = 0;
    for (const wire::OpDef* op : DataNodes(proto_)) {
      const int64_t port = ParentPort(op->attr(), position++);
      if (port < 0 || port >= kMaxResults) continue;
      if (port >= std::ssize(inputs)) inputs.resize(port + 1);
      const Descriptor desc =
          DescriptorAt(op->output_desc(), 0).value_or(Descriptor());
      inputs[port] = {op->name(),
                      desc.is_inferred ? desc.type : ir::ValueType()};
    }
    return inputs;
  }
  absl::StatusOr<Values> Inline(const Values& inputs) const override {
    return LowerInto(around_.graph_, inputs);
  }
  absl::StatusOr<Values> Lower(BodyBuilder& body,
                               const Values& inputs) const override {
    return LowerInto(body.graph(), inputs);
  }

 private:
  absl::StatusOr<Values> LowerInto(ir::Graph& graph,
                                   const Values& inputs) const {
    return Scope(around_.model_, graph, around_.depth_ + 1)
        .LowerSubgraph(proto_, inputs);
  }

  const wire::GraphDef& proto_;
  Scope& around_;
  size_t ports_;
};

absl::Status Scope::AddInput(const wire::OpDef& op) {
  const absl::StatusOr<Descriptor> desc = DescriptorAt(
      op.output_desc().empty() ? op.input_desc() : op.output_desc(), 0);
  if (!desc.ok())
    return WithContext(desc.status(), "input " + Quoted(op.name()));
  if (op.name().empty()) return InvalidArgument("an input has no name");
  values_[&op] = {graph_.AddInput(op.name(), desc->type)};
  return absl::OkStatus();
}

absl::Status Scope::LowerMainGraph(
    const wire::GraphDef& proto, const wire::AttrDef::ListValue& output_names) {
  graph_.name = proto.name();
  for (const wire::OpDef* op : DataNodes(proto))
    GE_RETURN_IF_ERROR(AddInput(*op));
  for (const wire::OpDef& op : proto.op()) {
    if (IsVariable(op)) GE_RETURN_IF_ERROR(AddInput(op));
  }
  NameUnknownExtents(graph_);
  GE_ASSIGN_OR_RETURN(const std::vector<Output> outputs, LowerNodes(proto));
  std::set<std::string> names;
  for (int i = 0; i < std::ssize(outputs); ++i) {
    GE_ASSIGN_OR_RETURN(Value * value,
                        ReadOutput(outputs[i], /*as_stored=*/true));
    const Edge& edge = outputs[i].edge;
    std::string name = output_names.s_size() == std::ssize(outputs)
                           ? output_names.s(i)
                           : StrCat(edge.producer->name(), ":", edge.port);
    while (name.empty() || !names.insert(name).second) name += StrCat("_", i);
    graph_.AddOutput(name, value);
  }
  graph_.RemoveUnusedConstants();
  return absl::OkStatus();
}

// Gives the value of a subgraph's Data node the rank that the node describes,
// and the whole type if it has none.
absl::Status Scope::BindInput(const wire::OpDef& op, Value* given) {
  values_[&op] = {given};
  const Descriptor desc =
      DescriptorAt(op.output_desc(), 0).value_or(Descriptor());
  if (!desc.is_inferred) return absl::OkStatus();
  if (given->type.dtype == DT_UNDEFINED) {
    const ForeignNode node = {.name = op.name(),
                              .type = "Identity",
                              .inputs = {given},
                              .outputs = {{op.name(), desc.type}}};
    GE_ASSIGN_OR_RETURN(values_[&op],
                        AscendBridge().Lower(node, graph_, model_.has_gaps));
  } else if (given->type.rank() != desc.type.rank() && !desc.type.storage) {
    GE_ASSIGN_OR_RETURN(Value * reshaped, Read({&op, 0}, desc));
    values_[&op] = {reshaped};
  }
  return absl::OkStatus();
}

absl::StatusOr<Values> Scope::LowerSubgraph(const wire::GraphDef& proto,
                                            const Values& inputs) {
  int64_t position = 0;
  for (const wire::OpDef* op : DataNodes(proto)) {
    const int64_t port = ParentPort(op->attr(), position++);
    if (port < 0 || port >= std::ssize(inputs)) {
      return InvalidArgument("node ", Quoted(op->name()), " stands for input ",
                             port, " of a node that has ", inputs.size());
    }
    GE_RETURN_IF_ERROR(BindInput(*op, inputs[port]));
  }
  GE_ASSIGN_OR_RETURN(const std::vector<Output> outputs, LowerNodes(proto));
  Values results(outputs.size());
  for (int64_t i = 0; i < std::ssize(outputs); ++i) {
    const wire::TensorDescriptor* desc = outputs[i].desc;
    const int64_t port = desc ? ParentPort(desc->attr(), i) : i;
    if (port < 0 || port >= std::ssize(results) || results[port] != nullptr) {
      return InvalidArgument("expected the outputs of graph ",
                             Quoted(proto.name()), " to fill ports 0 to ",
                             results.size() - 1, ", got port ", port);
    }
    GE_ASSIGN_OR_RETURN(results[port],
                        ReadOutput(outputs[i], /*as_stored=*/false));
  }
  return results;
}

absl::StatusOr<std::vector<Scope::Output>> Scope::LowerNodes(
    const wire::GraphDef& proto) {
  if (depth_ > kMaxGraphNesting) {
    return ResourceExhausted("subgraphs nest more than ", kMaxGraphNesting,
                             " deep");
  }
  GE_RETURN_IF_ERROR(
      model_.budget.Spend(proto.op_size() + 1, proto.ByteSizeLong()));
  GE_ASSIGN_OR_RETURN(const WiredGraph wired, Wire(proto));
  std::vector<Output> outputs;
  for (const auto& [op, inputs] : wired.nodes) {
    for (int i = 0; i < std::ssize(inputs); ++i) {
      used_ports_[inputs[i].producer].insert(inputs[i].port);
      if (op->type() != "NetOutput" || inputs[i].producer == nullptr) continue;
      outputs.push_back({inputs[i], i < op->input_desc_size()
                                        ? &op->input_desc(i)
                                        : nullptr});
    }
  }
  if (outputs.empty()) {
    for (const Edge& edge : wired.listed_outputs) {
      if (edge.producer == nullptr || edge.port == Edge::kControl) {
        return InvalidArgument("output ",
                               Quoted(proto.output()[outputs.size()]),
                               " is not the output of a node");
      }
      used_ports_[edge.producer].insert(edge.port);
      outputs.push_back({edge, nullptr});
    }
  }
  for (const WiredNode& node : wired.nodes) {
    const wire::OpDef& op = *node.op;
    if (values_.contains(&op) || IsSkipped(op) || op.type() == "NetOutput")
      continue;
    GE_ASSIGN_OR_RETURN(values_[&op], LowerNode(node));
  }
  return outputs;
}

absl::StatusOr<Values> Scope::LowerNode(const WiredNode& wired) {
  const wire::OpDef& op = *wired.op;
  ForeignNode node = {.name = op.name(), .type = op.type()};
  absl::Status status = DeclareOutputs(op, node);
  if (IsConstant(op) && status.ok()) return LowerConstant(op, node);
  for (const absl::Status& more :
       {ReadInputs(wired, node), AddSubgraphs(op, node)}) {
    if (status.ok() || (absl::IsUnimplemented(status) && !more.ok()))
      status = more;
  }
  if (!status.ok() && !absl::IsUnimplemented(status)) {
    return WithContext(status, Describe(node));
  }
  if (const auto reason = LostMeaning(op)) status = Unimplemented(*reason);
  ReadAttributes(op, node);
  if (!status.ok() || !AscendBridge().Has(node.type)) {
    KeepOtherAttributes(op, node);
  }
  if (status.ok()) return AscendBridge().Lower(node, graph_, model_.has_gaps);
  model_.has_gaps = true;
  return AddOpaqueNode(node, status, graph_);
}

// Those of the kinds that no operator of ours reads. One that has no exact form
// is kept as its AttrDef message, under a name with an "@".
void Scope::KeepOtherAttributes(const wire::OpDef& op, ForeignNode& node) {
  for (const wire::Attribute& attribute : op.attr()) {
    const std::string& name = attribute.key();
    const wire::AttrDef& proto = attribute.value();
    if (name.starts_with('_') || name.starts_with('@')) continue;
    if (ReadValue(proto) && !proto.has_list_list_int()) continue;
    if (auto value = proto.has_t() ? ReadTensor(proto) : ReadRareValue(proto)) {
      node.attributes.emplace_back(name, *std::move(value));
    } else {
      node.attributes.emplace_back("@" + name, proto.SerializeAsString());
    }
  }
}

std::optional<ForeignValue> Scope::ReadTensor(const wire::AttrDef& attribute) {
  wire::OpDef holder;
  holder.add_attr()->set_key("value");
  *holder.mutable_attr(0)->mutable_value() = attribute;
  const absl::StatusOr<ir::ConstantPtr> tensor =
      TakeConstant(holder, std::nullopt, model_.files, model_.sharing);
  if (!tensor.ok() || !(*tensor)->tensor().ok()) return std::nullopt;
  return *tensor;
}

absl::StatusOr<Values> Scope::LowerConstant(const wire::OpDef& op,
                                            const ForeignNode& node) {
  const absl::StatusOr<ir::ConstantPtr>& constant = model_.constants.at(&op);
  if (constant.ok()) return Values{graph_.AddConstant(*constant, op.name())};
  if (!absl::IsUnimplemented(constant.status())) {
    return WithContext(constant.status(), Describe(node));
  }
  model_.has_gaps = true;
  return AddOpaqueNode(node, constant.status(), graph_);
}

absl::Status LacksOrigin(const Descriptor& desc) {
  return Unimplemented(
      "a tensor in ", desc.type.format,
      " has no origin shape, as in files of the earliest compiler");
}

// Past the first, only the outputs that are read are asked for.
absl::Status Scope::DeclareOutputs(const wire::OpDef& op, ForeignNode& node) {
  const std::set<int>& used = used_ports_[&op];
  const int count =
      std::max(op.output_desc_size(), used.empty() ? 1 : *used.rbegin() + 1);
  if (count > kMaxResults || !model_.budget.Spend(count / 2).ok()) {
    return ResourceExhausted("it has too many outputs: ", count);
  }
  absl::Status status;
  for (int port = 0; port < count; ++port) {
    GE_ASSIGN_OR_RETURN(const Descriptor desc,
                        DescriptorAt(op.output_desc(), port));
    ForeignNode::Output& output = node.outputs.emplace_back();
    if (desc.is_inferred) output.declared = desc.type;
    if (port == 0) output.name = op.name();
    if (port > 0 && used.contains(port))
      output.name = StrCat(op.name(), ":", port);
    if (port == 0) node.attributes.emplace_back(kResultType, desc.type);
    if (desc.lacks_origin && !IsConstant(op)) status = LacksOrigin(desc);
  }
  return status;
}

absl::Status Scope::ReadInputs(const WiredNode& wired, ForeignNode& node) {
  absl::Status status;
  std::vector<int64_t> formats;
  for (const Edge& edge : wired.inputs) {
    const int64_t port = std::ssize(node.inputs);
    GE_ASSIGN_OR_RETURN(const Descriptor desc,
                        DescriptorAt(wired.op->input_desc(), port));
    Format format = desc.type.format;
    Value*& input = node.inputs.emplace_back();
    if (edge.producer != nullptr) {
      absl::StatusOr<Value*> value = Read(edge, desc);
      if (absl::IsUnimplemented(value.status())) {
        status = value.status();
        value = Read(edge, {});
      }
      GE_ASSIGN_OR_RETURN(input, std::move(value));
      if (desc.lacks_origin) status = LacksOrigin(desc);
      if (format == FORMAT_ND) {
        format = DescriptorAt(edge.producer->output_desc(), edge.port)
                     .value_or(desc)
                     .type.format;
      }
    }
    formats.push_back(format);
    node.declared_ranks.push_back(desc.is_inferred ? desc.type.rank() : -1);
  }
  while (!node.inputs.empty() && !node.inputs.back()) node.inputs.pop_back();
  node.declared_ranks.resize(node.inputs.size());
  node.attributes.emplace_back(kInputFormats, std::move(formats));
  return status;
}

absl::Status Scope::AddSubgraphs(const wire::OpDef& op, ForeignNode& node) {
  for (int i = 0; i < op.subgraph_name_size(); ++i) {
    const auto found = model_.graphs.find(op.subgraph_name(i));
    if (op.subgraph_name(i).empty() || found == model_.graphs.end()) {
      return Unimplemented("its subgraph ", Quoted(op.subgraph_name(i)),
                           " is not in the file");
    }
    node.attributes.emplace_back(
        SubgraphName(i), std::make_shared<const Subgraph>(*found->second, *this,
                                                          node.inputs.size()));
  }
  return absl::OkStatus();
}

// The compiler deletes Reshape nodes, so a consumer may describe the bytes of
// an edge otherwise than their producer does.
absl::StatusOr<Value*> Scope::Read(const Edge& edge, const Descriptor& wanted) {
  const Values& results = values_[edge.producer];
  if (edge.port >= std::ssize(results) || results[edge.port] == nullptr) {
    return InvalidArgument("node ", Quoted(edge.producer->name()),
                           " has no output ", edge.port);
  }
  Value* value = results[edge.port];
  GE_ASSIGN_OR_RETURN(const Descriptor given,
                      DescriptorAt(edge.producer->output_desc(), edge.port));
  const auto shape = wanted.type.StaticShape();
  if (!given.is_inferred || !wanted.is_inferred || !shape ||
      shape == value->type.StaticShape() ||
      wanted.type.ElementCount() != value->type.ElementCount()) {
    return value;
  }
  if (given.type.storage || wanted.type.storage) {
    return Unimplemented("it reads the packed bytes of ", value->type, " as ",
                         wanted.type);
  }
  ir::Builder b(graph_);
  value = emit::Reshape(b, value, {b.Ints(*shape)});
  GE_RETURN_IF_ERROR(b.status());
  return value;
}

absl::StatusOr<Value*> Scope::ReadOutput(const Output& output, bool as_stored) {
  const auto& [producer, port] = output.edge;
  GE_ASSIGN_OR_RETURN(const Descriptor desc,
                      output.desc
                          ? ReadDescriptor(*output.desc)
                          : DescriptorAt(producer->output_desc(), port));
  GE_ASSIGN_OR_RETURN(Value * value, Read(output.edge, desc));
  if (!as_stored || !desc.type.storage || value->type.storage) return value;
  ir::Builder b(graph_);
  b.set_node_name(producer->name());
  value = b.Emit(ir::TransData{desc.type.format, desc.type.storage->format},
                 {value});
  GE_RETURN_IF_ERROR(b.status());
  return value;
}

}  // namespace

absl::Status Conform(const ForeignNode& node, Values& results,
                     ir::Graph& graph) {
  const bool lacks_weight =
      std::ranges::any_of(node.inputs, [](const Value* x) {
        return x != nullptr && x->constant() && !x->constant()->has_data();
      });
  ir::Builder b(graph);
  b.set_node_name(node.name);
  for (size_t i = 0; i < results.size(); ++i) {
    Value*& result = results[i];
    const ir::ValueType& declared = node.outputs[i].declared;
    if (result == nullptr) continue;
    if (IsFloat(declared.dtype) && IsFloat(result->type.dtype)) {
      result = emit::Cast(b, result, declared.dtype);
    }
    const auto shape = declared.StaticShape();
    const ir::Dim count = result->type.ElementCount();
    if (lacks_weight && shape && count.is_unknown()) {
      result = emit::Reshape(b, result, {b.Ints(*shape)});
    }
  }
  return b.status();
}

absl::StatusOr<ir::Graph> Import(const FileBytes& file,
                                 const std::string& path) {
  GE_ASSIGN_OR_RETURN(std::vector<StoredModel> stored, ReadContainer(file));
  Model model = {
      .budget = ExpansionBudget(static_cast<int64_t>(file.size()) / 4),
      .files = ExternalFiles(path)};
  for (auto& [proto, weights] : stored) {
    for (wire::GraphDef& graph : *proto->mutable_graph()) {
      model.graphs[graph.name()] = &graph;
      for (wire::OpDef& op : *graph.mutable_op()) {
        if (!IsConstant(op)) continue;
        auto constant = TakeConstant(op, weights, model.files, model.sharing);
        if (absl::IsResourceExhausted(constant.status())) {
          return WithContext(constant.status(), "node " + Quoted(op.name()));
        }
        model.constants.emplace(&op, std::move(constant));
      }
    }
  }
  const wire::ModelDef& root = *stored[0].proto;
  ir::Graph graph;
  GE_RETURN_IF_ERROR(
      Scope(model, graph, 0)
          .LowerMainGraph(
              root.graph(0),
              Find(root.attr(), "attr_model_out_nodes_name").list()));
  return graph;
}

}  // namespace ge::ascend
