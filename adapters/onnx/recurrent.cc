#include "ir/ops/recurrent.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <vector>

#include "absl/strings/match.h"
#include "adapters/onnx/layers.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

using Cell = ir::Recurrent::Cell;

struct Activation {
  std::string_view name;
  int parameters;  // None, alpha, or alpha and beta.
  double alpha = 1;
  double beta = 0;
};

constexpr std::array<Activation, 11> kActivations = {{
    {"Affine", 2},
    {"Elu", 1},
    {"HardSigmoid", 2, 0.2f, 0.5},
    {"LeakyRelu", 1, 0.01f},
    {"Relu", 0},
    {"ScaledTanh", 2, 1, 1},
    {"Sigmoid", 0},
    {"Softplus", 0},
    {"Softsign", 0},
    {"Tanh", 0},
    {"ThresholdedRelu", 1},
}};

Value* Apply(ir::Builder& b, const Activation& activation, Value* x) {
  const auto& [name, parameters, alpha, beta] = activation;
  if (name == "Affine") return emit::Add(b, emit::Mul(b, x, alpha), beta);
  if (name == "ScaledTanh") {
    return emit::Mul(b, b.Emit(ir::Tanh{}, {emit::Mul(b, x, beta)}), alpha);
  }
  // The others are operators too.
  ForeignNode node = {.type = std::string(name),
                      .version = kNewestOpset,
                      .inputs = {x},
                      .outputs = {{"y"}}};
  if (parameters > 0) node.attributes.emplace_back("alpha", alpha);
  if (parameters > 1) node.attributes.emplace_back("beta", beta);
  bool has_gaps = false;
  const absl::StatusOr<Values> y =
      OnnxBridge().Lower(node, b.graph(), has_gaps);
  return y.ok() ? y->front() : b.Fail(y.status());
}

// Hands out the node's activations in order, each with the parameters it takes.
class ActivationReader {
 public:
  explicit ActivationReader(NodeContext& n)
      : n_(n),
        names_(n.GetStrings("activations")),
        alphas_(n.GetFloats("activation_alpha")),
        betas_(n.GetFloats("activation_beta")) {}

  // Null if it is just `usual`. `clip`, unless 0, bounds its argument.
  ir::GraphPtr Next(std::string_view usual, double clip) {
    const Activation activation = Take(usual);
    if (activation.name == usual && clip == 0) return nullptr;
    auto graph = std::make_shared<ir::Graph>();
    ir::Builder b(*graph);
    Value* x = graph->AddInput(
        "x", ir::ValueType::Tensor(DT_DOUBLE, ir::Dims{ir::Dim()}));
    if (clip != 0) x = b.Emit(ir::Clip{.min = -clip, .max = clip}, {x});
    graph->AddOutput("y", Apply(b, activation, x));
    Require(n_, b.status());
    return graph;
  }

 private:
  template <typename T>
  static void TakeFirst(std::vector<T>& list, T& value) {
    if (list.empty()) return;
    value = list.front();
    list.erase(list.begin());
  }

  Activation Take(std::string_view usual) {
    if (names_.empty() && n_.Has("activations")) {
      n_.Invalid("attribute \"activations\" has too few entries");
    }
    std::string name(usual);
    TakeFirst(names_, name);
    const auto* found =
        std::ranges::find_if(kActivations, [&](const Activation& known) {
          return absl::EqualsIgnoreCase(ToAbsl(known.name), name);
        });
    if (found == kActivations.end()) {
      n_.Refuse("the activation ", Quoted(name), " is not supported");
      return kActivations[0];
    }
    Activation activation = *found;
    if (activation.parameters > 0) TakeFirst(alphas_, activation.alpha);
    if (activation.parameters > 1) TakeFirst(betas_, activation.beta);
    return activation;
  }

  NodeContext& n_;
  std::vector<std::string> names_;
  std::vector<double> alphas_;
  std::vector<double> betas_;
};

