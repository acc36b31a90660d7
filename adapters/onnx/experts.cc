// Mixtures of experts. Each expert is the branch of an If, so a run computes
// only those that some token chose, on just those tokens, with the usual
// kernels.

#include <array>
#include <cmath>

#include "adapters/onnx/layers.h"
#include "adapters/subgraph.h"
#include "ir/ops/activations.h"
#include "ir/ops/block_quantized.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/indexing.h"
#include "ir/ops/normalization.h"
#include "ir/ops/reductions.h"
#include "ir/ops/searching.h"

namespace ge::onnx {
namespace {

constexpr int64_t kMaxExperts = 4096;

// One of the two or three products of every expert. Each list has an entry for
// each expert, or is empty.
struct ExpertLayer {
  Value* Apply(BodyBuilder& b, Value* x, size_t expert) const {
    const auto own = [&](const Values& all) {
      return all.empty() ? nullptr : b.Capture(all[expert]);
    };
    Value* y = nullptr;
    if (scales.empty()) {
      y = b.Emit(ir::MatMul{.transpose_b = true}, {x, own(weights)});
    } else {
      Value* zero = own(zeros);
      // With one block in a row, the zero points are packed along the rows.
      if (zero != nullptr && zero->type.rank() == 1) {
        Value* unpacked = ir::PackedBits(b, format.bits)
                              .Unpack(zero, emit::Extent(b, own(weights), 0));
        zero = emit::Cast(b, unpacked, x->type.dtype);
      }
      ir::BlockQuantizedMatMul op = {format};
      op.quantize_input = quantize_input && op.CanQuantizeInput();
      y = b.Emit(op, {x, own(weights),
                      emit::Cast(b, own(scales), x->type.dtype), zero});
    }
    return biases.empty() ? y : emit::Add(b, y, own(biases));
  }

  Values weights;
  Values biases;
  Values scales;
  Values zeros;
  ir::BlockQuantization format;
  bool quantize_input = false;
};

Values ForEachExpert(NodeContext& n, size_t input, int64_t experts) {
  return n.has_input(input) ? EntriesOf(n, n.input(input), experts) : Values();
}

// `index` counts the layers from 0.
ExpertLayer GetFloatLayer(NodeContext& n, size_t index, int64_t experts) {
  return {ForEachExpert(n, 2 + 2 * index, experts),
          ForEachExpert(n, 3 + 2 * index, experts)};
}

ExpertLayer GetQuantizedLayer(NodeContext& n, size_t index, int64_t experts) {
  constexpr int64_t kInt8Accuracy = 4;
  const size_t first = 2 + 3 * index;
  const int64_t bits = n.GetInt(StrCat("fc", index + 1, "_expert_weight_bits"),
                                n.GetInt("expert_weight_bits", 4));
  const int64_t block = n.GetInt("block_size", 0);
  if (!n.has_input(first)) return {};
  const int64_t row_bytes = n.input(first)->type.dim(2).value();
  if (!ir::PackedBits::Allows(bits) || row_bytes < 1) {
    n.Refuse("the weights must have a fixed shape, and 2, 4 or 8 bits");
    return {};
  }
  const int64_t depth = row_bytes * 8 / bits;
  return {.weights = ForEachExpert(n, first, experts),
          .biases = ForEachExpert(n, first + 2, experts),
          .scales = EntriesOf(n, n.input(first + 1), experts),
          .zeros = ForEachExpert(n, 11 + index, experts),
          .format = {depth, bits, block > 0 ? block : depth},
          .quantize_input = n.GetInt("accuracy_level", 0) == kInt8Accuracy};
}

// What lies between an expert's first layer and its last.
class ExpertActivation {
 public:
  explicit ExpertActivation(NodeContext& n)
      : kind_(n.GetChoice("activation_type",
                          {"relu", "gelu", "silu", "identity", "swiglu"})),
        is_halved_(n.GetInt("swiglu_fusion", 0) == 2),
        alpha_(n.GetFloat("activation_alpha", 1)),
        beta_(n.GetFloat("activation_beta", 0)),
        limit_(n.GetFloat("swiglu_limit", INFINITY)) {
    if (n.GetBool("swiglu_limit_after_activation", false)) {
      n.Refuse("swiglu_limit_after_activation is not supported");
    }
  }

