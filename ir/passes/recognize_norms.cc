#include <optional>

#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reductions.h"
#include "ir/passes/passes.h"
#include "ir/passes/shape_utils.h"

// Builds a normalisation from the inside out, one step for each rule.
namespace ge::ir::passes {
namespace {

// The first of the axes that `mean` reduces and keeps, counted from the end, if
// they are the last ones.
std::optional<int64_t> FirstOfLastAxes(const Node& mean) {
  const std::optional<Axes> axes = ReducedAxes(mean);
  if (!axes || axes->empty() || !mean.As<ReduceMean>()->keep_dims) {
    return std::nullopt;
  }
  const int64_t first = axes->front() - mean.operand(0)->type.rank();
  return first == -std::ssize(*axes) ? std::optional(first) : std::nullopt;
}

// x / Sqrt(Mean(x * x) + epsilon) => RmsNorm(x)
void RecognizeRmsNorm(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Value* sum = nullptr;
  Node* mean = nullptr;
  double epsilon = 0;
  if (!rewriter.Match(root,
                      OneOf({Is<Div>({&x, Is<Sqrt>({&sum})}),
                             Is<Div>({&x, Is<Pow>({&sum, 0.5})}),
                             Is<Mul>({&x, Is<Div>({1.0, Is<Sqrt>({&sum})})}),
                             Is<Mul>({&x, Is<Pow>({&sum, -0.5})})})) ||
      !rewriter.Match(
          sum,
          Is<Add>({Is<ReduceMean>(
                       {OneOf({Is<Mul>({&x, &x}), Is<Pow>({&x, 2.0})})}, &mean),
                   &epsilon}))) {
    return;
  }
  const std::optional<int64_t> axis = FirstOfLastAxes(*mean);
  if (axis && IsFloat(x->type.dtype)) {
    rewriter.Collapse(RmsNorm{.axis = *axis, .epsilon = epsilon}, {x});
  }
}

// RmsNorm(x - Mean(x)) => LayerNorm(x)
void RecognizeLayerNorm(Node& root, Rewriter& rewriter) {
  Value* x = nullptr;
  Node* mean = nullptr;
  if (!rewriter.Match(
          root, Is<RmsNorm>({Is<Sub>({&x, Is<ReduceMean>({&x}, &mean)})}))) {
    return;
  }
  const RmsNorm& norm = *root.As<RmsNorm>();
  const std::optional<int64_t> axis = FirstOfLastAxes(*mean);
  if (axis && (norm.axis == *axis || norm.axis == *axis + x->type.rank())) {
    rewriter.Collapse(LayerNorm{.axis = *axis, .epsilon = norm.epsilon},
                      {x, root.operand(1)});
  }
}

// `value` with the shape of the axes that `norm` covers. Null unless it has
// that shape already, apart from leading extents of 1.
Value* AsParameter(Value* value, const Node& norm, Rewriter& rewriter) {
  const ValueType& x = norm.operand(0)->type;
  if (!x.shape || !value->type.shape || value->type.rank() > x.rank()) {
    return nullptr;
  }
  const int64_t axis = norm.Is<LayerNorm>() ? norm.As<LayerNorm>()->axis
                                            : norm.As<RmsNorm>()->axis;
  const Dims covered(x.shape->begin() + FromFront({axis}, x.rank())[0],
                     x.shape->end());
  Dims padded = covered;
  while (std::ssize(padded) < value->type.rank())
    padded.emplace(padded.begin(), 1);
  return value->type.shape == padded ? EmitReshape(rewriter, value, covered)
                                     : nullptr;
}

// Norm(x) * scale => Norm(x, scale)
void AbsorbScale(Node& root, Rewriter& rewriter) {
  Node* norm = nullptr;
  Value* scale = nullptr;
  if (!rewriter.Match(
          root,
          Is<Mul>({OneOf({Is<LayerNorm>({}, &norm), Is<RmsNorm>({}, &norm)}),
                   &scale})) ||
      norm->operand(1) || norm->operand(2) || scale == norm->result() ||
      !rewriter.CanCollapse()) {
    return;
  }
  if (Value* parameter = AsParameter(scale, *norm, rewriter)) {
    rewriter.Replace(rewriter.builder().EmitAll(norm->shared_op(),
                                                {norm->operand(0), parameter}));
  }
}

// LayerNorm(x, scale) + bias => LayerNorm(x, scale, bias)
void AbsorbBias(Node& root, Rewriter& rewriter) {
  Node* norm = nullptr;
  Value* bias = nullptr;
  if (!rewriter.Match(root, Is<Add>({Is<LayerNorm>({}, &norm), &bias})) ||
      norm->operand(2) || bias == norm->result() || !rewriter.CanCollapse()) {
    return;
  }
  if (Value* parameter = AsParameter(bias, *norm, rewriter)) {
    rewriter.Replace(*norm->As<LayerNorm>(),
                     {norm->operand(0), norm->operand(1), parameter});
  }
}

}  // namespace

absl::Status RecognizeNorms(Rewriter& rewriter) {
  return rewriter.Apply(
      {RecognizeRmsNorm, RecognizeLayerNorm, AbsorbScale, AbsorbBias});
}

}  // namespace ge::ir::passes
