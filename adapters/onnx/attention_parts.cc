#include "adapters/onnx/attention_parts.h"

#include <algorithm>
#include <cmath>
#include <utility>

#include "adapters/shared_lowerings.h"
#include "ir/ops/attention.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reductions.h"
#include "ir/ops/rotary.h"

namespace ge::onnx {
namespace {

bool HasJoinedHeads(NodeContext& n, const Value* x) { return n.RankOf(x) == 3; }

Value* WithHeadAxis(NodeContext& n, Value* x, int64_t heads) {
  return HasJoinedHeads(n, x) ? emit::SplitHeads(n, x, heads) : x;
}

// The queries and a scale for them. They take the scale in where it depends on
// the input's shape.
std::pair<Value*, double> ScaledQueries(NodeContext& n,
                                        const AttentionLayer& layer) {
  if (layer.scale) return {layer.q, *layer.scale};
  Value* width = emit::Extent(n, layer.q, -1);
  if (HasJoinedHeads(n, layer.q)) width = emit::Div(n, width, layer.heads);
  if (const auto known = KnownFloat(width))
    return {layer.q, 1 / std::sqrt(*known)};
  Value* root = n.Emit(ir::Sqrt{}, {emit::Cast(n, width, DT_DOUBLE)});
  Value* wide = emit::Widen(n, layer.q);
  Value* scaled = emit::Div(n, wide, emit::Cast(n, root, wide->type.dtype));
  return {emit::Cast(n, scaled, layer.q->type.dtype), 1};
}

// What is added to the scores, with -inf for a hidden key. Null for nothing.
Value* MaskOf(NodeContext& n, const AttentionLayer& layer) {
  const DataType dtype = layer.q->type.dtype;
  Value* bias = layer.bias ? emit::Cast(n, layer.bias, dtype) : nullptr;
  if (layer.visible == nullptr) return bias;
  return emit::Where(n, layer.visible, bias ? bias : n.Scalar(dtype, 0),
                     AttentionLayer::kHidden);
}

// Whether the heads of q, k and v are joined, and the op, which counts those of
// k by their width, is sure to find as many as the layer states.
bool CanKeepHeadsJoined(NodeContext& n, const AttentionLayer& layer) {
  return HasJoinedHeads(n, layer.q) && HasJoinedHeads(n, layer.k) &&
         HasJoinedHeads(n, layer.v) &&
         layer.k->type.dim(2) * layer.heads ==
             layer.q->type.dim(2) * layer.kv_heads;
}

}  // namespace

void AttentionLayer::SplitKeysAndValues(NodeContext& n) {
  k = WithHeadAxis(n, k, kv_heads);
  v = WithHeadAxis(n, v, kv_heads);
}

void AttentionLayer::PrependPast(NodeContext& n, Value* past_k, Value* past_v) {
  SplitKeysAndValues(n);
  if (past_k != nullptr) k = emit::Concat(n, {past_k, k}, 2);
  if (past_v != nullptr) v = emit::Concat(n, {past_v, v}, 2);
}

void AttentionLayer::Hide(NodeContext& n, Value* shown) {
  visible = visible != nullptr ? emit::And(n, visible, shown) : shown;
}

void AttentionLayer::HideFuture(NodeContext& n, Value* offset) {
  causal = true;
  offsets = emit::Reshape(n, offset, {emit::Count(n, offset)});
}

void AttentionLayer::SpellOut(NodeContext& n) {
  Value* keys = emit::Iota(n, KeyCount(n));
  const auto take = [&](Value*& vector) {
    return emit::Unsqueeze(n, std::exchange(vector, nullptr), {1, 2, 3});
  };
  if (lengths != nullptr) Hide(n, emit::Less(n, keys, take(lengths)));
  if (!std::exchange(causal, false)) return;
  Value* queries = emit::Unsqueeze(n, emit::Iota(n, QueryCount(n)), {1});
  Hide(n, emit::LessOrEqual(n, keys, emit::Add(n, queries, take(offsets))));
}

void AttentionLayer::Penalize(NodeContext& n, Value* shown, double penalty) {
  // Below this, exp(penalty) is 0 even in float64.
  constexpr double kHidingPenalty = -750;
  constexpr double kLowestFloat16 = -65504;
  const DataType dtype = q->type.dtype;
  if (dtype == DT_FLOAT16 && penalty != kHidden) {
    penalty = std::max(penalty, kLowestFloat16);
  }
  // Whether a query is left with a key depends on all that is hidden from it.
  SpellOut(n);
  Value* mask = MaskOf(n, *this);
  if (mask == nullptr) mask = n.Scalar(dtype, 0);
  Value* penalized = emit::Add(n, mask, penalty);
  if (penalty < kHidingPenalty) {
    Value* best = n.Emit(ir::ReduceMax{.axes = {-1}, .keep_dims = true},
                         {emit::Where(n, shown, mask, kHidden)});
    penalized =
        emit::Where(n, emit::Less(n, penalty, best), kHidden, penalized);
  }
  bias = emit::Where(n, shown, mask, penalized);
  visible = nullptr;
}

Value* AttentionLayer::Emit(NodeContext& n) const {
  const auto [queries, factor] = ScaledQueries(n, *this);
  ir::Attention op = {.scale = factor,
                      .nan_guard = may_hide_all,
                      .causal = causal,
                      .window = window,
                      .softcap = softcap};
  Values operands = {queries,          k,       emit::Cast(n, v, q->type.dtype),
                     MaskOf(n, *this), nullptr, lengths,
                     offsets,          sinks};
  if (CanKeepHeadsJoined(n, *this)) {
    op.heads = heads;
    return n.Emit(op, operands);
  }
  for (size_t i = 0; i < 3; ++i) {
    operands[i] = WithHeadAxis(n, operands[i], i == 0 ? heads : kv_heads);
  }
  Value* y = n.Emit(op, operands);
  return HasJoinedHeads(n, q) ? emit::MergeHeads(n, y) : y;
}

// The scores serve as the mask of an attention whose own scores are 0. A plain
// product with the weights would turn a hidden infinity into NaN.
Value* AttentionLayer::EmitFromScores(NodeContext& n, Value* scores) const {
  const DataType dtype = scores->type.dtype;
  Value* values = emit::Cast(n, WithHeadAxis(n, v, kv_heads), dtype);
  const auto zeros_for = [&](Value* x) {
    return emit::Full(n, dtype, {emit::Extents(n, x, 0, 3), 1}, 0);
  };
  return n.Emit(ir::Attention{.nan_guard = may_hide_all},
                {zeros_for(scores), zeros_for(values), values, scores});
}

AttentionLayer::Steps AttentionLayer::EmitSteps(NodeContext& n) const {
  const auto [given, factor] = ScaledQueries(n, *this);
  Value* queries = emit::Widen(n, WithHeadAxis(n, given, heads));
  Value* keys =
      emit::Cast(n, WithHeadAxis(n, k, kv_heads), queries->type.dtype);
  Value* products = n.Emit(ir::MatMul{.transpose_b = true},
                           {queries, emit::RepeatHeads(n, keys, queries)});
  Value* scaled = emit::Mul(n, products, factor);
  Value* capped = scaled;
  if (softcap != 0) {
    capped = emit::Mul(n, n.Emit(ir::Tanh{}, {emit::Div(n, scaled, softcap)}),
                       softcap);
  }
  Value* mask = MaskOf(n, *this);
  Value* hidden = mask ? emit::Equal(n, mask, kHidden) : nullptr;
  Value* masked = mask ? emit::Where(n, hidden, kHidden,
                                     emit::Add(n, capped, emit::Widen(n, mask)))
                       : capped;
  Value* weights = n.Emit(ir::Softmax{}, {masked});
  if (may_hide_all) weights = emit::Where(n, hidden, 0, weights);
  Value* y = EmitFromScores(n, masked);
  if (HasJoinedHeads(n, q)) y = emit::MergeHeads(n, y);
  const auto narrow = [&](Value* x) { return emit::Cast(n, x, q->type.dtype); };
  return {narrow(scaled), narrow(capped), narrow(masked), narrow(weights),
          narrow(y)};
}

int64_t GetHeads(NodeContext& n, std::string_view name) {
  const int64_t heads = n.GetInt(name);
  if (heads >= 1 && heads <= INT32_MAX) return heads;
  n.Invalid("attribute ", Quoted(name), " must be a positive count, got ",
            heads);
  return 1;
}

std::optional<double> GetScale(NodeContext& n) {
  const double scale = n.GetFloat("scale", 0);
  return scale != 0 ? std::optional(scale) : std::nullopt;
}

Value* PositionsOfTokens(NodeContext& n, Value* positions, Value* x) {
  return Checked(
      n, positions,
      emit::Equal(n, emit::Extent(n, positions, -1), emit::Extent(n, x, -2)),
      "position_ids must have an entry for each token");
}

Value* Rotate(NodeContext& n, Value* x, emit::Term heads, Value* cos,
              Value* sin, bool interleaved) {
  const bool joined = HasJoinedHeads(n, x);
  const auto by_head = [&](Value* angles) {
    return emit::Unsqueeze(n, emit::Cast(n, angles, x->type.dtype),
                           {joined ? 2 : 1});
  };
  Value* y = n.Emit(ir::Rotary{interleaved},
                    {joined ? emit::ExposeHeads(n, x, heads) : x, by_head(cos),
                     by_head(sin)});
  return joined ? emit::Reshape(n, y, {emit::Shape(n, x)}) : y;
}

}  // namespace ge::onnx
