#include "ir/edit/editor.h"

#include <algorithm>
#include <cstdint>
#include <limits>
#include <ranges>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "base/nearest.h"
#include "graph/map_values.h"
#include "ir/edit/extract.h"
#include "ir/edit/with_shapes.h"
#include "ir/ops/opaque.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

constexpr int64_t kLevelGap = int64_t{1} << 24;

template <typename Map>
absl::Status NotAmong(std::string_view role, const std::string& name,
                      const Map& known) {
  std::vector<std::string_view> names;
  for (const auto& entry : known) names.push_back(entry.first);
  return NotFound("the graph has no ", role, " ", Quoted(name), "; ",
                  NearestNames(name, names));
}

// The type that a callee's input needs in order to take `given`. Only fixed
// extents are built into a graph, so only those are changed.
absl::StatusOr<ValueType> TypeForArgument(const ValueType& declared,
                                          const ValueType& given) {
  const bool is_rank_right = !declared.shape || !declared.is_tensor() ||
                             declared.rank() == given.rank();
  if (declared.dtype != given.dtype || !is_rank_right ||
      declared.is_sequence != given.is_sequence ||
      declared.is_optional != given.is_optional) {
    return InvalidArgument("expected ", declared, ", got ", given);
  }
  ValueType type = declared;
  for (int64_t axis = 0; type.is_tensor() && axis < type.rank(); ++axis) {
    if (!type.dim(axis).is_constant()) continue;
    const Dim dim = given.dim(axis);
    (*type.shape)[axis] = dim.is_constant() || dim.is_unknown()
                              ? dim
                              : Dim::Symbol(StrCat("(", dim, ")"));
  }
  return type;
}

}  // namespace

Editor::Editor(const Graph& source)
    : graph_(source.Clone()),
      twins_(source.id_limit()),
      levels_(graph_.id_limit()) {
  for (size_t i = 0; i < source.inputs().size(); ++i) {
    Value* input = graph_.inputs()[i].value;
    twins_[source.inputs()[i].value->id()] = input;
    input_names_[input->name] = input;
    defaults_[input] = graph_.inputs()[i].default_value;
  }
  const auto pair = [&](const Values& originals, const Values& copies) {
    for (size_t i = 0; i < originals.size(); ++i) {
      if (originals[i] != nullptr) twins_[originals[i]->id()] = copies[i];
    }
  };
  Level level = 0;
  auto copy = graph_.nodes().begin();
  for (const Node& node : source.nodes()) {
    pair(node.operands(), copy->operands());
    pair(node.results(), copy->results());
    levels_[copy++->id()] = level += kLevelGap;
  }
  for (size_t i = 0; i < source.outputs().size(); ++i) {
    twins_[source.outputs()[i].value->id()] = graph_.outputs()[i].value;
    output_positions_[source.outputs()[i].name] = i;
  }
}

absl::Status Editor::CheckInputName(const std::string& name) const {
  if (!name.empty() && !input_names_.contains(name)) return absl::OkStatus();
  return InvalidArgument("an input needs a name of its own, got ",
                         Quoted(name));
}

absl::StatusOr<Value*> Editor::AddInput(const std::string& name, ValueType type,
                                        ConstantPtr default_value) {
  GE_RETURN_IF_ERROR(CheckInputName(name));
  Value* input = graph_.AddInput(name, std::move(type));
  defaults_[input] = std::move(default_value);
  input_names_[name] = input;
  return input;
}

absl::Status Editor::RemoveInput(const std::string& name) {
  const auto found = input_names_.find(name);
  if (found == input_names_.end()) return NotAmong("input", name, input_names_);
  removed_inputs_.insert(found->second);
  input_names_.erase(found);
  const std::string keys = NameOfKeys(name);
  return input_names_.contains(keys) ? RemoveInput(keys) : absl::OkStatus();
}

