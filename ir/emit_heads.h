#ifndef GEARSHIFT_IR_EMIT_HEADS_H_
#define GEARSHIFT_IR_EMIT_HEADS_H_

#include "ir/emit.h"  // IWYU pragma: export

// Shorthands for the heads of attention.
namespace ge::ir::emit {

// [B, L, heads * D] => [B, L, heads, D].
Value* ExposeHeads(Builder& b, Value* x, Term heads);
// [B, L, heads, D] => [B, L, heads * D].
Value* JoinHeads(Builder& b, Value* x);
// The same two with [B, heads, L, D] on the other side.
Value* SplitHeads(Builder& b, Value* x, Term heads);
Value* MergeHeads(Builder& b, Value* x);
// Gives every head of `q` a copy of the head of x that it shares. Both have
// their heads at axis 1.
Value* RepeatHeads(Builder& b, Value* x, Value* q);

}  // namespace ge::ir::emit

#endif  // GEARSHIFT_IR_EMIT_HEADS_H_
