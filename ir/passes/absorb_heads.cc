#include "ir/emit.h"
#include "ir/ops/attention.h"
#include "ir/ops/cache.h"
#include "ir/ops/movement.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {
namespace {

constexpr int kMaxViews = 3;

// Whether exchanging the heads and rows of `x` would add no copy: either there
// is one of them, or the exchange would merge with the transpose that gives x.
bool IsFreeToJoin(const Value* x) {
  if (x->type.dim(1) == 1 || x->type.dim(2) == 1) return true;
  const Node* node = x->producer();
  for (int i = 0; i < kMaxViews && IsKind(node, OpKind::kView); ++i) {
    node = node->operand(0)->producer();
  }
  return node != nullptr && node->Is<Transpose>();
}

// The same for the result of an attention, and what reads it.
bool IsFreeToSplit(const Value* y) {
  if (y->type.dim(1) == 1 || y->type.dim(2) == 1) return true;
  const Node* node = y->sole_consumer();
  for (int i = 0; i < kMaxViews && IsKind(node, OpKind::kView); ++i) {
    node = node->result()->sole_consumer();
  }
  return node != nullptr && node->Is<Transpose>();
}

// [B, H, M, D] => [B, M, H * D]
Value* JoinHeads(Value* x, Rewriter& rewriter) {
  const ValueType& type = x->type;
  return EmitReshape(rewriter,
                     emit::Transpose(rewriter.builder(), x, {0, 2, 1, 3}),
                     {type.dim(0), type.dim(2), type.dim(1) * type.dim(3)});
}

// Attention(q, k, v) => SplitHeads(Attention(JoinHeads(q), ..., heads=H))
//
// The joins and the split then cancel against those of the model.
void Absorb(Node& root, Rewriter& rewriter) {
  const Attention* op = root.As<Attention>();
  if (op == nullptr || op->heads != 0) return;
  // A cache is written in place only with its heads at axis 1.
  const Node* keys = root.operand(1)->producer();
  if (keys && (keys->Is<Concat>() || keys->Is<AppendCache>())) return;
  const ValueType& result = root.result()->type;
  Attention attention = *op;
  attention.heads = result.dim(1).value();
  // The heads of the keys are told by their width, which must not be 0.
  if (attention.heads <= 0 || root.operand(0)->type.dim(3).value() <= 0) return;
  int free = IsFreeToSplit(root.result()) ? 1 : 0;
  for (size_t i = 0; i < 3; ++i) free += IsFreeToJoin(root.operand(i)) ? 1 : 0;
  if (free < 3) return;

  Values operands = root.operands();
  for (size_t i = 0; i < 3; ++i) operands[i] = JoinHeads(operands[i], rewriter);
  Value* split =
      EmitReshape(rewriter, rewriter.Emit(attention, operands),
                  {result.dim(0), result.dim(2), result.dim(1), result.dim(3)});
  rewriter.Replace(Transpose{.perm = {0, 2, 1, 3}}, {split});
}

}  // namespace

absl::Status AbsorbHeads(Rewriter& rewriter) {
  return rewriter.Apply({Absorb, MergeRearrangements});
}

}  // namespace ge::ir::passes