absl::Status Editor::SetOutput(const std::string& name, Value& value) {
  if (name.empty()) return InvalidArgument("an output needs a name");
  const auto [entry, is_new] =
      output_positions_.emplace(name, graph_.outputs().size());
  if (is_new) {
    graph_.AddOutput(name, &value);
  } else {
    graph_.SetOutput(entry->second, &value);
  }
  if (is_new && value.name.empty() && !value.is_input()) value.name = name;
  return absl::OkStatus();
}

absl::Status Editor::RemoveOutput(const std::string& name) {
  const auto found = output_positions_.find(name);
  if (found == output_positions_.end()) {
    return NotAmong("output", name, output_positions_);
  }
  removed_outputs_.insert(found->second);
  output_positions_.erase(found);
  const std::string keys = NameOfKeys(name);
  return output_positions_.contains(keys) ? RemoveOutput(keys)
                                          : absl::OkStatus();
}

Value* Editor::AddConstant(ConstantPtr constant, std::string name) {
  return graph_.AddConstant(std::move(constant), std::move(name));
}

absl::StatusOr<TypedOp> Editor::Check(const std::string& name, const OpPtr& op,
                                      const Values& operands) {
  SettleUpTo(LevelAbove(operands) - 1);
  absl::StatusOr<TypedOp> typed = InferWithBodies(op, operands);
  if (typed.ok()) return typed;
  return WithContext(typed.status(),
                     Describe(name, *op, Operands(TypesOf(operands))));
}

absl::StatusOr<Values> Editor::AddNode(const OpPtr& op, Values operands) {
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  GE_ASSIGN_OR_RETURN(TypedOp typed, Check("", op, operands));
  const Node* node =
      graph_.AddNode(std::move(typed.op), operands, std::move(typed.results));
  levels_.resize(graph_.id_limit());
  levels_[node->id()] = LevelAbove(operands);
  return node->results();
}

absl::StatusOr<Values> Editor::Call(const Graph& callee, Values arguments) {
  if (arguments.size() > callee.inputs().size()) {
    return InvalidArgument("the graph takes ", callee.inputs().size(),
                           " inputs, got ", arguments.size());
  }
  arguments.resize(callee.inputs().size());
  Types types;
  for (const auto& [input, fallback] : callee.inputs()) {
    Value*& argument = arguments[types.size()];
    if (argument == nullptr && fallback) {
      argument = AddConstant(fallback, input->name);
    }
    Settle(argument);
    const absl::StatusOr<ValueType> type =
        argument != nullptr ? TypeForArgument(input->type, argument->type)
                            : InvalidArgument("it has no value and no default");
    if (!type.ok()) {
      return WithContext(type.status(), "input " + Quoted(input->name));
    }
    types.push_back(*type);
  }
  if (std::ranges::equal(types, InputTypes(callee), SameType)) {
    return Inline(callee, arguments);
  }
  GE_ASSIGN_OR_RETURN(const Graph adapted, WithInputTypes(callee, types));
  return Inline(adapted, arguments);
}

absl::StatusOr<Values> Editor::Inline(const Graph& callee,
                                      const Values& arguments) {
  Graph typed = callee.Clone();
  Types types;
  for (const Value* argument : arguments) types.push_back(argument->type);
  // All nodes are inferred again, since the symbols that passes gave to the
  // callee's inner values may mean something else here.
  GE_RETURN_IF_ERROR(
      Retype(typed, types, [](Graph&, Node&) { return absl::OkStatus(); }));
  Values twins(typed.id_limit());
  for (size_t i = 0; i < arguments.size(); ++i) {
    twins[typed.inputs()[i].value->id()] = arguments[i];
  }
  for (const Value* constant : typed.constants()) {
    twins[constant->id()] = AddConstant(constant->constant(), constant->name);
    twins[constant->id()]->type = constant->type;
  }
  for (const Node& node : typed.nodes()) {
    Values operands;
    for (const Value* operand : node.operands()) {
      operands.push_back(operand != nullptr ? twins[operand->id()] : nullptr);
    }
    Node* copy = graph_.AddNode(node.shared_op(), operands,
                                Types(node.results().size()));
    copy->name = node.name;
    copy->sources = node.sources;
    levels_.resize(graph_.id_limit());
    levels_[copy->id()] = LevelAbove(operands);
    for (const Value* result : node.results()) {
      Value* twin = twins[result->id()] = copy->result(result->result_index());
      twin->name = result->name;
      twin->type = result->type;
    }
  }
  Values outputs;
  for (const Output& out : typed.outputs()) {
    outputs.push_back(twins[out.value->id()]);
  }
  return outputs;
}

