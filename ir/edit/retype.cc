#include "ir/edit/retype.h"

#include <algorithm>
#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/evaluate.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/opaque.h"
#include "ir/ops/registry.h"
#include "ir/ops/structural.h"

namespace ge::ir {
namespace {

bool SameDims(const std::optional<Dims>& a, const std::optional<Dims>& b) {
  if (!a || !b) return !a && !b;
  return std::ranges::equal(*a, *b, [](const Dim& x, const Dim& y) {
    return x == y || (x.is_unknown() && y.is_unknown());
  });
}

Types CopyTypes(std::span<Value* const> values) {
  Types types;
  for (const Value* value : values) types.push_back(value->type);
  return types;
}

absl::StatusOr<GraphPtr> RetypedBody(const GraphPtr& body, const Types& inputs,
                                     const NodeRepair& repair) {
  if (!repair && std::ranges::equal(InputTypes(*body), inputs, SameType)) {
    return body;
  }
  Graph copy = body->Clone();
  GE_RETURN_IF_ERROR(Retype(copy, inputs, repair));
  return std::make_shared<const Graph>(std::move(copy));
}

// The type of a loop's state must hold in every iteration. It starts as that of
// the operand, but no more exact than the body took it so far.
ValueType FirstStateType(const ValueType& operand, ValueType taken) {
  taken.dtype = operand.dtype;
  taken.elements.reset();
  if (taken.rank() != operand.rank()) taken.shape.reset();
  for (int64_t axis = 0; axis < taken.rank(); ++axis) {
    if (!taken.dim(axis).is_unknown()) (*taken.shape)[axis] = operand.dim(axis);
  }
  return taken;
}

absl::StatusOr<OpPtr> RetypedLoop(Loop op, const Values& operands,
                                  const NodeRepair& repair) {
  Types inputs = CopyTypes(std::span(operands).subspan(1));
  inputs[0] = op.body->inputs()[0].value->type;
  for (int64_t i = 1; i <= op.states; ++i) {
    inputs[i] = FirstStateType(inputs[i], op.body->inputs()[i].value->type);
  }
  const GraphPtr original = op.body;
  for (bool has_widened = true; has_widened;) {
    GE_ASSIGN_OR_RETURN(op.body, RetypedBody(original, inputs, repair));
    has_widened = false;
    for (int64_t i = 1; i <= op.states; ++i) {
      GE_ASSIGN_OR_RETURN(
          ValueType wider,
          EitherType(inputs[i], op.body->outputs()[i].value->type));
      has_widened |= !SameType(wider, inputs[i]);
      inputs[i] = std::move(wider);
    }
  }
  return MakeOp(op);
}

absl::StatusOr<OpPtr> RetypedIf(If op, const Values& operands,
                                const NodeRepair& repair) {
  const Types inputs = CopyTypes(std::span(operands).subspan(1));
  GE_ASSIGN_OR_RETURN(op.then_body, RetypedBody(op.then_body, inputs, repair));
  GE_ASSIGN_OR_RETURN(op.else_body, RetypedBody(op.else_body, inputs, repair));
  return MakeOp(op);
}

// An op that does not fit its operands stays, for its shape rule to say why.
absl::StatusOr<OpPtr> WithRetypedBodies(const OpPtr& op, const Values& operands,
                                        const NodeRepair& repair) {
  // Whether `body` takes all operands but the first few.
  const auto takes = [&](const GraphPtr& body, size_t skipped) {
    return body && body->inputs().size() + skipped == operands.size() &&
           std::ranges::count(operands, nullptr) == 0;
  };
  if (const auto* fused = op->As<Fused>(); fused && takes(fused->body, 0)) {
    GE_ASSIGN_OR_RETURN(GraphPtr body,
                        RetypedBody(fused->body, CopyTypes(operands), repair));
    return MakeOp(Fused{std::move(body)});
  }
  const auto* branch = op->As<If>();
  if (branch && takes(branch->then_body, 1) && takes(branch->else_body, 1)) {
    return RetypedIf(*branch, operands, repair);
  }
  const auto* loop = op->As<Loop>();
  if (loop && takes(loop->body, 1) && loop->states >= 0 &&
      loop->states < std::ssize(loop->body->inputs()) &&
      loop->states < std::ssize(loop->body->outputs())) {
    return RetypedLoop(*loop, operands, repair);
  }
  return op;
}

Types WithoutExtents(const Values& results) {
  Types types;
  for (const Value* result : results) {
    ValueType& type = types.emplace_back(result->type);
    if (type.shape) type.shape = Dims(type.rank());
    type.storage.reset();
  }
  return types;
}

}  // namespace

absl::StatusOr<TypedOp> InferWithBodies(const OpPtr& op, const Values& operands,
                                        const NodeRepair& repair) {
  TypedOp typed;
  GE_ASSIGN_OR_RETURN(typed.op, WithRetypedBodies(op, operands, repair));
  GE_ASSIGN_OR_RETURN(typed.results,
                      InferOp(*typed.op, Operands(TypesOf(operands))));
  return typed;
}

absl::StatusOr<TypedOp> InferAgain(const Node& node, const NodeRepair& repair) {
  if (node.Is<Opaque>()) {
    return TypedOp{node.shared_op(), WithoutExtents(node.results())};
  }
  absl::StatusOr<TypedOp> typed =
      InferWithBodies(node.shared_op(), node.operands(), repair);
  if (typed.ok() && typed->results.size() != node.results().size()) {
    typed = InvalidArgument("it would have ", typed->results.size(),
                            " results instead of ", node.results().size());
  }
  return typed.ok() ? typed : WithContext(typed.status(), Describe(node));
}

Values SetTypedOp(Graph& graph, Node& node, TypedOp typed) {
  graph.SetOp(node, std::move(typed.op));
  Values changed;
  for (Value* result : node.results()) {
    ValueType& type = typed.results[result->result_index()];
    if (SameType(type, result->type)) continue;
    if (type.format == FORMAT_ND && type.rank() == result->type.rank()) {
      type.format = result->type.format;
    }
    type.size = 0;
    result->type = std::move(type);
    changed.push_back(result);
  }
  return changed;
}

absl::Status Retype(Graph& graph, const Types& inputs,
                    const NodeRepair& repair) {
  std::vector<bool> has_changed(graph.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    Value& input = *graph.inputs()[i].value;
    has_changed[input.id()] = !SameType(input.type, inputs[i]);
    if (has_changed[input.id()]) input.type = inputs[i];
  }
  for (Node& node : graph.nodes()) {
    const bool is_stale = std::ranges::any_of(node.operands(), [&](Value* x) {
      return x != nullptr && has_changed[x->id()];
    });
    if (!is_stale && (!repair || node.Is<Opaque>())) continue;
    if (repair) {
      GE_RETURN_IF_ERROR(WithContext(repair(graph, node), Describe(node)));
    }
    GE_ASSIGN_OR_RETURN(TypedOp typed, InferAgain(node, repair));
    for (const Value* result : SetTypedOp(graph, node, std::move(typed))) {
      has_changed[result->id()] = true;
    }
  }
  return absl::OkStatus();
}

bool SameType(const ValueType& a, const ValueType& b) {
  const bool is_stored_alike = a.storage && b.storage
                                   ? a.storage->format == b.storage->format
                                   : !a.storage && !b.storage;
  return a.dtype == b.dtype && a.is_sequence == b.is_sequence &&
         a.is_optional == b.is_optional && is_stored_alike &&
         SameDims(a.shape, b.shape) && SameDims(a.elements, b.elements);
}

Types InputTypes(const Graph& graph) {
  Types types;
  for (const Input& input : graph.inputs()) types.push_back(input.value->type);
  return types;
}

}  // namespace ge::ir
