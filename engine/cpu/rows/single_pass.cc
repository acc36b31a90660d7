#include "engine/cpu/rows/single_pass.h"

#include <cstdint>
#include <limits>
#include <vector>

#include "base/limits.h"
#include "engine/kernel/epilogue.h"
#include "graph/host_tensor.h"
#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/normalization.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/shapes.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

namespace emit = ir::emit;
using ir::Is;
using ir::Node;
using ir::Value;

// LayerNorm(x of [N, G, R]) as [N, C, ...] * scale + bias, for each of C
//   => LayerNorm(x as [N, G, C / G, rest], scale, bias)
void AbsorbChannelScales(Node& root, ir::Rewriter& rewriter) {
  Node* norm = nullptr;
  Value* y = nullptr;
  Value* scale = nullptr;
  Value* bias = nullptr;
  if (!rewriter.Match(
          root,
          Is<ir::Add>(
              {Is<ir::Mul>(
                   {ir::OneOf({Is<ir::LayerNorm>({}, &norm),
                               Is<ir::Reshape>({Is<ir::LayerNorm>({}, &norm)})})
                        .As(&y),
                    &scale}),
               &bias})) ||
      norm->operand(1) || norm->operand(2) || !rewriter.CanCollapse()) {
    return;
  }
  Value* x = norm->operand(0);
  const ir::LayerNorm op = *norm->As<ir::LayerNorm>();
  const int64_t rank = y->type.rank();
  if (x->type.dtype != DT_FLOAT || x->type.rank() != 3 || rank < 3 ||
      ir::FromStart(op.axis, 3) != 2 || x->type.dim(0) != y->type.dim(0) ||
      !engine::IsPerColumn(*scale, y->type, 1 - rank) ||
      !engine::IsPerColumn(*bias, y->type, 1 - rank)) {
    return;
  }
  const int64_t groups = x->type.dim(1).value();
  const int64_t channels = y->type.dim(1).value();
  if (groups <= 0 || channels <= 0 || channels % groups != 0) return;
  const int64_t members = channels / groups;
  ir::Builder& b = rewriter.builder();
  Value* grouped =
      emit::Reshape(b, x,
                    {emit::Extent(b, x, 0), groups, members,
                     emit::Div(b, emit::Extent(b, x, 2), members)});
  Value* result =
      b.Emit(ir::LayerNorm{.axis = 2, .epsilon = op.epsilon},
             {grouped, emit::Reshape(b, scale, {groups, members, 1}),
              emit::Reshape(b, bias, {groups, members, 1})});
  result = emit::Reshape(b, result, {emit::Shape(b, x)});
  if (const Node* view = y->producer(); view != norm) {
    result = b.EmitAll(view->shared_op(), {result, view->operand(1)})[0];
  }
  rewriter.Replace(result);
}

// Whether `part` is the first or the second half of the last axis of its
// source.
bool IsHalfOfRow(const Value& part, int64_t index) {
  const Node& slice = *part.producer();
  const ir::ValueType& x = slice.operand(0)->type;
  const std::vector<int64_t>& axes = slice.As<ir::Slice>()->axes;
  if (!x.shape || axes.size() != 1 ||
      ir::FromStart(axes[0], x.rank()) != x.rank() - 1) {
    return false;
  }
  const int64_t half = part.type.dim(-1).value();
  return half > 0 && x.dim(-1) == 2 * half &&
         emit::ConstantInts(slice.operand(1)) == std::vector{index * half} &&
         (!slice.operand(3) || emit::ConstantScalar(slice.operand(3)) == 1);
}

// Concat(a * cos - b * sin, a * sin + b * cos), for the halves a and b of x
//   => [a, b] * cos + [b, a] * [-sin, sin], where both pairs are views of x
void RotateWithoutConcat(Node& root, ir::Rewriter& rewriter) {
  Value* x = nullptr;
  Value* first = nullptr;
  Value* second = nullptr;
  Value* cos = nullptr;
  Value* sin = nullptr;
  if (root.operands().size() != 2 ||
      !rewriter.Match(
          root,
          Is<ir::Concat>(
              {Is<ir::Sub>(
                   {Is<ir::Mul>({Is<ir::Slice>({&x}).As(&first), &cos}),
                    Is<ir::Mul>({Is<ir::Slice>({&x}).As(&second), &sin})}),
               Is<ir::Add>({Is<ir::Mul>({&first, &sin}),
                            Is<ir::Mul>({&second, &cos})})})) ||
      !IsHalfOfRow(*first, 0) || !IsHalfOfRow(*second, 1)) {
    return;
  }
  const int64_t rank = x->type.rank();
  if (x->type.dtype != DT_FLOAT || root.result()->type.shape != x->type.shape ||
      ir::FromStart(root.As<ir::Concat>()->axis, rank) != rank - 1 ||
      rank >= kMaxRank || cos->type.rank() < 1 || sin->type.rank() < 1) {
    return;
  }
  ir::Builder& b = rewriter.builder();
  Value* pairs = emit::Reshape(
      b, x, {emit::Extents(b, x, 0, rank - 1), 2, first->type.dim(-1).value()});
  Value* swapped = emit::Slice(b, pairs, rank - 1, -1,
                               std::numeric_limits<int64_t>::min(), -1);
  Value* signs = b.Constant(MakeTensor({2, 1}, std::vector<float>{-1, 1}));
  Value* sines = emit::Mul(b, emit::Unsqueeze(b, sin, {-2}), signs);
  Value* cosines = emit::Unsqueeze(b, cos, {-2});
  Value* straight = emit::Mul(b, pairs, cosines);
  Value* sum = emit::Add(b, straight, emit::Mul(b, swapped, sines));
  rewriter.Replace(emit::Reshape(b, sum, {emit::Shape(b, x)}));
}

}  // namespace

ir::Pass SinglePassFormsPass() {
  return {"SinglePassForms", [](ir::Rewriter& rewriter) {
            return rewriter.Apply({AbsorbChannelScales, RotateWithoutConcat});
          }};
}

}  // namespace ge::cpu
