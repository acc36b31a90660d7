// Ops that run subgraphs, or end a run.

#include "ir/ops/control_flow.h"

#include <span>
#include <utility>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/assertion.h"
#include "ir/ops/containers.h"
#include "ir/ops/numerics.h"
#include "ir/ops/structural.h"

namespace ge::onnx_export {
namespace {

Values OperandsFrom(Context& n, size_t first) {
  return {n.node().operands().begin() + first, n.node().operands().end()};
}

// Our ops let a plain value stand for an optional one, and ONNX's do not.
Value* AsOptionalIf(bool is_optional, ir::Builder& b, Value* x) {
  if (x->type.is_optional == is_optional) return x;
  return is_optional ? b.Emit(ir::OptionalOf{}, {x})
                     : b.Emit(ir::ValueOf{}, {x});
}

// Builder::Inline(), but with the types that `body` stores, which for opaque
// nodes could not be inferred again.
Values CopyNodes(const ir::Graph& body, const Values& inputs, ir::Graph& into) {
  Values twins(body.id_limit());
  for (size_t i = 0; i < inputs.size(); ++i) {
    twins[body.inputs()[i].value->id()] = inputs[i];
  }
  for (const Value* constant : body.constants()) {
    twins[constant->id()] =
        into.AddConstant(constant->constant(), constant->name);
  }
  for (const ir::Node& node : body.nodes()) {
    Values operands;
    for (const Value* operand : node.operands()) {
      operands.push_back(operand ? twins[operand->id()] : nullptr);
    }
    ir::Node* twin = into.AddNode(node.shared_op(), operands,
                                  ir::Types(node.results().size()));
    twin->name = node.name;
    for (const Value* result : node.results()) {
      Value* made = twins[result->id()] = twin->result(result->result_index());
      made->name = result->name;
      made->type = result->type;
    }
  }
  Values outputs;
  for (const ir::Output& output : body.outputs()) {
    outputs.push_back(twins[output.value->id()]);
  }
  return outputs;
}

Values LowerFused(Context& n) {
  return n.Inline(*n.op<ir::Fused>().body, n.node().operands());
}

ir::Graph BranchOf(Context& n, const ir::Graph& body) {
  ir::Graph branch = body.Clone();
  ir::Builder b(branch);
  for (size_t i = 0; i < branch.outputs().size(); ++i) {
    branch.SetOutput(i, AsOptionalIf(n.node().result(i)->type.is_optional, b,
                                     branch.outputs()[i].value));
  }
  n.Check(b.status());
  return branch;
}

Values LowerIf(Context& n) {
  const auto& op = n.op<ir::If>();
  const Values captures = OperandsFrom(n, 1);
  return n.Onnx("If", {n.operand(0)})
      .Body("then_branch", BranchOf(n, *op.then_body), captures)
      .Body("else_branch", BranchOf(n, *op.else_body), captures)
      .EmitAll();
}

// ONNX's body also takes the condition, and it can only stack its items. With
// `as_sequences`, each item is therefore appended to a further state.
ir::Graph LoopBodyOf(Context& n, const ir::Loop& op) {
  ir::Graph body;
  Values inputs;
  const auto add_inputs = [&](size_t end) {
    while (inputs.size() < end) {
      const Value& input = *op.body->inputs()[inputs.size()].value;
      inputs.push_back(body.AddInput(input.name, input.type));
    }
  };
  add_inputs(1);
  body.AddInput("condition", ir::ValueType::Tensor(DT_BOOL, ir::Dims()));
  const size_t first_item = 1 + op.states;
  add_inputs(first_item);
  Values sequences;
  for (size_t i = first_item; op.as_sequences && i < op.body->outputs().size();
       ++i) {
    sequences.push_back(body.AddInput("items", n.node().result(i - 1)->type));
  }
  add_inputs(op.body->inputs().size());

  ir::Builder b(body);
  Values outputs = CopyNodes(*op.body, inputs, body);
  if (outputs[0]->type.rank() != 0) {
    outputs[0] = emit::Reshape(b, outputs[0], {});
  }
  for (size_t i = 1; i < first_item; ++i) {
    outputs[i] = AsOptionalIf(inputs[i]->type.is_optional, b, outputs[i]);
  }
  for (size_t i = 0; i < sequences.size(); ++i) {
    Value* end = b.Emit(ir::SequenceLength{}, {sequences[i]});
    Value*& item = outputs[first_item + i];
    item = b.Emit(ir::SequenceInsert{}, {sequences[i], end, item});
  }
  for (Value* output : outputs) body.AddOutput("", output);
  n.Check(b.status());
  return body;
}

Values LowerLoop(Context& n) {
  const auto& op = n.op<ir::Loop>();
  Values inputs = {n.AsScalar(n.operand(0)), n.AsScalar(n.operand(1))};
  ir::Types types;
  for (const Value* result : n.node().results()) {
    const int64_t i = std::ssize(types);
    ir::ValueType& type = types.emplace_back(result->type);
    if (i < op.states) {
      type.is_optional = op.body->inputs()[1 + i].value->type.is_optional;
      inputs.push_back(AsOptionalIf(type.is_optional, n, n.operand(2 + i)));
    } else if (op.as_sequences) {
      inputs.push_back(n.Emit(ir::SequenceEmpty{.dtype = type.dtype}, {}));
    }
  }
  Values results =
      n.Onnx("Loop", inputs)
          .Body("body", LoopBodyOf(n, op), OperandsFrom(n, 2 + op.states))
          .EmitAll(std::move(types));
  for (int64_t i = 0; i < op.states; ++i) {
    results[i] =
        AsOptionalIf(n.node().result(i)->type.is_optional, n, results[i]);
  }
  return results;
}

// ONNX has no assertions. Leaving one out changes no answer, but a run that it
// would have refused goes on.
Value* LowerAssert(Context& n) { return n.operand(0); }

// Reads past the end of a vector. The index is random, so that no runtime folds
// this and fails while it loads the model.
Value* LowerFail(Context& n) {
  const auto& op = n.op<ir::Fail>();
  Value* index =
      n.As(DT_INT64, emit::Add(n, n.Emit(ir::Random{}, {n.Ints({})}), 1));
  Value* never = emit::Gather(n, n.Ints({0}), index);
  emit::IntList shape;
  for (const ir::Dim& dim : op.ranked ? op.shape : ir::Dims()) {
    shape.push_back(dim.is_constant() ? emit::Term(dim.value()) : never);
  }
  Value* y = op.dtype == DT_STRING
                 ? n.Onnx("Cast", {never})
                       .Dtype("to", DT_STRING)
                       .Emit(ir::ValueType::Tensor(DT_STRING, ir::Dims()))
                 : n.As(op.dtype, never);
  y = emit::Expand(n, y, shape);
  if (op.sequence) y = n.Emit(ir::SequenceOf{}, {y});
  return AsOptionalIf(op.optional, n, y);
}

}  // namespace

void AddControlFlowRules(Rules& rules) {
  rules.Add({"Assert"}, LowerAssert);
  rules.Add({"Fail"}, LowerFail);
  rules.Add({"Fused"}, LowerFused);
  rules.Add({"If"}, LowerIf);
  rules.Add({"Loop"}, LowerLoop);
}

}  // namespace ge::onnx_export
