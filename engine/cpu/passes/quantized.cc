// Brings quantised products into the form that integer kernels take. The input
// is unsigned, and the sums are followed by a cast, a scale and a bias.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

#include "engine/cpu/gemm/byte_grid.h"
#include "engine/cpu/passes/keep_bytes.h"
#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/pooling.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"
#include "ir/passes/rewriter.h"

namespace ge::cpu {
namespace {

namespace emit = ir::emit;
using ir::Builder;
using ir::Is;
using ir::Node;
using ir::Rewriter;
using ir::Value;

// The most products of two bytes that always add up exactly in float32.
constexpr int64_t kMaxExactDepth = (1 << 24) / (255 * 255);
// The most such products whose sum always fits in int32.
constexpr int64_t kMaxIntegerDepth = INT32_MAX / (255 * 255);

// The Dequantize node that computes the float32 `value` from bytes. It is null
// if there is none, or if one of its scales is known not to be finite.
const Node* DequantizerOf(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr || !node->Is<ir::Dequantize>() ||
      !IsByte(node->operand(0)->type.dtype) || value->type.dtype != DT_FLOAT ||
      node->As<ir::Dequantize>()->block != 0) {
    return nullptr;
  }
  const auto scales = emit::ConstantNumbers(node->operand(1));
  return !scales || std::ranges::all_of(
                        *scales, [](double s) { return std::isfinite(s); })
             ? node
             : nullptr;
}

// How many terms each sum of a convolution or an untransposed product has.
ir::Dim DepthOf(const Node& product) {
  if (product.Is<ir::MatMul>() || product.Is<ir::IntegerMatMul>()) {
    return product.operand(0)->type.dim(-1);
  }
  const ir::ValueType& filter = product.operand(1)->type;
  return DivideDown(filter.ElementCount(), filter.dim(0));
}

// The two Dequantize nodes that feed a convolution or product.
struct Factors {
  const Node* input;
  const Node* weights;
};

// Returns nothing unless `product` can be computed in integers. The output
// columns of its weights lie along `column_axis`.
std::optional<Factors> FactorsOf(const Node& product, int64_t column_axis) {
  const Node* input = DequantizerOf(product.operand(0));
  const Node* weights = DequantizerOf(product.operand(1));
  if (!input || !weights || !IsPerTensorQuantization(*input) ||
      !product.operand(0)->type.shape) {
    return std::nullopt;
  }
  const int64_t axis = ir::FromStart(weights->As<ir::Dequantize>()->axis,
                                     weights->result()->type.rank());
  if (!IsPerTensorQuantization(*weights) && axis != column_axis) {
    return std::nullopt;
  }
  const ir::Dim depth = DepthOf(product);
  if (!depth.is_constant() || depth.value() > kMaxIntegerDepth) {
    return std::nullopt;
  }
  return Factors{input, weights};
}

// Reshapes a scale or a zero point for broadcasting. A single number becomes a
// scalar, and a vector lies along the first of `rank` axes.
Value* Along(Builder& b, Value* parameter, int64_t rank) {
  if (parameter == nullptr) return nullptr;
  return parameter->type.ElementCount() == 1
             ? emit::Reshape(b, parameter, {})
             : emit::AlongAxis(b, parameter, 0, rank);
}

Value* Rescale(Builder& b, Value* sums, const Factors& factors, int64_t rank) {
  return emit::Mul(b, emit::Cast(b, sums, DT_FLOAT),
                   emit::Mul(b, Along(b, factors.input->operand(1), rank),
                             Along(b, factors.weights->operand(1), rank)));
}

// Conv(Dequantize(x), Dequantize(w), bias) => IntegerConv(x, w) * scales + bias
void RecognizeConv(Node& root, Rewriter& rewriter) {
  const auto* conv = root.As<ir::Conv>();
  if (conv == nullptr) return;
  const int64_t rank = root.operand(1)->type.rank();
  const std::optional<Factors> factors = FactorsOf(root, 0);
  if (!factors || rank < 3 || rank > 4) return;
  const Value* zeros = factors->weights->operand(2);
  if (!IsWeight(factors->weights->operand(0)) || (zeros && !zeros->constant()))
    return;
  Builder& b = rewriter.builder();
  Value* sums =
      b.Emit(ir::IntegerConv{*conv},
             {factors->input->operand(0), factors->weights->operand(0),
              Along(b, factors->input->operand(2), rank),
              Along(b, factors->weights->operand(2), rank)});
  Value* y = Rescale(b, sums, *factors, rank - 1);
  Value* bias = root.operand(2);
  rewriter.Replace(bias ? emit::Add(b, y, emit::AlongAxis(b, bias, 0, rank - 1))
                        : y);
}

// MatMul(Dequantize(x), Dequantize(w)) => IntegerMatMul(x, w) * scales
void RecognizeMatMul(Node& root, Rewriter& rewriter) {
  const auto* product = root.As<ir::MatMul>();
  if (!product || product->transpose_a) return;
  const int64_t rank = root.operand(1)->type.rank();
  if (rank < 2 || (product->transpose_b && rank > 2)) return;
  const auto factors = FactorsOf(root, product->transpose_b ? 0 : rank - 1);
  if (!factors) return;
  Builder& b = rewriter.builder();
  Value* weights = factors->weights->operand(0);
  if (product->transpose_b) weights = emit::Transpose(b, weights, {1, 0});
  Value* sums =
      b.Emit(ir::IntegerMatMul{}, {factors->input->operand(0), weights,
                                   Along(b, factors->input->operand(2), 1),
                                   Along(b, factors->weights->operand(2), 1)});
  rewriter.Replace(Rescale(b, sums, *factors, 1));
}

// AveragePool(Dequantize(x)) => IntegerConv(x, ones) * scale / taps, if every
// window has the same number of taps that count.
void RecognizeAveragePool(Node& root, Rewriter& rewriter) {
  constexpr int64_t kMaxTaps = 256;
  const auto* pool = root.As<ir::AveragePool>();
  const Node* input = pool ? DequantizerOf(root.operand(0)) : nullptr;
  if (input == nullptr || !IsPerTensorQuantization(*input)) return;
  const ir::Window& window = pool->window;
  const ir::ValueType& x = root.operand(0)->type;
  const bool pads = window.padding != ir::Window::Padding::kExplicit ||
                    std::ranges::any_of(window.pads, std::identity());
  if (x.rank() < 3 || x.rank() > 4 || x.dim(1).value() <= 0 ||
      window.ceil_mode || (pads && !pool->count_padding) ||
      std::ranges::max(pool->size) > kMaxTaps ||
      Product(pool->size) > kMaxTaps) {
    return;
  }
  Builder& b = rewriter.builder();
  const int64_t channels = x.dim(1).value();
  emit::IntList shape = {channels, 1};
  shape.insert(shape.end(), pool->size.begin(), pool->size.end());
  Value* sums = b.Emit(ir::IntegerConv{{window, channels}},
                       {input->operand(0), emit::Full(b, DT_INT8, shape, 1),
                        Along(b, input->operand(2), 1)});
  rewriter.Replace(emit::Mul(
      b, emit::Cast(b, sums, DT_FLOAT),
      emit::Div(b, Along(b, input->operand(1), 1), Product(pool->size))));
}

// Cast(Product + bias) * scales => Cast(Product) * scales + bias * scales
void MoveBiasLast(Node& root, Rewriter& rewriter) {
  Value* sums = nullptr;
  Value* bias = nullptr;
  Value* scales = nullptr;
  if (!rewriter.Match(
          root,
          Is<ir::Mul>(
              {Is<ir::Cast>({Is<ir::Add>(
                   {ir::OneOf({Is<ir::IntegerConv>(), Is<ir::IntegerMatMul>()})
                        .As(&sums),
                    &bias})}),
               &scales})) ||
      root.result()->type.dtype != DT_FLOAT || !bias->constant() ||
      !scales->constant()) {
    return;
  }
  Builder& b = rewriter.builder();
  Value* scaled_bias = emit::Mul(b, emit::Cast(b, bias, DT_FLOAT), scales);
  rewriter.Replace(emit::Add(
      b, emit::Mul(b, emit::Cast(b, sums, DT_FLOAT), scales), scaled_bias));
}

// Whether an IntegerConv reads `value` once it is quantised.
bool FeedsIntegerConv(const Value& value) {
  return std::ranges::any_of(value.uses(), [](const ir::Use& use) {
    return use.node->Is<ir::Quantize>() &&
           std::ranges::any_of(use.node->result()->uses(),
                               [](const ir::Use& next) {
                                 return next.node->Is<ir::IntegerConv>();
                               });
  });
}

// Min(image) => Min(Min(each plane)), and the same for Max. Dynamic
// quantisation can then read the image in its channel blocks.
void NarrowRangeByPlanes(Node& root, Rewriter& rewriter) {
  const std::optional<ir::Reduction> all = AsReduction(root.op());
  if ((!root.Is<ir::ReduceMin>() && !root.Is<ir::ReduceMax>()) ||
      all->axes.size() != 4 || !IsImage(root.operand(0)->type) ||
      !FeedsIntegerConv(*root.operand(0))) {
    return;
  }
  ir::Reduction planes = *all;
  planes.axes = {2, 3};
  planes.keep_dims = true;
  Builder& b = rewriter.builder();
  rewriter.Replace(b.EmitAll(root.shared_op(),
                             b.EmitAll(MakeOp(planes), {root.operand(0)})));
}

// Computes an integer product in float32 if no integer kernel takes it, and its
// sums are short enough to be exact there.
void UseFloats(const KernelContext& context, Node& root, Rewriter& rewriter) {
  if (!IsIntegerProduct(&root)) return;
  const auto* conv = root.As<ir::IntegerConv>();
  const ir::ValueType& weights = root.operand(1)->type;
  const ir::Dim depth = DepthOf(root);
  // Among convolutions, only those with one input channel in each group
  // qualify. Winograd's algorithm might take the others, and it is not exact.
  if (!depth.is_constant() || depth.value() > kMaxExactDepth ||
      (conv && weights.dim(1) != 1) ||
      SelectTunedKernel(root, conv ? FORMAT_NC1HWC0 : FORMAT_ND, context)) {
    return;
  }
  Builder& b = rewriter.builder();
  ir::Values factors;
  for (size_t i = 0; i < 2; ++i) {
    Value* factor = emit::Cast(b, root.operand(i), DT_FLOAT);
    Value* zero = root.operand(i + 2);
    factors.push_back(zero ? emit::Sub(b, factor, emit::Cast(b, zero, DT_FLOAT))
                           : factor);
  }
  Value* sums =
      conv ? b.Emit(conv->conv, factors) : b.Emit(ir::MatMul{}, factors);
  rewriter.Replace(emit::Cast(b, sums, DT_INT32));
}

}  // namespace

ir::Pass RecognizeQuantizedPass() {
  return {"RecognizeQuantized", [](Rewriter& rewriter) {
            GE_RETURN_IF_ERROR(rewriter.Apply({UnsignPair, UnsignInput}));
            return rewriter.Apply({MoveBytes, CancelRoundTrip, RecognizeConv,
                                   RecognizeMatMul, RecognizeAveragePool,
                                   UnsignInput});
          }};
}

ir::Pass PrepareIntegerProductsPass(const KernelContext& context) {
  return {
      "PrepareIntegerProducts", [&context](Rewriter& rewriter) {
        return rewriter.Apply(
            {UnsignInput, MoveBiasLast, NarrowRangeByPlanes,
             [&](Node& root, Rewriter& r) { UseFloats(context, root, r); }});
      }};
}

}  // namespace ge::cpu
