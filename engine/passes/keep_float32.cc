// Computes float16 and bfloat16 in float32, and keeps that between nodes. Such
// models are checked on engines that do so, and many overflow otherwise.
//
// Each widened result is followed by a relaxed Cast to its declared type.
// Readers that take float32 look through that, so it stays, and rounds, only
// before an output or an op that needs the type itself.
#include <algorithm>
#include <memory>
#include <utility>
#include <variant>

#include "engine/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/numerics.h"
#include "ir/passes/rewriter.h"

namespace ge::engine {
namespace {

namespace emit = ir::emit;
using ir::Graph;
using ir::Node;
using ir::OpKind;
using ir::Rewriter;
using ir::Value;

bool IsHalfTensor(const Value* value) {
  return value && value->type.is_tensor() && ir::IsHalf(value->type.dtype);
}

// What a relaxed Cast made `value` from, or null.
Value* Unrounded(const Value* value) {
  const Node* node = IsHalfTensor(value) ? value->producer() : nullptr;
  const ir::Cast* cast = node ? node->As<ir::Cast>() : nullptr;
  return cast && cast->relaxed ? node->operand(0) : nullptr;
}

Value* InFloat32(ir::Builder& b, Value* value) {
  if (!IsHalfTensor(value)) return value;
  Value* unrounded = Unrounded(value);
  return emit::Cast(b, unrounded ? unrounded : value, DT_FLOAT);
}

// f(x) => Cast(op(x in float32), the type of f(x), relaxed)
void ReplaceInFloat32(Node& root, const ir::OpPtr& op, Rewriter& rewriter) {
  ir::Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  for (Value*& operand : operands) operand = InFloat32(b, operand);
  ir::Values results = b.EmitAll(op, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i]->name = root.result(i)->name;
    results[i] = emit::Cast(b, results[i], root.result(i)->type.dtype);
  }
  rewriter.Replace(results);
}

void WidenOp(Node& root, Rewriter& rewriter) {
  const ir::OpTraits& traits = root.op().traits();
  const auto is_container = [](const Value* v) { return !v->type.is_tensor(); };
  if (root.Is<ir::Cast>() || root.Is<ir::BitCast>() ||
      traits.takes_containers || ir::FindOp(traits.name) == nullptr ||
      std::ranges::any_of(root.results(), is_container)) {
    return;
  }
  // Moving elements loses nothing, so a table or a cache stays 16 bits wide.
  const bool computes = traits.kind != OpKind::kView &&
                        traits.kind != OpKind::kInjective &&
                        traits.kind != OpKind::kShapeQuery;
  if (computes ? std::ranges::any_of(root.operands(), IsHalfTensor)
               : std::ranges::any_of(root.operands(), Unrounded)) {
    ReplaceInFloat32(root, root.shared_op(), rewriter);
  }
}

// Cast(relaxed Cast(x)) => Cast(x)
void SkipRelaxedCast(Node& root, Rewriter& rewriter) {
  const auto* cast = root.As<ir::Cast>();
  Value* x = cast ? Unrounded(root.operand(0)) : nullptr;
  if (x == nullptr) return;
  rewriter.Replace(x->type.dtype == cast->to ? x : rewriter.Emit(*cast, {x}));
}

bool HasHalves(const Graph& graph) {
  const auto has_halves = [](const Node& node) {
    for (const ir::Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
      if (body != nullptr && HasHalves(**body)) return true;
    }
    return std::ranges::any_of(node.operands(), IsHalfTensor);
  };
  return std::ranges::any_of(graph.nodes(), has_halves);
}

absl::Status KeepFloat32(Rewriter& rewriter);

// The body of an If or a Loop, with float32 at its borders too.
ir::GraphPtr WidenBody(const Graph& body, ir::Builder& outer) {
  auto wide = std::make_shared<Graph>();
  wide->name = body.name;
  ir::Builder b(*wide);
  ir::Values inputs;
  for (const auto& [input, fallback] : body.inputs()) {
    ir::ValueType type = input->type;
    if (IsHalfTensor(input)) type.dtype = DT_FLOAT;
    inputs.push_back(emit::Cast(b, wide->AddInput(input->name, std::move(type)),
                                input->type.dtype));
  }
  const ir::Values outputs = b.Inline(body, inputs);
  for (size_t i = 0; i < outputs.size(); ++i) {
    wide->AddOutput(body.outputs()[i].name, InFloat32(b, outputs[i]));
  }
  Rewriter rewriter(*wide);
  const absl::Status status =
      b.status().ok() ? KeepFloat32(rewriter) : b.status();
  if (!status.ok()) outer.Fail(status);
  return wide;
}

// Values that pass through optionals and sequences keep their declared type.
void WidenControlFlow(Node& root, Rewriter& rewriter) {
  const auto* branch = root.As<ir::If>();
  const auto* loop = root.As<ir::Loop>();
  if (branch == nullptr && (loop == nullptr || loop->as_sequences)) return;
  const auto is_in_container = [](const Value* v) {
    return !v->type.is_tensor() && ir::IsHalf(v->type.dtype);
  };
  if (std::ranges::any_of(root.results(), is_in_container)) return;
  ir::Builder& b = rewriter.builder();
  ReplaceInFloat32(
      root,
      branch ? MakeOp(ir::If{WidenBody(*branch->then_body, b),
                             WidenBody(*branch->else_body, b)})
             : MakeOp(ir::Loop{WidenBody(*loop->body, b), loop->states}),
      rewriter);
}

absl::Status KeepFloat32(Rewriter& rewriter) {
  if (!HasHalves(rewriter.graph())) return absl::OkStatus();
  const size_t first_new_id = rewriter.graph().id_limit();
  const auto widen_bodies_once = [&](Node& root, Rewriter& r) {
    if (root.id() < first_new_id) WidenControlFlow(root, r);
  };
  return rewriter.Apply({WidenOp, SkipRelaxedCast, widen_bodies_once});
}

}  // namespace

ir::Pass KeepFloat32Pass() {
  return {"KeepFloat32", KeepFloat32, /*optional=*/false};
}

}  // namespace ge::engine
