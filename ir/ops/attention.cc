#include "ir/ops/attention.h"

#include <limits>

#include "ir/emit_heads.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// [batch, heads, length, width] of an operand in either layout.
absl::StatusOr<Dims> HeadShape(const ValueType& x, bool side_by_side,
                               const Dim& heads, std::string_view what) {
  GE_RETURN_IF_ERROR(RequireRank(x, side_by_side ? 3 : 4, what));
  if (!side_by_side) return ShapeOrUnknown(x, 4);
  const Dim width = DivideDown(x.dim(2), heads);
  if (heads == 0 || Differ(width * heads, x.dim(2))) {
    return InvalidArgument("cannot split the last axis of ", what, ", ", x,
                           ", into ", heads, " heads");
  }
  return Dims{x.dim(0), heads, x.dim(1), width};
}

constexpr double kInfinity = std::numeric_limits<double>::infinity();

// weights * v over the keys that are not `hidden`. A weight of 0 does not stop
// NaN or an infinity, so those leave the product, and return where a visible
// key has them. NaN counts as both infinities.
Value* WeighVisible(Builder& b, Value* weights, Value* hidden, Value* v) {
  const DataType dtype = v->type.dtype;
  Value* visible =
      emit::Expand(b, emit::Where(b, hidden, b.Scalar(dtype, 0), 1),
                   {emit::Shape(b, weights)});
  Value* below = emit::Less(b, v, kInfinity);
  Value* above = emit::Less(b, -kInfinity, v);
  Value* y = b.Emit(
      MatMul{}, {weights, emit::Where(b, emit::And(b, below, above), v, 0)});
  for (Value* bounded : {below, above}) {
    Value* count = b.Emit(
        MatMul{}, {visible, emit::Where(b, bounded, b.Scalar(dtype, 0), 1)});
    Value* infinite =
        emit::Add(b, y, bounded == below ? kInfinity : -kInfinity);
    y = emit::Where(b, emit::Less(b, 0, count), infinite, y);
  }
  return y;
}

// Softmax(scores + mask) v, where a mask of -inf hides a key.
Value* AttendVisible(Builder& b, Value* scores, Value* mask, Value* v,
                     bool nan_guard) {
  Value* hidden = emit::Equal(b, mask, -kInfinity);
  Value* weights =
      b.Emit(Softmax{},
             {emit::Where(b, hidden, -kInfinity, emit::Add(b, scores, mask))});
  if (nan_guard) weights = emit::Where(b, hidden, 0, weights);
  return WeighVisible(b, weights, hidden, v);
}

// Softmax(scores + mask) v by the bare formula. `mask` may be null.
Value* AttendLiterally(Builder& b, Value* scores, Value* mask, Value* v,
                       bool nan_guard) {
  Value* weights =
      b.Emit(Softmax{}, {mask ? emit::Add(b, scores, mask) : scores});
  if (nan_guard) {
    weights = emit::Where(b, b.Emit(IsNaN{}, {weights}), 0, weights);
  }
  return b.Emit(MatMul{}, {weights, v});
}

}  // namespace

absl::StatusOr<ValueType> Attention::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the queries"));
  for (size_t i = 1; i < 4; ++i) {
    if (!in.has(i)) continue;
    GE_RETURN_IF_ERROR(
        RequireDataType(in[i], in[0].dtype, "each operand, like the queries,"));
  }
  GE_RETURN_IF_ERROR(RequireInRange(heads, 0, INT32_MAX, "heads"));
  const bool side_by_side = heads > 0;
  GE_ASSIGN_OR_RETURN(const Dims q,
                      HeadShape(in[0], side_by_side, heads, "the queries"));
  if (side_by_side && q[3] == 0) {
    return InvalidArgument("the heads of the queries must not be empty");
  }
  const Dim groups =
      side_by_side ? DivideDown(in[1].dim(2), q[3]) : in[1].dim(1);
  GE_ASSIGN_OR_RETURN(const Dims k,
                      HeadShape(in[1], side_by_side, groups, "the keys"));
  GE_ASSIGN_OR_RETURN(const Dims v,
                      HeadShape(in[2], side_by_side, groups, "the values"));
  GE_RETURN_IF_ERROR(
      RequireMultiple(q[1], groups, "the number of query heads"));
  GE_RETURN_IF_ERROR(RequireExtent(k[0], q[0], "the batch of the keys"));
  GE_RETURN_IF_ERROR(RequireExtent(v[0], q[0], "the batch of the values"));
  GE_RETURN_IF_ERROR(RequireExtent(v[1], k[1], "the number of value heads"));
  GE_RETURN_IF_ERROR(RequireExtent(v[2], k[2], "the number of values"));
  GE_RETURN_IF_ERROR(RequireExtent(k[3], q[3], "the width of a key"));
  const Dims scores = {q[0], q[1], q[2], k[2]};
  if (in.has(3)) {
    GE_RETURN_IF_ERROR(RequireBroadcastsTo(in[3], scores, "the mask"));
  }
  if (in.has(4)) {
    GE_RETURN_IF_ERROR(RequireDataType(in[4], DT_BOOL, "the scores to keep"));
    GE_RETURN_IF_ERROR(
        RequireBroadcastsTo(in[4], scores, "the scores to keep"));
  }
  return ValueType::Tensor(in[0].dtype, side_by_side
                                            ? Dims{q[0], q[2], q[1] * v[3]}
                                            : Dims{q[0], q[1], q[2], v[3]});
}

