#include "adapters/hugging_face/decoder_graph.h"

#include <cmath>
#include <string>
#include <utility>
#include <vector>

#include "graph/host_tensor.h"
#include "ir/emit_heads.h"
#include "ir/ops/activations.h"
#include "ir/ops/attention.h"
#include "ir/ops/contractions.h"
#include "ir/ops/elementwise.h"
#include "ir/ops/normalization.h"
#include "ir/ops/rotary.h"

namespace ge::hugging_face {
namespace {

namespace emit = ir::emit;
using ir::Dim;
using ir::Value;

// Nodes and their results are named after the modules of transformers.
class DecoderBuilder {
 public:
  DecoderBuilder(const DecoderSettings& settings, Checkpoint& checkpoint,
                 ir::Graph& graph)
      : s_(settings), checkpoint_(checkpoint), graph_(graph), b_(graph) {}

  absl::Status Build() {
    Value* ids = Input("input_ids", DT_INT64, {Dim::Symbol("sequence")});
    Value* mask = Input("attention_mask", DT_INT64, {Dim::Symbol("total")});
    // Either name may be the one that was saved of a tied pair.
    const bool has_table = checkpoint_.Has("model.embed_tokens.weight");
    Value* table =
        Weight(s_.ties_head && !has_table && checkpoint_.Has("lm_head.weight")
                   ? "lm_head.weight"
                   : "model.embed_tokens.weight",
               {s_.vocabulary, s_.hidden});
    b_.set_node_name("model.embed_tokens");
    Value* x = Named("model.embed_tokens", Widen(emit::Gather(b_, table, ids)));
    for (size_t i = 0; i < s_.windows.size() && b_.status().ok(); ++i) {
      const Cache past = {PastInput(i, "key"), PastInput(i, "value")};
      if (i == 0) PreparePositions(ids, mask, past.key);
      x = Layer(i, x, past);
    }
    x = Norm("model.norm", x, s_.hidden);
    Value* head = s_.ties_head
                      ? table
                      : Weight("lm_head.weight", {s_.vocabulary, s_.hidden});
    Value* logits = Product("lm_head", x, head);
    GE_RETURN_IF_ERROR(b_.status());
    GE_RETURN_IF_ERROR(CheckNothingRemains());
    graph_.AddOutput("logits", Named("logits", logits));
    for (Value* present : presents_) graph_.AddOutput(present->name, present);
    return absl::OkStatus();
  }

 private:
  struct Cache {
    Value* key;
    Value* value;
  };

  Value* Input(std::string name, DataType dtype, ir::Dims dims) {
    dims.insert(dims.begin(), Dim::Symbol("batch"));
    return graph_.AddInput(std::move(name),
                           ir::ValueType::Tensor(dtype, std::move(dims)));
  }

  Value* PastInput(size_t layer, std::string_view part) {
    return Input(StrCat("past_key_values.", layer, ".", part), DT_FLOAT,
                 {s_.key_heads, Dim::Symbol("past"), s_.head_size});
  }

  Value* Weight(const std::string& name, const std::vector<int64_t>& dims) {
    absl::StatusOr<ir::ConstantPtr> weight = checkpoint_.Take(name, dims);
    if (!weight.ok()) return b_.Fail(weight.status());
    return graph_.AddConstant(*std::move(weight), name);
  }

  static Value* Named(std::string name, Value* value) {
    value->name = std::move(name);
    return value;
  }

  Value* Widen(Value* x) { return emit::Cast(b_, x, DT_FLOAT); }

  Value* Product(const std::string& module, Value* x, Value* weight) {
    b_.set_node_name(module);
    return b_.Emit(ir::MatMul{.transpose_b = true}, {x, Widen(weight)});
  }

  Value* Linear(const std::string& module, Value* x, int64_t from, int64_t to,
                bool has_bias) {
    Value* y = Product(module, x, Weight(module + ".weight", {to, from}));
    if (has_bias) y = emit::Add(b_, y, Widen(Weight(module + ".bias", {to})));
    return Named(module, y);
  }

  Value* Norm(const std::string& module, Value* x, int64_t width) {
    b_.set_node_name(module);
    Value* gains = Widen(Weight(module + ".weight", {width}));
    return Named(module,
                 b_.Emit(ir::RmsNorm{.epsilon = s_.epsilon}, {x, gains}));
  }

