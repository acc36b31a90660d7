#include "ir/ops/attention.h"

#include <limits>

#include "ir/emit_heads.h"
#include "ir/ops/activations.h"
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

absl::Status RequirePerSample(const ValueType& type, const Dim& batch,
                              std::string_view what) {
  GE_RETURN_IF_ERROR(RequireDataType(type, DT_INT64, what));
  GE_RETURN_IF_ERROR(RequireRank(type, 1, what));
  return RequireBroadcastsTo(type, Dims{batch}, what);
}

absl::Status CheckScoreOperands(const Operands& in, const Dims& scores) {
  using enum Attention::Operand;
  const auto check = [&](size_t index, DataType dtype, std::string_view what) {
    if (!in.has(index)) return absl::OkStatus();
    Dims covered = scores;
    const Dim keys = in[index].dim(-1);
    if (in.has(kLengths) && !IsNonNegative(keys - scores[3]) && keys != 0) {
      covered[3] = Dim();
    }
    GE_RETURN_IF_ERROR(RequireDataType(in[index], dtype, what));
    return RequireBroadcastsTo(in[index], covered, what);
  };
  GE_RETURN_IF_ERROR(check(kMask, in[0].dtype, "the mask"));
  GE_RETURN_IF_ERROR(check(kKeep, DT_BOOL, "the scores to keep"));
  if (in.has(kLengths)) {
    GE_RETURN_IF_ERROR(RequirePerSample(in[kLengths], scores[0], "lengths"));
  }
  if (in.has(kOffsets)) {
    GE_RETURN_IF_ERROR(RequirePerSample(in[kOffsets], scores[0], "offsets"));
  }
  if (!in.has(kSinks)) return absl::OkStatus();
  GE_RETURN_IF_ERROR(RequireDataType(in[kSinks], in[0].dtype, "the sinks"));
  return RequireShape(in[kSinks], {scores[1]}, "the sinks");
}

// Repeats the last entry of a mask, or of `keep`, until it covers the keys `k`.
Value* CoverKeys(Builder& b, Value* x, Value* k) {
  if (x == nullptr || x->type.rank() == 0 ||
      x->type.dim(-1) == k->type.dim(-2)) {
    return x;
  }
  Value* last = emit::Sub(b, emit::Extent(b, x, -1), 1);
  return emit::Gather(
      b, x, emit::Min(b, emit::Iota(b, emit::Extent(b, k, -2)), last), -1);
}

// The mask of `op`, with -inf for the keys that its lengths, causality and
// window hide. Null if it has none of the four.
Value* WholeMask(Builder& b, const Attention& op, const Values& in) {
  using enum Attention::Operand;
  const auto by_sample = [&](Value* x) {
    return emit::Unsqueeze(b, x, {1, 2, 3});
  };
  Value* mask = in[kMask];
  Value* count = emit::Extent(b, in[1], -2);
  Value* keys = emit::Iota(b, count);
  Value* visible = nullptr;
  const auto show_only = [&](Value* shown) {
    visible = visible ? emit::And(b, visible, shown) : shown;
  };
  if (in[kLengths]) {
    count = by_sample(in[kLengths]);
    show_only(emit::Less(b, keys, count));
  }
  if (op.causal || op.window > 0) {
    Value* queries = emit::Extent(b, in[0], -2);
    Value* places = emit::Add(
        b, emit::Unsqueeze(b, emit::Iota(b, queries), {1}),
        in[kOffsets] ? by_sample(in[kOffsets]) : emit::Sub(b, count, queries));
    if (op.causal) show_only(emit::LessOrEqual(b, keys, places));
    if (op.window > 0) {
      show_only(emit::Less(b, emit::Sub(b, places, op.window), keys));
    }
  }
  if (visible == nullptr) return mask;
  return emit::Where(b, visible, mask ? mask : b.Scalar(in[0]->type.dtype, 0),
                     -kInfinity);
}

// Appends each head's sink to the scores, as a key that is never hidden and
// whose value is 0.
void AppendSinks(Builder& b, Value* sinks, Value*& scores, Value*& mask,
                 Value*& v) {
  const DataType dtype = scores->type.dtype;
  const emit::IntList column = {emit::Extents(b, scores, 0, 3), 1};
  if (mask != nullptr) {
    mask = emit::Concat(b,
                        {emit::Expand(b, mask, {emit::Shape(b, scores)}),
                         emit::Full(b, dtype, column, 0)},
                        3);
  }
  scores = emit::Concat(
      b, {scores, emit::Expand(b, emit::Unsqueeze(b, sinks, {1, 2}), column)},
      3);
  const emit::IntList row = {emit::Extents(b, v, 0, 2), 1,
                             emit::Extent(b, v, 3)};
  v = emit::Concat(b, {v, emit::Full(b, dtype, row, 0)}, 2);
}

}  // namespace

