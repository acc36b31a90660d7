#include "adapters/subgraph.h"

#include <memory>
#include <utility>

#include "ir/ops/assertion.h"
#include "ir/ops/containers.h"
#include "ir/ops/control_flow.h"
#include "ir/unsupported.h"

namespace ge {
namespace {

using ir::Value;
using ir::Values;

absl::Status Write(BodyBuilder& body, const Values& inputs, BodyWriter write) {
  const absl::StatusOr<Values> outputs = write(body, inputs);
  GE_RETURN_IF_ERROR(body.status());
  GE_RETURN_IF_ERROR(outputs.status());
  for (Value* output : *outputs) {
    body.graph().AddOutput(StrCat("output_", body.graph().outputs().size()),
                           output);
  }
  body.graph().RemoveUnusedConstants();
  return absl::OkStatus();
}

ir::GraphPtr Share(ir::Graph graph) {
  return std::make_shared<const ir::Graph>(std::move(graph));
}

// Fails if invalid nodes are all that keeps `body` from running.
absl::Status CheckValid(const ir::Graph& body) {
  const absl::Status fault = ir::CheckSupported(body);
  return absl::IsInvalidArgument(fault) ? fault : absl::OkStatus();
}

// A branch that cannot be typed fails only if it is taken.
void ReplaceIfInvalid(ir::Graph& branch, const ir::Graph& other) {
  const absl::Status fault = CheckValid(branch);
  if (!fault.ok() && ir::CheckSupported(other).ok()) {
    branch = FailingLike(other, std::string(fault.message()));
  }
}

// An empty sequence says nothing of its tensors. Where `next` is `current` with
// one more, gives an empty sequence for such tensors; otherwise null.
Value* ShapedEmptySequence(ir::Builder& b, const Value* initial,
                           const Value* current, const Value* next) {
  const ir::Node* empty = initial->producer();
  const ir::Node* insert = next->producer();
  if (!empty || !empty->Is<ir::SequenceEmpty>() || initial->type.shape ||
      !insert || !insert->Is<ir::SequenceInsert>() ||
      insert->operand(0) != current || !insert->operand(2)->type.shape) {
    return nullptr;
  }
  return b.Emit(ir::SequenceEmpty{.dtype = initial->type.dtype,
                                  .ranked = true,
                                  .shape = *insert->operand(2)->type.shape},
                {});
}

// Makes `types` hold for the state that `body` gives as well. Tells whether
// they did already.
absl::StatusOr<bool> Generalize(ir::Builder& b, const ir::Graph& body,
                                Values& initial, ir::Types& types) {
  if (body.outputs().size() <= types.size()) {
    return InvalidArgument("the body must give a condition and ", types.size(),
                           " values, got ", body.outputs().size(), " outputs");
  }
  bool held = true;
  for (size_t i = 0; i < types.size(); ++i) {
    const Value* next = body.outputs()[1 + i].value;
    if (next->type.dtype == DT_UNDEFINED) continue;
    GE_ASSIGN_OR_RETURN(ir::ValueType either, EitherType(types[i], next->type));
    if (Value* shaped = ShapedEmptySequence(b, initial[i],
                                            body.inputs()[1 + i].value, next)) {
      initial[i] = shaped;
      either = shaped->type;
    }
    held &= ToString(either) == ToString(types[i]);
    types[i] = std::move(either);
  }
  return held;
}

}  // namespace

Value* BodyBuilder::AddInput(std::string name, ir::ValueType type) {
  if (name.empty()) name = "input";
  while (!names_.insert(name).second) {
    name = StrCat(name, "_", names_.size());
  }
  return graph().AddInput(std::move(name), std::move(type));
}

Value* BodyBuilder::Capture(ir::Value* outer) {
  ir::Value*& stand_in = stand_ins_[outer];
  if (stand_in != nullptr) return stand_in;
  if (outer->constant()) {
    stand_in = graph().AddConstant(outer->constant(), outer->name);
  } else {
    stand_in = AddInput(outer->name, outer->type);
    captures_.push_back(outer);
  }
  return stand_in;
}

Values EmitIf(ir::Builder& b, Value* condition, BodyWriter write_then,
              BodyWriter write_else) {
  ir::Graph then_graph;
  ir::Graph else_graph;
  BodyBuilder then_body(then_graph);
  BodyBuilder else_body(else_graph);
  absl::Status status = WithContext(Write(then_body, {}, write_then), "then");
  for (Value* outer : then_body.captures()) else_body.Capture(outer);
  status.Update(WithContext(Write(else_body, {}, write_else), "else"));
  for (Value* outer : else_body.captures()) then_body.Capture(outer);
  if (!status.ok()) return {b.Fail(status)};
  ReplaceIfInvalid(then_graph, else_graph);
  ReplaceIfInvalid(else_graph, then_graph);
  status = WithContext(CheckValid(then_graph), "then");
  status.Update(WithContext(CheckValid(else_graph), "else"));
  if (!status.ok()) return {b.Fail(status)};
  Values operands = else_body.captures();
  operands.insert(operands.begin(), condition);
  return b.EmitAll(MakeOp(ir::If{Share(std::move(then_graph)),
                                 Share(std::move(else_graph))}),
                   operands);
}

// The body is written for the types of the initial state, and again for looser
// ones until they hold for the state that it gives.
Values EmitLoop(ir::Builder& b, LoopHeader header, BodyWriter write_body) {
  ir::Types types;
  for (const Value* value : header.state) {
    types.push_back(value->type);
    types.back().elements.reset();
  }
  while (b.status().ok()) {
    ir::Graph graph;
    BodyBuilder body(graph);
    Values inputs = {body.AddInput(
        "iteration", ir::ValueType::Tensor(DT_INT64, ir::Dims()))};
    for (const auto& type : types)
      inputs.push_back(body.AddInput("state", type));
    absl::Status status = Write(body, inputs, write_body);
    if (status.ok()) status = CheckValid(graph);
    const absl::StatusOr<bool> held =
        status.ok() ? Generalize(b, graph, header.state, types) : status;
    if (!held.ok()) b.Fail(WithContext(held.status(), "body"));
    if (!held.value_or(false)) continue;

    Values operands = {
        header.limit ? header.limit : b.Int(INT64_MAX),
        header.condition ? header.condition : b.Scalar(DT_BOOL, 1)};
    operands.insert(operands.end(), header.state.begin(), header.state.end());
    operands.insert(operands.end(), body.captures().begin(),
                    body.captures().end());
    return b.EmitAll(MakeOp(ir::Loop{.body = Share(std::move(graph)),
                                     .states = std::ssize(types),
                                     .as_sequences = header.as_sequences}),
                     operands);
  }
  return {b.Fail(b.status())};
}

}  // namespace ge
