#include "ir/emit_heads.h"

namespace ge::ir::emit {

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

}  // namespace ge::ir::emit
