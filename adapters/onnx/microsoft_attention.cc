// The attention operators of com.microsoft.

#include <algorithm>
#include <string_view>
#include <vector>

#include "adapters/onnx/attention_parts.h"
#include "adapters/onnx/layers.h"
#include "adapters/onnx/quantization.h"
#include "adapters/shared_lowerings.h"
#include "ir/ops/activations.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/cache.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"

namespace ge::onnx {
namespace {

// Refuses a feature that is switched on. Optimisers write these out when off.
void RequireOff(NodeContext& n, std::string_view name, int64_t off = 0) {
  const int64_t value = n.GetInt(name, off);
  if (value != off && value != 0)
    n.Refuse("attribute ", Quoted(name), " is not supported");
}

// Parts of the last axis of x, with the given sizes, even after a failure.
Values SplitLast(NodeContext& n, Value* x, const emit::IntList& sizes) {
  Values parts =
      n.EmitAll(ir::MakeOp(ir::Split{.axis = -1, .parts = std::ssize(sizes)}),
                {x, emit::Ints(n, sizes)});
  return n.ok() ? parts : Values(sizes.size(), parts[0]);
}

// The keys that `bounds` leaves, as [B, 1, 1, N]. It holds where each sample's
// keys end, and perhaps then where each one's start.
Value* KeysWithin(NodeContext& n, const AttentionLayer& layer, Value* bounds) {
  const ir::Dim length = bounds->type.dim(0);
  Value* keys = emit::Iota(n, layer.KeyCount(n));
  const auto by_sample = [&](Value* x) {
    return emit::Unsqueeze(n, emit::Cast(n, x, DT_INT64), {1, 2, 3});
  };
  if (length == layer.q->type.dim(0))
    return emit::Less(n, keys, by_sample(bounds));
  Value* batch = emit::Extent(n, layer.q, 0);
  // What follows the ends in a longer mask is for other devices' kernels.
  Value* count = emit::Extent(n, bounds, 0);
  Value* is_long =
      emit::Equal(n, count, emit::Add(n, emit::Mul(n, batch, 3), 2));
  bounds = emit::Slice(n, bounds, 0, 0, emit::Where(n, is_long, batch, count));
  Value* missing =
      emit::Sub(n, emit::Mul(n, batch, 2), emit::Extent(n, bounds, 0));
  bounds = Checked(
      n, bounds,
      emit::Or(n, emit::Equal(n, missing, 0), emit::Equal(n, missing, batch)),
      "a mask of rank 1 must have one or two entries for each sample");
  const Values sides = emit::Split(
      n, n.Emit(ir::Pad{}, {bounds, emit::Ints(n, {0, missing})}), 0, 2);
  return emit::And(n, emit::Less(n, keys, by_sample(sides[0])),
                   emit::LessOrEqual(n, by_sample(sides[1]), keys));
}

// A mask holds 0 for each hidden key, or is a vector of bounds.
void AddKeyMask(NodeContext& n, AttentionLayer& layer, Value* mask) {
  const double penalty = n.GetFloat("mask_filter_value", -10000);
  if (mask == nullptr) return;
  const int64_t rank = n.RankOf(mask);
  if (rank == 1) return layer.Penalize(n, KeysWithin(n, layer, mask), penalty);
  if (rank != 2 && rank != 3) {
    n.Refuse("a mask of rank ", rank, " is not supported");
    return;
  }
  mask = emit::Unsqueeze(n, mask, rank == 2 ? emit::Axes{1, 2} : emit::Axes{1});
  layer.Penalize(n, emit::Less(n, 0, mask), penalty);
}

// Each query sees the past and the new keys up to its own place. As in ONNX
// Runtime, the last one sees all the keys, even where they outnumber the
// queries.
void HideFutureIfUnidirectional(NodeContext& n, AttentionLayer& layer,
                                Value* past) {
  if (!n.GetBool("unidirectional", false)) return;
  Value* offset = past ? emit::Extent(n, past, -2) : n.Int(0);
  Value* count = layer.QueryCount(n);
  if (KnownInt(emit::Equal(n, emit::Add(n, offset, count),
                           layer.KeyCount(n))) == 1) {
    return layer.HideFuture(n, offset);
  }
  Value* queries = emit::Unsqueeze(n, emit::Iota(n, count), {1});
  Value* is_last = emit::Equal(n, queries, emit::Sub(n, count, 1));
  Value* is_past = emit::LessOrEqual(n, emit::Iota(n, layer.KeyCount(n)),
                                     emit::Add(n, queries, offset));
  layer.Hide(n, emit::Or(n, is_last, is_past));
}

// Self-attention on the three projections side by side. `past` and the second
// result stack keys and values.
Values AttendToProjections(NodeContext& n, Value* projections, Value* mask,
                           Value* past, Value* bias) {
  RequireOff(n, "do_rotary");
  RequireOff(n, "past_present_share_buffer");
  n.Ignore("rotary_embedding_dim");
  const std::vector<int64_t> sizes = n.GetInts("qkv_hidden_sizes");
  if (!sizes.empty() && sizes.size() != 3) {
    return {
        n.Invalid("attribute \"qkv_hidden_sizes\" must have 3 entries, got ",
                  FormatList(sizes))};
  }
  const Values qkv =
      sizes.empty() ? emit::Split(n, projections, -1, 3)
                    : SplitLast(n, projections, {sizes.begin(), sizes.end()});
  const int64_t heads = GetHeads(n, "num_heads");
  AttentionLayer layer = {qkv[0], qkv[1], qkv[2], heads, heads, GetScale(n)};
  if (past != nullptr) {
    Value* past_keys = emit::Gather(n, past, 0);
    layer.PrependPast(n, past_keys, emit::Gather(n, past, 1));
  }
  layer.bias = bias;
  HideFutureIfUnidirectional(n, layer, past);
  AddKeyMask(n, layer, mask);
  Value* y = layer.Emit(n);
  if (!n.has_output(1)) return {y};
  layer.SplitKeysAndValues(n);
  return {y, emit::Concat(n,
                          {emit::Unsqueeze(n, layer.k, {0}),
                           emit::Unsqueeze(n, layer.v, {0})},
                          0)};
}

Values Attention(NodeContext& n) {
  Value* product = n.Emit(ir::MatMul{}, {n.input(0), n.input(1)});
  return AttendToProjections(n, AddBias(n, product, n.optional_input(2)),
                             n.optional_input(3), n.optional_input(4),
                             n.optional_input(5));
}

Values QAttention(NodeContext& n) {
  Value* product = RealProduct(n, {n.input(0), n.input(3), n.optional_input(6)},
                               {n.input(1), n.input(4), n.optional_input(7)});
  return AttendToProjections(n, AddBias(n, product, n.input(2)),
                             n.optional_input(5), n.optional_input(8), nullptr);
}

// The queries, keys and values of MultiHeadAttention, whose inputs may pack
// several as [B, L, heads, which, D].
Values UnpackedInputs(NodeContext& n) {
  const auto unpack = [&](size_t input, int which) {
    return emit::JoinHeads(n, emit::Gather(n, n.input(input), which, 3));
  };
  if (!n.has_input(1)) return {unpack(0, 0), unpack(0, 1), unpack(0, 2)};
  if (!n.has_input(2)) return {n.input(0), unpack(1, 0), unpack(1, 1)};
  return {n.input(0), n.input(1), n.input(2)};
}

Values MultiHeadAttention(NodeContext& n) {
  Values qkv = UnpackedInputs(n);
  if (Value* bias = n.optional_input(3)) {
    Value* start = n.Int(0);
    for (Value*& x : qkv) {
      if (n.RankOf(x) != 3) break;  // Cached keys and values have theirs.
      Value* end = emit::Add(n, start, emit::Extent(n, x, 2));
      x = emit::Add(n, x, emit::Slice(n, bias, 0, start, end));
      start = end;
    }
  }
  const int64_t heads = GetHeads(n, "num_heads");
  AttentionLayer layer = {qkv[0], qkv[1], qkv[2], heads, heads, GetScale(n)};
  if (n.has_input(6) || n.has_output(1) || n.has_output(2)) {
    layer.PrependPast(n, n.optional_input(6), n.optional_input(7));
  }
  layer.bias = n.optional_input(5);
  HideFutureIfUnidirectional(n, layer, n.optional_input(6));
  AddKeyMask(n, layer, n.optional_input(4));
  // ONNX Runtime's scores for hidden keys are an accident of its kernel.
  const bool hides = n.has_input(4) || n.GetBool("unidirectional", false);
  if (!n.has_output(3) || hides) return {layer.Emit(n), layer.k, layer.v};
  const AttentionLayer::Steps steps = layer.EmitSteps(n);
  return {steps.result, layer.k, layer.v, steps.masked};
}

AttentionLayer GetGroupedLayer(NodeContext& n) {
  RequireOff(n, "qk_output");
  // These are for inputs that are refused.
  for (const char* of : {"q", "k", "qk"}) n.Ignore(StrCat(of, "_norm_epsilon"));
  const int64_t heads = GetHeads(n, "num_heads");
  const int64_t groups = GetHeads(n, "kv_num_heads");
  Values qkv;
  if (n.has_input(1)) {
    qkv = {n.input(0), n.input(1), n.input(2)};
  } else {
    Value* width =
        emit::Div(n, emit::Extent(n, n.input(0), 2), heads + 2 * groups);
    Value* shared = emit::Mul(n, width, groups);
    qkv =
        SplitLast(n, n.input(0), {emit::Mul(n, width, heads), shared, shared});
  }
  return {qkv[0],
          qkv[1],
          qkv[2],
          heads,
          groups,
          GetScale(n),
          n.GetFloat("softcap", 0)};
}

// How one run of GroupQueryAttention changes its key and value cache. The first
// two members are scalars, and the others have the shape [B].
struct CacheUpdate {
  Value* is_first_prompt;
  Value* capacity;     // The rows of the cache after the update.
  Value* lengths;      // How many of those are valid.
  Value* first_query;  // The row that the first query belongs to.
  Value* kept;         // How many rows come from the past.
};

// The new keys are as many as the queries, or else there are none, and the
// queries attend to the cache as it is.
CacheUpdate GetCacheUpdate(NodeContext& n, const AttentionLayer& layer,
                           bool slides) {
  Value* queries = layer.QueryCount(n);
  Value* keys = layer.KeyCount(n);
  Value* past = n.has_input(3) ? emit::Extent(n, n.input(3), 2) : n.Int(0);
  Value* total = emit::Cast(n, AsScalar(n, n.input(6)), DT_INT64);
  Value* capacity = n.has_input(3) ? emit::Max(n, total, past) : total;
  Value* last = emit::Reshape(n, emit::Cast(n, n.input(5), DT_INT64),
                              {emit::Count(n, n.input(5))});
  Value* lengths = emit::Add(n, last, 1);
  // A first prompt, which is all of the total, starts the cache afresh. It may
  // be padded, so that it is longer than its length.
  Value* none_if_first = emit::Mul(n, emit::Sub(n, total, queries), INT32_MAX);
  Value* first_query = emit::Max(
      n, emit::Min(n, emit::Sub(n, lengths, queries), none_if_first), 0);
  Value* appends = emit::Equal(n, keys, queries);
  Value* kept = first_query;
  if (KnownInt(appends) != 1) {
    kept = Checked(n, emit::Where(n, appends, first_query, lengths),
                   emit::Or(n, appends, emit::Equal(n, keys, 0)),
                   "the keys must be as many as the queries, or none");
  }
  Value* fits = emit::And(n, emit::Less(n, 0, lengths),
                          emit::LessOrEqual(n, lengths, capacity));
  if (!slides) fits = emit::And(n, fits, emit::LessOrEqual(n, kept, past));
  kept = Checked(
      n, kept, fits,
      "seqlens_k + 1 must be at least 1, and at most what "
      "total_sequence_length allows and the past and the new keys hold");
  return {emit::Equal(n, total, queries), capacity, lengths, first_query, kept};
}

// The positions, [B, L], that position_ids gives. As the operator defines, a
// first prompt counts up from the very first entry.
Value* GetGivenPositions(NodeContext& n, const AttentionLayer& layer,
                         const CacheUpdate& update) {
  Value* count = layer.QueryCount(n);
  Value* given =
      PositionsOfTokens(n, emit::Slice(n, n.input(9), 1, 0, count), layer.q);
  Value* first = emit::Slice(n, emit::Slice(n, given, 0, 0, 1), 1, 0, 1);
  Value* counted =
      emit::Add(n, emit::Cast(n, first, DT_INT64), emit::Iota(n, count));
  return emit::Where(n, update.is_first_prompt, counted,
                     emit::Cast(n, given, DT_INT64));
}

// `positions`, [B, L], serve unless the node has its own.
void RotateQueriesAndKeys(NodeContext& n, AttentionLayer& layer,
                          const CacheUpdate& update, Value* positions) {
  const bool interleaved = n.GetBool("rotary_interleaved", false);
  // Without do_rotary, these inputs have no bearing.
  for (const size_t i : {7, 8, 9}) n.optional_input(i);
  if (!n.GetBool("do_rotary", false)) return;
  if (n.has_input(9)) positions = GetGivenPositions(n, layer, update);
  Value* cos = emit::Gather(n, n.input(7), positions);
  Value* sin = emit::Gather(n, n.input(8), positions);
  layer.q = Rotate(n, layer.q, layer.heads, cos, sin, interleaved);
  if (layer.k->type.dim(1) != layer.q->type.dim(1)) {  // There may be no keys.
    cos = emit::Slice(n, cos, 1, 0, layer.KeyCount(n));
    sin = emit::Slice(n, sin, 1, 0, layer.KeyCount(n));
  }
  layer.k = Rotate(n, layer.k, layer.kv_heads, cos, sin, interleaved);
}

// attention_bias covers the valid keys, which may not fill the cache.
Value* GetBiasForCache(NodeContext& n, const CacheUpdate& update) {
  Value* bias = n.optional_input(10);
  if (bias == nullptr) return nullptr;
  Value* covered = emit::Extent(n, bias, 3);
  Value* missing = emit::Sub(n, update.capacity, covered);
  Value* total = emit::Cast(n, AsScalar(n, n.input(6)), DT_INT64);
  missing = Checked(n, missing, emit::LessOrEqual(n, total, covered),
                    "attention_bias must cover total_sequence_length keys");
  return n.Emit(ir::Pad{},
                {bias, emit::Ints(n, {0, 0, 0, 0, 0, 0, 0, missing})});
}

// The score of a key without a value. smooth_softmax asks for one of 0.
Value* GetSinks(NodeContext& n, const AttentionLayer& layer) {
  const bool smooth = n.GetInt("smooth_softmax", 0) > 0;
  if (n.has_input(11) || !smooth) return n.optional_input(11);
  return emit::Full(n, layer.q->type.dtype, {layer.heads}, 0);
}

// A sliding cache keeps its size. ONNX Runtime needs it to start with room for
// the window; here a smaller one grows until it has that.
Value* Trimmed(NodeContext& n, Value* cache, const CacheUpdate& update,
               int64_t window) {
  Value* past = emit::Extent(n, n.input(3), 2);
  Value* capacity =
      emit::Where(n, emit::Less(n, past, window), update.capacity, past);
  return n.Emit(ir::TrimCache{window}, {cache, update.lengths, capacity});
}

// How a cache holds its rows: as they are, as int8, or as pairs of 4-bit
// integers around 8. There is one scale, or one for each channel of each head.
class CacheCoding {
 public:
  CacheCoding(NodeContext& n, std::string_view attribute, size_t scale_input,
              int64_t heads)
      : n_(n), is_packed_(n.GetInt("kv_cache_bit_width", 8) == 4) {
    const int kind =
        n.GetChoice(attribute, {"NONE", "PER_TENSOR", "PER_CHANNEL"});
    if (kind == 0) return;
    scale_ = emit::Reshape(n, emit::Cast(n, n.input(scale_input), DT_FLOAT),
                           {kind == 1 ? 1 : heads, 1, -1});
  }

