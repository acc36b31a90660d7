#ifndef GEARSHIFT_IR_OPS_ASSERTION_H_
#define GEARSHIFT_IR_OPS_ASSERTION_H_

#include <string>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

// Assert(x, condition) is x, and fails with `message` unless every element of
// the bool `condition` is true. The check lasts as long as its result is read.
struct Assert {
  static constexpr OpTraits kTraits = {.name = "Assert", .min_operands = 2};
  std::string message = "the condition is false";

  void Fields(AttributeVisitor& visit) { visit("message", message); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ASSERTION_H_
