#ifndef GEARSHIFT_IR_SHARDING_COLLECTIVES_H_
#define GEARSHIFT_IR_SHARDING_COLLECTIVES_H_

// The ops through which ranks exchange values. Only sharding makes them, and
// only engine/parallel/ runs them, so they are not among the built-in ops.
//
// The last operand and result of each is a token. Passed from one to the next,
// it keeps every pass from dropping or reordering them on some ranks only.

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct AllReduce {
  static constexpr OpTraits kTraits = {
      .name = "AllReduce",
      .operands = "x, token",
      .meaning = "Gives the sum of every rank's `x`, and the `token`.",
      .random = true,
  };

  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct AllGather {
  static constexpr OpTraits kTraits = {
      .name = "AllGather",
      .operands = "x, sizes, token",
      .meaning =
          "Joins the parts of `x` that the ranks own, and gives the whole and "
          "the `token`. `sizes` holds the number of units, then the extent of "
          "the whole.",
      .shape_operands = 0b10,
      .random = true,
  };
  int64_t axis = 0;

  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis along which the parts are joined.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

OpPtr MakeOp(const AllReduce& op);
OpPtr MakeOp(const AllGather& op);

inline bool IsCollective(const Op& op) {
  return op.As<AllReduce>() != nullptr || op.As<AllGather>() != nullptr;
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_SHARDING_COLLECTIVES_H_
