#include "ir/edit/extract.h"

#include <algorithm>
#include <map>
#include <ranges>
#include <set>
#include <string>
#include <utility>
#include <vector>

#include "graph/map_values.h"
#include "ir/edit/names.h"
#include "ir/edit/retype.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

// Makes types that inner values had fit for inputs. A run binds only lone
// symbols, so each expression and each unknown extent gets a symbol of its own.
class InputTyper {
 public:
  explicit InputTyper(const Graph& graph) {
    for (const Input& input : graph.inputs()) {
      for (const Dim& dim : input.value->type.shape.value_or(Dims())) {
        if (dim.symbol()) taken_.emplace(*dim.symbol());
      }
    }
  }

  ValueType For(const Value& input) {
    ValueType type = input.type;
    type.elements.reset();
    for (int64_t axis = 0; type.is_tensor() && axis < type.rank(); ++axis) {
      Dim& dim = (*type.shape)[axis];
      if (dim.is_constant() || dim.symbol()) continue;
      std::string name = StrCat(input.name, "_dim", axis);
      while (!taken_.insert(name).second) name += '_';
      const Dim fresh = Dim::Symbol(std::move(name));
      dim = dim.is_unknown()
                ? fresh
                : symbols_.try_emplace(ToString(dim), fresh).first->second;
    }
    return type;
  }

 private:
  std::set<std::string> taken_;
  std::map<std::string, Dim> symbols_;  // By the expression.
};

absl::StatusOr<std::vector<Input>> FindInputs(
    const Graph& graph, const ValueNames& values,
    std::span<const std::string> names) {
  std::map<const Value*, ConstantPtr> defaults;
  for (const auto& [value, fallback] : graph.inputs()) {
    defaults[value] = fallback;
  }
  std::vector<Input> inputs;
  std::set<const Value*> listed;
  for (const std::string& name : names) {
    GE_ASSIGN_OR_RETURN(Value* const value, values.Find(name));
    if (!listed.insert(value).second) {
      return InvalidArgument("the input ", Quoted(name), " is listed twice");
    }
    if (value->type.dtype == DT_UNDEFINED) {
      return InvalidArgument(Quoted(name),
                             " cannot be an input, since its type is unknown");
    }
    inputs.push_back({value, defaults[value]});
  }
  return inputs;
}

// The keys of a map go with it.
absl::StatusOr<std::vector<Output>> FindOutputs(
    const Graph& graph, const ValueNames& values,
    std::span<const std::string> names) {
  if (names.empty()) return graph.outputs();
  std::map<std::string, Value*> own;
  for (const auto& [name, value] : graph.outputs()) own[name] = value;
  std::vector<Output> outputs;
  for (const std::string& name : names) {
    GE_ASSIGN_OR_RETURN(Value* const value, values.Find(name));
    outputs.push_back({name, own.contains(name) ? own[name] : value});
    const std::string keys = NameOfKeys(name);
    if (own.contains(keys) && std::ranges::count(names, keys) == 0) {
      outputs.push_back({keys, own[keys]});
    }
  }
  return outputs;
}

// Lets `part` be imported again too, if its inputs are among the graph's.
void KeepImporter(const Graph& graph, const std::vector<Input>& inputs,
                  Graph& part) {
  std::map<const Value*, size_t> index_of;
  for (const Input& input : graph.inputs()) {
    index_of.emplace(input.value, index_of.size());
  }
  std::vector<size_t> positions;
  std::vector<std::string> input_names;
  for (const Input& input : inputs) {
    if (!input.value->is_input()) return;
    positions.push_back(index_of[input.value]);
    input_names.push_back(input.value->name);
  }
  std::vector<std::string> output_names;
  for (const Output& out : part.outputs()) output_names.push_back(out.name);
  part.assumes_ranks = graph.assumes_ranks;
  part.reimport = [=, reimport = graph.reimport, declared = InputTypes(graph)](
                      const Types& types,
                      bool assume_ranks) -> absl::StatusOr<Graph> {
    Types all = declared;
    for (size_t i = 0; i < types.size(); ++i) all[positions[i]] = types[i];
    GE_ASSIGN_OR_RETURN(const Graph again, reimport(all, assume_ranks));
    return Extract(again, input_names, output_names);
  };
}

}  // namespace

