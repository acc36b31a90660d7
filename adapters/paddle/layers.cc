#include <string>
#include <vector>

#include "adapters/onnx/operators.h"
#include "adapters/paddle/operators.h"

// Network layers that ONNX has too, in another form.
namespace ge::paddle {
namespace {

// Input i, or `fallback` for each channel of `x`.
Value* PerChannel(NodeContext& n, size_t i, Value* x, double fallback) {
  if (n.has_input(i)) return emit::Cast(n, n.input(i), x->type.dtype);
  return emit::Full(n, x->type.dtype, {emit::Extent(n, x, 1)}, fallback);
}

template <bool kGrouped>
Value* NormalizeChannels(NodeContext& n) {
  const bool channels_last = IsChannelsLast(n);
  const int64_t rank = n.RankOf(n.input(0));
  Value* x = ToChannelsFirst(n, n.input(0), channels_last, rank);
  ForeignAttributes attributes = {{"epsilon", n.GetFloat("epsilon", 1e-5F)}};
  if (kGrouped) attributes.emplace_back("num_groups", n.GetInt("groups"));
  Value* y =
      EmitOnnx(n, kGrouped ? "GroupNormalization" : "InstanceNormalization",
               {x, PerChannel(n, 1, x, 1), PerChannel(n, 2, x, 0)}, attributes);
  return FromChannelsFirst(n, y, channels_last, rank);
}

Value* ChannelShuffle(NodeContext& n) {
  const bool channels_last = IsChannelsLast(n);
  Value* x = ToChannelsFirst(n, n.input(0), channels_last);
  const int64_t groups = n.GetInt("groups");
  Value* grouped = emit::Reshape(
      n, x,
      {emit::Extent(n, x, 0), groups,
       emit::Div(n, emit::Extent(n, x, 1), groups), emit::Extents(n, x, 2)});
  Value* y = emit::Reshape(n, emit::Transpose(n, grouped, {0, 2, 1, 3, 4}),
                           {emit::Shape(n, x)});
  return FromChannelsFirst(n, y, channels_last);
}

Value* Conv3d(NodeContext& n) {
  enum Algorithm { kExplicit, kValid, kSame };
  const int algorithm =
      n.GetChoice("padding_algorithm", {"EXPLICIT", "VALID", "SAME"});
  const std::vector<int64_t> given = n.GetInts("paddings");
  const std::vector<int64_t> dilations = n.GetInts("dilations");
  ForeignAttributes attributes = {{"strides", n.GetInts("strides")},
                                  {"group", n.GetInt("groups", 1)}};
  if (algorithm == kSame) {
    attributes.emplace_back("auto_pad", std::string("SAME_UPPER"));
  } else {
    attributes.emplace_back("dilations", dilations);
  }
  if (algorithm == kExplicit) {
    // One number for both sides of each axis, or the two in a row.
    if (given.size() != 3 && given.size() != 6) {
      return n.Invalid("expected 3 or 6 paddings, got ", FormatList(given));
    }
    std::vector<int64_t> pads(6);
    for (size_t i = 0; i < pads.size(); ++i)
      pads[i] = given[given.size() == 3 ? i % 3 : i % 3 * 2 + i / 3];
    attributes.emplace_back("pads", pads);
  }
  const bool channels_last = IsChannelsLast(n);
  Value* y = EmitOnnx(
      n, "Conv", {ToChannelsFirst(n, n.input(0), channels_last, 5), n.input(1)},
      attributes);
  return FromChannelsFirst(n, y, channels_last, 5);
}

Value* GridSample(NodeContext& n) {
  return EmitOnnx(n, "GridSample", {n.input(0), n.input(1)},
                  {{"mode", n.GetString("mode", "bilinear")},
                   {"padding_mode", n.GetString("padding_mode", "zeros")},
                   {"align_corners", n.GetInt("align_corners", 1)}});
}

// Layers of RNN, GRU or LSTM cells. Its last inputs are the states, then the
// two matrices of each direction of each layer, and then their two biases.
class RecurrentStack {
 public:
  explicit RecurrentStack(NodeContext& n)
      : n_(n),
        mode_(n.GetChoice("mode", {"LSTM", "GRU", "RNN_TANH", "RNN_RELU"})),
        layers_(n.GetInt("num_layers", 1)),
        directions_(n.GetBool("is_bidirec", false) ? 2 : 1),
        states_(mode_ == kLstm ? 2 : 1),
        lists_(n.inputs(3)) {
    for (const std::string_view name :
         {"dropout_prob", "input_size", "is_test", "seed"})
      n.Ignore(name);
    n.optional_input(2);  // The state of the dropout.
  }

