#include "engine/cuda/lowering.h"

#include <algorithm>
#include <memory>
#include <set>
#include <utility>

#include "engine/cuda/kernels.h"
#include "engine/cuda/layer.h"
#include "engine/cuda/stored_types.h"
#include "engine/kernel/epilogue.h"
#include "ir/emit.h"
#include "ir/ops/activations.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/contractions.h"
#include "ir/ops/movement.h"
#include "ir/ops/pooling.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/structural.h"
#include "ir/passes/pass.h"
#include "ir/passes/shape_utils.h"

namespace ge::cuda {
namespace {

namespace emit = ir::emit;
using ir::Node;
using ir::OpKind;
using ir::Rewriter;
using ir::Value;
using ir::Values;
using ir::passes::IsKind;

Values Decompose(const Node& node, Values operands, ir::Builder& b) {
  const int arity = node.op().traits().max_operands;
  if (arity == ir::kVariadic) return {};
  operands.resize(arity);
  return node.op().Decompose(b, operands);
}

void DecomposeIfNeeded(Node& root, Rewriter& rewriter) {
  if (FindKernel(root).ok()) return;
  const Values results = Decompose(root, root.operands(), rewriter.builder());
  if (!results.empty()) rewriter.Replace(results);
}

// If `value` is a Transpose from channels last to channels first, returns its
// operand. Otherwise returns null.
Value* ChannelsLastSource(const Value* value) {
  const int64_t rank = value->type.rank();
  if (rank < 3 ||
      ir::passes::PermutationOf(value->producer()) != ToChannelsFirst(rank)) {
    return nullptr;
  }
  return value->producer()->operand(0);
}

// Extends `value` to `rank` axes as a broadcast would, and moves its channels
// last.
Value* ChannelsLast(ir::Builder& b, Value* value, int64_t rank) {
  const int64_t missing = rank - value->type.rank();
  if (missing == rank) return value;
  if (Value* source = missing == 0 ? ChannelsLastSource(value) : nullptr) {
    return source;
  }
  Value* full = emit::Unsqueeze(b, value, emit::AxisRange(0, missing));
  return emit::Transpose(b, full, ToChannelsLast(rank));
}

Value* ChannelsFirst(ir::Builder& b, Value* value, int64_t rank) {
  return emit::Transpose(b, value, ToChannelsFirst(rank));
}

// Conv(x, w) => Transpose(Layer(Transpose(x), Transpose(w))), and pools alike
void MakeImageLayer(Node& root, Rewriter& rewriter) {
  const auto* conv = root.As<ir::Conv>();
  if (!conv && !root.Is<ir::MaxPool>() && !root.Is<ir::AveragePool>()) return;
  const int64_t rank = root.result()->type.rank();
  const Value* filter = root.operand(1);
  const auto layer = std::make_shared<const Layer>(
      root.shared_op(), conv && conv->groups > 1 && filter->type.dim(1) == 1 &&
                            filter->type.dim(0) == conv->groups);
  ir::Builder& b = rewriter.builder();
  Values operands = root.operands();
  operands[0] = ChannelsLast(b, operands[0], rank);
  if (conv) {
    operands[1] = emit::Transpose(b, operands[1], layer->FilterOrder(rank));
  }
  rewriter.Replace(ChannelsFirst(b, b.EmitAll(layer, operands)[0], rank));
}

// f(Transpose(a), b) => Transpose(f(a, Transpose(b))), so that images keep
// their channels last from one layer to the next
void KeepChannelsLast(Node& root, Rewriter& rewriter) {
  const bool alike =
      IsKind(&root, OpKind::kElementwise) || root.Is<ir::Concat>();
  const size_t images = alike ? root.operands().size()
                              : std::min<size_t>(root.operands().size(), 1);
  const auto data = std::span(root.operands()).first(images);
  const auto source = std::ranges::find_if(data, [&](const Value* v) {
    return v && ChannelsLastSource(v) &&
           (!alike || v->type.rank() == root.result()->type.rank());
  });
  if (source == data.end()) return;
  const int64_t rank = (*source)->type.rank();
  const auto moved = [&](int64_t axis) {
    return ToChannelsFirst(rank)[ir::FromStart(axis, rank)];
  };

  ir::OpPtr op;
  emit::Axes dropped;
  if (IsKind(&root, OpKind::kElementwise)) {
    op = root.shared_op();
  } else if (const auto* concat = root.As<ir::Concat>()) {
    op = MakeOp(ir::Concat{.axis = moved(concat->axis)});
  } else if (const auto* split = root.As<ir::Split>()) {
    op = MakeOp(ir::Split{.axis = moved(split->axis), .parts = split->parts});
  } else if (const auto* slice = root.As<ir::Slice>()) {
    ir::Slice last = *slice;
    std::ranges::transform(last.axes, last.axes.begin(), moved);
    op = MakeOp(last);
  } else if (const auto axes = ir::passes::ReducedAxes(root)) {
    ir::Reduction last = *AsReduction(root.op());
    std::ranges::transform(last.axes, last.axes.begin(), moved);
    if (!std::exchange(last.keep_dims, true)) dropped = *axes;
    op = MakeOp(last);
  } else {
    return;
  }
  ir::Builder& b = rewriter.builder();
  Values operands = root.operands();
  for (size_t i = 0; i < images; ++i) {
    operands[i] = ChannelsLast(b, operands[i], rank);
  }
  Values results = b.EmitAll(op, operands);
  for (Value*& result : results) {
    result = emit::Squeeze(b, ChannelsFirst(b, result, rank), dropped);
  }
  rewriter.Replace(results);
}

void MakeProductLayer(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::MatMul>() && !root.Is<ir::BlockQuantizedMatMul>()) return;
  Values operands = root.operands();
  if (operands.size() > Layer::kBias) {
    operands.insert(operands.begin() + Layer::kBias,
                    Layer::kScales - Layer::kBias, nullptr);
  }
  rewriter.Replace(rewriter.builder().EmitAll(
      std::make_shared<const Layer>(root.shared_op(), false), operands));
}

// Returns the layer that computes `value` if its epilogue can still grow, or
// null. The value must have one reader, and the layer no activation yet.
const Layer* OpenLayer(const Value& value) {
  const Layer* layer = Layer::Of(value.producer());
  const bool open = layer && !layer->activation() && value.sole_consumer() &&
                    IsFloat(value.type.dtype);
  return open ? layer : nullptr;
}

// Layer(x, w) + y => Layer(x, w, bias = y) or Layer(x, w, residual = y)
void AbsorbSum(Node& root, Rewriter& rewriter) {
  if (!root.Is<ir::Add>()) return;
  for (const size_t side : {0, 1}) {
    const Value& sum = *root.operand(side);
    if (!OpenLayer(sum)) continue;
    Values operands = sum.producer()->operands();
    operands.resize(Layer::kOperands);
    const bool has_columns = operands[1] && operands[1]->type.rank() > 1;
    Value* bias = engine::BiasAddedBy(root, sum, /*column_axis=*/-1);
    Value* residual = engine::ResidualAddedBy(root, sum);
    if (bias && has_columns && !operands[Layer::kBias]) {
      operands[Layer::kBias] = bias;
    } else if (residual && !operands[Layer::kResidual]) {
      operands[Layer::kResidual] = residual;
    } else {
      continue;
    }
    return rewriter.Replace(
        rewriter.builder().EmitAll(sum.producer()->shared_op(), operands));
  }
}

// f(Layer(x, w)) => Layer(x, w, activation = f)
void AbsorbActivation(Node& root, Rewriter& rewriter) {
  if (root.operand(0) == nullptr) return;
  const Value& sum = *root.operand(0);
  const Layer* layer = OpenLayer(sum);
  if (!layer || !engine::IsActivation(root, sum)) return;
  rewriter.Replace(rewriter.builder().EmitAll(
      std::make_shared<const Layer>(layer->base(), layer->depthwise(),
                                    root.shared_op()),
      sum.producer()->operands()));
}

// Inputs and outputs keep their declared types. So this adds a copy for each
// input that must be narrowed, and for each output that must be widened or that
// no step of its own writes.
absl::Status CopyAtBorders(ir::Graph& graph, const Settings& settings) {
  const auto copy = [&](Value* value, Node* before) {
    return ir::Builder(graph, before)
        .Emit(ir::Cast{.to = value->type.dtype}, {value});
  };
  std::vector<Value*> copies(graph.id_limit());
  std::set<const Value*> taken;
  for (Node& node : graph.nodes()) {
    const size_t count = node.result()->type.dtype == DT_FLOAT
                             ? NarrowOperands(node, settings)
                             : 0;
    if (count > 0) taken.insert(node.result());
    for (size_t i = 0; i < count; ++i) {
      Value* operand = node.operand(i);
      if (operand == nullptr || taken.contains(operand) ||
          !(operand->is_input() || operand->is_output())) {
        continue;
      }
      Value*& narrow = copies[operand->id()];
      if (narrow == nullptr) narrow = copy(operand, &node);
      graph.SetOperand(node, i, narrow);
    }
  }
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    Value* value = graph.outputs()[i].value;
    if (!taken.insert(value).second || value->producer() == nullptr ||
        IsKind(value->producer(), OpKind::kShapeQuery)) {
      graph.SetOutput(i, copy(value, nullptr));
    }
  }
  return absl::OkStatus();
}