ir::Recurrent GetDirection(NodeContext& n, Cell cell, bool reverse,
                           ActivationReader& activations) {
  const double clip = n.GetFloat("clip", 0);
  ir::Recurrent op = {.cell = cell, .reverse = reverse};
  if (cell != Cell::kSimple)
    op.gate_activation = activations.Next("Sigmoid", clip);
  op.candidate_activation = activations.Next("Tanh", clip);
  if (cell == Cell::kGru)
    op.reset_after = n.GetInt("linear_before_reset", 0) != 0;
  if (cell == Cell::kLstm) {
    op.cell_activation = activations.Next("Tanh", 0);
    op.coupled = n.GetBool("input_forget", false);
  }
  return op;
}

// Runs direction `index` over x, [T, B, I]. States have the directions at
// `state_axis`.
Values EmitDirection(NodeContext& n, const ir::Recurrent& op, Value* x,
                     int64_t index, int64_t state_axis) {
  const auto part_of = [&](size_t input, int64_t axis = 0) {
    return n.has_input(input) ? emit::Gather(n, n.input(input), index, axis)
                              : nullptr;
  };
  const bool lstm = op.cell == Cell::kLstm;
  Value* units = emit::Extent(n, n.input(2), 2);
  Value* projected = n.Emit(ir::MatMul{.transpose_b = true}, {x, part_of(1)});
  Value* extra = lstm ? part_of(7) : nullptr;
  if (n.has_input(3)) {
    Values biases = emit::Split(n, part_of(3), 0, 2);
    if (op.reset_after) {
      const Values gates = emit::Split(n, biases[1], 0, 3);
      extra = gates[2];
      biases[1] = emit::Concat(
          n, {gates[0], gates[1], emit::Full(n, x->type.dtype, {units}, 0)}, 0);
    }
    projected = emit::Add(n, projected, emit::Add(n, biases[0], biases[1]));
  }
  Value* hidden =
      n.has_input(5)
          ? part_of(5, state_axis)
          : emit::Full(n, x->type.dtype, {emit::Extent(n, x, 1), units}, 0);
  return n.EmitAll(ir::MakeOp(op),
                   {projected, part_of(2), hidden, n.optional_input(4),
                    lstm ? part_of(6, state_axis) : nullptr, extra});
}

template <Cell kCell>
Values RecurrentLayer(NodeContext& n) {
  enum Direction { kForward, kReverse, kBoth };
  const int direction =
      n.GetChoice("direction", {"forward", "reverse", "bidirectional"});
  const int64_t count = direction == kBoth ? 2 : 1;
  const bool batch_first = n.GetBool("layout", false);
  const int64_t state_axis = batch_first ? 1 : 0;
  const ir::ValueType& weights = n.input(2)->type;
  const ir::Dim units =
      n.Has("hidden_size") ? n.GetInt("hidden_size") : ir::Dim();
  Require(n, ir::RequireShape(weights, {count, ir::Dim(), units}, "input R"));
  Require(n, ir::RequireShape(n.input(1)->type,
                              {count, weights.dim(1), ir::Dim()}, "input W"));

  Value* x =
      batch_first ? emit::Transpose(n, n.input(0), {1, 0, 2}) : n.input(0);
  ActivationReader activations(n);
  std::vector<Values> parts(kCell == Cell::kLstm ? 3 : 2);
  for (int64_t i = 0; i < count; ++i) {
    const ir::Recurrent op =
        GetDirection(n, kCell, direction == kReverse || i == 1, activations);
    const Values results = EmitDirection(n, op, x, i, state_axis);
    if (!n.ok()) return results;
    for (size_t j = 0; j < parts.size(); ++j) {
      parts[j].push_back(
          emit::Unsqueeze(n, results[j], {j == 0 ? 1 : state_axis}));
    }
  }
  Values outputs = {emit::Concat(n, parts[0], 1)};
  if (batch_first) outputs[0] = emit::Transpose(n, outputs[0], {2, 0, 1, 3});
  for (size_t j = 1; j < parts.size(); ++j)
    outputs.push_back(emit::Concat(n, parts[j], state_axis));
  return outputs;
}

}  // namespace

void AddRecurrent(Bridge& bridge) {
  bridge.Add("GRU", RecurrentLayer<Cell::kGru>);
  bridge.Add("LSTM", RecurrentLayer<Cell::kLstm>);
  bridge.Add("RNN", RecurrentLayer<Cell::kSimple>);
}

}  // namespace ge::onnx