  Values Emit() const {
    const int64_t weights = std::ssize(lists_) - states_;
    if (layers_ < 1 || weights % (4 * directions_) != 0 ||
        weights / (4 * directions_) != layers_) {
      return {n_.Invalid("expected 4 weights for each direction of ", layers_,
                         " layers, got ", weights)};
    }
    Value* x = n_.input(0);
    std::vector<Values> states(states_);
    for (int64_t layer = 0; layer < layers_; ++layer) {
      const Values results = EmitLayer(x, layer);
      Value* joined = emit::Transpose(n_, results[0], {0, 2, 1, 3});
      x = emit::Reshape(
          n_, joined,
          {emit::Extents(n_, joined, 0, 2), emit::Count(n_, joined, 2)});
      for (int64_t i = 0; i < states_; ++i) states[i].push_back(results[1 + i]);
    }
    Values outputs = {x};
    for (const Values& parts : states)
      outputs.push_back(emit::Concat(n_, parts, 0));
    return outputs;
  }

 private:
  enum Mode { kLstm, kGru, kTanh, kRelu };

  // Entry `offset` of each direction of the layer, with its gates in ONNX's
  // order.
  Value* Stacked(int64_t layer, int64_t offset) const {
    const emit::Axes order = mode_ == kLstm  ? emit::Axes{0, 3, 1, 2}
                             : mode_ == kGru ? emit::Axes{1, 0, 2}
                                             : emit::Axes{0};
    Values directions;
    for (int64_t i = 0; i < directions_; ++i) {
      const Values gates = emit::Split(
          n_, lists_[states_ + 2 * (layer * directions_ + i) + offset], 0,
          std::ssize(order));
      Values ordered;
      for (const int64_t gate : order) ordered.push_back(gates[gate]);
      directions.push_back(
          emit::Unsqueeze(n_, emit::Concat(n_, ordered, 0), {0}));
    }
    return emit::Concat(n_, directions, 0);
  }

  Values EmitLayer(Value* x, int64_t layer) const {
    const int64_t biases = 2 * layers_ * directions_;
    Values in = {
        x, Stacked(layer, 0), Stacked(layer, 1),
        emit::Concat(n_, {Stacked(layer, biases), Stacked(layer, biases + 1)},
                     1),
        n_.optional_input(1)};
    for (int64_t i = 0; i < states_; ++i) {
      in.push_back(emit::Slice(n_, lists_[i], 0, layer * directions_,
                               (layer + 1) * directions_));
    }
    ForeignAttributes attributes = {
        {"hidden_size", n_.GetInt("hidden_size")},
        {"direction",
         std::string(directions_ == 2 ? "bidirectional" : "forward")}};
    if (mode_ == kGru)
      attributes.emplace_back("linear_before_reset", int64_t{1});
    if (mode_ == kRelu)
      attributes.emplace_back("activations",
                              std::vector<std::string>(directions_, "Relu"));
    const std::string_view type = mode_ == kLstm  ? "LSTM"
                                  : mode_ == kGru ? "GRU"
                                                  : "RNN";
    return onnx::OnnxBridge().Emit(n_, type, onnx::kNewestOpset, in, attributes,
                                   1 + states_);
  }

  NodeContext& n_;
  int mode_;
  int64_t layers_;
  int64_t directions_;
  int64_t states_;
  Values lists_;
};

Values Rnn(NodeContext& n) { return RecurrentStack(n).Emit(); }

}  // namespace

void AddLayers(Operators& operators) {
  operators.Add({"channel_shuffle", "channel_shuffle"}, ChannelShuffle);
  operators.Add({"conv3d", "conv3d", "Input Filter"}, Conv3d);
  operators.Add({"grid_sampler", "grid_sample", "X Grid"}, GridSample);
  operators.Add({"group_norm", "group_norm", "X Scale Bias"},
                NormalizeChannels<true>);
  operators.Add({"instance_norm", "instance_norm", "X Scale Bias"},
                NormalizeChannels<false>);
  operators.Add({"rnn", "rnn rnn_",
                 "Input PreState* WeightList* SequenceLength DropoutStateIn",
                 "Out - State"},
                Rnn);
}

}  // namespace ge::paddle
