#ifndef GEARSHIFT_IR_OPS_ATTENTION_H_
#define GEARSHIFT_IR_OPS_ATTENTION_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Scaled dot-product attention.
namespace ge::ir {

// Attention(q, k, v, mask?) = Softmax(scale * q k^T + mask) v.
//
// With `heads` 0, q is [B, H, M, D], k is [B, G, N, D], v is [B, G, N, E] and
// the result [B, H, M, E]. Otherwise the heads lie side by side in the last
// axis, as the projections produce them: [B, M, H * D], [B, N, G * D], [B, N, G
// * E] and [B, M, H * E]. G divides H, and head h uses keys and values h / (H /
// G). The mask has the type of q and broadcasts to [B, H, M, N].
struct Attention {
  static constexpr OpTraits kTraits = {
      .name = "Attention", .min_operands = 3, .max_operands = 4};
  double scale = 1;
  int64_t heads = 0;
  bool nan_guard = false;  // Softmax results that are NaN count as 0.
  void Fields(AttributeVisitor& visit) {
    visit("scale", scale);
    visit("heads", heads);
    visit("nan_guard", nan_guard);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ATTENTION_H_