std::vector<bool> FindNeeded(const Graph& graph, std::span<const Input> inputs,
                             std::span<const Output> outputs) {
  std::vector<bool> given(graph.id_limit());
  for (const Input& input : inputs) given[input.value->id()] = true;
  std::vector<bool> needed(graph.id_limit());
  for (const Output& output : outputs) needed[output.value->id()] = true;
  for (const Node& node : std::views::reverse(graph.nodes())) {
    needed[node.id()] = std::ranges::any_of(node.results(), [&](Value* y) {
      return needed[y->id()] && !given[y->id()];
    });
    for (const Value* operand : node.operands()) {
      if (operand && needed[node.id()]) needed[operand->id()] = true;
    }
  }
  return needed;
}

absl::StatusOr<Graph> CopyBetween(const Graph& graph,
                                  std::span<const Input> inputs,
                                  std::span<const Output> outputs) {
  const std::vector<bool> needed = FindNeeded(graph, inputs, outputs);
  Graph copy;
  copy.name = graph.name;
  copy.metadata = graph.metadata;
  Values twins(graph.id_limit());
  for (const auto& [value, fallback] : inputs) {
    twins[value->id()] = copy.AddInput(value->name, value->type, fallback);
  }
  for (const Input& input : graph.inputs()) {
    if (!needed[input.value->id()] || twins[input.value->id()]) continue;
    return InvalidArgument("the outputs also need the input ",
                           Quoted(input.value->name));
  }
  const auto twin = [&](const Value* value) -> Value* {
    if (value == nullptr) return nullptr;
    Value*& found = twins[value->id()];
    if (found == nullptr) {
      found = copy.AddConstant(value->constant(), value->name);
      found->type = value->type;
    }
    return found;
  };
  for (const Node& node : graph.nodes()) {
    if (!needed[node.id()]) continue;
    Values operands;
    for (const Value* value : node.operands()) operands.push_back(twin(value));
    Node* added =
        copy.AddNode(node.shared_op(), operands, Types(node.results().size()));
    added->name = node.name;
    added->sources = node.sources;
    for (const Value* result : node.results()) {
      Value* made = added->result(result->result_index());
      made->type = result->type;
      if (twins[result->id()] != nullptr) continue;  // It is an input now.
      made->name = result->name;
      twins[result->id()] = made;
    }
  }
  for (const auto& [name, value] : outputs) copy.AddOutput(name, twin(value));
  return copy;
}

absl::StatusOr<Graph> Extract(const Graph& graph,
                              std::span<const std::string> inputs,
                              std::span<const std::string> outputs) {
  const ValueNames values(graph);
  GE_ASSIGN_OR_RETURN(const std::vector<Output> ends,
                      FindOutputs(graph, values, outputs));
  GE_ASSIGN_OR_RETURN(std::vector<Input> starts,
                      FindInputs(graph, values, inputs));
  std::vector<bool> missing = FindNeeded(graph, starts, ends);
  for (const Input& start : starts) missing[start.value->id()] = false;
  for (const Input& input : graph.inputs()) {
    const bool is_implied =
        inputs.empty() || input.default_value ||
        std::ranges::count(inputs, input.value->name, NameOfKeys) > 0;
    if (missing[input.value->id()] && is_implied) {
      starts.push_back(input);
    }
  }

  GE_ASSIGN_OR_RETURN(Graph part, CopyBetween(graph, starts, ends));
  InputTyper typer(part);
  Types types = InputTypes(part);
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& input = *part.inputs()[i].value;
    input.name = inputs[i];
    if (!starts[i].value->is_input()) types[i] = typer.For(input);
  }
  GE_RETURN_IF_ERROR(Retype(part, types));
  GE_RETURN_IF_ERROR(Verify(part));
  if (graph.reimport) KeepImporter(graph, starts, part);
  return part;
}

}  // namespace ge::ir
