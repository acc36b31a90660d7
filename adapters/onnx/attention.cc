#include <array>
#include <optional>

#include "adapters/onnx/attention_parts.h"
#include "adapters/onnx/layers.h"
#include "adapters/shared_lowerings.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/normalization.h"
#include "ir/ops/recurrent.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

// Since opset 24 a mask may be too short, and then hides the keys that it does
// not reach. Before that, its last axis broadcasts like the others.
void AddGivenMask(NodeContext& n, AttentionLayer& layer, Value* mask) {
  const bool boolean = mask->type.dtype == DT_BOOL;
  if (!boolean) mask = emit::Cast(n, mask, layer.q->type.dtype);
  const int64_t rank = n.RankOf(mask);
  if (n.version() >= 24 && rank > 0 &&
      mask->type.dim(-1) != layer.k->type.dim(-2)) {
    Value* missing = emit::Sub(n, layer.KeyCount(n), emit::Extent(n, mask, -1));
    emit::IntList pads(2 * rank, 0);
    pads.back() = Checked(n, missing, emit::LessOrEqual(n, 0, missing),
                          "attn_mask must not be longer than the keys");
    Value* hidden =
        n.Scalar(mask->type.dtype, boolean ? 0 : AttentionLayer::kHidden);
    mask = n.Emit(ir::Pad{}, {mask, emit::Ints(n, pads), hidden});
  }
  if (boolean) {
    layer.Hide(n, mask);
  } else {
    layer.bias = mask;
  }
}

// nonpad_kv_seqlen or null.
Value* GetValidLengths(NodeContext& n, const AttentionLayer& layer) {
  if (!n.has_input(6)) return nullptr;
  Value* lengths = emit::Reshape(n, n.input(6), {-1});
  return Checked(n, lengths,
                 emit::And(n, emit::LessOrEqual(n, 0, lengths),
                           emit::LessOrEqual(n, lengths, layer.KeyCount(n))),
                 "nonpad_kv_seqlen must be from 0 to the number of keys");
}

// The last key that the first query of a causal layer sees, as in ONNX Runtime.
// The queries follow the past, or are the last of the valid `lengths`.
Value* CausalOffset(NodeContext& n, const AttentionLayer& layer,
                    Value* lengths) {
  Value* count = layer.QueryCount(n);
  if (!n.has_input(4)) return lengths ? emit::Sub(n, lengths, count) : n.Int(0);
  Value* past = emit::Extent(n, n.input(4), 2);
  if (n.input(1)->type.dim(-2) == layer.q->type.dim(-2)) return past;
  // One query after a past sees all the new keys, however many they are.
  Value* decodes =
      emit::And(n, emit::Equal(n, count, 1), emit::Less(n, 0, past));
  return emit::Where(n, decodes, layer.KeyCount(n), past);
}

// Where the tensor's own shape shows its heads, the attribute says nothing new.
int64_t GetHeadsOf(NodeContext& n, const Value* x, std::string_view name) {
  return n.RankOf(x) == 3 ? GetHeads(n, name) : n.GetInt(name, 0);
}

Values Attention(NodeContext& n) {
  AttentionLayer layer = {.q = n.input(0),
                          .k = n.input(1),
                          .v = n.input(2),
                          .heads = GetHeadsOf(n, n.input(0), "q_num_heads"),
                          .kv_heads = GetHeadsOf(n, n.input(1), "kv_num_heads"),
                          .softcap = n.GetFloat("softcap", 0)};
  if (n.Has("scale")) layer.scale = n.GetFloat("scale");
  // Our softmax is in float32 or wider, whatever this says.
  GetDataType(n, "softmax_precision", DT_FLOAT);
  if (n.has_input(4) || n.has_input(5) || n.has_output(1) || n.has_output(2)) {
    layer.PrependPast(n, n.optional_input(4), n.optional_input(5));
  }
  if (n.has_input(3)) AddGivenMask(n, layer, n.input(3));
  Value* lengths = GetValidLengths(n, layer);
  layer.lengths = lengths;
  if (n.GetBool("is_causal", false)) {
    layer.HideFuture(n, CausalOffset(n, layer, lengths));
  }
  layer.may_hide_all = n.has_input(3) || lengths != nullptr;

  const int64_t step = n.GetInt("qk_matmul_output_mode", 0);
  if (step < 0 || step > 3) {
    return {n.Refuse(
        "attribute \"qk_matmul_output_mode\" must be from 0 to 3, got ", step)};
  }
  if (!n.has_output(3)) return {layer.Emit(n), layer.k, layer.v};
  layer.SpellOut(n);
  const auto [scaled, capped, masked, weights, y] = layer.EmitSteps(n);
  return {y, layer.k, layer.v,
          std::array{scaled, capped, masked, weights}[step]};
}

