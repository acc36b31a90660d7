#include "adapters/onnx_export/graph_writer.h"

#include <map>
#include <span>
#include <unordered_map>
#include <unordered_set>
#include <utility>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/types.h"
#include "adapters/tensor/onnx_tensor.h"
#include "ir/weights/derived_constant.h"

namespace ge::onnx_export {
namespace {

// A constant up to this size stays inside the graph that reads it, where the
// shape inference of other tools finds it.
constexpr int64_t kMaxEmbeddedBytes = 1024;

// Hands out each name once.
class UniqueNames {
 public:
  // Keeps `name` from being made up for something else.
  void Reserve(const std::string& name) { reserved_.insert(name); }

  // `wanted` itself if that is still free.
  std::string Take(const std::string& wanted) {
    return taken_.insert(wanted).second ? wanted : MakeUp(wanted);
  }

  std::string MakeUp(const std::string& stem) {
    int64_t& suffix = suffixes_[stem];
    while (true) {
      std::string name = StrCat(stem, "_", ++suffix);
      if (!reserved_.contains(name) && taken_.insert(name).second) return name;
    }
  }

 private:
  std::unordered_set<std::string> reserved_;
  std::unordered_set<std::string> taken_;
  std::unordered_map<std::string, int64_t> suffixes_;
};

class GraphWriter {
 public:
  GraphWriter(const LoweredModel& model, const OutputTypes& output_types)
      : model_(model), output_types_(output_types) {}

  absl::StatusOr<std::vector<Weight>> Write(wire::GraphProto& proto) {
    const ir::Graph& graph = model_.graph;
    ReserveNames(graph);
    Scope scope = {proto, std::vector<std::string>(graph.id_limit())};
    proto.set_name(graph.name.empty() ? "main" : graph.name);
    for (const ir::Input& input : graph.inputs()) AddMainInput(input, scope);
    for (const ir::Output& output : graph.outputs()) {
      AddMainOutput(output, scope);
    }
    AddNodes(graph, scope);
    GE_RETURN_IF_ERROR(status_);
    return std::move(weights_);
  }

 private:
  // One graph or subgraph.
  struct Scope {
    wire::GraphProto& proto;
    std::vector<std::string> names;  // By the id of the value.
  };

  void ReserveNames(const ir::Graph& graph) {
    for (const Value* value : graph.constants()) values_.Reserve(value->name);
    for (const ir::Node& node : graph.nodes()) {
      nodes_.Reserve(node.name);
      for (const Value* result : node.results()) values_.Reserve(result->name);
      for (const Operator::Body& body : node.As<Operator>()->bodies) {
        ReserveNames(*body.graph);
      }
    }
  }

  std::string NewName(const std::string& wanted, const std::string& stem) {
    return wanted.empty() ? values_.MakeUp(stem) : values_.Take(wanted);
  }

  void Declare(const std::string& name, const ir::ValueType& type,
               wire::ValueInfoProto& info) {
    info.set_name(name);
    const auto map = model_.state.maps.find(name);
    const absl::Status status =
        map == model_.state.maps.end()
            ? WriteType(type, *info.mutable_type())
            : WriteMapType(map->second, *info.mutable_type());
    status_.Update(WithContext(status, StrCat("value ", Quoted(name))));
  }

  void AddMainInput(const ir::Input& input, Scope& scope) {
    const Value& value = *input.value;
    if (model_.state.unused_keys.contains(value.name)) return;
    scope.names[value.id()] = values_.Take(value.name);
    Declare(value.name, value.type, *scope.proto.add_input());
    if (input.default_value) {
      AddInitializer(value.name, input.default_value, scope);
    }
  }

  void AddMainOutput(const ir::Output& output, Scope& scope) {
    const auto& [name, value] = output;
    if (!value->is_input()) scope.names[value->id()] = values_.Take(name);
    Declare(name, output_types_.at(name), *scope.proto.add_output());
  }

  // Tells whether it became a weight, which all subgraphs can read.
  bool AddInitializer(const std::string& name, const ir::ConstantPtr& constant,
                      Scope& scope) {
    if (FileBytesOf(*constant) > kMaxEmbeddedBytes) {
      weights_.push_back({name, constant});
      return true;
    }
    wire::TensorProto& proto = *scope.proto.add_initializer();
    const absl::StatusOr<GeTensor> tensor = ReadOnce(constant);
    status_.Update(WithContext(
        tensor.ok() ? TensorToOnnx(*tensor, proto) : tensor.status(),
        StrCat("weight ", Quoted(name))));
    proto.set_name(name);
    return false;
  }

