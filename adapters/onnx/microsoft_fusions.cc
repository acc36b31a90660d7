// The com.microsoft operators that fuse a few standard ones.

#include <algorithm>
#include <string>
#include <vector>

#include "adapters/onnx/layers.h"
#include "adapters/shared_lowerings.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"

namespace ge::onnx {
namespace {

constexpr float kDefaultSkipEpsilon = 1e-12f;

template <bool kApproximate>
Value* BiasedGelu(NodeContext& n) {
  return n.Emit(ir::Gelu{kApproximate},
                {AddBias(n, n.input(0), n.optional_input(1))});
}

Value* QuickGelu(NodeContext& n) {
  return SwishOf(n, n.input(0), n.GetFloat("alpha", 1.702f));
}

// Input i, with its first axis moved behind the batch if attribute `name` says.
Value* BatchFirst(NodeContext& n, size_t i, std::string_view name) {
  Value* x = n.input(i);
  if (!n.GetBool(name, false)) return x;
  emit::Axes perm = emit::AxisRange(0, n.RankOf(x));
  if (perm.size() < 3)
    return n.Invalid(name, " needs rank 3 or more, got ", x->type);
  std::rotate(perm.begin(), perm.begin() + 1, perm.end() - 1);
  return emit::Transpose(n, x, perm);
}

Value* FusedMatMul(NodeContext& n) {
  const ir::MatMul product = {n.GetBool("transA", false),
                              n.GetBool("transB", false)};
  Value* a = BatchFirst(n, 0, "transBatchA");
  return ScaledProduct(n, product, a, BatchFirst(n, 1, "transBatchB"),
                       n.GetFloat("alpha", 1));
}

// Applies the activation that the attributes of a FusedConv name.
Value* FusedActivation(NodeContext& n, Value* x) {
  const std::string name = n.GetString("activation", "");
  const std::vector<double> given = n.GetFloats("activation_params");
  const size_t needed = name == "Clip" || name == "HardSigmoid" ? 2
                        : name == "LeakyRelu"                   ? 1
                                                                : 0;
  if (given.size() < needed) {
    return n.Invalid(name, " needs ", needed, " activation_params, got ",
                     given.size());
  }
  if (name.empty()) return x;
  if (name == "Relu") return n.Emit(ir::Relu{}, {x});
  if (name == "Sigmoid") return n.Emit(ir::Sigmoid{}, {x});
  if (name == "Tanh") return n.Emit(ir::Tanh{}, {x});
  if (name == "LeakyRelu") return n.Emit(ir::LeakyRelu{given[0]}, {x});
  if (name == "Clip") return n.Emit(ir::Clip{given[0], given[1]}, {x});
  if (name == "HardSigmoid") {
    return n.Emit(ir::HardSigmoid{given[0], given[1]}, {x});
  }
  return n.Refuse("the activation ", Quoted(name), " is not supported");
}

Value* FusedConv(NodeContext& n) {
  Value* y = n.Emit(GetConv(n, n.input(1)),
                    {n.input(0), n.input(1), n.optional_input(2)});
  if (Value* residual = n.optional_input(3)) y = emit::Add(n, y, residual);
  return FusedActivation(n, y);
}

// The two outputs that these leave out are for training.
template <bool kCentered>
Values SkipLayerNormalization(NodeContext& n) {
  Value* biased = AddBias(n, n.input(0), n.optional_input(kCentered ? 4 : 3));
  Value* sum = emit::Add(n, biased, n.input(1));
  Value* y =
      Normalize(n, sum, n.input(2), kCentered ? n.optional_input(3) : nullptr,
                -1, n.GetFloat("epsilon", kDefaultSkipEpsilon), kCentered);
  return {y, nullptr, nullptr, sum};
}

Values EmbedLayerNormalization(NodeContext& n) {
  Value* ids = n.input(0);
  n.Ignore("mask_index_type");  // It serves shape inference only.
  Value* positions =
      n.has_input(8) ? n.input(8) : emit::Iota(n, emit::Extent(n, ids, 1));
  Value* words = emit::Gather(n, n.input(2), ids);
  Value* sum = emit::Add(n, words, emit::Gather(n, n.input(3), positions));
  if (n.has_input(1))
    sum = emit::Add(n, sum, emit::Gather(n, n.input(4), n.input(1)));
  Value* lengths =
      n.has_input(7)
          ? emit::Sum(n, emit::Cast(n, emit::Equal(n, n.input(7), 1), DT_INT32),
                      {1})
          : emit::Full(n, DT_INT32, {emit::Extent(n, ids, 0)}, 0);
  return {
      Normalize(n, sum, n.input(5), n.input(6), -1,
                n.GetFloat("epsilon", kDefaultSkipEpsilon), /*centered=*/true),
      lengths, sum};
}

}  // namespace

void AddMicrosoftFusions(Bridge& bridge) {
  bridge.Add("com.microsoft.BiasGelu", BiasedGelu<false>);
  bridge.Add("com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization);
  bridge.Add("com.microsoft.FastGelu", BiasedGelu<true>);
  bridge.Add("com.microsoft.FusedConv", FusedConv);
  bridge.Add("com.microsoft.FusedMatMul", FusedMatMul);
  bridge.Add("com.microsoft.Gelu", Direct<ir::Gelu>);
  bridge.Add("com.microsoft.QuickGelu", QuickGelu);
  bridge.Add("com.microsoft.SkipLayerNormalization",
             SkipLayerNormalization<true>);
  bridge.Add("com.microsoft.SkipSimplifiedLayerNormalization",
             SkipLayerNormalization<false>);
}

}  // namespace ge::onnx