  Value* Encode(Value* rows) const {
    if (scale_ == nullptr) return rows;
    const double half = is_packed_ ? 8 : 128;
    Value* steps = emit::Div(n_, emit::Cast(n_, rows, DT_FLOAT), scale_);
    steps = n_.Emit(ir::Clip{-half, half - 1}, {n_.Emit(ir::Round{}, {steps})});
    if (!is_packed_) return emit::Cast(n_, steps, DT_INT8);
    const auto every_other = [&](int64_t first) {
      return emit::Add(n_, emit::Slice(n_, steps, 3, first, INT64_MAX, 2),
                       half);
    };
    return emit::Cast(
        n_, emit::Add(n_, every_other(0), emit::Mul(n_, every_other(1), 16)),
        DT_UINT8);
  }

  Value* Decode(Value* cache, DataType dtype) const {
    if (scale_ == nullptr) return cache;
    if (is_packed_) cache = ir::PackedBits(n_, 4).Unpack(cache, INT64_MAX);
    Value* steps =
        emit::Sub(n_, emit::Cast(n_, cache, DT_FLOAT), is_packed_ ? 8 : 0);
    return emit::Cast(n_, emit::Mul(n_, steps, scale_), dtype);
  }

 private:
  NodeContext& n_;
  bool is_packed_;
  Value* scale_ = nullptr;
};

Values GroupQueryAttention(NodeContext& n) {
  AttentionLayer layer = GetGroupedLayer(n);
  const int64_t window = n.GetInt("local_window_size", -1);
  const bool slides = n.GetBool("sliding_window_cache", false);
  if (slides && window <= 0) {
    return {n.Invalid("sliding_window_cache needs a local_window_size")};
  }
  const CacheUpdate update = GetCacheUpdate(n, layer, slides);
  RotateQueriesAndKeys(n, layer, update,
                       emit::Add(n, emit::Unsqueeze(n, update.first_query, {1}),
                                 emit::Iota(n, layer.QueryCount(n))));

  layer.SplitKeysAndValues(n);
  const auto appended = [&](size_t past, Value* fresh) {
    return n.Emit(
        ir::AppendCache{slides ? window : 0},
        {n.has_input(past) ? n.input(past) : emit::Slice(n, fresh, 2, 0, 0),
         update.kept, update.capacity, fresh});
  };
  const CacheCoding key_coding(n, "k_quant_type", 12, layer.kv_heads);
  const CacheCoding value_coding(n, "v_quant_type", 13, layer.kv_heads);
  Value* keys = appended(3, key_coding.Encode(layer.k));
  Value* values = appended(4, value_coding.Encode(layer.v));
  layer.k = key_coding.Decode(keys, layer.q->type.dtype);
  layer.v = value_coding.Decode(values, layer.q->type.dtype);

  layer.bias = GetBiasForCache(n, update);
  layer.sinks = GetSinks(n, layer);
  layer.lengths = update.lengths;
  layer.offsets = update.first_query;
  layer.causal = n.GetBool("causal", true);
  layer.window = std::clamp<int64_t>(window, 0, INT32_MAX);
  if (window == 0) layer.lengths = n.Ints({0});
  layer.may_hide_all = window >= 0;  // From a query in the padding.
  Value* y = layer.Emit(n);
  if (!slides) return {y, keys, values};
  return {y, Trimmed(n, keys, update, window),
          Trimmed(n, values, update, window)};
}

Value* RotaryEmbedding(NodeContext& n) {
  // Neither has any effect in ONNX Runtime's CPU kernel.
  n.Ignore("is_packed_batching");
  n.Ignore("scale");
  Value* x = n.input(0);
  Value* positions = n.input(1);
  if (n.RankOf(positions) < 2) {  // Only the first.
    Value* steps = emit::Iota(n, emit::Extent(n, x, -2));
    positions = emit::Add(n, emit::Reshape(n, positions, {1, 1}), steps);
  } else {
    positions = PositionsOfTokens(n, positions, x);
  }
  const int64_t rotated = n.GetInt("rotary_embedding_dim", 0);
  const auto angles = [&](size_t cache) {
    Value* rows = emit::Gather(n, n.input(cache), positions);
    if (rotated <= 0) return rows;
    return Checked(n, emit::Slice(n, rows, 2, 0, rotated / 2),
                   emit::LessOrEqual(n, rotated / 2, emit::Extent(n, rows, 2)),
                   "the caches must cover half of rotary_embedding_dim");
  };
  Value* cos = angles(2);
  const int64_t given = n.GetInt("num_heads", 0);
  Value* heads = given > 0
                     ? n.Int(given)
                     : emit::Div(n, emit::Extent(n, x, -1),
                                 emit::Mul(n, emit::Extent(n, cos, 2), 2));
  return Rotate(n, x, heads, cos, angles(3), n.GetBool("interleaved", false));
}

}  // namespace

void AddMicrosoftAttention(Bridge& bridge) {
  bridge.Add("com.microsoft.Attention", Attention);
  bridge.Add("com.microsoft.GroupQueryAttention", GroupQueryAttention);
  bridge.Add("com.microsoft.MultiHeadAttention", MultiHeadAttention);
  bridge.Add("com.microsoft.QAttention", QAttention);
  bridge.Add("com.microsoft.RotaryEmbedding", RotaryEmbedding);
}

}  // namespace ge::onnx
