#include "ir/ops/normalization.h"

#include "base/limits.h"
#include "ir/emit.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/op_adapter.h"
#include "ir/ops/reductions.h"
#include "ir/ops/shape_rules.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {
namespace {

// The shape rule of ops that work along `axis`, and whose other operands
// broadcast to x.
absl::StatusOr<ValueType> InferRescaled(const Operands& in, int64_t axis) {
  const ValueType& x = in[0];
  GE_RETURN_IF_ERROR(RequireFloat(x, "the input"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(
      NormalizeAxis(axis, x.shape ? x.rank() : kMaxRank).status());
  for (size_t i = 1; i < in.size(); ++i) {
    if (!in.has(i)) continue;
    GE_RETURN_IF_ERROR(
        RequireBroadcastsTo(in[i], x.shape, i == 1 ? "the scale" : "the bias"));
  }
  return TensorLike(x);
}

int64_t KnownRank(Builder& b, const Value* x) {
  if (!x->type.shape) {
    b.Fail(Unimplemented("cannot decompose an op on a tensor of unknown rank"));
  }
  return x->type.rank();
}

Value* MeanFrom(Builder& b, Value* x, int64_t axis) {
  const int64_t end = axis < 0 ? 0 : KnownRank(b, x);
  return emit::Mean(b, x, emit::AxisRange(axis, end), /*keep_dims=*/true);
}

// x over its root mean square, then the scale and bias in `in`, if present.
Value* Standardize(Builder& b, Value* x, int64_t axis, double epsilon,
                   const Values& in) {
  Value* square = MeanFrom(b, emit::Mul(b, x, x), axis);
  Value* y = emit::Div(b, x, b.Emit(Sqrt{}, {emit::Add(b, square, epsilon)}));
  if (in.size() > 1 && in[1]) y = emit::Mul(b, y, emit::Widen(b, in[1]));
  if (in.size() > 2 && in[2]) y = emit::Add(b, y, emit::Widen(b, in[2]));
  return emit::Cast(b, y, in[0]->type.dtype);
}

}  // namespace

absl::StatusOr<ValueType> BatchNorm::Infer(const Operands& in) const {
  GE_RETURN_IF_ERROR(RequireFloat(in[0], "the input"));
  GE_RETURN_IF_ERROR(RequireSameDataType(in));
  GE_RETURN_IF_ERROR(RequireMinRank(in[0], 2, "the input"));
  size_t i = 0;
  for (const char* what :
       {"the scale", "the bias", "the mean", "the variance"}) {
    GE_RETURN_IF_ERROR(RequireShape(in[++i], {in[0].dim(1)}, what));
  }
  return TensorLike(in[0]);
}

Value* BatchNorm::Decompose(Builder& b, const Values& in) const {
  const int64_t rank = KnownRank(b, in[0]);
  const auto per_channel = [&](size_t i) {
    return emit::AlongAxis(b, emit::Widen(b, in[i]), 1, rank);
  };
  Value* deviation = b.Emit(Sqrt{}, {emit::Add(b, per_channel(4), epsilon)});
  Value* factor = emit::Div(b, per_channel(1), deviation);
  Value* x = emit::Widen(b, in[0]);
  Value* scaled = emit::Mul(b, emit::Sub(b, x, per_channel(3)), factor);
  return emit::Cast(b, emit::Add(b, scaled, per_channel(2)), in[0]->type.dtype);
}

absl::StatusOr<ValueType> LayerNorm::Infer(const Operands& in) const {
  return InferRescaled(in, axis);
}

Value* LayerNorm::Decompose(Builder& b, const Values& in) const {
  Value* x = emit::Widen(b, in[0]);
  return Standardize(b, emit::Sub(b, x, MeanFrom(b, x, axis)), axis, epsilon,
                     in);
}

absl::StatusOr<ValueType> RmsNorm::Infer(const Operands& in) const {
  return InferRescaled(in, axis);
}

Value* RmsNorm::Decompose(Builder& b, const Values& in) const {
  return Standardize(b, emit::Widen(b, in[0]), axis, epsilon, in);
}

absl::StatusOr<ValueType> Softmax::Infer(const Operands& in) const {
  return InferRescaled(in, axis);
}

Value* Softmax::Decompose(Builder& b, const Values& in) const {
  Value* x = emit::Widen(b, in[0]);
  Value* max = b.Emit(ReduceMax{.axes = {axis}, .keep_dims = true}, {x});
  Value* shifted = emit::Sub(b, x, max);
  Value* powers = b.Emit(Exp{}, {shifted});
  Value* total = emit::Sum(b, powers, {axis}, /*keep_dims=*/true);
  Value* y = log ? emit::Sub(b, shifted, b.Emit(Log{}, {total}))
                 : emit::Div(b, powers, total);
  return emit::Cast(b, y, in[0]->type.dtype);
}

void AddNormalizationOps(OpDefinitions& ops) {
  AddOps<BatchNorm, LayerNorm, RmsNorm, Softmax>(ops);
}

namespace {

Cuts CutAxesBefore(const Node& node, int64_t end) {
  const int64_t first = FromStart(end, node.result()->type.rank());
  return CutFreeAxes(node, [&](int64_t axis) { return axis < first; });
}

}  // namespace

Cuts BatchNorm::ShardingCuts(const Node& node) const {
  return {CutOneAxis(node, 0, 0)};
}

Cuts LayerNorm::ShardingCuts(const Node& node) const {
  return CutAxesBefore(node, axis);
}

Cuts RmsNorm::ShardingCuts(const Node& node) const {
  return CutAxesBefore(node, axis);
}

Cuts Softmax::ShardingCuts(const Node& node) const {
  return CutOtherAxes(node, {axis});
}

}  // namespace ge::ir
