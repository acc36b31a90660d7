// The com.microsoft operators that fuse a few standard ones.

#include <algorithm>
#include <array>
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

// An operator that another may end in, with its attributes in their order.
struct Ending {
  std::string_view name;
  std::vector<std::string> parameters;
};

// Applies the attribute `activation`. Its parameters are in the list
// activation_params, or in attributes such as activation_alpha.
Value* FusedActivation(NodeContext& n, Value* x) {
  const auto endings = std::to_array<Ending>({
      {"Clip", {"min", "max"}},
      {"Elu", {"alpha"}},
      {"HardSigmoid", {"alpha", "beta"}},
      {"HardSwish"},
      {"LeakyRelu", {"alpha"}},
      {"ParametricSoftplus", {"alpha", "beta"}},
      {"Relu"},
      {"ScaledTanh", {"alpha", "beta"}},
      {"Selu", {"alpha", "gamma"}},
      {"Sigmoid"},
      {"Softplus"},
      {"Softsign"},
      {"Tanh"},
      {"ThresholdedRelu", {"alpha"}},
  });
  const std::string name = n.GetString("activation", "");
  const std::vector<double> listed = n.GetFloats("activation_params");
  if (name.empty()) return x;
  const auto* ending = std::ranges::find(endings, name, &Ending::name);
  if (ending == endings.end())
    return n.Refuse("the activation ", Quoted(name), " is not supported");
  const bool has_list = n.type() != "com.microsoft.FusedGemm";
  if (has_list && listed.size() < ending->parameters.size()) {
    return n.Invalid(name, " needs ", ending->parameters.size(),
                     " activation_params, got ", listed.size());
  }
  ForeignAttributes attributes;
  for (const std::string& parameter : ending->parameters) {
    if (has_list) {
      attributes.emplace_back(parameter, listed[attributes.size()]);
    } else if (n.Has("activation_" + parameter)) {
      attributes.emplace_back(parameter, n.GetFloat("activation_" + parameter));
    }
  }
  // Until opset 11, the bounds of Clip were attributes.
  return OnnxBridge().Emit(n, name, name == "Clip" ? 10 : kNewestOpset, {x},
                           attributes)[0];
}

Value* FusedGemm(NodeContext& n) {
  // The activation reads those that it has.
  for (const char* name : {"alpha", "beta", "gamma"})
    n.Ignore(StrCat("activation_", name));
  return FusedActivation(
      n, EmitOperator(n, "Gemm", {n.input(0), n.input(1), n.optional_input(2)},
                      PassOn(n, {"alpha", "beta", "transA", "transB"})));
}

Value* GemmFastGelu(NodeContext& n) {
  Value* product = n.Emit(ir::MatMul{}, {n.input(0), n.input(1)});
  return n.Emit(ir::Gelu{.approximate = true},
                {AddBias(n, product, n.optional_input(2))});
}

Value* BiasAdd(NodeContext& n) {
  return emit::Add(n, emit::Add(n, n.input(0), n.input(1)), n.input(2));
}

Value* BiasSplitGelu(NodeContext& n) {
  const Values halves =
      emit::Split(n, emit::Add(n, n.input(0), n.input(1)), -1, 2);
  return emit::Mul(n, halves[0], n.Emit(ir::Gelu{}, {halves[1]}));
}

Value* FusedConv(NodeContext& n) {
  Value* y = n.Emit(GetConv(n, n.input(1)),
                    {n.input(0), n.input(1), n.optional_input(2)});
  if (Value* residual = n.optional_input(3)) y = emit::Add(n, y, residual);
  return FusedActivation(n, y);
}

template <bool kCentered>
Values SkipLayerNormalization(NodeContext& n) {
  Value* biased = AddBias(n, n.input(0), n.optional_input(kCentered ? 4 : 3));
  Value* sum = emit::Add(n, biased, n.input(1));
  const double epsilon = n.GetFloat("epsilon", kDefaultSkipEpsilon);
  Value* y =
      Normalize(n, sum, n.input(2), kCentered ? n.optional_input(3) : nullptr,
                -1, epsilon, kCentered);
  if (!n.has_output(1) && !n.has_output(2)) return {y, nullptr, nullptr, sum};
  Value* x = emit::Cast(n, sum, DT_FLOAT);
  Value* mean =
      kCentered ? emit::Mean(n, x, {-1}, /*keep_dims=*/true)
                : emit::Full(n, DT_FLOAT, {emit::Extents(n, x, 0, -1), 1}, 0);
  x = emit::Sub(n, x, mean);
  Value* variance = emit::Mean(n, emit::Mul(n, x, x), {-1}, /*keep_dims=*/true);
  return {y, mean, emit::Pow(n, emit::Add(n, variance, epsilon), -0.5), sum};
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
  bridge.Add("com.microsoft.BiasAdd", BiasAdd);
  bridge.Add("com.microsoft.BiasGelu", BiasedGelu<false>);
  bridge.Add("com.microsoft.BiasSplitGelu", BiasSplitGelu);
  bridge.Add("com.microsoft.EmbedLayerNormalization", EmbedLayerNormalization);
  bridge.Add("com.microsoft.FastGelu", BiasedGelu<true>);
  bridge.Add("com.microsoft.FusedConv", FusedConv);
  bridge.Add("com.microsoft.FusedGemm", FusedGemm);
  bridge.Add("com.microsoft.FusedMatMul", FusedMatMul);
  bridge.Add("com.microsoft.Gelu", Direct<ir::Gelu>);
  bridge.Add("com.microsoft.GemmFastGelu", GemmFastGelu);
  bridge.Add("com.microsoft.QuickGelu", QuickGelu);
  bridge.Add("com.microsoft.SkipLayerNormalization",
             SkipLayerNormalization<true>);
  bridge.Add("com.microsoft.SkipSimplifiedLayerNormalization",
             SkipLayerNormalization<false>);
  bridge.Add("com.microsoft.TransposeMatMul", FusedMatMul);
}

}  // namespace ge::onnx
