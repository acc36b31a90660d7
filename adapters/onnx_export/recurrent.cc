// Recurrent layers. ONNX's operators also project the input, so each takes back
// the product and the bias before it.

#include "ir/ops/recurrent.h"

#include <optional>
#include <string>
#include <vector>

#include "adapters/onnx_export/rules.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/passes/pattern.h"

namespace ge::onnx_export {
namespace {

using Cell = ir::Recurrent::Cell;
using ir::Is;

struct Activation {
  std::string name;
  std::vector<double> parameters;  // None, alpha, or alpha and beta.
  double clip = 0;                 // Unless 0, it bounds the argument.
};

// The activation that makes `y` of `x`, which this sets.
std::optional<Activation> MatchActivation(Value* y, Value*& x) {
  double a = 0;
  double b = 0;
  ir::Node* node = nullptr;
  if (Matches(
          y, ir::OneOf({Is<ir::Relu>({&x}, &node), Is<ir::Sigmoid>({&x}, &node),
                        Is<ir::Softplus>({&x}, &node),
                        Is<ir::Tanh>({&x}, &node)}))) {
    return Activation{std::string(node->op().name())};
  }
  if (Matches(y, Is<ir::LeakyRelu>({&x}, &node))) {
    return Activation{"LeakyRelu", {node->As<ir::LeakyRelu>()->slope}};
  }
  if (Matches(y, Is<ir::HardSigmoid>({&x}, &node))) {
    const auto [slope, offset] = *node->As<ir::HardSigmoid>();
    return Activation{"HardSigmoid", {slope, offset}};
  }
  if (Matches(y, Is<ir::Add>({Is<ir::Mul>({&x, &a}), &b}))) {
    return Activation{"Affine", {a, b}};
  }
  if (Matches(y, Is<ir::Mul>({Is<ir::Tanh>({Is<ir::Mul>({&x, &b})}), &a}))) {
    return Activation{"ScaledTanh", {a, b}};
  }
  if (Matches(y, Is<ir::Div>({&x, Is<ir::Add>({Is<ir::Abs>({&x}), 1.0})}))) {
    return Activation{"Softsign"};
  }
  if (Matches(y, Is<ir::Where>({Is<ir::Less>({&a, &x}), &x, 0.0}))) {
    return Activation{"ThresholdedRelu", {a}};
  }
  if (Matches(
          y, Is<ir::Where>(
                 {Is<ir::Less>({0.0, &x}), &x,
                  Is<ir::Mul>({Is<ir::Sub>({Is<ir::Exp>({&x}), 1.0}), &a})}))) {
    return Activation{"Elu", {a}};
  }
  return std::nullopt;
}

Activation ReadActivation(Context& n, const ir::GraphPtr& graph,
                          const std::string& usual) {
  if (!graph) return {usual};
  Value* x = nullptr;
  std::optional<Activation> activation =
      MatchActivation(graph->outputs()[0].value, x);
  if (activation && x->producer()) {
    const auto* clip = x->producer()->As<ir::Clip>();
    if (clip && clip->max > 0 && clip->min == -clip->max) {
      activation->clip = clip->max;
      x = x->producer()->operand(0);
    }
  }
  if (activation && x->is_input()) return *activation;
  n.Refuse("an activation is none of those that ONNX has for such a layer");
  return {usual};
}

void SetActivations(Context& n, const ir::Recurrent& op,
                    OperatorBuilder& layer) {
  if (!op.gate_activation && !op.candidate_activation && !op.cell_activation) {
    return;
  }
  std::vector<Activation> all;
  if (op.cell != Cell::kSimple) {
    all.push_back(ReadActivation(n, op.gate_activation, "Sigmoid"));
  }
  all.push_back(ReadActivation(n, op.candidate_activation, "Tanh"));
  const double clip = all.back().clip;
  if (op.cell == Cell::kLstm) {
    all.push_back(ReadActivation(n, op.cell_activation, "Tanh"));
  }
  if (all[0].clip != clip || (op.cell == Cell::kLstm && all[2].clip != 0)) {
    n.Refuse("ONNX clips the gates and the candidate alike, and nothing else");
  }
  std::vector<std::string> names;
  std::vector<double> alphas;
  std::vector<double> betas;
  for (const auto& [name, parameters, unused] : all) {
    names.push_back(name);
    if (!parameters.empty()) alphas.push_back(parameters[0]);
    if (parameters.size() > 1) betas.push_back(parameters[1]);
  }
  layer.Strings("activations", names);
  if (!alphas.empty()) layer.Floats("activation_alpha", alphas);
  if (!betas.empty()) layer.Floats("activation_beta", betas);
  if (clip != 0) layer.Float("clip", clip);
}

// The first operand of a Recurrent node, as `x * weights^T + bias`.
struct InputProjection {
  Value* x = nullptr;
  Value* weights = nullptr;
  Value* bias = nullptr;  // May be null.
};

// Where there is no such product, the weights are the identity.
InputProjection FindProjection(Context& n, Value* width) {
  InputProjection found;
  ir::Node* product = nullptr;
  Value* projected = n.operand(0);
  if (Matches(projected,
              ir::OneOf({Is<ir::MatMul>({&found.x, &found.weights}, &product),
                         Is<ir::Add>({Is<ir::MatMul>({&found.x, &found.weights},
                                                     &product),
                                      &found.bias})})) &&
      found.x->type.rank() == 3 && found.weights->type.rank() == 2 &&
      !product->As<ir::MatMul>()->transpose_a &&
      product->result()->type.dim(2) == projected->type.dim(2) &&
      (!found.bias || (found.bias->type.rank() == 1 &&
                       found.bias->type.dim(0) == projected->type.dim(2)))) {
    if (!product->As<ir::MatMul>()->transpose_b) {
      found.weights = emit::Transpose(n, found.weights, {1, 0});
    }
    return found;
  }
  Value* all = emit::Iota(n, width);
  return {projected,
          n.As(n.dtype(), emit::Equal(n, emit::Unsqueeze(n, all, {1}), all))};
}

// That of the input's product, and then that of the recurrent one.
Value* JoinBiases(Context& n, Value* bias, Value* candidate_bias,
                  int64_t width) {
  if (!bias && !candidate_bias) return nullptr;
  const auto zeros = [&](int64_t count) {
    return emit::Full(n, n.dtype(), {count}, 0);
  };
  Values parts = {bias ? bias : zeros(width),
                  zeros(candidate_bias ? width / 3 * 2 : width)};
  if (candidate_bias) parts.push_back(candidate_bias);
  return emit::Concat(n, parts, 0);
}

Values LowerRecurrent(Context& n) {
  enum Operand { kWeights = 1, kHidden, kLengths, kCellState, kExtra };
  const auto& op = n.op<ir::Recurrent>();
  const bool is_lstm = op.cell == Cell::kLstm;
  const bool is_gru = op.cell == Cell::kGru;
  const int64_t units = n.operand(kWeights)->type.dim(1).value();
  if (units < 1) return {n.Refuse("the number of units must be fixed")};
  const int64_t width = op.gates() * units;
  const auto [x, weights, bias] = FindProjection(n, n.Int(width));
  // ONNX's tensors have an axis for the directions.
  const auto directed = [&](Value* value) {
    return value ? emit::Unsqueeze(n, value, {0}) : nullptr;
  };
  Value* extra = n.operand(kExtra);
  OperatorBuilder layer =
      n.Onnx(is_lstm ? "LSTM" : (is_gru ? "GRU" : "RNN"),
             {x, directed(weights), directed(n.operand(kWeights)),
              directed(JoinBiases(n, bias, is_gru ? extra : nullptr, width)),
              n.As(DT_INT32, n.operand(kLengths)), directed(n.operand(kHidden)),
              directed(is_lstm ? n.operand(kCellState) : nullptr),
              directed(is_lstm ? extra : nullptr)});
  layer.Int("hidden_size", units);
  if (op.reverse) layer.String("direction", "reverse");
  if (is_gru) layer.Int("linear_before_reset", op.reset_after);
  if (is_lstm && op.coupled) layer.Int("input_forget", 1);
  SetActivations(n, op, layer);
  Values results =
      layer.EmitAll(ir::Types(n.node().results().size(), {.dtype = n.dtype()}));
  for (size_t i = 0; i < results.size(); ++i) {
    results[i] = emit::Squeeze(n, results[i], {i == 0 ? 1 : 0});
  }
  return results;
}

}  // namespace

void AddRecurrentRules(Rules& rules) {
  rules.Add({"Recurrent"}, LowerRecurrent, kFloats);
}

}  // namespace ge::onnx_export
