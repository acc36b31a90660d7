#ifndef GEARSHIFT_ADAPTERS_ONNX_ATTENTION_PARTS_H_
#define GEARSHIFT_ADAPTERS_ONNX_ATTENTION_PARTS_H_

#include <cstdint>
#include <limits>
#include <optional>
#include <string_view>

#include "adapters/onnx/operators.h"  // IWYU pragma: export
#include "ir/emit_heads.h"            // IWYU pragma: export

// What the attention operators of every domain are made of.
namespace ge::onnx {

// One attention layer. Each of q, k and v is [B, L, heads * D], or has its
// heads at axis 1. The result has the form of q.
struct AttentionLayer {
  Value* q;
  Value* k;
  Value* v;
  int64_t heads = 0;            // Of q, where its form does not show them.
  int64_t kv_heads = 0;         // The same for k and v.
  std::optional<double> scale;  // 1 / sqrt(D) if absent.
  double softcap = 0;           // Scores become softcap * tanh(x / softcap).
  Value* bias = nullptr;        // Added to the scores after that.
  Value* visible = nullptr;  // Bool: false hides a key, as a bias of -inf does.
  bool may_hide_all = false;  // A query that sees no key then gives zeros.
  // These are as in the op Attention, and cost no mask.
  bool causal = false;
  int64_t window = 0;
  Value* lengths = nullptr;
  Value* offsets = nullptr;
  Value* sinks = nullptr;

  // Gives k and v their heads at axis 1.
  void SplitKeysAndValues(NodeContext& n);
  // Does that too, and puts cached ones before them. Null ones are left out.
  void PrependPast(NodeContext& n, Value* past_k, Value* past_v);
  // These are int64 scalars.
  Value* QueryCount(NodeContext& n) const { return emit::Extent(n, q, -2); }
  Value* KeyCount(NodeContext& n) const { return emit::Extent(n, k, -2); }

  // Hides the keys where the bool tensor `shown` is false.
  void Hide(NodeContext& n, Value* shown);
  // Hides from query i the keys after i + offset, which has one element or one
  // for each sample.
  void HideFuture(NodeContext& n, Value* offset);
  // Moves what causality and the lengths hide into `visible`.
  void SpellOut(NodeContext& n);
  // Adds `penalty` where `shown` is false. One so large that it is meant to
  // hide those keys does hide them, unless the query would be left with none.
  // Call it after all else that is added or hidden.
  void Penalize(NodeContext& n, Value* shown, double penalty);

  // As one Attention op.
  Value* Emit(NodeContext& n) const;
  // The result for `scores`, [B, H, M, N], in their type. Nothing of a value
  // reaches it where the score is -inf.
  Value* EmitFromScores(NodeContext& n, Value* scores) const;

  // The scores, [B, H, M, N], at each step on their way. Call SpellOut() first.
  struct Steps {
    Value* scaled;
    Value* capped;
    Value* masked;
    Value* weights;
    Value* result;
  };
  Steps EmitSteps(NodeContext& n) const;

  static constexpr double kHidden = -std::numeric_limits<double>::infinity();
};

// A positive number of heads.
int64_t GetHeads(NodeContext& n, std::string_view name);
// The attribute scale, unless that is absent or 0.
std::optional<double> GetScale(NodeContext& n);

// `positions`, [B, L], checked against the length of x, which has either form.
Value* PositionsOfTokens(NodeContext& n, Value* positions, Value* x);

// Turns pairs of each head's first entries by the angles whose cosines and
// sines are given, [B, L, pairs]. x has either form, and `heads` is as above. A
// pair is two neighbours if `interleaved`, and otherwise `pairs` apart.
Value* Rotate(NodeContext& n, Value* x, emit::Term heads, Value* cos,
              Value* sin, bool interleaved);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_ATTENTION_PARTS_H_
