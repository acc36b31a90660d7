#include <algorithm>
#include <cmath>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "ir/ops/contractions.h"
#include "ir/ops/conv_transpose.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

// Moves constant factors and terms that follow a float32 convolution or product
// into new weights and a new bias.
namespace ge::ir::passes {
namespace {

// A larger weight is not copied if other nodes would keep the original alive.
constexpr int64_t kMaxSharedElements = 4096;

using Floats = std::vector<float>;

// Conv or ConvTranspose(x, weight, bias?), MatMul(x, weight) or MatMul(x,
// weight) + bias, with constant weight and bias.
struct Layer {
  Node* node;
  int64_t channel_axis;  // Of the result, from the end.
  int64_t channels;
  int64_t run;  // How many adjacent elements of the weight share a channel.
  Floats bias;  // Empty if there is none.
};

// The value for each channel, if `constant` is finite and varies only by that.
std::optional<Floats> PerChannel(const Value* constant, const Layer& layer,
                                 Rewriter& rewriter) {
  const ValueType& type = constant->type;
  if (!constant->constant() || type.storage || type.dtype != DT_FLOAT ||
      type.rank() > layer.node->result()->type.rank()) {
    return std::nullopt;
  }
  const Dim count = type.ElementCount();
  const bool varies_by_channel =
      count == layer.channels && type.dim(layer.channel_axis) == count;
  const GeTensor* tensor =
      count == 1 || varies_by_channel ? rewriter.Read(constant) : nullptr;
  if (tensor == nullptr) return std::nullopt;
  const std::span<const float> values = ElementsOf<float>(*tensor);
  if (!std::ranges::all_of(values, [](float v) { return std::isfinite(v); })) {
    return std::nullopt;
  }
  return count == 1 ? Floats(layer.channels, values[0])
                    : Floats(values.begin(), values.end());
}

std::optional<Layer> AsBareLayer(const Value* value, Rewriter& rewriter) {
  Node* node = value->producer();
  if (!IsKind(node, OpKind::kContraction)) return std::nullopt;
  const auto* transposed = node->As<ConvTranspose>();
  if (transposed != nullptr && transposed->groups != 1) return std::nullopt;
  const ValueType& weight = node->operand(1)->type;
  const int64_t count = weight.ElementCount().value();
  if (!value->sole_consumer() || !value->type.shape || weight.storage ||
      weight.dtype != DT_FLOAT || count <= 0 || !node->operand(1)->constant()) {
    return std::nullopt;
  }
  if (const MatMul* product = node->As<MatMul>()) {
    if (weight.rank() != 2) return std::nullopt;
    const int64_t channels = weight.dim(product->transpose_b ? 0 : 1).value();
    return Layer{node, -1, channels,
                 product->transpose_b ? count / channels : 1};
  }
  const int64_t channels = weight.dim(transposed ? 1 : 0).value();
  Layer layer = {node, 1 - weight.rank(), channels,
                 count / channels / (transposed ? weight.dim(0).value() : 1)};
  if (node->operand(2) != nullptr) {
    const GeTensor* bias = rewriter.Read(node->operand(2));
    if (bias == nullptr || TypeOf(*bias) != DT_FLOAT) return std::nullopt;
    const std::span<const float> values = ElementsOf<float>(*bias);
    layer.bias.assign(values.begin(), values.end());
  }
  return layer;
}

// The layer that gives `value`, if only one node reads that.
std::optional<Layer> AsLayer(Value* value, Rewriter& rewriter) {
  Value* product = nullptr;
  Value* bias = nullptr;
  if (!Matches(value, Is<Add>({Is<MatMul>().As(&product), &bias}))) {
    return AsBareLayer(value, rewriter);
  }
  std::optional<Layer> layer = AsBareLayer(product, rewriter);
  if (!layer || !value->sole_consumer()) return std::nullopt;
  std::optional<Floats> values = PerChannel(bias, *layer, rewriter);
  if (!values) return std::nullopt;
  layer->bias = *std::move(values);
  return layer;
}

// Gives false if a product is not finite.
bool Scale(std::span<const float> from, const Floats& factors, int64_t run,
           std::span<float> to) {
  bool is_finite = true;
  for (size_t i = 0; i < from.size();) {
    for (const float factor : factors) {
      for (const size_t end = i + run; i < end; ++i) {
        to[i] = from[i] * factor;
        is_finite &= std::isfinite(to[i]);
      }
    }
  }
  return is_finite;
}

void ReplaceByLayer(const Layer& layer, Value* weight, Rewriter& rewriter) {
  Builder& b = rewriter.builder();
  Value* x = layer.node->operand(0);
  Value* bias = layer.bias.empty()
                    ? nullptr
                    : b.Constant(MakeTensor({layer.channels}, layer.bias));
  b.set_node_name(layer.node->name);
  if (!layer.node->Is<MatMul>()) {
    rewriter.Replace(b.EmitAll(layer.node->shared_op(), {x, weight, bias}));
    return;
  }
  Value* product = b.Emit(*layer.node->As<MatMul>(), {x, weight});
  rewriter.Replace(bias ? b.Emit(Add{}, {product, bias}) : product);
}

// The layer and the constant that are the operands of `root`.
struct LayerAndConstant {
  Layer layer;
  Floats constant;
};

std::optional<LayerAndConstant> AsLayerAndConstant(const Node& root,
                                                   Rewriter& rewriter) {
  const bool commutes = root.Is<Add>() || root.Is<Mul>();
  const size_t side = commutes && root.operand(0)->constant() ? 1 : 0;
  if (!root.operand(1 - side)->constant()) return std::nullopt;
  std::optional<Layer> layer = AsLayer(root.operand(side), rewriter);
  if (!layer) return std::nullopt;
  auto constant = PerChannel(root.operand(1 - side), *layer, rewriter);
  if (!constant) return std::nullopt;
  return LayerAndConstant{*std::move(layer), *std::move(constant)};
}

// (x W + b) * s => x (W * s) + b * s, and the same for a division.
void FoldScale(Node& root, Rewriter& rewriter) {
  if (!root.Is<Mul>() && !root.Is<Div>()) return;
  std::optional<LayerAndConstant> match = AsLayerAndConstant(root, rewriter);
  if (!match) return;
  auto& [layer, factors] = *match;
  if (root.Is<Div>()) {
    for (float& factor : factors) factor = 1 / factor;
  }
  const Value* old = layer.node->operand(1);
  if (rewriter.Read(old) == nullptr) return;
  const GeTensor& weight = *rewriter.Read(old);
  const std::span<const float> values = ElementsOf<float>(weight);
  if (!old->sole_consumer() && std::ssize(values) > kMaxSharedElements) return;
  absl::StatusOr<GeTensor> scaled = AllocateTensor(DT_FLOAT, DimsOf(weight));
  if (!scaled.ok() ||
      !Scale(values, factors, layer.run, MutableElementsOf<float>(*scaled)) ||
      !Scale(layer.bias, factors, 1, layer.bias)) {
    return;
  }
  ReplaceByLayer(layer, rewriter.builder().Constant(*scaled), rewriter);
}

// (x W + b) + c => x W + (b + c), and the same for a subtraction.
void FoldBias(Node& root, Rewriter& rewriter) {
  if (!root.Is<Add>() && !root.Is<Sub>()) return;
  std::optional<LayerAndConstant> match = AsLayerAndConstant(root, rewriter);
  if (!match) return;
  auto& [layer, terms] = *match;
  if (layer.node->Is<MatMul>() && layer.bias.empty()) return;
  layer.bias.resize(layer.channels);
  for (int64_t i = 0; i < layer.channels; ++i) {
    layer.bias[i] += root.Is<Add>() ? terms[i] : -terms[i];
  }
  ReplaceByLayer(layer, layer.node->operand(1), rewriter);
}

}  // namespace

absl::Status FoldScaleAndBias(Rewriter& rewriter) {
  return rewriter.Apply({FoldScale, FoldBias});
}

}  // namespace ge::ir::passes
