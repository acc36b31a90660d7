#include "ir/ops/activations.h"

#include <limits>

#include "adapters/onnx/operators.h"

namespace ge::onnx {
namespace {

constexpr double kInfinity = std::numeric_limits<double>::infinity();

Value* LeakyRelu(NodeContext& n) {
  return n.Emit(ir::LeakyRelu{n.GetFloat("alpha", 0.01f)}, {n.input(0)});
}

Value* PRelu(NodeContext& n) {
  Value* x = n.input(0);
  Value* slope = n.input(1);
  const std::optional<double> single = KnownFloat(slope);
  if (single && IsFloat(x->type.dtype) &&
      slope->type.rank() <= x->type.rank()) {
    return n.Emit(ir::LeakyRelu{*single}, {x});
  }
  if (n.version() < 7 && slope->type.rank() == 1) {  // One for each channel.
    slope = emit::AlongAxis(n, slope, 1, n.RankOf(x));
  }
  return emit::Where(n, emit::Less(n, x, 0), emit::Mul(n, x, slope), x);
}

Value* Clip(NodeContext& n) {
  Value* x = n.input(0);
  if (n.version() < 11) {
    return n.Emit(ir::Clip{.min = n.GetFloat("min", -kInfinity),
                           .max = n.GetFloat("max", kInfinity)},
                  {x});
  }
  return ClipBetween(n, x, n.optional_input(1), n.optional_input(2));
}

// x where that is positive, and alpha * (exp(exponent) - 1) elsewhere.
Value* ExponentialUnit(NodeContext& n, Value* x, Value* exponent,
                       double alpha) {
  Value* power = n.Emit(ir::Exp{}, {emit::Widen(n, exponent)});
  Value* tail = emit::Mul(n, emit::Sub(n, power, 1), alpha);
  return emit::Where(n, emit::Less(n, 0, x), x,
                     emit::Cast(n, tail, x->type.dtype));
}

Value* Elu(NodeContext& n) {
  return ExponentialUnit(n, n.input(0), n.input(0), n.GetFloat("alpha", 1));
}

Value* Celu(NodeContext& n) {
  const double alpha = n.GetFloat("alpha", 1);
  return ExponentialUnit(n, n.input(0), emit::Div(n, n.input(0), alpha), alpha);
}

Value* Selu(NodeContext& n) {
  const bool old = n.version() < 6;
  const double alpha = n.GetFloat("alpha", old ? 1.6732f : 1.67326319f);
  const double gamma = n.GetFloat("gamma", old ? 1.0507f : 1.05070102f);
  return emit::Mul(n, ExponentialUnit(n, n.input(0), n.input(0), alpha), gamma);
}

Value* ThresholdedRelu(NodeContext& n) {
  Value* x = n.input(0);
  return emit::Where(n, emit::Less(n, n.GetFloat("alpha", 1), x), x, 0);
}

Value* Shrink(NodeContext& n) {
  const DataType dtype = n.input(0)->type.dtype;
  Value* x = emit::Cast(n, n.input(0), IsFloat(dtype) ? dtype : DT_DOUBLE);
  const double bias = n.GetFloat("bias", 0);
  const double lambda = n.GetFloat("lambd", 0.5);
  Value* above =
      emit::Where(n, emit::Less(n, lambda, x), emit::Sub(n, x, bias), 0);
  Value* y =
      emit::Where(n, emit::Less(n, x, -lambda), emit::Add(n, x, bias), above);
  return emit::Cast(n, y, dtype);
}

Value* HardSigmoid(NodeContext& n) {
  return n.Emit(ir::HardSigmoid{.slope = n.GetFloat("alpha", 0.2f),
                                .offset = n.GetFloat("beta", 0.5)},
                {n.input(0)});
}

Value* Gelu(NodeContext& n) {
  const bool tanh = n.GetChoice("approximate", {"none", "tanh"}) == 1;
  return n.Emit(ir::Gelu{.approximate = tanh}, {n.input(0)});
}

Value* Swish(NodeContext& n) {
  return SwishOf(n, n.input(0), n.GetFloat("alpha", 1));
}

Value* Mish(NodeContext& n) {
  return emit::Mul(n, n.input(0),
                   n.Emit(ir::Tanh{}, {Direct<ir::Softplus>(n)}));
}

Value* Softsign(NodeContext& n) {
  return emit::Div(n, n.input(0), emit::Add(n, Direct<ir::Abs>(n), 1));
}

}  // namespace

void AddActivations(Bridge& bridge) {
  bridge.Add("Celu", Celu);
  bridge.Add("Clip", Clip);
  bridge.Add("Elu", Elu);
  bridge.Add("Gelu", Gelu);
  bridge.Add("HardSigmoid", HardSigmoid);
  bridge.Add("HardSwish", Direct<ir::HardSwish>);
  bridge.Add("LeakyRelu", LeakyRelu);
  bridge.Add("Mish", Mish);
  bridge.Add("PRelu", PRelu);
  bridge.Add("Relu", Direct<ir::Relu>);
  bridge.Add("Selu", Selu);
  bridge.Add("Shrink", Shrink);
  bridge.Add("Sigmoid", Direct<ir::Sigmoid>);
  bridge.Add("Softplus", Direct<ir::Softplus>);
  bridge.Add("Softsign", Softsign);
  bridge.Add("Swish", Swish);
  bridge.Add("ThresholdedRelu", ThresholdedRelu);
}

}  // namespace ge::onnx