  // `linear` is the third layer's result, or null.
  Value* Apply(ir::Builder& b, Value* x, Value* linear) const {
    if (kind_ == kSwiglu) return Swiglu(b, x, linear);
    if (kind_ == kRelu) x = b.Emit(ir::Relu{}, {x});
    if (kind_ == kGelu) x = b.Emit(ir::Gelu{.approximate = true}, {x});
    if (kind_ == kSilu) x = b.Emit(ir::Silu{}, {x});
    return linear ? emit::Mul(b, x, linear) : x;
  }

 private:
  enum Kind { kRelu, kGelu, kSilu, kIdentity, kSwiglu };

  Value* Swiglu(ir::Builder& b, Value* x, Value* linear) const {
    Values parts = {x, linear};
    if (linear == nullptr) {
      parts = is_halved_ ? emit::Split(b, x, 1, 2)
                         : Values{emit::Slice(b, x, 1, 0, INT64_MAX, 2),
                                  emit::Slice(b, x, 1, 1, INT64_MAX, 2)};
    }
    Value* gate =
        SwishOf(b, b.Emit(ir::Clip{.max = limit_}, {parts[0]}), alpha_);
    return emit::Mul(
        b, gate,
        emit::Add(b, b.Emit(ir::Clip{-limit_, limit_}, {parts[1]}), beta_));
  }