bool Attention::IsPlain(const Node& node) {
  const Attention& op = *node.As<Attention>();
  return !op.causal && op.window == 0 && op.softcap == 0 &&
         !node.operand(kLengths) && !node.operand(kOffsets) &&
         !node.operand(kSinks);
}

absl::StatusOr<ValueType> Attention::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the queries"));
  const bool has_half_cache = in.has(kLengths) && in[1].dtype == DT_FLOAT16;
  for (const size_t i : {1, 2}) {
    GE_RETURN_IF_ERROR(
        RequireDataType(in[i], has_half_cache ? DT_FLOAT16 : in[0].dtype,
                        "each operand, like the queries,"));
  }
  GE_RETURN_IF_ERROR(RequireInRange(window, 0, INT32_MAX, "window"));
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
  GE_RETURN_IF_ERROR(CheckScoreOperands(in, {q[0], q[1], q[2], k[2]}));
  return ValueType::Tensor(in[0].dtype, side_by_side
                                            ? Dims{q[0], q[2], q[1] * v[3]}
                                            : Dims{q[0], q[1], q[2], v[3]});
}

Value* Attention::Decompose(Builder& b, const Values& in) const {
  Values all = in;
  all.resize(kTraits.max_operands);
  for (const Operand index : {kMask, kKeep}) {
    if (all[kLengths]) all[index] = CoverKeys(b, all[index], all[1]);
  }
  Value* mask = WholeMask(b, *this, all);
  const bool hides_by_place = mask != all[kMask];
  if (hides_by_place && softcap == 0 && !all[kSinks] && !literal) {
    const DataType dtype = all[0]->type.dtype;
    return b.Emit(Attention{scale, heads, nan_guard},
                  {all[0], emit::Cast(b, all[1], dtype),
                   emit::Cast(b, all[2], dtype), mask, all[kKeep]});
  }

  Value* q = emit::Widen(b, all[0]);
  Value* k = emit::Cast(b, all[1], q->type.dtype);
  Value* v = emit::Cast(b, all[2], q->type.dtype);
  if (heads > 0) {
    q = emit::SplitHeads(b, q, heads);
    Value* groups = emit::Div(b, emit::Extent(b, k, 2), emit::Extent(b, q, 3));
    k = emit::SplitHeads(b, k, groups);
    v = emit::SplitHeads(b, v, groups);
  }
  Value* scores =
      b.Emit(MatMul{.transpose_b = true}, {q, emit::RepeatHeads(b, k, q)});
  scores = emit::Mul(b, scores, scale);
  if (all[kKeep]) scores = emit::Where(b, all[kKeep], scores, 0);
  if (softcap != 0) {
    scores =
        emit::Mul(b, b.Emit(Tanh{}, {emit::Div(b, scores, softcap)}), softcap);
  }
  if (mask) mask = emit::Widen(b, mask);
  v = emit::RepeatHeads(b, v, q);
  if (all[kSinks]) AppendSinks(b, emit::Widen(b, all[kSinks]), scores, mask, v);
  Value* y = mask && !literal
                 ? AttendVisible(b, scores, mask, v, nan_guard)
                 : AttendLiterally(b, scores, mask, v, nan_guard && literal);
  return emit::Cast(b, heads > 0 ? emit::MergeHeads(b, y) : y,
                    all[0]->type.dtype);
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
    const std::optional<Sharding> mask = sharding_of(node.operand(kMask));
    const std::optional<Sharding> keep = sharding_of(node.operand(kKeep));
    if (!mask || !keep) return false;
    const Sharding split = Sharding::SplitOn(axis);
    // A vector that goes along one axis of the scores.
    const auto vector = [&](Operand index, int64_t along) {
      const Value* value = node.operand(index);
      return value && along == scores_axis && value->type.dim(0) != 1
                 ? Sharding::SplitOn(0)
                 : Sharding();
    };
    cuts.push_back({units,
                    {split, split, split, *mask, *keep, vector(kLengths, 0),
                     vector(kOffsets, 0), vector(kSinks, 1)},
                    split});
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
