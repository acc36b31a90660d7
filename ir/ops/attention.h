#ifndef GEARSHIFT_IR_OPS_ATTENTION_H_
#define GEARSHIFT_IR_OPS_ATTENTION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Scaled dot-product attention.
namespace ge::ir {

struct Attention {
  static constexpr OpTraits kTraits = {
      .name = "Attention",
      .operands = "q, k, v, mask?, keep?, lengths?, offsets?, sinks?",
      .meaning =
          "Computes `Softmax(scale * q k^T + mask) v` for float queries `q` of "
          "[B, H, M, D], keys `k` of [B, G, N, D] and values `v` of [B, G, N, "
          "E], and gives [B, H, M, E], where G divides H and query head h uses "
          "key and value head `h / (H / G)`. The float `mask` and the bool "
          "`keep` broadcast to [B, H, M, N]: a mask of -inf hides a key, so "
          "that nothing in its `k` or `v` reaches the result, and where `keep` "
          "is false, `q k^T` counts as 0. The int64 `lengths`, of [B] or [1], "
          "hide the keys from there on, and let those two be shorter than N "
          "and "
          "`k` and `v` be float16, and the floats `sinks` of [H] give each "
          "softmax one more score, which has no value.",
      .folding = Folding::kNever,
  };
  double scale = 1;
  int64_t heads = 0;
  bool nan_guard = false;
  bool literal = false;
  bool causal = false;
  int64_t window = 0;
  double softcap = 0;
  void Fields(AttributeVisitor& visit) {
    visit("scale", scale,
          "The factor for the scores. It is usually set to `1 / sqrt(D)`.");
    visit("heads", heads,
          "If this is not 0, it is H, and the heads lie side by side in the "
          "last axis. The operands are then [B, M, H * D], [B, N, G * D] and "
          "[B, N, G * E], and the result is [B, M, H * E].");
    visit("nan_guard", nan_guard,
          "Gives zeros instead of NaN for a query whose keys are all hidden.");
    visit("literal", literal,
          "Follows the bare formula, for a model that spells it out and must "
          "keep its NaNs. A mask of -inf is then added like any number, and "
          "`nan_guard` turns every NaN weight into 0.");
    visit("causal", causal,
          "Hides the keys after the one at which a query stands. The first "
          "query stands at the int64 `offsets`, of [B] or [1]. Without those, "
          "the last query stands at the last key before the length.");
    visit("window", window,
          "If this is not 0, keys that are so many places or more before a "
          "query are hidden from it.");
    visit("softcap", softcap,
          "If this is not 0, each scaled score x becomes `softcap * Tanh(x / "
          "softcap)` before the mask is added.");
  }

  enum Operand { kMask = 3, kKeep, kLengths, kOffsets, kSinks };
  // Whether a mask and `keep` are all that changes the scores of `node`.
  static bool IsPlain(const Node& node);

  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  double Flops(const Operands& in, const ValueType& result) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ATTENTION_H_