Value* FlexAttention(NodeContext& n) {
  const DataType dtype = n.input(0)->type.dtype;
  const DataType precision = GetDataType(
      n, "softmax_precision", dtype == DT_DOUBLE ? DT_DOUBLE : DT_FLOAT);
  AttentionLayer layer = {.q = n.input(0), .k = n.input(1), .v = n.input(2)};
  if (n.Has("scale")) layer.scale = n.GetFloat("scale");
  if (!n.Has("score_mod") && !n.Has("prob_mod")) return layer.Emit(n);

  const auto modified = [&](std::string_view name, Value* x) {
    if (!n.Has(name)) return x;
    const Values results = n.InlineGraph(name, {x});
    return results.size() == 1 ? results[0]
                               : n.Invalid(name, " must have one output");
  };
  layer.q = emit::Cast(n, layer.q, precision);
  Value* scores = modified("score_mod", layer.EmitSteps(n).scaled);
  if (!n.Has("prob_mod"))
    return emit::Cast(n, layer.EmitFromScores(n, scores), dtype);
  Value* weights = modified("prob_mod", n.Emit(ir::Softmax{}, {scores}));
  Value* values =
      emit::RepeatHeads(n, emit::Cast(n, layer.v, precision), layer.q);
  return emit::Cast(n, n.Emit(ir::MatMul{}, {weights, values}), dtype);
}

Values LinearAttention(NodeContext& n) {
  enum Rule { kGated = 1, kDelta = 2 };
  const int rule =
      n.GetChoice("update_rule", {"linear", "gated", "delta", "gated_delta"},
                  "gated_delta");
  n.Ignore("chunk_size");
  const int64_t groups = GetHeads(n, "kv_num_heads");
  const auto by_head = [&](size_t input, int64_t heads) {
    return emit::ExposeHeads(n, emit::Widen(n, n.input(input)), heads);
  };
  Value* q = by_head(0, GetHeads(n, "q_num_heads"));
  Value* v = by_head(2, groups);
  const DataType wide = q->type.dtype;
  Value* past = n.optional_input(3);
  Value* state =
      past ? emit::Cast(n, past, wide)
           : emit::Full(n, wide,
                        {emit::Extent(n, q, 0), groups, emit::Extent(n, q, 3),
                         emit::Extent(n, v, 3)},
                        0);
  Values results = n.EmitAll(
      ir::MakeOp(ir::LinearAttention{}),
      {q, by_head(1, groups), v, state,
       (rule & kGated) != 0 ? n.Emit(ir::Exp{}, {by_head(4, groups)}) : nullptr,
       (rule & kDelta) != 0 ? emit::Widen(n, n.input(5)) : nullptr});
  if (!n.ok()) return results;
  const std::optional<double> scale = GetScale(n);
  Value* factor =
      scale ? n.Scalar(wide, *scale)
            : emit::Pow(n, emit::Cast(n, emit::Extent(n, q, 3), wide), -0.5);
  Value* y = emit::JoinHeads(n, emit::Mul(n, results[0], factor));
  const DataType dtype = n.input(0)->type.dtype;
  return {emit::Cast(n, y, dtype),
          emit::Cast(n, results[1], past ? past->type.dtype : dtype)};
}

Value* RotaryEmbedding(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t heads = GetHeadsOf(n, x, "num_heads");
  const int64_t rotated = n.GetInt("rotary_embedding_dim", 0);
  Value* width = emit::Extent(n, x, -1);
  if (n.RankOf(x) == 3) width = emit::Div(n, width, heads);
  if (rotated != 0) width = n.Int(rotated);
  Value* positions =
      n.has_input(3) ? PositionsOfTokens(n, n.input(3), x) : nullptr;
  const auto angles = [&](size_t input) {
    Value* cache = n.input(input);
    Value* rows = positions ? emit::Gather(n, cache, positions) : cache;
    return Checked(
        n, rows,
        emit::Equal(n, emit::Mul(n, emit::Extent(n, cache, -1), 2), width),
        "twice the width of the caches must be that of what is rotated");
  };
  Value* cos = angles(1);
  return Rotate(n, x, heads, cos, angles(2), n.GetBool("interleaved", false));
}

}  // namespace

void AddAttention(Bridge& bridge) {
  bridge.Add("Attention", Attention);
  bridge.Add("LinearAttention", LinearAttention);
  bridge.Add("RotaryEmbedding", RotaryEmbedding);
  bridge.Add("ai.onnx.preview.FlexAttention", FlexAttention);
}

}  // namespace ge::onnx
