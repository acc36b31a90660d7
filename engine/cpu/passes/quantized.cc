// Brings quantised products into the form that integer kernels take. The input
// is unsigned, and the sums are followed by a cast, a scale and a bias.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <optional>
#include <vector>

#include "engine/cpu/passes/passes.h"
#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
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

bool IsByte(const Value* value) {
  return value->type.dtype == DT_INT8 || value->type.dtype == DT_UINT8;
}

// Whether `value` is a constant, or a Quantize of constants that folding will
// turn into one.
bool IsWeight(const Value* value) {
  const Node* producer = value->producer();
  if (producer == nullptr) return value->constant() != nullptr;
  return producer->Is<ir::Quantize>() &&
         std::ranges::all_of(producer->operands(), [](const Value* operand) {
           return operand == nullptr || operand->constant();
         });
}

// The Dequantize node that computes the float32 `value` from bytes. It is null
// if there is none, or if one of its scales is known not to be finite.
const Node* DequantizerOf(const Value* value) {
  const Node* node = value->producer();
  if (node == nullptr || !node->Is<ir::Dequantize>() ||
      !IsByte(node->operand(0)) || value->type.dtype != DT_FLOAT ||
      node->As<ir::Dequantize>()->block != 0) {
    return nullptr;
  }
  const auto scales = emit::ConstantNumbers(node->operand(1));
  return !scales || std::ranges::all_of(
                        *scales, [](double s) { return std::isfinite(s); })
             ? node
             : nullptr;
}

// Converts an int8 zero point to uint8 by adding 128. A null one counts as 0.
Value* UnsignedZero(Builder& b, Value* zero) {
  if (zero == nullptr) return b.Scalar(DT_UINT8, 128);
  if (const auto number = emit::ConstantScalar(zero)) {
    return b.Scalar(DT_UINT8, *number + 128);
  }
  return emit::Cast(b, emit::Add(b, emit::Cast(b, zero, DT_FLOAT), 128),
                    DT_UINT8);
}

// Converts an int8 tensor to uint8 by adding 128.
Value* Unsigned(Builder& b, Value* x) {
  const Node* producer = x->producer();
  if (producer && producer->Is<ir::Quantize>() &&
      IsPerTensorQuantization(*producer)) {
    return b.Emit(ir::Quantize{}, {producer->operand(0), producer->operand(1),
                                   UnsignedZero(b, producer->operand(2))});
  }
  Value* one = b.Scalar(DT_FLOAT, 1);
  return b.Emit(ir::Quantize{},
                {emit::Cast(b, x, DT_FLOAT), one, UnsignedZero(b, nullptr)});
}

// Dequantize(Quantize(x) in int8) => the same in uint8
void UnsignPair(Node& root, Rewriter& rewriter) {
  Value* q = nullptr;
  if (!rewriter.Match(root, Is<ir::Dequantize>({Is<ir::Quantize>().As(&q)})) ||
      q->type.dtype != DT_INT8 || IsWeight(q) ||
      !IsPerTensorQuantization(root) ||
      !IsPerTensorQuantization(*q->producer())) {
    return;
  }
  Builder& b = rewriter.builder();
  rewriter.Replace(ir::Dequantize{}, {Unsigned(b, q), root.operand(1),
                                      UnsignedZero(b, root.operand(2))});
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
      !IsWeight(weights->operand(0)) || !product.operand(0)->type.shape ||
      (weights->operand(2) && !weights->operand(2)->constant())) {
    return std::nullopt;
  }
  const int64_t axis = ir::FromStart(weights->As<ir::Dequantize>()->axis,
                                     weights->result()->type.rank());
  if (!IsPerTensorQuantization(*weights) && axis != column_axis) {
    return std::nullopt;
  }
  const ir::ValueType& type = weights->result()->type;
  const ir::Dim depth = DivideDown(type.ElementCount(), type.dim(column_axis));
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
  if (conv == nullptr || conv->groups != 1) return;
  const int64_t rank = root.operand(1)->type.rank();
  const std::optional<Factors> factors = FactorsOf(root, 0);
  if (!factors || rank < 3 || rank > 4) return;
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
  if (!product || product->transpose_a || root.operand(1)->type.rank() != 2) {
    return;
  }
  const auto factors = FactorsOf(root, product->transpose_b ? 0 : 1);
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

bool IsIntegerProduct(const Node* node) {
  return node && (node->Is<ir::IntegerConv>() || node->Is<ir::IntegerMatMul>());
}

// Product(x in int8, zero) => Product(x + 128, zero + 128)
void UnsignInput(Node& root, Rewriter& rewriter) {
  if (!IsIntegerProduct(&root) || root.operand(0)->type.dtype != DT_INT8)
    return;
  Builder& b = rewriter.builder();
  ir::Values operands = root.operands();
  operands.resize(4);
  operands[0] = Unsigned(b, operands[0]);
  operands[2] = UnsignedZero(b, operands[2]);
  rewriter.Replace(b.EmitAll(root.shared_op(), operands));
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

// Computes an integer product in float32 if no integer kernel takes it, and its
// sums are short enough to be exact there.
void UseFloats(const KernelContext& context, Node& root, Rewriter& rewriter) {
  if (!IsIntegerProduct(&root)) return;
  const auto* conv = root.As<ir::IntegerConv>();
  const ir::ValueType& weights = root.operand(1)->type;
  const ir::Dim depth = conv
                            ? DivideDown(weights.ElementCount(), weights.dim(0))
                            : root.operand(0)->type.dim(-1);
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
            return rewriter.Apply({UnsignPair, RecognizeConv, RecognizeMatMul});
          }};
}

ir::Pass PrepareIntegerProductsPass(const KernelContext& context) {
  return {"PrepareIntegerProducts", [&context](Rewriter& rewriter) {
            return rewriter.Apply(
                {UnsignInput, MoveBiasLast, [&](Node& root, Rewriter& r) {
                   UseFloats(context, root, r);
                 }});
          }};
}

}  // namespace ge::cpu
