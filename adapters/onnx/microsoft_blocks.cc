// The operators of com.microsoft for the gates, norms and mixes that recent
// language models have between their products.

#include <algorithm>

#include "adapters/onnx/attention_parts.h"
#include "adapters/onnx/layers.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"

namespace ge::onnx {
namespace {

// Input i in the type that the node computes in.
Value* WideInput(NodeContext& n, size_t i) {
  return emit::Widen(n, n.input(i));
}

Value* AsFirstInput(NodeContext& n, Value* y) {
  return emit::Cast(n, y, n.input(0)->type.dtype);
}

Value* RootMeanSquareNorm(NodeContext& n, Value* x) {
  return Normalize(n, x, nullptr, nullptr, -1, n.GetFloat("epsilon", 1e-5F),
                   /*centered=*/false);
}

// Cuts the last axis into `count` groups.
Value* InGroups(NodeContext& n, Value* x, emit::Term count) {
  return emit::Reshape(n, x,
                       {emit::Extents(n, x, 0, -1), count,
                        emit::Div(n, emit::Extent(n, x, -1), count)});
}

Value* LikeFirstInput(NodeContext& n, Value* y) {
  return AsFirstInput(n, emit::Reshape(n, y, {emit::Shape(n, n.input(0))}));
}

// The first input as [..., branches, width].
Value* Branches(NodeContext& n) {
  const int64_t count = n.GetInt("num_branches", 0);
  return count == 0 ? WideInput(n, 0) : InGroups(n, WideInput(n, 0), count);
}

// Input i, which has a weight for each branch or for each of its entries, made
// to broadcast to `branches`.
Value* BranchWeights(NodeContext& n, size_t i, Value* branches) {
  Value* weights = WideInput(n, i);
  if (n.RankOf(weights) == n.RankOf(branches)) return weights;
  return InGroups(n, weights, emit::Extent(n, branches, -2));
}

Value* BranchwiseRmsNorm(NodeContext& n) {
  Value* x = Branches(n);
  Value* y = RootMeanSquareNorm(n, x);
  if (n.has_input(1))
    y = emit::Mul(
        n, y, emit::Reshape(n, WideInput(n, 1), {-1, emit::Extent(n, x, -1)}));
  return LikeFirstInput(n, y);
}

Value* HyperConnectionPreMix(NodeContext& n) {
  Value* x = Branches(n);
  Value* sum = emit::Sum(n, emit::Mul(n, x, BranchWeights(n, 1, x)), {-2});
  return AsFirstInput(n, emit::Mul(n, sum, n.GetFloat("reduction_scale", 1)));
}

Value* HyperConnectionPostMix(NodeContext& n) {
  Value* x = Branches(n);
  Value* added = emit::Mul(n, BranchWeights(n, 2, x),
                           emit::Unsqueeze(n, WideInput(n, 1), {-2}));
  if (n.has_input(3))
    x = n.Emit(ir::MatMul{.transpose_a = true}, {WideInput(n, 3), x});
  return LikeFirstInput(n, emit::Add(n, x, added));
}

Value* GatedAdd(NodeContext& n) {
  return emit::Add(n, n.input(0), emit::Mul(n, n.input(1), n.input(2)));
}

Value* GatedRmsNorm(NodeContext& n) {
  const bool is_sigmoid =
      n.GetChoice("activation", {"silu", "swish", "sigmoid"}) == 2;
  Value* x = WideInput(n, 0);
  Value* groups =
      emit::Div(n, emit::Extent(n, x, -1), emit::Extent(n, n.input(1), 0));
  Value* y = emit::Mul(n, RootMeanSquareNorm(n, InGroups(n, x, groups)),
                       WideInput(n, 1));
  Value* gate = is_sigmoid ? n.Emit(ir::Sigmoid{}, {WideInput(n, 2)})
                           : n.Emit(ir::Silu{}, {WideInput(n, 2)});
  return AsFirstInput(
      n, emit::Mul(n, emit::Reshape(n, y, {emit::Shape(n, x)}), gate));
}

Value* ScaledSilu(NodeContext& n) {
  Value* x = WideInput(n, 0);
  const double alpha = n.GetFloat("alpha", 1);
  Value* scale = n.has_input(1) ? AsScalar(n, WideInput(n, 1))
                                : n.Scalar(x->type.dtype, alpha);
  return AsFirstInput(n, n.Emit(ir::Silu{}, {emit::Mul(n, x, scale)}));
}

Values EngramGate(NodeContext& n) {
  constexpr double kLeastDot = 1e-6;
  const auto normalized = [&](Value* x, size_t scale) {
    return emit::Mul(n, RootMeanSquareNorm(n, x), WideInput(n, scale));
  };
  Value* key = normalized(WideInput(n, 0), 3);
  Value* width = emit::Cast(n, emit::Extent(n, key, -1), key->type.dtype);
  Value* dot =
      emit::Div(n,
                emit::Sum(n, emit::Mul(n, key, normalized(WideInput(n, 1), 4)),
                          {-1}, /*keep_dims=*/true),
                n.Emit(ir::Sqrt{}, {width}));
  Value* root =
      n.Emit(ir::Sqrt{}, {emit::Max(n, n.Emit(ir::Abs{}, {dot}), kLeastDot)});
  Value* gate =
      n.Emit(ir::Sigmoid{}, {emit::Mul(n, root, n.Emit(ir::Sign{}, {dot}))});
  Value* y = emit::Mul(n, gate, emit::Unsqueeze(n, WideInput(n, 2), {-2}));
  return {AsFirstInput(n, y),
          n.has_input(5) ? AsFirstInput(n, normalized(y, 5)) : nullptr};
}

// For each pair of entries, whether it turns by time (0), height or width.
std::vector<int64_t> GetPositionKinds(NodeContext& n) {
  constexpr int64_t kMaxPairs = 1 << 16;
  const std::vector<int64_t> sections = n.GetInts("mrope_section");
  const bool alternates = n.GetBool("mrope_layout", false);
  const auto fits = [](int64_t size) { return size >= 0 && size <= kMaxPairs; };
  if (sections.size() != 3 || !std::ranges::all_of(sections, fits)) {
    n.Invalid("expected three sizes as mrope_section, got ",
              FormatList(sections));
    return {};
  }
  std::vector<int64_t> kinds;
  for (int64_t kind = 0; kind < 3; ++kind)
    kinds.insert(kinds.end(), sections[kind], kind);
  for (int64_t i = 0; alternates && i < std::ssize(kinds); ++i) {
    kinds[i] = i < 3 * sections[i % 3] ? i % 3 : 0;
  }
  return kinds;
}

Value* MultimodalRotaryEmbedding(NodeContext& n) {
  if (n.GetBool("is_packed_batching", false))
    return n.Refuse("packed batches are not supported");
  Value* x = n.input(0);
  const std::vector<int64_t> kinds = GetPositionKinds(n);
  const int64_t pairs = std::ssize(kinds);
  const int64_t width = n.GetInt("rotary_embedding_dim", 0);
  if (width != 0 && width != 2 * pairs)
    return n.Invalid("mrope_section must add up to half of ", width);
  // The position by which each pair turns, as [B, L, pairs].
  Value* positions = emit::Gather(n, emit::Transpose(n, n.input(1), {1, 2, 0}),
                                  n.Ints(kinds), 2);
  const auto angles = [&](size_t table) {
    Value* rows =
        emit::Reshape(n, positions, {emit::Count(n, positions, 0, 2), pairs});
    Value* picked = n.Emit(ir::GatherElements{}, {n.input(table), rows});
    return emit::Mul(n, emit::Reshape(n, picked, {emit::Shape(n, positions)}),
                     n.GetFloat("scale", 1));
  };
  const int64_t stated = n.GetInt("num_heads", 0);
  Value* heads = stated > 0 ? n.Int(stated)
                            : emit::Div(n, emit::Extent(n, x, -1), 2 * pairs);
  return Rotate(n, x, heads, angles(2), angles(3),
                n.GetBool("interleaved", false));
}

// Hashes the n-grams that end at each token, for each length from 2 on.
Values NGramHashMapping(NodeContext& n) {
  constexpr int64_t kMaxLength = 64;
  const int64_t length = n.GetInt("max_ngram_size");
  if (length < 2 || length > kMaxLength) {
    return {n.Refuse("max_ngram_size must be from 2 to ", kMaxLength, ", got ",
                     length)};
  }
  if (n.GetBool("reset_on_eos", false))
    return {n.Refuse("reset_on_eos is not supported")};
  Value* ids = n.input(0);
  Value* padding = emit::Cast(n, n.Int(n.GetInt("pad_id")), ids->type.dtype);
  if (n.has_input(5)) padding = AsScalar(n, n.input(5));
  Value* past =
      n.has_input(3)
          ? n.input(3)
          : emit::Expand(n, padding, {emit::Extent(n, ids, 0), length - 1});
  Value* all = emit::Concat(n, {past, ids}, 1);
  const auto term = [&](int64_t back) {
    Value* earlier =
        emit::Slice(n, all, 1, length - 1 - back, back > 0 ? -back : INT64_MAX);
    return emit::Unsqueeze(
        n, emit::Mul(n, earlier, emit::Gather(n, n.input(1), back)), {2});
  };
  const Values sizes = emit::Split(
      n,
      emit::Reshape(n, n.input(2),
                    {emit::Mul(n, length - 1, n.GetInt("n_head_per_ngram"))}),
      0, length - 1);
  Value* mix = term(0);
  Values hashes;
  for (int64_t back = 1; back < length; ++back) {
    mix = n.Emit(ir::Xor{}, {mix, term(back)});
    hashes.push_back(emit::Mod(n, mix, sizes[back - 1]));
  }
  return {AddBias(n, emit::Concat(n, hashes, 2), n.optional_input(4)),
          emit::Slice(n, all, 1, 1 - length)};
}

}  // namespace

void AddMicrosoftBlocks(Bridge& bridge) {
  bridge.Add("com.microsoft.BranchwiseRMSNorm", BranchwiseRmsNorm);
  bridge.Add("com.microsoft.EngramGate", EngramGate);
  bridge.Add("com.microsoft.GatedAdd", GatedAdd);
  bridge.Add("com.microsoft.GatedRMSNorm", GatedRmsNorm);
  bridge.Add("com.microsoft.HyperConnectionPostMix", HyperConnectionPostMix);
  bridge.Add("com.microsoft.HyperConnectionPreMix", HyperConnectionPreMix);
  bridge.Add("com.microsoft.MRotaryEmbedding", MultimodalRotaryEmbedding);
  bridge.Add("com.microsoft.NGramHashMapping", NGramHashMapping);
  bridge.Add("com.microsoft.ScaledSiLU", ScaledSilu);
}

}  // namespace ge::onnx