absl::Status Editor::Change(Node& node, const OpPtr& op, Values operands) {
  for (const Value* operand : operands) {
    if (Ancestors(operand, levels_[node.id()]).contains(&node)) {
      return InvalidArgument(Describe(node),
                             ": it would read a value that depends on it");
    }
  }
  while (!operands.empty() && operands.back() == nullptr) operands.pop_back();
  GE_ASSIGN_OR_RETURN(TypedOp typed, Check(node.name, op, operands));
  if (typed.results.size() != node.results().size()) {
    return InvalidArgument(Describe(node), ": it would have ",
                           typed.results.size(), " results instead of ",
                           node.results().size(), "; add a new node instead");
  }
  const auto fits = [](const Value* a, const Value* b) {
    return a && b ? SameType(a->type, b->type) : a == b;
  };
  const bool has_new_types =
      !std::ranges::equal(operands, node.operands(), fits);
  graph_.SetOperands(node, operands);
  Raise(node, LevelAbove(operands));
  if (op->As<Opaque>() != nullptr) {
    // Only its model could tell its types, and their extents may have changed.
    graph_.SetOp(node, op);
    if (has_new_types) stale_.emplace(levels_[node.id()], &node);
    return absl::OkStatus();
  }
  faults_.erase(&node);
  stale_.erase({levels_[node.id()], &node});
  for (const Value* result : SetTypedOp(graph_, node, std::move(typed))) {
    MarkReadersStale(*result);
  }
  return absl::OkStatus();
}

void Editor::Replace(Value& old, Value& heir) {
  if (&old == &heir) return;
  Settle(&old);
  Settle(&heir);
  const bool is_new_type = !SameType(old.type, heir.type);
  Level lowest = std::numeric_limits<Level>::max();
  for (const Use& use : old.uses()) {
    lowest = std::min(lowest, levels_[use.node->id()]);
  }
  const std::set<const Node*> needed = Ancestors(&heir, lowest);
  for (const auto [node, index] : std::vector(old.uses())) {
    if (needed.contains(node)) continue;
    graph_.SetOperand(*node, index, &heir);
    Raise(*node, LevelOf(&heir) + 1);
    if (is_new_type) stale_.emplace(levels_[node->id()], node);
  }
  for (size_t i = 0; old.is_output(); ++i) {
    if (graph_.outputs()[i].value == &old) graph_.SetOutput(i, &heir);
  }
  if (old.is_input()) {
    replaced_inputs_.insert(&old);
  } else if (heir.name.empty() && !heir.is_input()) {
    heir.name = std::exchange(old.name, "");
  }
  if (heir.producer() && old.producer() && heir.producer()->name.empty() &&
      !needed.contains(old.producer()) && !old.is_used()) {
    heir.producer()->name = old.producer()->name;
  }
}

void Editor::Detach(Node& node) {
  graph_.SetOperands(node, {});
  stale_.erase({levels_[node.id()], &node});
}

ConstantPtr Editor::DefaultOf(const Value& value) const {
  const auto found = defaults_.find(&value);
  return found != defaults_.end() ? found->second : nullptr;
}

absl::Status Editor::SetDefault(const Value& value, ConstantPtr data) {
  if (!value.is_input()) {
    return InvalidArgument(
        "expected a constant or an input, got the result of ",
        Describe(*value.producer()));
  }
  if (Contradict(value.type, FromDesc(data->desc()))) {
    return InvalidArgument("expected a default of type ", value.type, ", got ",
                           FromDesc(data->desc()));
  }
  defaults_[&value] = std::move(data);
  return absl::OkStatus();
}

