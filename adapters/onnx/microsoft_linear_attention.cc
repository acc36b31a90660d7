// The forms of linear attention in com.microsoft, and the gates that feed them.

#include <algorithm>
#include <array>

#include "adapters/onnx/attention_parts.h"
#include "adapters/onnx/layers.h"
#include "ir/emit_heads.h"
#include "ir/ops/activations.h"
#include "ir/ops/elementwise.h"

namespace ge::onnx {
namespace {

// Repeats each head of `x`, [B, T, H, D], so that there are `heads`.
Value* WithHeadCount(NodeContext& n, Value* x, emit::Term heads) {
  Value* copies = emit::Div(n, heads, emit::Extent(n, x, 2));
  if (KnownInt(copies) == 1) return x;
  Value* width = emit::Extent(n, x, 3);
  Value* repeated = emit::Expand(n, emit::Unsqueeze(n, x, {3}),
                                 {emit::Extents(n, x, 0, 3), copies, width});
  return emit::Reshape(n, repeated, {emit::Extents(n, x, 0, 2), heads, width});
}

// The standard operator. Queries and keys, which have their heads exposed, may
// have fewer than the values. `rest` is the values and the further inputs.
Values StandardLinearAttention(NodeContext& n, Value* q, Value* k,
                               const Values& rest, int64_t query_heads,
                               int64_t value_heads) {
  const int64_t heads = std::max(query_heads, value_heads);
  Values in = {emit::JoinHeads(n, WithHeadCount(n, q, heads)),
               emit::JoinHeads(n, WithHeadCount(n, k, value_heads))};
  in.insert(in.end(), rest.begin(), rest.end());
  ForeignAttributes attributes =
      PassOn(n, {"chunk_size", "scale", "update_rule"});
  attributes.emplace_back("q_num_heads", heads);
  attributes.emplace_back("kv_num_heads", value_heads);
  return OnnxBridge().Emit(n, "LinearAttention", kNewestOpset, in, attributes,
                           2);
}

Values MicrosoftLinearAttention(NodeContext& n) {
  if (n.GetInt("state_window", 0) != 0)
    return {n.Refuse("a state_window is not supported")};
  const int64_t heads = GetHeads(n, "q_num_heads");
  Value* q = emit::ExposeHeads(n, n.input(0), heads);
  Value* key_heads =
      emit::Div(n, emit::Extent(n, n.input(1), 2), emit::Extent(n, q, 3));
  return StandardLinearAttention(n, q,
                                 emit::ExposeHeads(n, n.input(1), key_heads),
                                 {n.input(2), n.optional_input(3),
                                  n.optional_input(4), n.optional_input(5)},
                                 heads, GetHeads(n, "kv_num_heads"));
}

Values LinearAttentionGate(NodeContext& n) {
  Value* sum = emit::Add(n, emit::Widen(n, n.input(0)), n.input(1));
  Value* decay = emit::Mul(n, n.Emit(ir::Softplus{}, {sum}), n.input(2));
  return {emit::Cast(n, decay, n.input(0)->type.dtype),
          n.has_input(3) ? n.Emit(ir::Sigmoid{}, {n.input(3)}) : nullptr};
}

// Reads a GatedDeltaNet, whose tokens have two axes or one.
class DeltaNet {
 public:
  enum Input {
    kQuery,
    kKey,
    kValue,
    kDecay = 4,
    kRate,
    kState,
    kLogScale,
    kBias
  };

  explicit DeltaNet(NodeContext& n)
      : n_(n),
        token_axes_(n.RankOf(n.input(kQuery)) - (n.has_input(kKey) ? 2 : 1)) {}

  Values Emit() const {
    const auto [q, k, v] = Projections();
    const int64_t heads = v->type.dim(2).value();
    if (heads < 1) return {n_.Refuse("the number of heads must be fixed")};
    Value* state = n_.has_input(kState)
                       ? emit::Transpose(n_, n_.input(kState), {0, 1, 3, 2})
                       : nullptr;
    const Values results = StandardLinearAttention(
        n_, Normalized(q), Normalized(k),
        {emit::JoinHeads(n_, v), state, Decay(heads), Rate()}, heads, heads);
    Value* y =
        emit::Reshape(n_, results[0],
                      {emit::Extents(n_, n_.input(kQuery), 0, token_axes_),
                       emit::Extents(n_, v, 2)});
    return {emit::Cast(n_, y, n_.input(kQuery)->type.dtype),
            emit::Transpose(n_, results[1], {0, 1, 3, 2})};
  }

