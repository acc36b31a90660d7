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

// AllReduce(x, token): the sum of every rank's x.
struct AllReduce {
  static constexpr OpTraits kTraits = {
      .name = "AllReduce", .min_operands = 2, .random = true};

  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// AllGather(x, sizes, token): what the ranks own of x, joined along `axis`.
// `sizes` holds the number of units, then the result's extent.
struct AllGather {
  static constexpr OpTraits kTraits = {.name = "AllGather",
                                       .min_operands = 3,
                                       .shape_operands = 0b10,
                                       .random = true};
  int64_t axis = 0;

  void Fields(AttributeVisitor& visit) { visit("axis", axis); }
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
