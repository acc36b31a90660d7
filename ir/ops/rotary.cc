#include "ir/ops/rotary.h"

#include <optional>

#include "ir/emit.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {

absl::StatusOr<ValueType> Rotary::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "x"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireRank(in[0], 4, "x"));
  GE_RETURN_IF_ERROR(RequireRank(in[1], 4, "the cosines"));
  GE_RETURN_IF_ERROR(
      RequireShape(in[2], ShapeOrUnknown(in[1], 4), "the sines"));
  Dims angles = ShapeOrUnknown(in[0], 4);
  angles[3] = in[1].dim(3);
  GE_RETURN_IF_ERROR(RequireBroadcastsTo(in[1], angles, "the cosines"));
  if (IsNonNegative(angles[3] * 2 - in[0].dim(3) - 1)) {
    return InvalidArgument("cannot turn ", angles[3], " pairs in rows of ",
                           in[0].dim(3));
  }
  return TensorLike(in[0]);
}

Value* Rotary::Decompose(Builder& b, const Values& in) const {
  Value* x = emit::Widen(b, in[0]);
  Value* cos = emit::Widen(b, in[1]);
  Value* sin = emit::Widen(b, in[2]);
  Value* pairs = emit::Extent(b, cos, 3);
  Value* end = emit::Mul(b, pairs, 2);
  Value* real = interleaved ? emit::Slice(b, x, 3, 0, end, 2)
                            : emit::Slice(b, x, 3, 0, pairs);
  Value* imaginary = interleaved ? emit::Slice(b, x, 3, 1, end, 2)
                                 : emit::Slice(b, x, 3, pairs, end);
  const Values products = {
      emit::Mul(b, real, cos), emit::Mul(b, imaginary, sin),
      emit::Mul(b, real, sin), emit::Mul(b, imaginary, cos)};
  Values parts = {emit::Sub(b, products[0], products[1]),
                  emit::Add(b, products[2], products[3])};
  if (interleaved) {
    for (Value*& part : parts) part = emit::Unsqueeze(b, part, {4});
    parts = {emit::Reshape(b, emit::Concat(b, parts, 4),
                           {emit::Extents(b, x, 0, 3), end})};
  }
  if (x->type.dim(3) != cos->type.dim(3) * 2) {
    parts.push_back(emit::Slice(b, x, 3, end));
  }
  return emit::Cast(b, emit::Concat(b, parts, 3), in[0]->type.dtype);
}

Cuts Rotary::ShardingCuts(const Node& node) const {
  const ValueType& x = node.operand(0)->type;
  Cuts cuts;
  for (int64_t axis = 0; axis < 3; ++axis) {
    const std::optional<Sharding> angles =
        BroadcastSharding(node.operand(1)->type, x, axis);
    if (!angles) continue;
    const Sharding split = Sharding::SplitOn(axis);
    cuts.push_back({x.dim(axis), {split, *angles, *angles}, split});
  }
  return cuts;
}

void AddRotaryOps(OpDefinitions& ops) { AddOps<Rotary>(ops); }

}  // namespace ge::ir
