#include "graph/graph.h"

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

namespace ge::ir {

Node* Value::sole_consumer() const {
  return uses_.size() == 1 && !is_output() ? uses_[0].node : nullptr;
}

Graph Graph::Clone() const {
  Graph copy;
  copy.name = name;
  copy.metadata = metadata;
  Values twins(id_limit());
  const auto twin = [&](const Value* value) -> Value* {
    if (value == nullptr) return nullptr;
    Value*& found = twins[value->id_];
    if (found == nullptr) {  // A constant, met for the first time.
      found = copy.NewValue(value->type);
      found->name = value->name;
      found->constant_ = value->constant_;
    }
    return found;
  };
  for (const auto& [value, default_value] : inputs_) {
    twins[value->id_] = copy.AddInput(value->name, value->type, default_value);
  }
  for (const Node& node : nodes_) {
    Values operands;
    for (const Value* value : node.operands_) operands.push_back(twin(value));
    Node* added = copy.AddNode(node.op_, operands, Types(node.results_.size()));
    added->name = node.name;
    added->sources = node.sources;
    for (const Value* result : node.results_) {
      Value* made = twins[result->id_] = added->result(result->result_index_);
      made->name = result->name;
      made->type = result->type;
    }
  }
  for (const Output& output : outputs_) {
    copy.AddOutput(output.name, twin(output.value));
  }
  return copy;
}

Values Graph::constants() const {
  Values found;
  std::vector<bool> seen(id_limit());
  const auto note = [&](Value* value) {
    if (value == nullptr || !value->constant_ || seen[value->id_]) return;
    seen[value->id_] = true;
    found.push_back(value);
  };
  for (const Node& node : nodes_) {
    for (Value* operand : node.operands_) note(operand);
  }
  for (const Output& output : outputs_) note(output.value);
  return found;
}

Value* Graph::NewValue(ValueType type) {
  Value* value = values_.emplace_back(std::make_unique<Value>()).get();
  value->id_ = values_.size() - 1;
  value->type = std::move(type);
  return value;
}

Value* Graph::AddInput(std::string name, ValueType type,
                       ConstantPtr default_value) {
  Value* value = NewValue(std::move(type));
  value->name = std::move(name);
  inputs_.push_back({value, std::move(default_value)});
  return value;
}

Value* Graph::AddConstant(ConstantPtr constant, std::string name) {
  Value* value = NewValue(constant->Type());
  value->name = std::move(name);
  value->constant_ = std::move(constant);
  return value;
}

Node* Graph::AddNode(OpPtr op, const Values& operands, Types result_types,
                     Node* before) {
  const auto position =
      nodes_.emplace(before ? before->position_ : nodes_.end());
  Node& node = *position;
  node.position_ = position;
  node.id_ = values_.size();
  values_.emplace_back();
  node.op_ = std::move(op);
  SetOperands(node, operands);
  for (ValueType& type : result_types) {
    Value* result = NewValue(std::move(type));
    result->producer_ = &node;
    result->result_index_ = node.results_.size();
    node.results_.push_back(result);
  }
  return &node;
}

void Graph::AddOutput(std::string name, Value* value) {
  outputs_.push_back({std::move(name), value});
  ++value->output_count_;
}

void Graph::SetOperand(Node& node, size_t index, Value* value) {
  if (Value* old = node.operands_[index]) {
    const Use last = old->uses_.back();
    const size_t slot = node.use_slots_[index];
    old->uses_[slot] = last;
    last.node->use_slots_[last.index] = slot;
    old->uses_.pop_back();
  }
  node.operands_[index] = value;
  if (value == nullptr) return;
  node.use_slots_[index] = value->uses_.size();
  value->uses_.push_back({&node, index});
}

void Graph::SetOperands(Node& node, const Values& operands) {
  for (size_t i = operands.size(); i < node.operands_.size(); ++i) {
    SetOperand(node, i, nullptr);
  }
  node.operands_.resize(operands.size());
  node.use_slots_.resize(operands.size());
  for (size_t i = 0; i < operands.size(); ++i) SetOperand(node, i, operands[i]);
}

void Graph::SetOutput(size_t index, Value* value) {
  --std::exchange(outputs_[index].value, value)->output_count_;
  ++value->output_count_;
}

void Graph::ClearOutputs() {
  for (const Output& output : outputs_) output.value->output_count_ = 0;
  outputs_.clear();
}

void Graph::ReplaceUses(Value& from, Value& to) {
  if (&from == &to) return;
  while (!from.uses_.empty()) {
    const Use use = from.uses_.back();
    SetOperand(*use.node, use.index, &to);
  }
  for (size_t i = 0; from.is_output(); ++i) {
    if (outputs_[i].value == &from) SetOutput(i, &to);
  }
}

void Graph::MoveBefore(Node& node, Node* before) {
  nodes_.splice(before ? before->position_ : nodes_.end(), nodes_,
                node.position_);
}

void Graph::RemoveNode(Node& node) {
  SetOperands(node, {});
  for (const Value* result : node.results_) values_[result->id_].reset();
  nodes_.erase(node.position_);
}

void Graph::RemoveUnusedConstants() {
  for (std::unique_ptr<Value>& value : values_) {
    if (value && value->constant_ && !value->is_used()) value.reset();
  }
}

// Depth first, with a stack of our own: chains can be longer than the call
// stack allows.
absl::Status Graph::SortNodes() {
  enum class Mark : uint8_t { kNew, kOpen, kPlaced };
  std::vector<Mark> marks(id_limit(), Mark::kNew);
  std::vector<Node*> order;
  std::vector<Use> path;
  const auto visit = [&](Node* node) {
    if (marks[node->id_] != Mark::kNew) return;
    marks[node->id_] = Mark::kOpen;
    path.push_back({node, 0});
  };
  for (Node& root : nodes_) {
    for (visit(&root); !path.empty();) {
      Node* node = path.back().node;
      if (path.back().index == node->operands_.size()) {
        marks[node->id_] = Mark::kPlaced;
        order.push_back(node);
        path.pop_back();
        continue;
      }
      const Value* operand = node->operands_[path.back().index++];
      if (operand == nullptr || operand->producer_ == nullptr) continue;
      if (marks[operand->producer_->id_] == Mark::kOpen) {
        return InvalidArgument(Describe(*node), " is part of a cycle");
      }
      visit(operand->producer_);
    }
  }
  for (Node* node : order) MoveBefore(*node, nullptr);
  return absl::OkStatus();
}

std::string Describe(const Node& node) {
  const bool named = !node.name.empty() || node.results().empty();
  return Describe(named ? node.name : node.result()->name, node.op(),
                  Operands(TypesOf(node.operands())));
}

std::string Describe(std::string_view name, const Op& op,
                     const Operands& operands) {
  std::string text = name.empty() ? "" : StrCat("node ", Quoted(name), " = ");
  text += StrCat(op.name(), "(");
  for (size_t i = 0; i < operands.size(); ++i) {
    if (i > 0) text += ", ";
    text += operands.has(i) ? ToString(operands[i]) : "_";
  }
  return text + ")";
}

bool TouchesStrings(const Node& node) {
  const auto is_text = [](const Value* value) {
    return value != nullptr && value->type.dtype == DT_STRING;
  };
  return std::ranges::any_of(node.operands(), is_text) ||
         std::ranges::any_of(node.results(), is_text);
}

std::vector<const ValueType*> TypesOf(const Values& values) {
  std::vector<const ValueType*> types;
  types.reserve(values.size());
  for (const Value* value : values) {
    types.push_back(value ? &value->type : nullptr);
  }
  return types;
}

}  // namespace ge::ir
