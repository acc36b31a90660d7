#ifndef GEARSHIFT_IR_OPS_ROTARY_H_
#define GEARSHIFT_IR_OPS_ROTARY_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// The rotation by which attention's queries and keys carry their positions.
namespace ge::ir {

struct Rotary {
  static constexpr OpTraits kTraits = {
      .name = "Rotary",
      .operands = "x, cos, sin",
      .meaning =
          "Turns P pairs of entries at the start of each row of the floats "
          "`x`, of [B, H, L, D] or [B, L, H, D], and copies the rest of the "
          "row. `cos` and `sin` have rank 4 and P entries in their last axis, "
          "and broadcast along the others. A pair (a, b) becomes `(a * cos - b "
          "* sin, a * sin + b * cos)`.",
      .folding = Folding::kNever,
  };
  bool interleaved = false;
  void Fields(AttributeVisitor& visit) {
    visit("interleaved", interleaved,
          "Makes each pair of two neighbours. Otherwise they are P apart.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
  Cuts ShardingCuts(const Node& node) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ROTARY_H_
