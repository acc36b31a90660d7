#ifndef GEARSHIFT_IR_OPS_STRUCTURAL_H_
#define GEARSHIFT_IR_OPS_STRUCTURAL_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct Fused {
  static constexpr OpTraits kTraits = {
      .name = "Fused",
      .operands = "inputs...",
      .meaning =
          "Runs a subgraph on the `inputs` as one step, and gives its outputs. "
          "The fusion passes make these nodes.",
      .folding = Folding::kNever,
  };
  GraphPtr body;
  void Fields(AttributeVisitor& visit) {
    visit("body", body, "The subgraph. It is required.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_STRUCTURAL_H_
