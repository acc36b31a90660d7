#include "adapters/paddle/lowering.h"

#include <algorithm>
#include <set>
#include <utility>
#include <variant>

#include "adapters/expansion_budget.h"
#include "adapters/input_extents.h"
#include "adapters/opaque_node.h"
#include "adapters/paddle/operators.h"
#include "adapters/subgraph.h"

namespace ge::paddle {
namespace {

// Roughly, without its blocks.
size_t BytesOf(const Operation& op) {
  size_t bytes = op.name.size();
  for (const auto* slots : {&op.inputs, &op.outputs}) {
    for (const Slot& slot : *slots) {
      for (const std::string& name : slot.variables)
        bytes += sizeof(void*) + name.size();
    }
  }
  for (const auto& [name, value] : op.attributes)
    bytes += name.size() + ge::BytesOf(value);
  return bytes;
}

// What all the blocks of one program share.
struct Context {
  const Program& program;
  ExpansionBudget budget;
  // Whether the inputs have the shapes that the other shapes were recorded for.
  bool has_recorded_inputs = true;
  bool has_gaps = false;
};

// The slots of `op` that its lowering gives values for, in that order. The
// others are what training needs: XShape, Mask, SavedMean and the like.
std::vector<const Slot*> ResultSlots(const Operation& op,
                                     const Signature* signature) {
  std::vector<const Slot*> slots;
  if (signature == nullptr || signature->results.empty()) {
    for (const Slot& slot : op.outputs) {
      const bool is_main = op.is_pir()
                               ? slots.empty() || !op.blocks.empty()
                               : slot.name == "Out" || slot.name == "Output" ||
                                     slot.name == "Y" || slot.name == "out";
      if (signature == nullptr || is_main) slots.push_back(&slot);
    }
    return slots;
  }
  for (size_t i = 0; i < signature->results.size(); ++i) {
    const std::string_view name = signature->results[i];
    for (size_t at = 0; at < op.outputs.size() && name != "-"; ++at) {
      if (op.is_pir() ? at == i : op.outputs[at].name == name)
        slots.push_back(&op.outputs[at]);
    }
  }
  return slots;
}

bool Reads(const Operation& op, const std::string& variable) {
  return std::ranges::any_of(op.inputs, [&](const Slot& slot) {
    return std::ranges::count(slot.variables, variable) > 0;
  });
}

// The slot that gives operand `index` of the signature, or null.
const Slot* SlotFor(const Operation& op, const Operand& operand, size_t index) {
  if (op.is_pir())
    return index < op.inputs.size() ? &op.inputs[index] : nullptr;
  for (const std::string_view name : operand.slots) {
    const auto found = std::ranges::find(op.inputs, name, &Slot::name);
    if (found != op.inputs.end()) return &*found;
  }
  return nullptr;
}

// A legacy slot that the signature has no place for, or null.
const Slot* UnknownSlot(const Operation& op, const Signature& signature) {
  for (const Slot& slot : op.inputs) {
    const auto takes = [&](const Operand& operand) {
      return std::ranges::count(operand.slots, slot.name) > 0;
    };
    if (!op.is_pir() && std::ranges::none_of(signature.operands, takes))
      return &slot;
  }
  return nullptr;
}

// Paddle writes these with the type of the number that the user gave.
void WidenScalars(ForeignNode& node) {
  for (auto& [name, value] : node.attributes) {
    const int64_t* integer = std::get_if<int64_t>(&value);
    const auto* integers = std::get_if<std::vector<int64_t>>(&value);
    if (integer && (name == "value" || name == "y" || name == "bias")) {
      value = static_cast<double>(*integer);
    } else if (integers && name == "values") {
      value = std::vector<double>(integers->begin(), integers->end());
    }
  }
}

// Before Paddle 2.5 there were no scalars, and [1] stood in for them.
Value* AsRecorded(Value* value, const ForeignNode::Output& recorded,
                  ir::Graph& graph) {
  if (value->type.rank() != 0 || recorded.declared.rank() != 1) return value;
  ir::Builder b(graph);
  Value* vector = emit::Unsqueeze(b, value, {0});
  if (!b.status().ok()) return value;
  if (value->name == recorded.name) value->name += "_scalar";
  vector->name = recorded.name;
  return vector;
}

// For each variable, the name or else the position of its slot.
std::vector<std::string> SlotsOfVariables(const std::vector<Slot>& slots) {
  std::vector<std::string> names;
  for (size_t i = 0; i < slots.size(); ++i) {
    names.insert(names.end(), slots[i].variables.size(),
                 slots[i].name.empty() ? StrCat(i) : slots[i].name);
  }
  return names;
}

// Lowers one block, and holds the latest value of each variable.
class Scope {
 public:
  // Variables that are not its own are those of `parent`. If that emits into
  // another graph, `body` brings its values over.
  Scope(Context& context, ir::Graph& graph, Scope* parent = nullptr,
        BodyBuilder* body = nullptr)
      : context_(context), graph_(graph), parent_(parent), body_(body) {}

