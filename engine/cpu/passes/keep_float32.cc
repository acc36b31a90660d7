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

#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/containers.h"
#include "ir/ops/control_flow.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

namespace emit = ir::emit;
using ir::Graph;
using ir::Node;
using ir::OpKind;
using ir::Rewriter;
using ir::Value;

// A tensor of halves, or a container of those.
bool HoldsHalves(const Value* value) {
  return value != nullptr && ir::IsHalf(value->type.dtype);
}

Value* RelaxedCast(ir::Builder& b, Value* x, DataType to) {
  if (x->type.is_tensor() || x->type.dtype == to) return emit::Cast(b, x, to);
  return b.Emit(ir::CastEach{to}, {x});
}

// What a relaxed cast made `value` from, or null.
Value* Unrounded(const Value* value) {
  const Node* node = HoldsHalves(value) ? value->producer() : nullptr;
  if (node == nullptr) return nullptr;
  const auto* cast = node->As<ir::Cast>();
  return (cast && cast->relaxed) || node->Is<ir::CastEach>() ? node->operand(0)
                                                             : nullptr;
}

Value* InFloat32(ir::Builder& b, Value* value) {
  if (!HoldsHalves(value)) return value;
  Value* unrounded = Unrounded(value);
  return RelaxedCast(b, unrounded ? unrounded : value, DT_FLOAT);
}

// Whether the op reads operand `index` in whatever float type it has.
bool StaysNarrow(const Node& node, size_t index) {
  return index < 32 && (node.op().traits().narrow_operands >> index & 1) != 0;
}

// f(x) => Cast(op(x in float32), the type of f(x), relaxed)
void ReplaceInFloat32(Node& root, const ir::OpPtr& op, Rewriter& rewriter) {
  ir::Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  for (size_t i = 0; i < operands.size(); ++i) {
    if (!StaysNarrow(root, i)) operands[i] = InFloat32(b, operands[i]);
  }
  ir::Values results = b.EmitAll(op, operands);
  for (size_t i = 0; i < results.size(); ++i) {
    results[i]->name = root.result(i)->name;
    results[i] = RelaxedCast(b, results[i], root.result(i)->type.dtype);
  }
  rewriter.Replace(results);
}

// Whether WidenOp leaves a node alone. Control flow has a rule of its own, and
// a custom op may not take float32.
bool KeepsTypes(const Node& node) {
  return node.op().traits().needs_declared_types || node.Is<ir::If>() ||
         node.Is<ir::Loop>() || ir::FindOp(node.op().name()) == nullptr;
}

bool ScattersByReplacing(const Node& node) {
  const auto* elements = node.As<ir::ScatterElements>();
  const auto* slices = node.As<ir::ScatterND>();
  return (elements && elements->update == ir::Update::kReplace) ||
         (slices && slices->update == ir::Update::kReplace);
}

void WidenOp(Node& root, Rewriter& rewriter) {
  if (KeepsTypes(root)) return;
  // Moving elements loses nothing, so a table or a cache stays 16 bits wide.
  const ir::OpTraits& traits = root.op().traits();
  const bool only_moves = traits.kind == OpKind::kView ||
                          traits.kind == OpKind::kInjective ||
                          traits.kind == OpKind::kShapeQuery ||
                          traits.takes_containers || ScattersByReplacing(root);
  for (size_t i = 0; i < root.operands().size(); ++i) {
    const Value* operand = root.operand(i);
    if (only_moves ? Unrounded(operand) != nullptr
                   : HoldsHalves(operand) && !StaysNarrow(root, i)) {
      return ReplaceInFloat32(root, root.shared_op(), rewriter);
    }
  }
}

// Cast(relaxed Cast(x)) => Cast(x)
void SkipRelaxedCast(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::Cast>() && !root.Is<ir::CastEach>()) return;
  Value* x = Unrounded(root.operand(0));
  if (x == nullptr) return;
  rewriter.Replace(x->type.dtype == root.result()->type.dtype
                       ? ir::Values{x}
                       : rewriter.builder().EmitAll(root.shared_op(), {x}));
}

bool HasHalves(const Graph& graph) {
  const auto has_halves = [](const Node& node) {
    for (const ir::Attribute& attribute : node.op().attributes()) {
      const auto* body = std::get_if<ir::GraphPtr>(&attribute.value);
      if (body != nullptr && HasHalves(**body)) return true;
    }
    return std::ranges::any_of(node.operands(), HoldsHalves);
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
    if (HoldsHalves(input)) type.dtype = DT_FLOAT;
    inputs.push_back(RelaxedCast(
        b, wide->AddInput(input->name, std::move(type)), input->type.dtype));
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

void WidenControlFlow(Node& root, Rewriter& rewriter) {
  if (const auto* given = root.As<ir::If>()) {
    ir::If branch = *given;
    branch.then_body = WidenBody(*given->then_body, rewriter.builder());
    branch.else_body = WidenBody(*given->else_body, rewriter.builder());
    ReplaceInFloat32(root, MakeOp(branch), rewriter);
  } else if (root.Is<ir::Loop>()) {
    ir::Loop loop = *root.As<ir::Loop>();
    loop.body = WidenBody(*loop.body, rewriter.builder());
    ReplaceInFloat32(root, MakeOp(loop), rewriter);
  }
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

}  // namespace ge::cpu