Value* Attention::Decompose(Builder& b, const Values& in) const {
  Value* q = emit::Widen(b, in[0]);
  Value* k = emit::Widen(b, in[1]);
  Value* v = emit::Widen(b, in[2]);
  if (heads > 0) {
    q = emit::SplitHeads(b, q, heads);
    Value* groups = emit::Div(b, emit::Extent(b, k, 2), emit::Extent(b, q, 3));
    k = emit::SplitHeads(b, k, groups);
    v = emit::SplitHeads(b, v, groups);
  }
  Value* scores =
      b.Emit(MatMul{.transpose_b = true}, {q, emit::RepeatHeads(b, k, q)});
  scores = emit::Mul(b, scores, scale);
  if (in.size() > 4 && in[4]) scores = emit::Where(b, in[4], scores, 0);
  Value* mask = in.size() > 3 && in[3] ? emit::Widen(b, in[3]) : nullptr;
  v = emit::RepeatHeads(b, v, q);
  Value* y = mask && !literal
                 ? AttendVisible(b, scores, mask, v, nan_guard)
                 : AttendLiterally(b, scores, mask, v, nan_guard && literal);
  return emit::Cast(b, heads > 0 ? emit::MergeHeads(b, y) : y,
                    in[0]->type.dtype);
}

void AddAttentionOps(OpDefinitions& ops) { AddOps<Attention>(ops); }

double Attention::Flops(const Operands& in, const ValueType& result) const {
  const double keys = CountOrZero(in[1].dim(heads == 0 ? 2 : 1));
  return 2 * keys * CountOrZero(in[0].ElementCount() + result.ElementCount());
}

// Cuts by sequences, and by key heads together with the queries that use them.
Cuts Attention::ShardingCuts(const Node& node) const {
  const ValueType& q = node.operand(0)->type;
  const ValueType& k = node.operand(1)->type;
  const bool side_by_side = heads > 0;
  const Dim query_heads = side_by_side ? Dim(heads) : q.dim(1);
  const Dim groups =
      side_by_side ? DivideDown(k.dim(2) * query_heads, q.dim(2)) : k.dim(1);
  const auto scores =
      ValueType::Tensor(q.dtype, Dims{q.dim(0), query_heads, {}, {}});

  Cuts cuts;
  const auto add = [&](const Dim& units, int64_t axis, int64_t scores_axis) {
    const auto sharding_of = [&](const Value* mask) {
      return mask ? BroadcastSharding(mask->type, scores, scores_axis)
                  : Sharding();
    };
    const std::optional<Sharding> mask = sharding_of(node.operand(3));
    const std::optional<Sharding> keep = sharding_of(node.operand(4));
    if (!mask || !keep) return false;
    const Sharding split = Sharding::SplitOn(axis);
    cuts.push_back({units, {split, split, split, *mask, *keep}, split});
    return true;
  };
  add(q.dim(0), 0, 0);
  if (groups.value() > 0 && add(groups, side_by_side ? 2 : 1, 1)) {
    cuts.back().op_for = [op = *this, total = groups.value()](int64_t own) {
      Attention share = op;
      share.heads = op.heads / total * own;
      return MakeOp(share);
    };
  }
  return cuts;
}

}  // namespace ge::ir