absl::Status Editor::Rename(Value& value, const std::string& name) {
  if (value.name == name) return absl::OkStatus();
  if (value.is_input() && !removed_inputs_.contains(&value)) {
    GE_RETURN_IF_ERROR(CheckInputName(name));
    input_names_.erase(value.name);
    input_names_[name] = &value;
  }
  value.name = name;
  return absl::OkStatus();
}

Editor::Level Editor::LevelOf(const Value* value) const {
  return value && value->producer() ? levels_[value->producer()->id()] : 0;
}

Editor::Level Editor::LevelAbove(const Values& operands) const {
  Level level = 0;
  for (const Value* x : operands) level = std::max(level, LevelOf(x));
  return level + 1;
}

// In the old order of levels, so that each node moves once.
void Editor::Raise(Node& node, Level level) {
  if (levels_[node.id()] >= level) return;
  for (std::set<Entry> pending = {{levels_[node.id()], &node}};
       !pending.empty();) {
    const Entry entry = pending.extract(pending.begin()).value();
    Node& next = *entry.second;
    level = levels_[next.id()] = LevelAbove(next.operands());
    if (stale_.erase(entry) > 0) stale_.emplace(level, &next);
    for (const Value* result : next.results()) {
      for (const Use& use : result->uses()) {
        const Level above = levels_[use.node->id()];
        if (above <= level) pending.emplace(above, use.node);
      }
    }
  }
}

std::set<const Node*> Editor::Ancestors(const Value* value, Level level) const {
  std::set<const Node*> found;
  for (std::vector<const Value*> pending = {value}; !pending.empty();) {
    const Value* next = pending.back();
    pending.pop_back();
    if (LevelOf(next) < level || !found.insert(next->producer()).second) {
      continue;
    }
    const Values& operands = next->producer()->operands();
    pending.insert(pending.end(), operands.begin(), operands.end());
  }
  return found;
}

void Editor::MarkReadersStale(const Value& value) {
  for (const Use& use : value.uses()) {
    stale_.emplace(levels_[use.node->id()], use.node);
  }
}

void Editor::Settle(const Value* value) { SettleUpTo(LevelOf(value)); }

// A node that no longer fits keeps its types, until an edit mends it.
void Editor::SettleUpTo(Level level) {
  while (!stale_.empty() && stale_.begin()->first <= level) {
    Node& node = *stale_.extract(stale_.begin()).value().second;
    absl::StatusOr<TypedOp> typed = InferAgain(node);
    if (!typed.ok()) {
      faults_[&node] = typed.status();
      continue;
    }
    faults_.erase(&node);
    for (const Value* result : SetTypedOp(graph_, node, *std::move(typed))) {
      MarkReadersStale(*result);
    }
  }
}

absl::StatusOr<Graph> Editor::Build() {
  std::vector<Output> outputs;
  for (size_t i = 0; i < graph_.outputs().size(); ++i) {
    if (!removed_outputs_.contains(i)) outputs.push_back(graph_.outputs()[i]);
  }
  if (outputs.empty())
    return InvalidArgument("a graph needs an output, got none");
  SettleUpTo(std::numeric_limits<Level>::max());
  GE_RETURN_IF_ERROR(graph_.SortNodes());
  const std::vector<bool> needed = FindNeeded(graph_, {}, outputs);
  for (const Node& node : graph_.nodes()) {
    const auto fault = faults_.find(&node);
    if (fault != faults_.end() && needed[node.id()]) return fault->second;
  }
  std::vector<Input> inputs;
  for (const Input& input : graph_.inputs()) {
    const bool has_gone =
        replaced_inputs_.contains(input.value) && !needed[input.value->id()];
    if (has_gone || removed_inputs_.contains(input.value)) continue;
    inputs.push_back({input.value, DefaultOf(*input.value)});
  }
  GE_ASSIGN_OR_RETURN(Graph result, CopyBetween(graph_, inputs, outputs));
  GE_RETURN_IF_ERROR(VerifyBody(result));
  return result;
}

}  // namespace ge::ir
