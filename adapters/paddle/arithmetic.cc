#include <cmath>
#include <limits>
#include <utility>

#include "adapters/paddle/operators.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/normalization.h"
#include "ir/ops/numerics.h"
#include "ir/ops/reductions.h"
#include "ir/ops/searching.h"

// Elementwise operators, products, normalisations and reductions.
namespace ge::paddle {
namespace {

template <typename Op>
Value* Direct(NodeContext& n) {
  return n.Emit(Op{}, n.inputs());
}

// The two inputs, ready for NumPy's broadcasting. A legacy `axis` is where the
// one of lower rank starts among the axes of the other.
Values Aligned(NodeContext& n) {
  Values operands = {n.input(0), n.input(1)};
  const int64_t axis = n.GetInt("axis", -1);
  if (axis == -1) return operands;
  const int64_t x_rank = n.RankOf(operands[0]);
  const int64_t y_rank = n.RankOf(operands[1]);
  const auto [low, high] = std::minmax(x_rank, y_rank);
  if (low == high || low == 0) return operands;
  Value*& lower = operands[x_rank < y_rank ? 0 : 1];
  const int64_t room = high - n.ResolveAxis(axis, high);
  // Axes that stick out must be 1.
  lower = emit::Squeeze(n, lower, emit::AxisRange(room, low));
  lower = emit::Unsqueeze(n, lower, emit::AxisRange(low, room));
  return operands;
}

template <typename Op>
Value* Binary(NodeContext& n) {
  return n.Emit(Op{}, Aligned(n));
}

template <typename Op>
Value* Reversed(NodeContext& n) {
  const Values operands = Aligned(n);
  return n.Emit(Op{}, {operands[1], operands[0]});
}

Value* NotEqual(NodeContext& n) {
  return n.Emit(ir::Not{}, {Binary<ir::Equal>(n)});
}

Value* FloorDivide(NodeContext& n) {
  const Values in = Aligned(n);
  if (IsFloat(in[0]->type.dtype)) {
    return n.Emit(ir::Floor{}, {emit::Div(n, in[0], in[1])});
  }
  return emit::Div(n, emit::Sub(n, in[0], emit::Mod(n, in[0], in[1])), in[1]);
}

// A logical shift to the right fills with zeros, as that of an unsigned number.
template <bool kLeft>
Value* Shift(NodeContext& n) {
  const DataType dtype = n.input(0)->type.dtype;
  DataType shifted = dtype;
  if (!n.GetBool("is_arithmetic", true)) {
    shifted = ParseDataType(StrCat("u", BitWidth(dtype))).value_or(dtype);
  }
  Value* y = n.Emit(ir::Shift{kLeft}, {emit::Cast(n, n.input(0), shifted),
                                       emit::Cast(n, n.input(1), shifted)});
  return emit::Cast(n, y, dtype);
}

Value* AddAll(NodeContext& n) {
  Value* sum = n.input(0);
  for (Value* term : n.inputs(1)) sum = emit::Add(n, sum, term);
  return sum;
}

Value* Scale(NodeContext& n) {
  Value* x = n.input(0);
  Value* scale = NumberOf(n, 1, "scale", x->type.dtype, 1);
  const double bias = n.GetFloat("bias", 0);
  const bool bias_after = n.GetBool("bias_after_scale", true);
  if (bias != 0 && !bias_after) x = emit::Add(n, x, bias);
  if (KnownFloat(scale) != 1) x = emit::Mul(n, x, scale);
  return bias != 0 && bias_after ? emit::Add(n, x, bias) : x;
}

Value* Increment(NodeContext& n) {
  return emit::Add(n, n.input(0), n.GetFloat(Either(n, "step", "value"), 1));
}

Value* Pow(NodeContext& n) {
  Value* x = n.input(0);
  return emit::Pow(n, x,
                   NumberOf(n, 1, Either(n, "factor", "y"), x->type.dtype, 1));
}

Value* Square(NodeContext& n) { return emit::Mul(n, n.input(0), n.input(0)); }

Value* Reciprocal(NodeContext& n) { return emit::Div(n, 1, n.input(0)); }

Value* ReciprocalRoot(NodeContext& n) {
  return emit::Div(n, 1, Direct<ir::Sqrt>(n));
}

Value* Clip(NodeContext& n) {
  constexpr double kInfinity = std::numeric_limits<double>::infinity();
  Value* x = n.input(0);
  return ClipBetween(n, x, NumberOf(n, 1, "min", x->type.dtype, -kInfinity),
                     NumberOf(n, 2, "max", x->type.dtype, kInfinity));
}

Value* Cast(NodeContext& n) {
  return emit::StrictCast(n, n.input(0),
                          GetDataType(n, Either(n, "out_dtype", "dtype")));
}

Value* Relu6(NodeContext& n) {
  return n.Emit(ir::Clip{.min = 0, .max = n.GetFloat("threshold", 6)},
                {n.input(0)});
}

Value* HardSwish(NodeContext& n) {
  Value* x = n.input(0);
  const double offset = n.GetFloat("offset", 3);
  const double threshold = n.GetFloat("threshold", 6);
  const double scale = n.GetFloat("scale", 6);
  if (offset == 3 && threshold == 6 && scale == 6) {
    return n.Emit(ir::HardSwish{}, {x});
  }
  Value* gate =
      n.Emit(ir::Clip{.min = 0, .max = threshold}, {emit::Add(n, x, offset)});
  return emit::Div(n, emit::Mul(n, x, gate), scale);
}

Value* HardSigmoid(NodeContext& n) {
  return n.Emit(ir::HardSigmoid{.slope = n.GetFloat("slope", 0.2f),
                                .offset = n.GetFloat("offset", 0.5)},
                {n.input(0)});
}

Value* Swish(NodeContext& n) {
  return SwishOf(n, n.input(0), n.GetFloat("beta", 1));
}

// x itself where beta * x is above the threshold.
Value* SoftplusOf(NodeContext& n, double beta, double threshold) {
  Value* x = n.input(0);
  Value* scaled = emit::Mul(n, x, beta);
  return emit::Where(n, emit::Less(n, threshold, scaled), x,
                     emit::Div(n, n.Emit(ir::Softplus{}, {scaled}), beta));
}

Value* Softplus(NodeContext& n) {
  return SoftplusOf(n, n.GetFloat("beta", 1), n.GetFloat("threshold", 20));
}

Value* Mish(NodeContext& n) {
  Value* soft =
      SoftplusOf(n, 1, n.GetFloat(Either(n, "threshold", "lambda"), 20));
  return emit::Mul(n, n.input(0), n.Emit(ir::Tanh{}, {soft}));
}

Value* Elu(NodeContext& n) {
  return EmitOnnx(n, "Elu", {n.input(0)}, {{"alpha", n.GetFloat("alpha", 1)}});
}

Value* Round(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t decimals = n.GetInt("decimals", 0);
  if (!IsFloat(x->type.dtype)) return x;
  if (decimals == 0) return n.Emit(ir::Round{}, {x});
  const double unit = std::pow(10, std::abs(static_cast<double>(decimals)));
  return decimals > 0
             ? emit::Div(n, n.Emit(ir::Round{}, {emit::Mul(n, x, unit)}), unit)
             : emit::Mul(n, n.Emit(ir::Round{}, {emit::Div(n, x, unit)}), unit);
}

Value* LeakyRelu(NodeContext& n) {
  const double slope = n.GetFloat(Either(n, "alpha", "negative_slope"), 0.02f);
  return n.Emit(ir::LeakyRelu{slope}, {n.input(0)});
}

Value* PRelu(NodeContext& n) {
  enum Mode { kAll, kChannel, kElement };
  Value* x = n.input(0);
  const int mode = n.GetChoice("mode", {"all", "channel", "element"});
  const bool channels_last = IsChannelsLast(n);
  Value* slope = n.input(1);
  if (const std::optional<double> single = KnownFloat(slope)) {
    return n.Emit(ir::LeakyRelu{*single}, {x});
  }
  slope =
      emit::Reshape(n, slope,
                    mode == kAll       ? emit::IntList{}
                    : mode == kChannel ? emit::IntList{-1}
                                       : emit::IntList{emit::Extents(n, x, 1)});
  if (mode == kChannel && !channels_last) {
    slope = emit::AlongAxis(n, slope, 1, n.RankOf(x));
  }
  return emit::Where(n, emit::Less(n, x, 0), emit::Mul(n, x, slope), x);
}

Value* Gelu(NodeContext& n) {
  return n.Emit(ir::Gelu{.approximate = n.GetBool("approximate", false)},
                {n.input(0)});
}

Value* Dropout(NodeContext& n) {
  Value* x = n.input(0);
  if (!n.GetBool("is_test", true)) return n.Refuse("it was saved for training");
  n.optional_input(1);
  n.Ignore("seed");
  n.Ignore("fix_seed");
  Value* rate = NumberOf(n, 2, "dropout_prob", x->type.dtype, 0.5);
  const bool scaled =
      n.GetChoice(Either(n, "dropout_implementation", "mode"),
                  {"downgrade_in_infer", "upscale_in_train"}) == 0;
  return scaled ? emit::Mul(n, x, Folded(n, emit::Sub(n, 1, rate))) : x;
}

Value* MatMul(NodeContext& n) {
  // A vector has nothing to transpose.
  const auto transposes = [&](size_t i, std::string_view oldest,
                              std::string_view legacy, std::string_view pir) {
    return n.GetBool(Either(n, Either(n, oldest, legacy), pir), false) &&
           n.input(i)->type.rank() != 1;
  };
  const ir::MatMul op = {
      .transpose_a = transposes(0, "transpose_X", "trans_x", "transpose_x"),
      .transpose_b = transposes(1, "transpose_Y", "trans_y", "transpose_y")};
  if (n.GetInt("head_number", 1) != 1) n.Refuse("heads are not supported");
  return ScaledProduct(n, op, n.input(0), n.input(1), n.GetFloat("alpha", 1));
}

// The legacy `mul`: a product of both inputs, folded into matrices.
Value* FoldedMatMul(NodeContext& n) {
  Value* x = n.input(0);
  Value* y = n.input(1);
  const int64_t x_axis = n.GetInt("x_num_col_dims", 1);
  const int64_t y_axis = n.GetInt("y_num_col_dims", 1);
  Value* product = n.Emit(
      ir::MatMul{}, {FoldToMatrix(n, x, x_axis), FoldToMatrix(n, y, y_axis)});
  return emit::Reshape(
      n, product,
      {emit::Extents(n, x, 0, x_axis), emit::Extents(n, y, y_axis)});
}

Value* BatchNorm(NodeContext& n) {
  n.Ignore("momentum");
  const bool is_test = n.GetBool("is_test", true);
  const bool is_trainable = n.GetBool("trainable_statistics", false);
  if (!n.GetBool("use_global_stats", false) && (!is_test || is_trainable)) {
    return n.Refuse("it uses the statistics of each batch, as in training");
  }
  const bool channels_last = IsChannelsLast(n);
  const int64_t rank = channels_last ? n.RankOf(n.input(0)) : 0;
  Value* mean = n.input(1);
  const auto input_or = [&](size_t i, double fill) {
    return n.has_input(i)
               ? n.input(i)
               : emit::Full(n, mean->type.dtype, {emit::Shape(n, mean)}, fill);
  };
  Value* y = n.Emit(ir::BatchNorm{n.GetFloat("epsilon", 1e-5f)},
                    {ToChannelsFirst(n, n.input(0), channels_last, rank),
                     input_or(3, 1), input_or(4, 0), mean, n.input(2)});
  return FromChannelsFirst(n, y, channels_last, rank);
}

Value* LayerNorm(NodeContext& n) {
  Value* x = n.input(0);
  const int64_t rank = n.RankOf(x);
  const int64_t axis = n.ResolveAxis(n.GetInt("begin_norm_axis", 1), rank);
  const auto unflattened = [&](Value* flat) {
    if (flat == nullptr || axis == rank - 1) return flat;
    return emit::Reshape(n, flat, {emit::Extents(n, x, axis)});
  };
  return n.Emit(
      ir::LayerNorm{.axis = axis, .epsilon = n.GetFloat("epsilon", 1e-5f)},
      {x, unflattened(n.optional_input(1)), unflattened(n.optional_input(2))});
}

template <bool kLog>
Value* Softmax(NodeContext& n) {
  IsChannelsLast(n);  // Old programs state a layout, to no effect.
  return n.Emit(ir::Softmax{.axis = n.GetInt("axis", -1), .log = kLog},
                {n.input(0)});
}

template <ir::Combiner kHow>
Value* Reduce(NodeContext& n) {
  Value* x = n.input(0);
  emit::Axes axes = FixedIntsOf(n, 1, Either(n, "dim", "axis"));
  if (n.GetBool("reduce_all", false) || axes.empty()) {
    axes = emit::AxisRange(0, n.RankOf(x));
  }
  DataType dtype = x->type.dtype;
  if (kHow == ir::Combiner::kSum && (dtype == DT_BOOL || dtype == DT_INT32)) {
    dtype = DT_INT64;
  }
  dtype = GetDataType(n, Either(n, "out_dtype", "dtype"), dtype);
  const bool keep_dims = n.GetBool(Either(n, "keep_dim", "keepdim"), false);
  return n.Emit(ir::Reduce<kHow>{.axes = axes, .keep_dims = keep_dims},
                {emit::Cast(n, x, dtype)});
}

template <bool kSmallest>
Value* ArgMax(NodeContext& n) {
  Value* x = n.input(0);
  int64_t axis = AxisOf(n, 1, 0);
  emit::Axes kept = {axis};
  if (n.GetBool("flatten", false)) {
    kept = emit::AxisRange(0, n.RankOf(x));
    x = emit::Reshape(n, x, {-1});
    axis = 0;
  }
  Value* y = n.Emit(ir::ArgMax{.axis = axis, .smallest = kSmallest}, {x});
  if (n.GetBool("keepdims", false)) y = emit::Unsqueeze(n, y, kept);
  return emit::Cast(n, y, GetDataType(n, "dtype", DT_INT64));
}

// Any with kMax, and all with kMin.
template <ir::Combiner kHow>
Value* ReduceTruth(NodeContext& n) {
  Value* x = emit::Cast(n, n.input(0), DT_BOOL);
  emit::Axes axes = FixedIntsOf(n, 1, Either(n, "dim", "axis"));
  if (n.GetBool("reduce_all", false) || axes.empty())
    axes = emit::AxisRange(0, n.RankOf(x));
  return n.Emit(ir::Reduce<kHow>{.axes = axes,
                                 .keep_dims = n.GetBool(
                                     Either(n, "keep_dim", "keepdim"), false)},
                {x});
}

Value* VectorNorm(NodeContext& n) {
  n.Ignore("epsilon");  // It serves the gradient.
  const double order = n.GetFloat("porder", 2);
  const bool keep_dims = n.GetBool("keepdim", false);
  Value* x = n.Emit(ir::Abs{}, {n.input(0)});
  emit::Axes axes = {n.GetInt("axis", -1)};
  if (n.GetBool("asvector", false)) axes = emit::AxisRange(0, n.RankOf(x));
  if (std::isinf(order)) {
    return order > 0
               ? n.Emit(ir::ReduceMax{.axes = axes, .keep_dims = keep_dims},
                        {x})
               : n.Emit(ir::ReduceMin{.axes = axes, .keep_dims = keep_dims},
                        {x});
  }
  if (order == 0) return emit::Sum(n, n.Emit(ir::Sign{}, {x}), axes, keep_dims);
  return emit::Pow(n, emit::Sum(n, emit::Pow(n, x, order), axes, keep_dims),
                   1 / order);
}

Value* CumulativeSum(NodeContext& n) {
  Value* x = n.input(0);
  int64_t axis = AxisOf(n, 1, -1);
  if (n.GetBool("flatten", false)) {
    x = emit::Reshape(n, x, {emit::Count(n, x)});
    axis = 0;
  }
  const ir::Cumulative op = {.exclusive = n.GetBool("exclusive", false),
                             .reverse = n.GetBool("reverse", false)};
  return n.Emit(op, {x, n.Int(axis)});
}

Values TopK(NodeContext& n) {
  n.Ignore("sorted");  // Sorted is one of the orders that it allows.
  Value* count =
      n.has_input(1) ? NumberOf(n, 1, "k", DT_INT64) : n.Int(n.GetInt("k", 1));
  const ir::TopK op = {.axis = n.GetInt("axis", -1),
                       .smallest = !n.GetBool("largest", true)};
  return n.EmitAll(ir::MakeOp(op), {n.input(0), count});
}

void AddBinaryOperators(Operators& operators) {
  const auto add = [&](std::string_view legacy, std::string_view pir,
                       Bridge::OneOutput lower) {
    operators.Add({legacy, pir, "X Y"}, lower);
  };
  add("elementwise_add", "add", Binary<ir::Add>);
  add("elementwise_sub", "subtract", Binary<ir::Sub>);
  add("elementwise_mul", "multiply", Binary<ir::Mul>);
  add("elementwise_div", "divide", Binary<ir::Div>);
  add("elementwise_floordiv", "floor_divide", FloorDivide);
  add("elementwise_mod", "remainder", Binary<ir::Mod>);
  add("elementwise_max", "maximum", Binary<ir::Max>);
  add("elementwise_min", "minimum", Binary<ir::Min>);
  add("elementwise_pow", "elementwise_pow", Binary<ir::Pow>);
  add("equal", "equal", Binary<ir::Equal>);
  add("not_equal", "not_equal", NotEqual);
  add("less_than", "less_than", Binary<ir::Less>);
  add("less_equal", "less_equal", Binary<ir::LessOrEqual>);
  add("greater_than", "greater_than", Reversed<ir::Less>);
  add("greater_equal", "greater_equal", Reversed<ir::LessOrEqual>);
  add("logical_and", "logical_and", Binary<ir::And>);
  add("logical_or", "logical_or", Binary<ir::Or>);
  add("logical_xor", "logical_xor", Binary<ir::Xor>);
  add("bitwise_and", "bitwise_and", Binary<ir::And>);
  add("bitwise_or", "bitwise_or", Binary<ir::Or>);
  add("bitwise_xor", "bitwise_xor", Binary<ir::Xor>);
  add("", "bitwise_left_shift", Shift<true>);
  add("", "bitwise_right_shift", Shift<false>);
  add("matmul matmul_v2 bmm", "matmul bmm", MatMul);
  add("mul", "", FoldedMatMul);
}

void AddUnaryOperators(Operators& operators) {
  const auto add = [&](std::string_view name, Bridge::OneOutput lower) {
    operators.Add({name, name}, lower);
  };
  add("abs", Direct<ir::Abs>);
  add("bitwise_not", Direct<ir::Not>);
  add("cast", Cast);
  add("ceil", Direct<ir::Ceil>);
  add("cos", Direct<ir::Cos>);
  add("elu", Elu);
  add("erf", Direct<ir::Erf>);
  add("exp", Direct<ir::Exp>);
  add("floor", Direct<ir::Floor>);
  add("gelu", Gelu);
  add("increment", Increment);
  add("leaky_relu", LeakyRelu);
  add("log", Direct<ir::Log>);
  add("log_softmax", Softmax<true>);
  add("logical_not", Direct<ir::Not>);
  add("mish", Mish);
  add("reciprocal", Reciprocal);
  add("relu", Direct<ir::Relu>);
  add("relu6", Relu6);
  add("round", Round);
  add("rsqrt", ReciprocalRoot);
  add("sigmoid", Direct<ir::Sigmoid>);
  add("silu", Direct<ir::Silu>);
  add("sin", Direct<ir::Sin>);
  add("softmax", Softmax<false>);
  add("softplus", Softplus);
  add("sqrt", Direct<ir::Sqrt>);
  add("square", Square);
  add("swish", Swish);
  add("tanh", Direct<ir::Tanh>);
}

}  // namespace

void AddArithmetic(Operators& operators) {
  using enum ir::Combiner;
  AddBinaryOperators(operators);
  AddUnaryOperators(operators);
  operators.Add({"arg_max", "argmax", "X axis"}, ArgMax<false>);
  operators.Add({"arg_min", "argmin", "X axis"}, ArgMax<true>);
  operators.Add({"batch_norm", "batch_norm", "X Mean Variance Scale Bias"},
                BatchNorm);
  operators.Add({"clip", "clip", "X Min Max"}, Clip);
  operators.Add({"cumsum", "cumsum", "X axis"}, CumulativeSum);
  operators.Add({"dropout", "dropout", "X Seed dropout_prob"}, Dropout);
  operators.Add({"hard_sigmoid", "hardsigmoid"}, HardSigmoid);
  operators.Add({"hard_swish", "hardswish"}, HardSwish);
  operators.Add({"layer_norm", "layer_norm", "X Scale Bias"}, LayerNorm);
  operators.Add({"p_norm", "p_norm"}, VectorNorm);
  operators.Add({"pow", "pow", "X FactorTensor"}, Pow);
  operators.Add({"prelu", "prelu", "X Alpha"}, PRelu);
  operators.Add({"reduce_all", "all"}, ReduceTruth<kMin>);
  operators.Add({"reduce_any", "any"}, ReduceTruth<kMax>);
  operators.Add({"reduce_max", "max", "X dim"}, Reduce<kMax>);
  operators.Add({"reduce_mean", "mean", "X dim"}, Reduce<kMean>);
  operators.Add({"reduce_min", "min", "X dim"}, Reduce<kMin>);
  operators.Add({"reduce_prod", "prod", "X dim"}, Reduce<kProduct>);
  operators.Add({"reduce_sum", "sum", "X dim"}, Reduce<kSum>);
  operators.Add({"scale", "scale", "X ScaleTensor"}, Scale);
  operators.Add({"sum", "add_n", "X*"}, AddAll);
  operators.Add({"top_k top_k_v2", "topk", "X K", "Out Indices"}, TopK);
  operators.Add({"where", "where", "Condition X Y"}, Direct<ir::Where>);
}

}  // namespace ge::paddle
