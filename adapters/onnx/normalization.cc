#include "ir/ops/normalization.h"

#include <cmath>

#include "adapters/onnx/layers.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/movement.h"
#include "ir/ops/pooling.h"
#include "ir/ops/searching.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

constexpr float kDefaultEpsilon = 1e-5f;

// Casts operands of several float types to one that loses nothing of any.
Values InCommonType(NodeContext& n, Values operands) {
  DataType common = operands[0]->type.dtype;
  for (const Value* operand : operands) {
    if (operand == nullptr || operand->type.dtype == common) continue;
    const bool wide = common == DT_DOUBLE || operand->type.dtype == DT_DOUBLE;
    common = wide ? DT_DOUBLE : DT_FLOAT;
  }
  for (Value*& operand : operands) {
    if (operand != nullptr) operand = emit::Cast(n, operand, common);
  }
  return operands;
}

// Our ops keep their statistics in float32 or wider, whatever this says.
DataType GetStashType(NodeContext& n) {
  return GetDataType(n, "stash_type", DT_FLOAT);
}

Value* MeanSquare(NodeContext& n, Value* x, const emit::Axes& axes,
                  bool keep_dims) {
  return emit::Mean(n, emit::Mul(n, x, x), axes, keep_dims);
}

Values TrainBatchNorm(NodeContext& n, const ir::BatchNorm& op, Values in,
                      double momentum) {
  for (Value*& operand : in) operand = emit::Widen(n, operand);
  const int64_t rank = n.RankOf(in[0]);
  emit::Axes axes = emit::AxisRange(2, rank);
  axes.insert(axes.begin(), 0);
  Value* mean = emit::Mean(n, in[0], axes);
  Value* centered = emit::Sub(n, in[0], emit::AlongAxis(n, mean, 1, rank));
  Value* variance = MeanSquare(n, centered, axes, /*keep_dims=*/false);
  const auto running = [&](size_t i, Value* current) {
    Value* blend = emit::Add(n, emit::Mul(n, in[i], momentum),
                             emit::Mul(n, current, 1 - momentum));
    return emit::Cast(n, blend, n.input(i)->type.dtype);
  };
  return {n.Emit(op, {in[0], in[1], in[2], mean, variance}), running(3, mean),
          running(4, variance)};
}

Values BatchNormalization(NodeContext& n) {
  Value* x = n.input(0);
  const ir::BatchNorm op = {.epsilon = n.GetFloat("epsilon", kDefaultEpsilon)};
  const double momentum = n.GetFloat("momentum", 0.9f);
  const bool training =
      n.version() >= 14 ? n.GetBool("training_mode", false) : n.has_output(1);
  if (n.version() < 7) n.Ignore("is_test");  // The outputs tell.
  Values in =
      InCommonType(n, {x, n.input(1), n.input(2), n.input(3), n.input(4)});
  // Each element of a sample is then a channel of its own.
  const bool flat =
      x->type.rank() == 1 || (n.version() < 9 && !n.GetBool("spatial", true));
  if (flat) {
    in[0] =
        emit::Reshape(n, in[0], {emit::Extent(n, x, 0), emit::Count(n, x, 1)});
    for (size_t i = 1; i < in.size(); ++i)
      in[i] = emit::Reshape(n, in[i], {-1});
  }
  Values out =
      training ? TrainBatchNorm(n, op, in, momentum) : Values{n.Emit(op, in)};
  if (flat) out[0] = emit::Reshape(n, out[0], {emit::Shape(n, x)});
  out[0] = emit::Cast(n, out[0], x->type.dtype);
  return out;
}

// The mean from `axis` on, or null without `centered`, and the inverse
// deviation about it.
Values Statistics(NodeContext& n, int64_t axis, double epsilon, bool centered) {
  Value* x = emit::Widen(n, n.input(0));
  const int64_t rank = n.RankOf(x);
  const emit::Axes axes = emit::AxisRange(n.ResolveAxis(axis, rank), rank);
  Value* mean = centered ? emit::Mean(n, x, axes, /*keep_dims=*/true) : nullptr;
  Value* variance = MeanSquare(n, centered ? emit::Sub(n, x, mean) : x, axes,
                               /*keep_dims=*/true);
  return {
      mean,
      emit::Div(n, 1, n.Emit(ir::Sqrt{}, {emit::Add(n, variance, epsilon)}))};
}

template <bool kCentered>
Values LayerNormalization(NodeContext& n) {
  const int64_t axis = n.GetInt("axis", -1);
  const double epsilon = n.GetFloat("epsilon", kDefaultEpsilon);
  const DataType stash = GetStashType(n);
  Value* bias = kCentered ? n.optional_input(2) : nullptr;
  Values out = {
      Normalize(n, n.input(0), n.input(1), bias, axis, epsilon, kCentered)};
  if (!kCentered) out[0] = emit::Cast(n, out[0], n.input(1)->type.dtype);
  if (!n.has_output(1) && !n.has_output(2)) return out;
  for (Value* statistic : Statistics(n, axis, epsilon, kCentered)) {
    if (statistic != nullptr) out.push_back(emit::Cast(n, statistic, stash));
  }
  return out;
}