  int kind_;
  bool is_halved_;
  double alpha_;
  double beta_;
  double limit_;
};

// A bool matrix like `scores`, true at the `count` highest of each row.
Value* MarkHighest(NodeContext& n, Value* scores, int64_t count) {
  Value* places =
      n.EmitAll(ir::MakeOp(ir::TopK{}), {scores, n.Int(count)}).back();
  return n.Emit(ir::ScatterElements{.axis = -1},
                {emit::Full(n, DT_BOOL, {emit::Shape(n, scores)}, 0), places,
                 emit::Full(n, DT_BOOL, {emit::Shape(n, places)}, 1)});
}

struct Routing {
  // Both are [tokens, experts]. Only the weights of chosen experts count.
  Value* chosen;
  Value* weights;
};

Routing Route(NodeContext& n, bool is_quantized) {
  constexpr size_t kRouterWeights = 14;
  n.Ignore("use_sparse_mixer");  // As ONNX Runtime's CPU kernels do.
  Value* logits = emit::Widen(n, n.input(1));
  Value* chosen = MarkHighest(n, logits, n.GetInt("k", 1));
  const bool normalizes = n.GetBool("normalize_routing_weights", false);
  if (is_quantized && n.has_input(kRouterWeights)) {
    Value* weights =
        emit::Where(n, chosen, emit::Widen(n, n.input(kRouterWeights)), 0);
    Value* sum = emit::Sum(n, weights, {1}, /*keep_dims=*/true);
    return {chosen, normalizes ? emit::Div(n, weights, sum) : weights};
  }
  if (normalizes || is_quantized)
    logits = emit::Where(n, chosen, logits, -INFINITY);
  return {chosen, n.Emit(ir::Softmax{}, {logits})};
}

template <bool kQuantized>
Value* MixtureOfExperts(NodeContext& n) {
  const int64_t experts = n.input(2)->type.dim(0).value();
  if (experts < 1 || experts > kMaxExperts) {
    return n.Refuse("the number of experts must be fixed, from 1 to ",
                    kMaxExperts);
  }
  if (kQuantized) {
    n.GetChoice("quant_type", {"int"});
    if (n.GetInt("weights_prepacked", 0) > 0) {
      return n.Refuse(
          "weights that are packed for one device are not supported");
    }
  }
  const auto get_layer = kQuantized ? GetQuantizedLayer : GetFloatLayer;
  const std::array layers = {get_layer(n, 0, experts), get_layer(n, 1, experts),
                             get_layer(n, 2, experts)};
  const ExpertActivation activation(n);
  if (layers[1].weights.empty()) n.Invalid("the second layer has no weights");
  const Routing routing = Route(n, kQuantized);
  Value* given = n.input(0);
  Value* x = emit::Reshape(
      n, given, {emit::Count(n, given, 0, -1), emit::Extent(n, given, -1)});
  Value* is_chosen = n.Emit(ir::ReduceMax{.axes = {0}}, {routing.chosen});
  // These come first, so that the Ifs follow each other with no stage between.
  const Values conditions = emit::Split(n, is_chosen, 0, experts);
  Value* sum = emit::Full(n, x->type.dtype, {emit::Shape(n, x)}, 0);
  for (int64_t expert = 0; expert < experts && n.ok(); ++expert) {
    const auto add = [&](BodyBuilder& b, const Values& /*inputs*/) {
      const auto column = [&](Value* matrix) {
        return emit::Gather(b, b.Capture(matrix), expert, 1);
      };
      Value* tokens = emit::Reshape(
          b, b.Emit(ir::NonZero{}, {column(routing.chosen)}), {-1});
      Value* rows = emit::Gather(b, b.Capture(x), tokens);
      Value* linear = layers[2].weights.empty()
                          ? nullptr
                          : layers[2].Apply(b, rows, expert);
      Value* y = layers[1].Apply(
          b, activation.Apply(b, layers[0].Apply(b, rows, expert), linear),
          expert);
      tokens = emit::Unsqueeze(b, tokens, {1});
      y = emit::Mul(
          b, y,
          emit::Cast(b, emit::Gather(b, column(routing.weights), tokens),
                     y->type.dtype));
      return Values{
          b.Emit(ir::ScatterND{ir::Update::kAdd}, {b.Capture(sum), tokens, y})};
    };
    const auto skip = [&](BodyBuilder& b, const Values& /*inputs*/) {
      return Values{b.Capture(sum)};
    };
    sum = EmitIf(n, conditions[expert], add, skip)[0];
  }
  return emit::Reshape(n, sum, {emit::Shape(n, given)});
}

// DeepSeek-V3's router, which chooses groups of experts first.
Values MoeGroupRouter(NodeContext& n) {
  constexpr double kLeastScore = 1e-20;
  Value* logits = emit::Widen(n, n.input(0));
  if (n.has_input(2))
    logits = n.Emit(ir::MatMul{.transpose_b = true},
                    {logits, emit::Widen(n, n.input(2))});
  Value* tokens = emit::Count(n, logits, 0, -1);
  Value* scores =
      n.Emit(ir::Sigmoid{},
             {emit::Reshape(n, logits, {tokens, emit::Extent(n, logits, -1)})});
  Value* biased = emit::Add(n, scores, n.input(1));
  const int64_t groups = n.GetInt("n_group", 1);
  Value* size = emit::Div(n, emit::Extent(n, scores, 1), groups);
  Value* grouped = emit::Reshape(n, biased, {tokens, groups, size});
  Value* best = n.Emit(
      ir::TopK{}, {grouped, emit::Min(n, size, n.GetInt("group_topk", 2))});
  Value* is_open =
      MarkHighest(n, emit::Sum(n, best, {2}), n.GetInt("topk_group", 1));
  Value* eligible =
      emit::Where(n, emit::Unsqueeze(n, is_open, {2}), grouped, -INFINITY);
  Value* chosen =
      MarkHighest(n, emit::Reshape(n, eligible, {emit::Shape(n, scores)}),
                  n.GetInt("top_k"));
  Value* logs = emit::Where(
      n, chosen, n.Emit(ir::Log{}, {emit::Max(n, scores, kLeastScore)}),
      n.GetFloat("router_sentinel", -10000));
  return {emit::Cast(n, logs, n.input(0)->type.dtype), biased, scores};
}

}  // namespace

void AddExperts(Bridge& bridge) {
  bridge.Add("com.microsoft.MoE", MixtureOfExperts<false>);
  bridge.Add("com.microsoft.MoEGroupRouter", MoeGroupRouter);
  bridge.Add("com.microsoft.QMoE", MixtureOfExperts<true>);
}

}  // namespace ge::onnx