  void Define(const std::string& variable, Value* value) {
    values_[variable] = value;
  }
  absl::StatusOr<Value*> Find(const std::string& variable);
  absl::Status LowerOperations(const std::vector<Operation>& operations);

 private:
  class Body;

  absl::StatusOr<Values> FindAll(const std::vector<std::string>& variables);
  absl::StatusOr<Values> LowerBlock(const Block& block, const Values& inputs);
  absl::Status LowerOperation(const Operation& op);
  ir::ValueType Declared(const std::string& variable) const;
  absl::Status AddInputs(const Slot& slot, ForeignNode& node);
  absl::Status AddOperands(const Operation& op, const Signature& signature,
                           ForeignNode& node);
  absl::StatusOr<Value*> JoinIntegers(const Slot& slot);
  absl::StatusOr<Value*> JoinAfterGap(const Values& parts);

  Context& context_;
  ir::Graph& graph_;
  Scope* parent_;
  BodyBuilder* body_;
  std::map<std::string, Value*> values_;
  // The outputs that were left out, with the type of their operator.
  std::map<std::string, std::string> side_outputs_;
};

class Scope::Body final : public ForeignGraph {
 public:
  Body(const Block& block, Scope& around) : block_(block), around_(around) {}

  std::vector<Input> DeclaredInputs() const override {
    std::vector<Input> inputs;
    for (const std::string& argument : block_.arguments) {
      inputs.push_back({argument, around_.context_.program.TypeOf(argument)});
    }
    return inputs;
  }
  absl::StatusOr<Values> Inline(const Values& inputs) const override {
    return Scope(around_.context_, around_.graph_, &around_)
        .LowerBlock(block_, inputs);
  }
  absl::StatusOr<Values> Lower(BodyBuilder& body,
                               const Values& inputs) const override {
    return Scope(around_.context_, body.graph(), &around_, &body)
        .LowerBlock(block_, inputs);
  }