  // Rotation makes scores depend only on the distance between two tokens, so
  // padding at either end may count as positions.
  void PreparePositions(Value* ids, Value* mask, Value* past) {
    b_.set_node_name("model.rotary_emb");
    Value* positions = emit::Add(b_, emit::Extent(b_, past, 2),
                                 emit::Iota(b_, emit::Extent(b_, ids, 1)));
    positions = emit::Expand(b_, positions, {emit::Shape(b_, ids)});
    Value* angles = emit::Mul(
        b_, emit::Unsqueeze(b_, Widen(positions), {1, 3}),
        b_.Constant(MakeTensor({std::ssize(s_.frequencies)}, s_.frequencies)));
    cos_ = b_.Emit(ir::Cos{}, {angles});
    sin_ = b_.Emit(ir::Sin{}, {angles});
    b_.set_node_name("model.mask");
    mask_ = emit::Unsqueeze(
        b_,
        emit::Where(b_, emit::Equal(b_, mask, 0),
                    b_.Scalar(DT_FLOAT, -INFINITY), b_.Scalar(DT_FLOAT, 0)),
        {1, 2});
  }

  // The projection `name` of x, as [B, heads, M, D].
  Value* Heads(const std::string& attention, const std::string& name, Value* x,
               int64_t heads) {
    x = Linear(StrCat(attention, ".", name, "_proj"), x, s_.hidden,
               heads * s_.head_size, s_.has_qkv_bias);
    x = emit::ExposeHeads(b_, x, heads);
    if (s_.normalizes_heads && name != "v") {
      x = Norm(StrCat(attention, ".", name, "_norm"), x, s_.head_size);
    }
    b_.set_node_name(attention);
    x = emit::Transpose(b_, x, {0, 2, 1, 3});
    return name == "v" ? x : b_.Emit(ir::Rotary{}, {x, cos_, sin_});
  }

  Value* Present(size_t layer, std::string_view part, Value* past, Value* x) {
    return presents_.emplace_back(Named(StrCat("present.", layer, ".", part),
                                        emit::Concat(b_, {past, x}, 2)));
  }

  Value* SelfAttention(const std::string& module, size_t layer, Value* x,
                       const Cache& past) {
    Value* q = Heads(module, "q", x, s_.heads);
    Value* k = Heads(module, "k", x, s_.key_heads);
    Value* v = Heads(module, "v", x, s_.key_heads);
    k = Present(layer, "key", past.key, k);
    v = Present(layer, "value", past.value, v);
    const ir::Attention attention = {
        .scale = 1 / std::sqrt(static_cast<double>(s_.head_size)),
        .nan_guard = true,
        .causal = true,
        .window = s_.windows[layer]};
    Value* y = emit::MergeHeads(b_, b_.Emit(attention, {q, k, v, mask_}));
    return Linear(module + ".o_proj", y, s_.heads * s_.head_size, s_.hidden,
                  s_.has_output_bias);
  }

  Value* Mlp(const std::string& module, Value* x) {
    const auto widen = [&](const char* name) {
      return Linear(module + name, x, s_.hidden, s_.intermediate,
                    s_.has_mlp_bias);
    };
    Value* gate = b_.Emit(ir::Silu{}, {widen(".gate_proj")});
    Value* gated = emit::Mul(b_, gate, widen(".up_proj"));
    return Linear(module + ".down_proj", gated, s_.intermediate, s_.hidden,
                  s_.has_mlp_bias);
  }

  Value* Layer(size_t layer, Value* x, const Cache& past) {
    const std::string module = StrCat("model.layers.", layer);
    Value* y = Norm(module + ".input_layernorm", x, s_.hidden);
    x = emit::Add(b_, x, SelfAttention(module + ".self_attn", layer, y, past));
    y = Norm(module + ".post_attention_layernorm", x, s_.hidden);
    x = emit::Add(b_, x, Mlp(module + ".mlp", y));
    return Named(module, x);
  }

  absl::Status CheckNothingRemains() const {
    for (const char* prefix : {"model.layers.", "lm_head.bias"}) {
      for (const std::string& name : checkpoint_.Remaining(prefix)) {
        // Older files hold the frequencies, which follow from the settings.
        if (name.ends_with(".inv_freq")) continue;
        return Unimplemented("tensor ", Quoted(name), " has no place in the ",
                             s_.model_type, " model of config.json");
      }
    }
    return absl::OkStatus();
  }

  const DecoderSettings& s_;
  Checkpoint& checkpoint_;
  ir::Graph& graph_;
  ir::Builder b_;
  Value* cos_ = nullptr;
  Value* sin_ = nullptr;
  Value* mask_ = nullptr;
  ir::Values presents_;
};

}  // namespace

absl::StatusOr<ir::Graph> BuildDecoder(const DecoderSettings& settings,
                                       Checkpoint checkpoint) {
  ir::Graph graph;
  graph.name = settings.model_type;
  GE_RETURN_IF_ERROR(DecoderBuilder(settings, checkpoint, graph).Build());
  graph.RemoveUnusedConstants();
  return graph;
}

}  // namespace ge::hugging_face
