#ifndef GEARSHIFT_IR_OPS_STRUCTURAL_H_
#define GEARSHIFT_IR_OPS_STRUCTURAL_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

// Ops that an executor runs as one step. The operands are the inputs of `body`,
// and the results its outputs.
struct Fused {
  static constexpr OpTraits kTraits = {
      .name = "Fused", .min_operands = 0, .max_operands = kVariadic};
  GraphPtr body;
  void Fields(AttributeVisitor& visit) { visit("body", body); }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_STRUCTURAL_H_