template <typename... Rules>
ir::Pass Required(std::string name, Rules... rules) {
  return {std::move(name), [=](Rewriter& r) { return r.Apply({rules...}); },
          /*optional=*/false};
}

}  // namespace

absl::Status CheckSupported(const Node& node) {
  if (node.Is<ir::Fused>()) return Unimplemented("it is fused already");
  absl::Status status = FindKernel(node).status();
  if (status.ok()) return status;
  ir::Graph parts;
  Values operands;
  for (const Value* operand : node.operands()) {
    operands.push_back(operand ? parts.AddInput("", operand->type) : nullptr);
  }
  ir::Builder b(parts);
  if (Decompose(node, operands, b).empty() || !b.status().ok()) return status;
  for (const Node& part : parts.nodes()) {
    if (!IsKind(&part, OpKind::kShapeQuery)) {
      GE_RETURN_IF_ERROR(CheckSupported(part));
    }
  }
  return absl::OkStatus();
}

absl::Status Lower(ir::Graph& graph, const Settings& settings) {
  ir::Passes passes = {
      Required("CudaDecompose", DecomposeIfNeeded),
      *ir::FindPass("ShapeArithmetic"),
      Required("CudaChannelsLast", MakeImageLayer, KeepChannelsLast),
      *ir::FindPass("SimplifyMovement"),
      *ir::FindPass("CommonSubexpressions"),
      *ir::FindPass("ConstantFolding"),
      *ir::FindPass("DeadCode"),
      Required("CudaEpilogues", MakeProductLayer, AbsorbSum, AbsorbActivation),
  };
  std::ranges::copy(ir::FusionPasses({.fusible = FitsSweep}),
                    std::back_inserter(passes));
  passes.push_back(
      {"CudaBorders",
       [&](Rewriter& r) { return CopyAtBorders(r.Edit(), settings); },
       /*optional=*/false});
  return RunPasses(graph, passes, {.disabled = settings.disabled_passes});
}

}  // namespace ge::cuda
