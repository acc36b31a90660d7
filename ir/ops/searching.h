#ifndef GEARSHIFT_IR_OPS_SEARCHING_H_
#define GEARSHIFT_IR_OPS_SEARCHING_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that find elements. Positions are int64, and NaN sorts after every
// number.
namespace ge::ir {

// The position of the largest, or smallest, element along `axis`, which goes.
// Of equal ones the first counts, unless `last`. NaN wins either way, as in
// NumPy.
struct ArgMax {
  static constexpr OpTraits kTraits = {.name = "ArgMax"};
  int64_t axis = 0;
  bool smallest = false;
  bool last = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("smallest", smallest);
    visit("last", last);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// TopK(x, k) gives the k largest, or smallest, elements along `axis` in that
// order, and their positions. Equal ones keep their order.
struct TopK {
  static constexpr OpTraits kTraits = {
      .name = "TopK", .min_operands = 2, .shape_operands = 0b10};
  int64_t axis = -1;
  bool smallest = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis);
    visit("smallest", smallest);
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// The indices of the elements that are not zero, as [rank, count].
struct NonZero {
  static constexpr OpTraits kTraits = {.name = "NonZero",
                                       .data_dependent = true};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Groups the equal slices along the first axis, in ascending order or else by
// first appearance. Gives the first position of each group, the group of each
// position, and the size of each group.
struct Unique {
  static constexpr OpTraits kTraits = {.name = "Unique",
                                       .data_dependent = true};
  bool sorted = true;
  void Fields(AttributeVisitor& visit) { visit("sorted", sorted); }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SEARCHING_H_