  std::string AddConstant(const Value& value, Scope& scope) {
    const ir::ConstantPtr& constant = value.constant();
    const auto known = weight_names_.find(ir::IdentityOf(constant));
    if (known != weight_names_.end()) return known->second;
    std::string name =
        NewName(value.name.empty() ? constant->desc().GetName() : value.name,
                "constant");
    if (AddInitializer(name, constant, scope)) {
      weight_names_[ir::IdentityOf(constant)] = name;
    }
    return name;
  }

  // Empty for an absent operand.
  std::string NameOf(const Value* operand, Scope& scope) {
    if (operand == nullptr) return "";
    std::string& name = scope.names[operand->id()];
    if (name.empty() && operand->constant()) {
      name = AddConstant(*operand, scope);
    }
    return name;
  }

  void AddResults(const ir::Node& node, wire::NodeProto& proto, Scope& scope) {
    const bool is_foreign = node.As<Operator>()->is_foreign;
    // Readers cannot infer the types of its results.
    const bool is_nonstandard = is_foreign || proto.domain() == "com.microsoft";
    for (const Value* result : node.results()) {
      std::string& name = scope.names[result->id()];
      const bool is_absent =
          is_foreign && result->name.empty() && !result->is_used();
      if (name.empty() && !is_absent) {
        name = NewName(result->name, proto.op_type());
      }
      proto.add_output(name);
      if (is_nonstandard && !is_absent && !result->is_output() &&
          result->type.dtype != DT_UNDEFINED) {
        Declare(name, result->type, *scope.proto.add_value_info());
      }
    }
  }

  void AddNodes(const ir::Graph& graph, Scope& scope) {
    // Of the nodes that one operator became, the last gets its name.
    std::unordered_map<std::string_view, const ir::Node*> owners;
    for (const ir::Node& node : graph.nodes()) owners[node.name] = &node;
    for (const ir::Node& node : graph.nodes()) {
      wire::NodeProto& proto = *scope.proto.add_node();
      AddNode(node, proto, scope);
      if (node.name.empty()) continue;
      proto.set_name(owners[node.name] == &node ? nodes_.Take(node.name)
                                                : nodes_.MakeUp(node.name));
    }
  }

  void AddNode(const ir::Node& node, wire::NodeProto& proto, Scope& scope) {
    const Operator& op = *node.As<Operator>();
    proto = *op.proto;
    std::vector<std::string> operands;
    for (const Value* operand : node.operands()) {
      operands.push_back(NameOf(operand, scope));
    }
    AddResults(node, proto, scope);
    for (size_t i = 0; i < op.inputs; ++i) proto.add_input(operands[i]);
    auto captures = std::span(operands).subspan(op.inputs);
    for (const Operator::Body& body : op.bodies) {
      wire::AttributeProto& holder = *proto.mutable_attribute(body.attribute);
      wire::GraphProto& graph = holder.type() == wire::AttributeProto::GRAPH
                                    ? *holder.mutable_g()
                                    : *holder.add_graphs();
      graph.set_name(holder.name());
      AddBody(*body.graph, captures.first(body.captures), graph);
      captures = captures.subspan(body.captures);
    }
  }

  // The last inputs of `graph` stand for the outer values named `captures`.
  void AddBody(const ir::Graph& graph, std::span<const std::string> captures,
               wire::GraphProto& proto) {
    Scope scope = {proto, std::vector<std::string>(graph.id_limit())};
    const size_t own = graph.inputs().size() - captures.size();
    for (size_t i = 0; i < graph.inputs().size(); ++i) {
      const Value& input = *graph.inputs()[i].value;
      std::string& name = scope.names[input.id()];
      name = i < own ? NewName(input.name, "input") : captures[i - own];
      if (i < own)
        Declare(name, WithoutSymbols(input.type), *proto.add_input());
    }
    AddNodes(graph, scope);
    for (const ir::Output& output : graph.outputs()) {
      Declare(NameOf(output.value, scope), WithoutSymbols(output.value->type),
              *proto.add_output());
    }
  }

  const LoweredModel& model_;
  const OutputTypes& output_types_;
  UniqueNames values_;
  UniqueNames nodes_;
  std::vector<Weight> weights_;
  std::map<const void*, std::string> weight_names_;  // By identity.
  absl::Status status_;
};

}  // namespace

absl::StatusOr<std::vector<Weight>> WriteGraph(const LoweredModel& model,
                                               const OutputTypes& output_types,
                                               wire::GraphProto& proto) {
  return GraphWriter(model, output_types).Write(proto);
}

}  // namespace ge::onnx_export
