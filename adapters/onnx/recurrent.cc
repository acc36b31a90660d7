#include "ir/ops/recurrent.h"

#include <algorithm>
#include <array>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "absl/strings/match.h"
#include "adapters/onnx/layers.h"
#include "adapters/subgraph.h"
#include "ir/ops/activations.h"
#include "ir/ops/contractions.h"
#include "ir/ops/shape_rules.h"

namespace ge::onnx {
namespace {

using Cell = ir::Recurrent::Cell;

enum DirectionKind { kForward, kReverse, kBoth };

int GetDirectionKind(NodeContext& n) {
  return n.GetChoice("direction", {"forward", "reverse", "bidirectional"});
}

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

// `clip`, unless 0, bounds the argument.
Value* Apply(ir::Builder& b, const Activation& activation, Value* x,
             double clip) {
  const auto& [name, parameters, alpha, beta] = activation;
  if (clip != 0) x = b.Emit(ir::Clip{.min = -clip, .max = clip}, {x});
  ForeignAttributes attributes = {{"alpha", alpha}, {"beta", beta}};
  attributes.resize(parameters);
  return EmitOperator(b, name, {x}, std::move(attributes));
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
    graph->AddOutput("y", Apply(b, activation, x, clip));
    Require(n_, b.status());
    return graph;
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

 private:
  template <typename T>
  static void TakeFirst(std::vector<T>& list, T& value) {
    if (list.empty()) return;
    value = list.front();
    list.erase(list.begin());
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

// Runs each direction that the node has, and joins their results. The states
// have their directions at `state_axis`.
Values JoinDirections(
    NodeContext& n, int64_t state_axis,
    absl::FunctionRef<Values(int64_t index, bool reverse)> run) {
  const int direction = GetDirectionKind(n);
  std::vector<Values> parts;
  for (int64_t i = 0; i < (direction == kBoth ? 2 : 1); ++i) {
    const Values results = run(i, direction == kReverse || i == 1);
    if (!n.ok()) return results;
    parts.resize(results.size());
    for (size_t j = 0; j < parts.size(); ++j) {
      parts[j].push_back(
          emit::Unsqueeze(n, results[j], {j == 0 ? 1 : state_axis}));
    }
  }
  Values outputs;
  for (size_t j = 0; j < parts.size(); ++j) {
    outputs.push_back(emit::Concat(n, parts[j], j == 0 ? 1 : state_axis));
  }
  return outputs;
}

ir::Dim GetUnits(NodeContext& n) {
  return n.Has("hidden_size") ? n.GetInt("hidden_size") : ir::Dim();
}

template <Cell kCell>
Values RecurrentLayer(NodeContext& n) {
  const int64_t count = GetDirectionKind(n) == kBoth ? 2 : 1;
  const bool batch_first = n.GetBool("layout", false);
  const int64_t state_axis = batch_first ? 1 : 0;
  const ir::ValueType& weights = n.input(2)->type;
  Require(
      n, ir::RequireShape(weights, {count, ir::Dim(), GetUnits(n)}, "input R"));
  Require(n, ir::RequireShape(n.input(1)->type,
                              {count, weights.dim(1), ir::Dim()}, "input W"));

  Value* x =
      batch_first ? emit::Transpose(n, n.input(0), {1, 0, 2}) : n.input(0);
  ActivationReader activations(n);
  Values outputs =
      JoinDirections(n, state_axis, [&](int64_t index, bool reverse) {
        return EmitDirection(n, GetDirection(n, kCell, reverse, activations), x,
                             index, state_axis);
      });
  if (batch_first) outputs[0] = emit::Transpose(n, outputs[0], {2, 0, 1, 3});
  return outputs;
}

// One direction of a DynamicQuantizeLSTM. Each product quantises its input
// anew, which Recurrent does not do, so the steps are a Loop.
class QuantizedLstm {
 public:
  QuantizedLstm(NodeContext& n, int64_t index, ActivationReader& activations)
      : n_(n),
        index_(index),
        gate_(activations.Take("Sigmoid")),
        candidate_(activations.Take("Tanh")),
        output_(activations.Take("Tanh")),
        clip_(n.GetFloat("clip", 0)),
        coupled_(n.GetBool("input_forget", false)),
        recurrent_(WeightsAt(2, 10)),
        peepholes_(PartOf(7)) {}

  Values Emit(bool reverse) const {
    Value* x = n_.input(0);
    Value* projected = Product(n_, x, WeightsAt(1, 8));
    if (Value* bias = PartOf(3)) {
      const Values halves = emit::Split(n_, bias, 0, 2);
      projected = emit::Add(n_, projected, emit::Add(n_, halves[0], halves[1]));
    }
    Value* zeros = emit::Full(
        n_, x->type.dtype,
        {emit::Extent(n_, x, 1), emit::Extent(n_, n_.input(2), 1)}, 0);
    Value* steps = emit::Extent(n_, x, 0);
    Value* lengths =
        n_.has_input(4)
            ? emit::Unsqueeze(n_, emit::Cast(n_, n_.input(4), DT_INT64), {1})
            : nullptr;
    const LoopHeader header = {.limit = steps,
                               .state = {n_.has_input(5) ? PartOf(5) : zeros,
                                         n_.has_input(6) ? PartOf(6) : zeros}};
    Values results =
        EmitLoop(n_, header, [&](BodyBuilder& b, const Values& in) {
          Value* time =
              reverse ? emit::Sub(b, emit::Sub(b, b.Capture(steps), 1), in[0])
                      : in[0];
          auto [hidden, cell] = Step(
              b, emit::Gather(b, b.Capture(projected), time), in[1], in[2]);
          if (lengths == nullptr)
            return Values{b.Scalar(DT_BOOL, 1), hidden, cell, hidden};
          Value* counts = emit::Less(b, time, b.Capture(lengths));
          return Values{b.Scalar(DT_BOOL, 1),
                        emit::Where(b, counts, hidden, in[1]),
                        emit::Where(b, counts, cell, in[2]),
                        emit::Where(b, counts, hidden, 0)};
        });
    if (!n_.ok()) return results;
    Value* all = reverse ? emit::Slice(n_, results[2], 0, -1, INT64_MIN, -1)
                         : results[2];
    return {all, results[0], results[1]};
  }

 private:
  static Value* Product(ir::Builder& b, Value* x, const Values& weights) {
    return EmitOperator(b, "com.microsoft.DynamicQuantizeMatMul",
                        {x, weights[0], weights[1], weights[2]});
  }

  // A constant stays one, so that the body of the loop packs it once.
  Value* PartOf(size_t input) const {
    return n_.has_input(input)
               ? EntriesOf(n_, n_.input(input),
                           GetDirectionKind(n_) == kBoth ? 2 : 1)[index_]
               : nullptr;
  }

  Values WeightsAt(size_t matrix, size_t scale) const {
    Values parts = {PartOf(matrix), PartOf(scale), PartOf(scale + 1)};
    for (Value*& part : parts) {
      if (part == nullptr)
        part = n_.Invalid("the weights need scales and zero points");
    }
    return parts;
  }

  std::pair<Value*, Value*> Step(BodyBuilder& b, Value* x, Value* hidden,
                                 Value* cell) const {
    enum Gate { kInput, kOutput, kForget, kCandidate };
    Values weights;
    for (Value* part : recurrent_) weights.push_back(b.Capture(part));
    const Values gates =
        emit::Split(b, emit::Add(b, x, Product(b, hidden, weights)), 1, 4);
    const auto open = [&](Gate gate, Value* seen) {
      Value* sum = gates[gate];
      if (peepholes_ != nullptr) {
        sum = emit::Add(
            b, sum,
            emit::Mul(b, emit::Split(b, b.Capture(peepholes_), 0, 3)[gate],
                      seen));
      }
      return Apply(b, gate_, sum, clip_);
    };
    Value* input = open(kInput, cell);
    Value* kept = coupled_ ? emit::Sub(b, 1, input) : open(kForget, cell);
    cell = emit::Add(
        b, emit::Mul(b, kept, cell),
        emit::Mul(b, input, Apply(b, candidate_, gates[kCandidate], clip_)));
    return {emit::Mul(b, open(kOutput, cell), Apply(b, output_, cell, 0)),
            cell};
  }

  NodeContext& n_;
  int64_t index_;
  Activation gate_;
  Activation candidate_;
  Activation output_;
  double clip_;
  bool coupled_;
  Values recurrent_;
  Value* peepholes_;
};

Values DynamicQuantizeLstm(NodeContext& n) {
  const int64_t count = GetDirectionKind(n) == kBoth ? 2 : 1;
  Require(n, ir::RequireRank(n.input(0)->type, 3, "input X"));
  Require(n, ir::RequireShape(n.input(2)->type, {count, GetUnits(n), ir::Dim()},
                              "input R"));
  ActivationReader activations(n);
  return JoinDirections(n, 0, [&](int64_t index, bool reverse) {
    return QuantizedLstm(n, index, activations).Emit(reverse);
  });
}

}  // namespace

void AddRecurrent(Bridge& bridge) {
  bridge.Add("GRU", RecurrentLayer<Cell::kGru>);
  bridge.Add("LSTM", RecurrentLayer<Cell::kLstm>);
  bridge.Add("RNN", RecurrentLayer<Cell::kSimple>);
  bridge.Add("com.microsoft.DynamicQuantizeLSTM", DynamicQuantizeLstm);
}

}  // namespace ge::onnx
