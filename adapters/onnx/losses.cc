#include "adapters/onnx/operators.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/normalization.h"

namespace ge::onnx {
namespace {

// The weighted loss of `log_probabilities`, [N, C, ...], for the targets.
Value* LossOf(NodeContext& n, Value* log_probabilities) {
  const DataType wide = log_probabilities->type.dtype;
  Value* targets = emit::Cast(n, n.input(1), DT_INT64);
  Value* ignored = nullptr;
  if (n.Has("ignore_index")) {
    ignored = emit::Equal(n, targets, n.GetInt("ignore_index"));
    targets = emit::Where(n, ignored, 0, targets);
  }
  const auto unless_ignored = [&](Value* x) {
    return ignored ? emit::Where(n, ignored, 0, x) : x;
  };
  Value* picked = n.Emit(ir::GatherElements{.axis = 1},
                         {log_probabilities, emit::Unsqueeze(n, targets, {1})});
  Value* weights =
      n.has_input(2) ? emit::Gather(n, emit::Cast(n, n.input(2), wide), targets)
                     : emit::Full(n, wide, {emit::Shape(n, targets)}, 1);
  Value* losses = n.Emit(ir::Neg{}, {emit::Squeeze(n, picked, {1})});
  Value* loss = unless_ignored(emit::Mul(n, losses, weights));

  enum Reduction { kMean, kSum, kNone };
  const int reduction = n.GetChoice("reduction", {"mean", "sum", "none"});
  const auto total = [&](Value* x) {
    return emit::Sum(n, emit::Reshape(n, x, {-1}), {0});
  };
  if (reduction != kNone) loss = total(loss);
  if (reduction == kMean)
    loss = emit::Div(n, loss, total(unless_ignored(weights)));
  return emit::Cast(n, loss, n.input(0)->type.dtype);
}

Value* NegativeLogLikelihoodLoss(NodeContext& n) {
  return LossOf(n, emit::Widen(n, n.input(0)));
}

Values SoftmaxCrossEntropyLoss(NodeContext& n) {
  Value* log_probabilities =
      n.Emit(ir::Softmax{.axis = 1, .log = true}, {emit::Widen(n, n.input(0))});
  return {LossOf(n, log_probabilities),
          emit::Cast(n, log_probabilities, n.input(0)->type.dtype)};
}

}  // namespace

void AddLosses(Bridge& bridge) {
  bridge.Add("NegativeLogLikelihoodLoss", NegativeLogLikelihoodLoss);
  bridge.Add("SoftmaxCrossEntropyLoss", SoftmaxCrossEntropyLoss);
}

}  // namespace ge::onnx
