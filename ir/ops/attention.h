#ifndef GEARSHIFT_IR_OPS_ATTENTION_H_
#define GEARSHIFT_IR_OPS_ATTENTION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Scaled dot-product attention.
namespace ge::ir {

// Attention(q, k, v, mask?, keep?) = Softmax(scale * q k^T + mask) v.
//
// With `heads` 0, q is [B, H, M, D], k is [B, G, N, D], v is [B, G, N, E] and
// the result [B, H, M, E]. Otherwise the heads lie side by side in the last
// axis, as the projections produce them: [B, M, H * D], [B, N, G * D], [B, N, G
// * E] and [B, M, H * E]. G divides H, and head h uses keys and values h / (H /
// G). The mask has the type of q, and `keep` is bool. Both broadcast to [B, H,
// M, N]. Where `keep` is false, q k^T counts as 0, so the mask is the score.
//
// A mask of -inf hides a key: nothing that its k or v holds reaches the result.
// With `nan_guard`, a query that sees no key gives zeros rather than NaN.
struct Attention {
  static constexpr OpTraits kTraits = {
      .name = "Attention", .min_operands = 3, .max_operands = 5};
  double scale = 1;
  int64_t heads = 0;
  bool nan_guard = false;
  // For a model that spells the formula out, and must keep its NaNs: -inf is
  // added like any number, and `nan_guard` makes every NaN weight 0.
  bool literal = false;
  void Fields(AttributeVisitor& visit) {
    visit("scale", scale);
    visit("heads", heads);
    visit("nan_guard", nan_guard);
    visit("literal", literal);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ATTENTION_H_
