#include "engine/cpu/sweep/vector_op.h"

#include <algorithm>
#include <optional>
#include <string_view>

#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/quantization.h"
#include "ir/ops/reductions.h"

namespace ge::cpu {
namespace {

std::string_view FunctionNameOf(const ir::Node& node) {
  if (const auto* gelu = node.As<ir::Gelu>(); gelu && gelu->approximate) {
    return "GeluTanh";
  }
  if (const auto* mod = node.As<ir::Mod>(); mod && mod->truncate) {
    return "Remainder";
  }
  if (const auto* shift = node.As<ir::Shift>(); shift && shift->left) {
    return "ShiftLeft";
  }
  if (node.Is<ir::Pow>() && node.result()->type.dtype == DT_FLOAT) {
    const auto exponent = ir::emit::ConstantScalar(node.operand(1));
    if (exponent == 0.5) return "PowHalf";
    if (exponent == -0.5) return "PowMinusHalf";
  }
  return node.op().name();
}

VectorParameters ParametersOf(const ir::Node& node) {
  if (const auto* clip = node.As<ir::Clip>()) return {clip->min, clip->max};
  if (const auto* leaky = node.As<ir::LeakyRelu>()) return {leaky->slope};
  if (const auto* hard = node.As<ir::HardSigmoid>()) {
    return {hard->slope, hard->offset};
  }
  // Whether there is a zero point.
  if (IsPerTensorQuantization(node)) return {node.operand(2) ? 1.0 : 0.0};
  return {};
}

VectorFunction FunctionOf(const ir::Node& node, Isa isa) {
  const std::string_view name = FunctionNameOf(node);
  if (IsPerTensorQuantization(node)) {
    if (node.operand(1)->type.dtype != DT_FLOAT) return nullptr;
    const ir::Value* bytes =
        node.Is<ir::Quantize>() ? node.result() : node.operand(0);
    return FindQuantizer(isa, name, bytes->type.dtype);
  }
  if (node.op().traits().kind != ir::OpKind::kElementwise) return nullptr;
  const DataType type = node.operands().back()->type.dtype;
  VectorFunction function =
      type == DT_FLOAT ? FindVectorFunction(isa, name) : nullptr;
  if (function == nullptr) function = FindWideFunction(isa, name, type);
  return function ? function : FindExactFunction(isa, name, type);
}

Accumulation AccumulationOf(ir::Combiner combiner) {
  switch (combiner) {
    case ir::Combiner::kMean:
      return Accumulation::kMean;
    case ir::Combiner::kMax:
      return Accumulation::kMax;
    case ir::Combiner::kMin:
      return Accumulation::kMin;
    case ir::Combiner::kProduct:
      return Accumulation::kProduct;
    default:
      return Accumulation::kSum;
  }
}

bool HasKnownRanks(const ir::Node& node) {
  return !node.operands().empty() && node.result()->type.shape &&
         std::ranges::all_of(node.operands(), [](const ir::Value* operand) {
           return operand == nullptr || operand->type.shape;
         });
}

}  // namespace

std::optional<VectorOp> ToVectorOp(const ir::Node& node, Isa isa) {
  if (node.results().size() != 1 || !HasKnownRanks(node)) return std::nullopt;
  const VectorFunction function = FunctionOf(node, isa);
  if (function == nullptr) return std::nullopt;
  return VectorOp{function, ParametersOf(node)};
}

std::optional<Reducer> ToReducer(const ir::Node& node, Isa isa) {
  const std::optional<ir::Reduction> reduction = AsReduction(node.op());
  if (!reduction || node.operands().size() != 1 || !HasKnownRanks(node)) {
    return std::nullopt;
  }
  return FindReducer(isa, AccumulationOf(reduction->how),
                     node.result()->type.dtype);
}

}  // namespace ge::cpu