 private:
  const Block& block_;
  Scope& around_;
};

absl::StatusOr<Value*> Scope::Find(const std::string& variable) {
  if (const auto found = values_.find(variable); found != values_.end()) {
    return found->second;
  }
  if (const auto side = side_outputs_.find(variable);
      side != side_outputs_.end()) {
    context_.has_gaps = true;
    const ForeignNode node = {
        .name = variable,
        .type = side->second,
        .outputs = {{variable, context_.program.TypeOf(variable)}}};
    // Not remembered: the node that asks for it may yet be undone.
    GE_ASSIGN_OR_RETURN(
        const Values results,
        AddOpaqueNode(node, Unimplemented("only its main output is supported"),
                      graph_));
    return results[0];
  }
  if (parent_ == nullptr) {
    return InvalidArgument("variable ", Quoted(variable),
                           " is not an input, a parameter or the output of an "
                           "earlier operator");
  }
  GE_ASSIGN_OR_RETURN(Value * outer, parent_->Find(variable));
  return body_ != nullptr ? body_->Capture(outer) : outer;
}

absl::StatusOr<Values> Scope::FindAll(
    const std::vector<std::string>& variables) {
  Values values;
  for (const std::string& variable : variables) {
    GE_ASSIGN_OR_RETURN(values.emplace_back(), Find(variable));
  }
  return values;
}

absl::StatusOr<Values> Scope::LowerBlock(const Block& block,
                                         const Values& inputs) {
  if (inputs.size() != block.arguments.size()) {
    return InvalidArgument("expected a block of ", inputs.size(),
                           " arguments, got ", block.arguments.size());
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const std::string& name = block.arguments[i];
    Define(name, AsRecorded(inputs[i], {name, context_.program.TypeOf(name)},
                            graph_));
  }
  GE_RETURN_IF_ERROR(LowerOperations(block.operations));
  return FindAll(block.results);
}

absl::Status Scope::LowerOperations(const std::vector<Operation>& operations) {
  size_t bytes = 0;
  for (const Operation& op : operations) bytes += BytesOf(op);
  GE_RETURN_IF_ERROR(context_.budget.Spend(std::ssize(operations) + 1, bytes));
  for (const Operation& op : operations) GE_RETURN_IF_ERROR(LowerOperation(op));
  return absl::OkStatus();
}

absl::Status Scope::AddInputs(const Slot& slot, ForeignNode& node) {
  for (const std::string& variable : slot.variables) {
    GE_ASSIGN_OR_RETURN(node.inputs.emplace_back(), Find(variable));
    node.declared_ranks.resize(node.inputs.size(), -1);
    node.declared_ranks.back() = context_.program.TypeOf(variable).rank();
  }
  return absl::OkStatus();
}

absl::StatusOr<Value*> Scope::JoinIntegers(const Slot& slot) {
  GE_ASSIGN_OR_RETURN(const Values parts, FindAll(slot.variables));
  for (Value* part : parts) {
    if (part->type.dtype == DT_UNDEFINED) return JoinAfterGap(parts);
    if (!IsInteger(part->type.dtype)) {
      return InvalidArgument(
          "expected one tensor or a list of integers, got a "
          "list with ",
          part->type);
    }
  }
  ir::Builder b(graph_);
  Value* joined = emit::Ints(b, {parts.begin(), parts.end()});
  GE_RETURN_IF_ERROR(b.status());
  return joined;
}

// The same in Paddle's own operators, which can wait for the types.
absl::StatusOr<Value*> Scope::JoinAfterGap(const Values& parts) {
  const auto lower = [&](ForeignNode node) -> absl::StatusOr<Value*> {
    node.outputs = {{"integers"}};
    GE_ASSIGN_OR_RETURN(const Values results,
                        PaddleBridge().Lower(node, graph_, context_.has_gaps));
    return results[0];
  };
  Values inputs = {nullptr};  // No tensor gives the axis.
  for (Value* part : parts) {
    GE_ASSIGN_OR_RETURN(
        part, lower({.type = "cast",
                     .inputs = {part},
                     .attributes = {{"out_dtype", ir::ValueType{DT_INT64}}}}));
    GE_ASSIGN_OR_RETURN(
        inputs.emplace_back(),
        lower({.type = "reshape",
               .inputs = {part},
               .attributes = {{"shape", std::vector<int64_t>{-1}}}}));
  }
  return lower({.type = "concat", .inputs = inputs});
}

absl::Status Scope::AddOperands(const Operation& op, const Signature& signature,
                                ForeignNode& node) {
  std::vector<const Slot*> last;
  const std::vector<Operand>& operands = signature.operands;
  for (size_t i = 0; i < operands.size(); ++i) {
    const Slot* slot = SlotFor(op, operands[i], i);
    if (operands[i].is_list) {
      if (slot != nullptr) last.push_back(slot);
    } else if (slot == nullptr || slot->variables.empty()) {
      node.inputs.push_back(nullptr);
    } else if (slot->variables.size() == 1) {
      GE_RETURN_IF_ERROR(AddInputs(*slot, node));
    } else {
      GE_ASSIGN_OR_RETURN(node.inputs.emplace_back(), JoinIntegers(*slot));
    }
  }
  for (size_t i = operands.size(); op.is_pir() && i < op.inputs.size(); ++i) {
    last.push_back(&op.inputs[i]);
  }
  for (const Slot* slot : last) GE_RETURN_IF_ERROR(AddInputs(*slot, node));
  return absl::OkStatus();
}

// Only the rank, where the extents may differ from those at export.
ir::ValueType Scope::Declared(const std::string& variable) const {
  ir::ValueType type = context_.program.TypeOf(variable);
  if (type.shape && (parent_ != nullptr || !context_.has_recorded_inputs)) {
    type.shape = ir::Dims(type.rank());
  }
  return type;
}

absl::Status Scope::LowerOperation(const Operation& op) {
  const Signature* signature = FindSignature(op.type);
  ForeignNode node = {
      .name = op.name, .type = op.type, .attributes = op.attributes};
  const std::vector<const Slot*> wanted = ResultSlots(op, signature);
  for (const Slot* slot : wanted) {
    for (const std::string& variable : slot->variables) {
      node.outputs.push_back({variable, Declared(variable)});
    }
  }
  for (const Slot& slot : op.outputs) {
    if (signature == nullptr || std::ranges::count(wanted, &slot) > 0) continue;
    for (const std::string& variable : slot.variables) {
      // One that the operator reads too is a running statistic.
      if (!Reads(op, variable)) side_outputs_[variable] = op.type;
    }
  }
  if (node.name.empty() && !node.outputs.empty()) {
    node.name = node.outputs[0].name;
  }
  WidenScalars(node);
  for (size_t i = 0; i < op.blocks.size(); ++i) {
    node.attributes.emplace_back(
        StrCat("block ", i), std::make_shared<const Body>(op.blocks[i], *this));
  }

  const Slot* unknown = signature ? UnknownSlot(op, *signature) : nullptr;
  absl::Status status;
  if (signature != nullptr && unknown == nullptr) {
    status = AddOperands(op, *signature, node);
  } else {
    // Such an operator may read state that no other has written.
    for (const Slot& slot : op.inputs) AddInputs(slot, node).IgnoreError();
    node.attributes.emplace_back("@inputs", SlotsOfVariables(op.inputs));
    node.attributes.emplace_back("@outputs", SlotsOfVariables(op.outputs));
  }
  GE_RETURN_IF_ERROR(WithContext(status, Describe(node)));

  Values results;
  if (unknown != nullptr) {
    context_.has_gaps = true;
    const std::string reason =
        StrCat("input ", Quoted(unknown->name), " is not supported");
    GE_ASSIGN_OR_RETURN(results,
                        AddOpaqueNode(node, Unimplemented(reason), graph_));
  } else {
    GE_ASSIGN_OR_RETURN(results,
                        PaddleBridge().Lower(node, graph_, context_.has_gaps));
  }
  for (size_t i = 0; i < node.outputs.size(); ++i) {
    if (results[i] != nullptr) Define(node.outputs[i].name, results[i]);
  }
  return absl::OkStatus();
}

// PIR feeds attributes through constant ops, which are unused afterwards.
void RemoveUnusedNodes(ir::Graph& graph) {
  for (auto after = graph.nodes().end(); after != graph.nodes().begin();) {
    ir::Node& node = *std::prev(after);
    if (node.op().traits().random ||
        std::ranges::any_of(node.results(), &Value::is_used)) {
      --after;
    } else {
      graph.RemoveNode(node);
    }
  }
  graph.RemoveUnusedConstants();
}

}  // namespace

absl::Status Conform(const ForeignNode& node, Values& results,
                     ir::Graph& graph) {
  for (size_t i = 0; i < results.size(); ++i) {
    if (results[i]) results[i] = AsRecorded(results[i], node.outputs[i], graph);
  }
  return absl::OkStatus();
}

absl::StatusOr<ir::Graph> Lower(const Program& program,
                                const Parameters& parameters,
                                const ir::Types& input_types) {
  ir::Graph graph;
  Context context = {program, ExpansionBudget(std::ssize(program.operations))};
  Scope scope(context, graph);
  for (const auto& [name, variable] : program.parameters) {
    scope.Define(variable, graph.AddConstant(parameters.at(variable), name));
  }
  for (const auto& [column, input] : program.inputs) {
    const ir::ValueType& type = input_types[graph.inputs().size()];
    context.has_recorded_inputs &=
        ToString(type) == ToString(program.TypeOf(input.variable));
    scope.Define(input.variable, graph.AddInput(input.name, type));
  }
  NameUnknownExtents(graph);
  GE_RETURN_IF_ERROR(scope.LowerOperations(program.operations));
  std::set<std::string> names;
  for (const auto& [column, output] : program.outputs) {
    GE_ASSIGN_OR_RETURN(Value * value, scope.Find(output.variable));
    // A variable that is fetched again keeps its column under another name.
    std::string name = output.name;
    while (name.empty() || !names.insert(name).second) {
      name += StrCat("_", column);
    }
    graph.AddOutput(name, value);
  }
  RemoveUnusedNodes(graph);
  return graph;
}

}  // namespace ge::paddle
