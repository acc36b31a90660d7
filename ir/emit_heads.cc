#include "ir/emit_heads.h"

#include <limits>

#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"

namespace ge::ir::emit {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// weights * v over the keys that are not `hidden`. A weight of 0 does not stop
// NaN or an infinity, so those leave the product, and return where a visible
// key has them. NaN counts as both infinities.
Value* WeighVisible(Builder& b, Value* weights, Value* hidden, Value* v) {
  const DataType dtype = v->type.dtype;
  Value* visible =
      Expand(b, Where(b, hidden, b.Scalar(dtype, 0), 1), {Shape(b, weights)});
  Value* below = Less(b, v, kInfinity);
  Value* above = Less(b, -kInfinity, v);
  Value* y = b.Emit(MatMul{}, {weights, Where(b, And(b, below, above), v, 0)});
  for (Value* bounded : {below, above}) {
    Value* count =
        b.Emit(MatMul{}, {visible, Where(b, bounded, b.Scalar(dtype, 0), 1)});
    Value* infinite = Add(b, y, bounded == below ? kInfinity : -kInfinity);
    y = Where(b, Less(b, 0, count), infinite, y);
  }
  return y;
}

}  // namespace

Value* ExposeHeads(Builder& b, Value* x, Term heads) {
  Value* width = Div(b, Extent(b, x, 2), heads);
  return Reshape(b, x, {Extents(b, x, 0, 2), heads, width});
}

Value* JoinHeads(Builder& b, Value* x) {
  return Reshape(b, x, {Extents(b, x, 0, 2), Count(b, x, 2)});
}

Value* SplitHeads(Builder& b, Value* x, Term heads) {
  return Transpose(b, ExposeHeads(b, x, heads), {0, 2, 1, 3});
}

Value* MergeHeads(Builder& b, Value* x) {
  return JoinHeads(b, Transpose(b, x, {0, 2, 1, 3}));
}

Value* RepeatHeads(Builder& b, Value* x, Value* q) {
  if (x->type.dim(1) == q->type.dim(1)) return x;
  Value* heads = Extent(b, q, 1);
  Value* sharing = Div(b, heads, Extent(b, x, 1));
  return Gather(b, x, Div(b, Iota(b, heads), sharing), 1);
}

Attended Attend(Builder& b, Value* scores, Value* mask, Value* v,
                bool nan_guard) {
  if (mask == nullptr) {
    Value* weights = b.Emit(Softmax{}, {scores});
    return {scores, weights, b.Emit(MatMul{}, {weights, v})};
  }
  Value* hidden = Equal(b, mask, -kInfinity);
  Value* masked = Where(b, hidden, -kInfinity, Add(b, scores, mask));
  Value* weights = b.Emit(Softmax{}, {masked});
  if (nan_guard) weights = Where(b, hidden, 0, weights);
  return {masked, weights, WeighVisible(b, weights, hidden, v)};
}

}  // namespace ge::ir::emit
