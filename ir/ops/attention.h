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
          "E], and gives [B, H, M, E]. G must divide H, and query head h uses "
          "key and value head `h / (H / G)`. The float `mask` and the bool "
          "`keep` broadcast to [B, H, M, N]: a mask of -inf hides a key, so "
          "that nothing in its `k` or `v` reaches the result, and where `keep` "
          "is false, `q k^T` counts as 0. The int64 `lengths` and `offsets` "
          "have an entry for each sample, or one for all. Keys from `lengths` "
          "on are hidden, and with them the mask may be shorter than N and `k` "
          "and `v` may be float16. `offsets` is the key at which the first "
          "query stands, by default such that the last query stands at the "
          "last key. The floats `sinks` of [H] are one more score for each "
          "softmax, which has no value.",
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
    visit("causal", causal, "Hides the keys after the one where a query is.");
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
