#include "ir/passes/fusion_group.h"

#include <algorithm>
#include <iterator>
#include <memory>
#include <unordered_map>
#include <utility>

#include "ir/ops/movement.h"
#include "ir/ops/quantization.h"
#include "ir/ops/shapes.h"
#include "ir/ops/structural.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

bool IsPlain(const Node& node) {
  return !node.operand(0)->type.storage && !node.result()->type.storage;
}

bool IsReader(const Node& node) {
  if (!node.Is<Transpose>() && !node.Is<Slice>() && !node.Is<Expand>()) {
    return false;
  }
  const auto is_constant = [](const Value* v) { return !v || v->constant(); };
  return IsPlain(node) && !node.operand(0)->constant() &&
         std::all_of(node.operands().begin() + 1, node.operands().end(),
                     is_constant);
}

Role RoleByKind(const Node& node) {
  if (IsKind(&node, OpKind::kContraction)) return Role::kAnchor;
  if (IsKind(&node, OpKind::kElementwise) || IsPerTensorQuantization(node)) {
    return Role::kElementwise;
  }
  if (IsReader(node)) return Role::kReader;
  return ReducedAxes(node) && IsPlain(node) ? Role::kReduction : Role::kNone;
}

// Copies nodes into a body as they are, with their names and annotations.
class BodyBuilder {
 public:
  void AddInput(const Value* value) {
    twins_[value] = body_.AddInput(value->name, value->type);
  }
  void AddOutput(const Value* value) {
    body_.AddOutput(value->name, Twin(value));
  }

  // A Fused node is replaced by its body.
  void Add(const Node& node) {
    const Fused* fused = node.As<Fused>();
    if (fused == nullptr) return Copy(node);
    const Graph& inner = *fused->body;
    for (size_t i = 0; i < inner.inputs().size(); ++i) {
      twins_[inner.inputs()[i].value] = Twin(node.operand(i));
    }
    for (const Node& member : inner.nodes()) Copy(member);
    for (size_t i = 0; i < inner.outputs().size(); ++i) {
      twins_[node.result(i)] = Twin(inner.outputs()[i].value);
    }
  }

  GraphPtr Finish() { return std::make_shared<const Graph>(std::move(body_)); }

 private:
  Value* Twin(const Value* value) {
    if (value == nullptr) return nullptr;
    if (!value->constant()) return twins_[value];
    Value*& twin = twins_[value->constant().get()];
    if (twin == nullptr) {
      twin = body_.AddConstant(value->constant(), value->name);
      twin->type = value->type;
    }
    return twin;
  }

  void Copy(const Node& node) {
    Values operands;
    for (const Value* operand : node.operands())
      operands.push_back(Twin(operand));
    Node* copy =
        body_.AddNode(node.shared_op(), operands, {node.result()->type});
    copy->name = node.name;
    copy->sources = node.sources;
    copy->result()->name = node.result()->name;
    twins_[node.result()] = copy->result();
  }

  Graph body_;
  // By value, or for constants by their data.
  std::unordered_map<const void*, Value*> twins_;
};

Values EscapingResults(const Members& members) {
  const auto is_inside = [&](const Use& use) {
    return Contains(members, use.node);
  };
  Values escaping;
  for (const Node* member : members) {
    for (Value* result : member->results()) {
      if (result->is_output() ||
          !std::ranges::all_of(result->uses(), is_inside)) {
        escaping.push_back(result);
      }
    }
  }
  return escaping;
}

}  // namespace

Role RoleOf(const Node& node, const FusionRules& rules) {
  if (node.results().size() != 1 || TouchesStrings(node)) return Role::kNone;
  const Value* result = node.result();
  // Shape arithmetic stays in sight of whoever plans a run.
  if (!result->is_used() || !result->type.shape || result->type.elements) {
    return Role::kNone;
  }
  const Role role = RoleByKind(node);
  if (role == Role::kNone) return role;
  const auto& allows =
      role == Role::kAnchor ? rules.takes_epilogue : rules.fusible;
  return allows(node) ? role : Role::kNone;
}

bool SameDomain(const ValueType& a, const ValueType& b) {
  if (!SameShape(a, b)) return false;
  if (!a.storage || !b.storage) return !a.storage && !b.storage;
  return a.storage->format == b.storage->format &&
         a.storage->shape == b.storage->shape;
}

bool Contains(const Members& members, const Node* node) {
  return std::ranges::find(members, node) != members.end();
}

Values OutsideOperands(const Members& members) {
  Values outside;
  for (const Node* member : members) {
    for (Value* operand : member->operands()) {
      if (operand != nullptr && !operand->constant() &&
          !Contains(members, operand->producer()) &&
          std::ranges::find(outside, operand) == outside.end()) {
        outside.push_back(operand);
      }
    }
  }
  return outside;
}

void Fuse(const Members& members, Node& place, Rewriter& rewriter) {
  const Values operands = OutsideOperands(members);
  const Values results = EscapingResults(members);
  BodyBuilder body;
  Types types;
  for (const Value* operand : operands) body.AddInput(operand);
  for (const Node* member : members) body.Add(*member);
  for (const Value* result : results) {
    body.AddOutput(result);
    types.push_back(result->type);
  }

  Graph& graph = rewriter.Edit();
  Node& fused = *graph.AddNode(MakeOp(Fused{body.Finish()}), operands,
                               std::move(types), &place);
  for (size_t i = 0; i < results.size(); ++i) {
    fused.result(i)->name = results[i]->name;
    rewriter.ReplaceUses(*results[i], *fused.result(i));
  }
  fused.name = members.front()->name;
  for (Node* member : members) {
    if (!member->name.empty() && member->name != fused.name) {
      fused.sources.push_back(member->name);
    }
    std::ranges::move(member->sources, std::back_inserter(fused.sources));
  }
  for (size_t i = members.size(); i-- > 0;) graph.RemoveNode(*members[i]);
}

}  // namespace ge::ir::passes
