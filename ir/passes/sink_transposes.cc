#include <algorithm>
#include <optional>

#include "ir/emit.h"
#include "ir/ops/movement.h"
#include "ir/ops/reductions.h"
#include "ir/passes/passes.h"
#include "ir/passes/projection.h"
#include "ir/passes/rearrangement.h"
#include "ir/passes/sinking.h"

namespace ge::ir::passes {
namespace {

// What gives `operand` when transposed by `perm`, if that takes no work at run
// time; otherwise null.
Value* Untransposed(Value* operand, const Axes& perm, Builder& b) {
  const int64_t missing = std::ssize(perm) - operand->type.rank();
  if (PermutationOf(operand->producer()) == perm) {
    return operand->producer()->operand(0);
  }
  if (operand->type.ElementCount() == 1) return operand;
  if (!operand->constant()) return nullptr;
  // A vector stays one if it ends up along the last axis.
  const Dim count = operand->type.ElementCount();
  const int64_t last = Inverse(perm).back() - std::ssize(perm);
  if (operand->type.dim(last) == count) return emit::Reshape(b, operand, {-1});
  Value* full = emit::Unsqueeze(b, operand, emit::AxisRange(0, missing));
  return emit::Transpose(b, full, Inverse(perm));
}

// f(Transpose(a), Transpose(b), constant) => Transpose(f(a, b, constant'))
void SinkTransposePastElementwise(Node& root, Rewriter& rewriter) {
  if (!IsKind(&root, OpKind::kElementwise)) return;
  const auto is_transpose = [](const Node& n) { return n.Is<Transpose>(); };
  const auto found = std::ranges::find_if(root.operands(), [&](const Value* v) {
    return v && v->producer() && is_transpose(*v->producer()) &&
           SameShape(v->type, root.result()->type) &&
           IsWorthSinking(*v->producer(), is_transpose);
  });
  if (found == root.operands().end()) return;
  const Axes perm = *PermutationOf((*found)->producer());
  Builder& b = rewriter.builder();
  Values operands = root.operands();
  for (Value*& operand : operands) {
    if (operand && !(operand = Untransposed(operand, perm, b))) return;
  }
  rewriter.Replace(Transpose{.perm = perm},
                   {b.EmitAll(root.shared_op(), operands)[0]});
}

// Reduce(Transpose(x)) => Transpose(Reduce(x)), which moves fewer elements
void SinkPastReduction(Node& root, Rewriter& rewriter) {
  const std::optional<Axes> axes = ReducedAxes(root);
  if (!axes || axes->empty() || !root.operand(0)->sole_consumer()) return;
  const Node* transpose = root.operand(0)->producer();
  const std::optional<Axes> perm = PermutationOf(transpose);
  if (!perm) return;
  const Reduction old = *AsReduction(root.op());
  Reduction reduction = {.how = old.how, .keep_dims = true};
  for (const int64_t axis : *axes) reduction.axes.push_back((*perm)[axis]);
  std::ranges::sort(reduction.axes);
  Builder& b = rewriter.builder();
  Value* reduced = b.EmitAll(MakeOp(reduction), {transpose->operand(0)})[0];
  Value* result = emit::Transpose(b, reduced, *perm);
  rewriter.Replace(old.keep_dims ? result : emit::Squeeze(b, result, *axes));
}

// Transpose(Project(Transpose(x))) => Project(Transpose(Transpose(x))), for an
// outer transpose that leaves the last axis alone. The two then merge.
void HoistTransposePastProjection(Node& root, Rewriter& rewriter) {
  const std::optional<Axes> perm = PermutationOf(&root);
  if (!perm || !root.operand(0)->sole_consumer()) return;
  std::optional<Projection> projection = Projection::Of(root.operand(0));
  if (!projection || perm->back() != std::ssize(*perm) - 1) return;
  const Node* inner = projection->x->producer();
  if (IsKind(inner, OpKind::kView)) inner = inner->operand(0)->producer();
  if (!PermutationOf(inner)) return;
  projection->x = emit::Transpose(rewriter.builder(), projection->x, *perm);
  rewriter.Replace(projection->Emit(rewriter));
}

}  // namespace

absl::Status SinkTransposes(Rewriter& rewriter) {
  return rewriter.Apply({MergeRearrangements, SinkTransposePastElementwise,
                         SinkPastReduction, HoistTransposePastProjection});
}

}  // namespace ge::ir::passes
