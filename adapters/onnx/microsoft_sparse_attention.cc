// The block-sparse attention of Phi-3-small. Its blocks become a mask, so it
// takes as long as dense attention.

#include "adapters/onnx/attention_parts.h"
#include "adapters/onnx/layers.h"
#include "ir/emit_heads.h"
#include "ir/ops/indexing.h"

namespace ge::onnx {
namespace {

enum SparseInput : size_t {
  kSparseQuery,
  kSparseKey,
  kSparseValue,
  kKeyCache,
  kValueCache,
  kRowStarts,
  kBlockColumns,
  kLongestLength,
  kKeyLengths,
  kCosines,
  kSines,
};

// From the compressed rows, a bool table of [layouts, blocks, blocks].
Value* DenseBlocks(NodeContext& n) {
  Value* ends =
      emit::Cast(n, emit::Slice(n, n.input(kRowStarts), 1, 1), DT_INT64);
  Value* columns = emit::Cast(n, n.input(kBlockColumns), DT_INT64);
  Value* layouts = emit::Extent(n, ends, 0);
  Value* blocks = emit::Extent(n, ends, 1);
  // The padding after a layout's entries falls into a spare last row.
  Value* is_past =
      emit::LessOrEqual(n, emit::Unsqueeze(n, ends, {2}),
                        emit::Iota(n, emit::Extent(n, columns, 1)));
  Value* rows = emit::Sum(n, emit::Cast(n, is_past, DT_INT64), {1});
  Value* places =
      emit::Add(n, emit::Mul(n, rows, blocks), emit::Max(n, columns, 0));
  Value* spare = emit::Add(n, blocks, 1);
  Value* table =
      n.Emit(ir::ScatterElements{.axis = 1},
             {emit::Full(n, DT_BOOL, {layouts, emit::Mul(n, spare, blocks)}, 0),
              places, emit::Full(n, DT_BOOL, {emit::Shape(n, places)}, 1)});
  return emit::Slice(n, emit::Reshape(n, table, {layouts, spare, blocks}), 1, 0,
                     -1);
}

// Which of `keys` the queries at `positions`, [B, L], see: [B, heads, L, keys].
Value* VisibleKeys(NodeContext& n, Value* positions, Value* keys,
                   int64_t heads) {
  const int64_t size = n.GetInt("sparse_block_size");
  if (size < 1)
    return n.Invalid("sparse_block_size must be positive, got ", size);
  Value* table = DenseBlocks(n);
  table = emit::Gather(
      n, table, emit::Mod(n, emit::Iota(n, heads), emit::Extent(n, table, 0)));
  Value* rows = emit::Transpose(
      n, emit::Gather(n, table, emit::Div(n, positions, size), 1),
      {1, 0, 2, 3});
  Value* places = emit::Iota(n, keys);
  return emit::And(
      n, emit::Gather(n, rows, emit::Div(n, places, size), 3),
      emit::LessOrEqual(n, places, emit::Unsqueeze(n, positions, {1, 3})));
}

Values SparseAttention(NodeContext& n) {
  const int64_t heads = GetHeads(n, "num_heads");
  const int64_t groups = GetHeads(n, "kv_num_heads");
  Values parts;
  if (n.has_input(kSparseKey)) {
    parts = {emit::SplitHeads(n, n.input(kSparseQuery), heads),
             emit::SplitHeads(n, n.input(kSparseKey), groups),
             emit::SplitHeads(n, n.input(kSparseValue), groups)};
  } else {
    Value* all = emit::SplitHeads(n, n.input(kSparseQuery), heads + 2 * groups);
    parts = {emit::Slice(n, all, 1, 0, heads),
             emit::Slice(n, all, 1, heads, heads + groups),
             emit::Slice(n, all, 1, heads + groups)};
  }
  // A run is either a whole prompt or one further token.
  Value* count = emit::Extent(n, parts[0], 2);
  Value* starts = emit::Where(
      n, emit::Equal(n, count, 1),
      emit::Sub(n, emit::Cast(n, n.input(kKeyLengths), DT_INT64), 1), 0);
  Value* positions =
      emit::Add(n, emit::Unsqueeze(n, starts, {1}), emit::Iota(n, count));
  const bool interleaved = n.GetBool("rotary_interleaved", false);
  for (size_t i = 0; i < 2 && n.GetBool("do_rotary", false); ++i) {
    parts[i] =
        Rotate(n, parts[i], 0, emit::Gather(n, n.input(kCosines), positions),
               emit::Gather(n, n.input(kSines), positions), interleaved);
  }
  Value* keys =
      EmitOperator(n, "TensorScatter", {n.input(kKeyCache), parts[1], starts});
  Value* values = EmitOperator(n, "TensorScatter",
                               {n.input(kValueCache), parts[2], starts});
  Value* longest =
      emit::Cast(n, AsScalar(n, n.input(kLongestLength)), DT_INT64);
  const AttentionLayer layer = {
      .q = parts[0],
      .k = emit::Slice(n, keys, 2, 0, longest),
      .v = emit::Slice(n, values, 2, 0, longest),
      .scale = GetScale(n),
      .visible = VisibleKeys(n, positions, longest, heads)};
  return {emit::MergeHeads(n, layer.Emit(n)), keys, values};
}

}  // namespace

void AddMicrosoftSparseAttention(Bridge& bridge) {
  bridge.Add("com.microsoft.SparseAttention", SparseAttention);
}

}  // namespace ge::onnx
