#ifndef GEARSHIFT_IR_OPS_ASSERTION_H_
#define GEARSHIFT_IR_OPS_ASSERTION_H_

#include <string>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct Assert {
  static constexpr OpTraits kTraits = {
      .name = "Assert",
      .operands = "x, condition",
      .meaning =
          "Gives `x` unchanged, and fails unless every element of the bool "
          "`condition` is true. The check is dropped if nothing reads the "
          "result.",
      .folding = Folding::kNever,
  };
  std::string message = "the condition is false";

  void Fields(AttributeVisitor& visit) {
    visit("message", message, "The text of the error.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ASSERTION_H_