// Inputs 1 and 2 as a scale and a bias along axis 1 of `x`.
Value* RescaleChannels(NodeContext& n, Value* x) {
  const auto per_channel = [&](size_t i) {
    return emit::AlongAxis(n, emit::Cast(n, n.input(i), x->type.dtype), 1,
                           n.RankOf(x));
  };
  Value* scaled = emit::Mul(n, x, per_channel(1));
  return emit::Add(n, scaled, per_channel(2));
}

// The input as [N, groups, rest], with each group standardised.
Value* NormalizeGroups(NodeContext& n, emit::Term groups) {
  Value* x = emit::Widen(n, n.input(0));
  Value* rest = emit::Mul(n, emit::Div(n, emit::Extent(n, x, 1), groups),
                          emit::Count(n, x, 2));
  return n.Emit(
      ir::LayerNorm{.epsilon = n.GetFloat("epsilon", kDefaultEpsilon)},
      {emit::Reshape(n, x, {emit::Extent(n, x, 0), groups, rest})});
}

Value* ShapedLike(NodeContext& n, Value* y, Value* x) {
  return emit::Cast(n, emit::Reshape(n, y, {emit::Shape(n, x)}), x->type.dtype);
}

Value* InstanceNormalization(NodeContext& n) {
  Value* x = n.input(0);
  return ShapedLike(
      n, RescaleChannels(n, NormalizeGroups(n, emit::Extent(n, x, 1))), x);
}

Value* GroupNormalization(NodeContext& n) {
  Value* x = n.input(0);
  GetStashType(n);
  const int64_t groups = n.GetInt("num_groups");
  Require(n, ir::RequireInRange(groups, 1, INT32_MAX, "num_groups"));
  Require(
      n, ir::RequireMultiple(x->type.dim(1), groups, "the number of channels"));
  Value* y = NormalizeGroups(n, groups);
  // Before opset 21 the scale and bias had an entry for each group.
  if (n.version() >= 21) {
    y = emit::Reshape(n, y, {emit::Extents(n, x, 0, 2), emit::Count(n, x, 2)});
  }
  return ShapedLike(n, RescaleChannels(n, y), x);
}

Value* LpNormalization(NodeContext& n) {
  Value* x = emit::Widen(n, n.input(0));
  const int64_t p = n.GetInt("p", 2);
  if (p != 1 && p != 2)
    return n.Refuse("attribute \"p\" must be 1 or 2, got ", p);
  Value* terms = p == 1 ? n.Emit(ir::Abs{}, {x}) : emit::Mul(n, x, x);
  Value* norm = emit::Sum(n, terms, {n.GetInt("axis", -1)}, /*keep_dims=*/true);
  if (p == 2) norm = n.Emit(ir::Sqrt{}, {norm});
  Value* divisor = emit::Where(n, emit::Equal(n, norm, 0), 1, norm);
  return emit::Cast(n, emit::Div(n, x, divisor), n.input(0)->type.dtype);
}

Value* MeanVarianceNormalization(NodeContext& n) {
  constexpr double kEpsilon = 1e-9;
  Value* x = emit::Widen(n, n.input(0));
  emit::Axes axes = n.Has("axes") ? n.GetInts("axes") : emit::Axes{0, 2, 3};
  const bool is_old = n.version() < 9;
  if (is_old && n.GetBool("across_channels", false)) axes = {0, 1, 2, 3};
  Value* centered = emit::Sub(n, x, emit::Mean(n, x, axes, /*keep_dims=*/true));
  if (is_old && !n.GetBool("normalize_variance", true)) {
    return emit::Cast(n, centered, n.input(0)->type.dtype);
  }
  Value* deviation =
      n.Emit(ir::Sqrt{}, {MeanSquare(n, centered, axes, /*keep_dims=*/true)});
  return emit::Cast(n,
                    emit::Div(n, centered, emit::Add(n, deviation, kEpsilon)),
                    n.input(0)->type.dtype);
}

// The sums over neighbouring channels are a pool over [N, 1, C, rest].
Value* Lrn(NodeContext& n) {
  const int64_t size = n.GetInt("size");
  if (size < 1)
    return n.Invalid("attribute \"size\" must be positive, got ", size);
  Value* input = n.input(0);
  Value* x =
      emit::Reshape(n, emit::Widen(n, input),
                    {emit::Extent(n, input, 0), 1, emit::Extent(n, input, 1),
                     emit::Count(n, input, 2)});
  Value* mean = n.Emit(
      ir::AveragePool{.size = {size, 1},
                      .window = {.pads = {(size - 1) / 2, 0, size / 2, 0}},
                      .count_padding = true},
      {emit::Mul(n, x, x)});
  Value* base = emit::Add(n, emit::Mul(n, mean, n.GetFloat("alpha", 1e-4f)),
                          n.GetFloat("bias", 1));
  return ShapedLike(
      n, emit::Mul(n, x, emit::Pow(n, base, -n.GetFloat("beta", 0.75))), input);
}