 private:
  // With the axes [B, T, ...], in float32.
  Value* ByToken(Input input) const {
    Value* x = emit::Widen(n_, n_.input(input));
    if (token_axes_ == 2) return x;
    Value* batch = emit::Extent(n_, n_.input(kState), 0);
    return emit::Reshape(n_, x,
                         {batch, emit::Div(n_, emit::Extent(n_, x, 0), batch),
                          emit::Extents(n_, x, 1)});
  }

  std::array<Value*, 3> Projections() const {
    Value* q = ByToken(kQuery);
    if (n_.has_input(kKey)) return {q, ByToken(kKey), ByToken(kValue)};
    Value* state = n_.input(kState);
    Value* first_value =
        emit::Sub(n_, emit::Extent(n_, q, 2), emit::Count(n_, state, 1, 3));
    const Values halves =
        emit::Split(n_, emit::Slice(n_, q, 2, 0, first_value), 2, 2);
    Value* heads = emit::Div(n_, emit::Extent(n_, halves[0], 2),
                             emit::Extent(n_, state, 3));
    return {emit::ExposeHeads(n_, halves[0], heads),
            emit::ExposeHeads(n_, halves[1], heads),
            emit::ExposeHeads(n_, emit::Slice(n_, q, 2, first_value),
                              emit::Extent(n_, state, 1))};
  }

  Value* Normalized(Value* x) const {
    constexpr double kEpsilon = 1e-12;
    if (!n_.GetBool("qk_l2_norm", false)) return x;
    Value* squares =
        emit::Sum(n_, emit::Mul(n_, x, x), {-1}, /*keep_dims=*/true);
    return emit::Div(n_, x,
                     n_.Emit(ir::Sqrt{}, {emit::Add(n_, squares, kEpsilon)}));
  }

  Value* Decay(int64_t heads) const {
    enum Activation { kNone, kSoftplus, kQwen, kSigmoid };
    const int activation = n_.GetChoice(
        "gate_activation", {"none", "softplus", "qwen", "sigmoid", "kda"});
    const double bound = n_.GetFloat("gate_lower_bound", -5);
    if (!n_.has_input(kDecay)) return nullptr;
    Value* decay = ByToken(kDecay);
    if (n_.RankOf(decay) == 3) decay = emit::Unsqueeze(n_, decay, {3});
    if (activation == kNone) return emit::JoinHeads(n_, decay);
    const auto by_head = [&](Input input) {
      return emit::Reshape(n_, n_.input(input), {heads, -1});
    };
    Value* sum = emit::Add(n_, decay, by_head(kBias));
    Value* scale = n_.Emit(ir::Exp{}, {by_head(kLogScale)});
    decay =
        activation < kSigmoid
            ? emit::Mul(n_, n_.Emit(ir::Softplus{}, {sum}),
                        n_.Emit(ir::Neg{}, {scale}))
            : emit::Mul(n_, n_.Emit(ir::Sigmoid{}, {emit::Mul(n_, sum, scale)}),
                        bound);
    return emit::JoinHeads(n_, decay);
  }

  Value* Rate() const {
    const bool is_sigmoid =
        n_.GetChoice("beta_activation", {"none", "sigmoid"}) == 1;
    if (!n_.has_input(kRate)) return nullptr;
    return is_sigmoid ? n_.Emit(ir::Sigmoid{}, {ByToken(kRate)})
                      : ByToken(kRate);
  }

  NodeContext& n_;
  int64_t token_axes_;
};

Values GatedDeltaNet(NodeContext& n) {
  if (n.has_input(3) || n.GetInt("state_update_capacity", 0) != 0) {
    return {
        n.Refuse("packed requests are not supported; build the model without "
                 "paged attention")};
  }
  return DeltaNet(n).Emit();
}

}  // namespace

void AddMicrosoftLinearAttention(Bridge& bridge) {
  bridge.Add("com.microsoft.GatedDeltaNet", GatedDeltaNet);
  bridge.Add("com.microsoft.LinearAttention", MicrosoftLinearAttention);
  bridge.Add("com.microsoft.LinearAttentionGate", LinearAttentionGate);
}

}  // namespace ge::onnx