// Applies `along(x, axis)` as the softmax operators of `opset` do.
Value* OverSoftmaxAxes(NodeContext& n, Value* x, int64_t axis, int64_t opset,
                       auto along) {
  if (opset >= 13 || axis == -1) return along(x, axis);
  if (x->type.shape &&
      n.ResolveAxis(axis, x->type.rank()) == x->type.rank() - 1) {
    return along(x, axis);
  }
  Value* rows = emit::Reshape(
      n, x, {emit::Count(n, x, 0, axis), emit::Count(n, x, axis)});
  return emit::Reshape(n, along(rows, 1), {emit::Shape(n, x)});
}

int64_t GetSoftmaxAxis(NodeContext& n) {
  return n.GetInt("axis", n.version() >= 13 ? -1 : 1);
}

template <bool kLog>
Value* Softmax(NodeContext& n) {
  return SoftmaxOf(n, n.input(0), GetSoftmaxAxis(n), n.version(), kLog);
}

// x, followed by -inf along `axis` if that may be empty.
Value* NeverEmpty(NodeContext& n, Value* x, int64_t axis) {
  if (Differ(x->type.dim(axis), 0)) return x;
  const int64_t rank = n.RankOf(x);
  if (rank == 0) return x;
  std::vector<int64_t> pads(2 * rank);
  pads[rank + n.ResolveAxis(axis, rank)] = 1;
  return n.Emit(ir::Pad{},
                {x, n.Ints(pads), n.Scalar(x->type.dtype, -INFINITY)});
}

Value* Hardmax(NodeContext& n) {
  return OverSoftmaxAxes(
      n, n.input(0), GetSoftmaxAxis(n), n.version(),
      [&](Value* x, int64_t axis) {
        Value* best = emit::Unsqueeze(
            n, n.Emit(ir::ArgMax{axis}, {NeverEmpty(n, x, axis)}), {axis});
        Value* positions = emit::AlongAxis(
            n, emit::Iota(n, emit::Extent(n, x, axis)), axis, n.RankOf(x));
        // A vector holds twice as many positions in float32, where that is
        // exact.
        const ir::Dim extent = x->type.dim(axis);
        const DataType type = extent.is_constant() && extent.value() <= 1 << 24
                                  ? DT_FLOAT
                                  : DT_INT64;
        Value* is_best = emit::Equal(n, emit::Cast(n, positions, type),
                                     emit::Cast(n, best, type));
        return emit::Cast(n, is_best, x->type.dtype);
      });
}

}  // namespace

Value* SoftmaxOf(NodeContext& n, Value* x, int64_t axis, int64_t opset,
                 bool log) {
  return OverSoftmaxAxes(n, x, axis, opset, [&](Value* rows, int64_t along) {
    return n.Emit(ir::Softmax{.axis = along, .log = log}, {rows});
  });
}

Value* Normalize(NodeContext& n, Value* x, Value* scale, Value* bias,
                 int64_t axis, double epsilon, bool centered) {
  const Values in = InCommonType(n, {x, scale, bias});
  Value* y = centered ? n.Emit(ir::LayerNorm{axis, epsilon}, in)
                      : n.Emit(ir::RmsNorm{axis, epsilon}, in);
  return emit::Cast(n, y, x->type.dtype);
}

Value* AddBias(NodeContext& n, Value* x, Value* bias) {
  return bias != nullptr ? emit::Add(n, x, bias) : x;
}

void AddNormalization(Bridge& bridge) {
  bridge.Add("BatchNormalization", BatchNormalization);
  bridge.Add("GroupNormalization", GroupNormalization);
  bridge.Add("Hardmax", Hardmax);
  bridge.Add("InstanceNormalization", InstanceNormalization);
  bridge.Add("LRN", Lrn);
  bridge.Add("LayerNormalization", LayerNormalization<true>);
  bridge.Add("LogSoftmax", Softmax<true>);
  bridge.Add("LpNormalization", LpNormalization);
  bridge.Add("MeanVarianceNormalization", MeanVarianceNormalization);
  bridge.Add("RMSNormalization", LayerNormalization<false>);
  // ONNX Runtime's optimiser writes this one into the default domain.
  bridge.Add("SimplifiedLayerNormalization", LayerNormalization<false>);
  bridge.Add("Softmax", Softmax<false>);
}

}  // namespace ge::onnx
