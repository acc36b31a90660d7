#ifndef GEARSHIFT_IR_OPS_SEARCHING_H_
#define GEARSHIFT_IR_OPS_SEARCHING_H_

#include <cstdint>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that find elements.
namespace ge::ir {

struct ArgMax {
  static constexpr OpTraits kTraits = {
      .name = "ArgMax",
      .operands = "x",
      .meaning =
          "Gives the int64 position of the largest element of `x` along one "
          "axis, and removes that axis. Of equal elements, the first counts. "
          "As in NumPy, a NaN is chosen before any number, also with "
          "`smallest`.",
      .folding = Folding::kLinear,
  };
  int64_t axis = 0;
  bool smallest = false;
  bool last = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis that is searched.");
    visit("smallest", smallest, "Finds the smallest element instead.");
    visit("last", last, "Chooses the last of equal elements instead.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct TopK {
  static constexpr OpTraits kTraits = {
      .name = "TopK",
      .operands = "x, k",
      .meaning =
          "Gives the `k` largest elements of `x` along one axis, largest "
          "first, and their int64 positions as a second result. `k` is an "
          "integer scalar. Equal elements keep their order, and NaN counts as "
          "larger than every number.",
      .shape_operands = 0b10,
      .folding = Folding::kLinear,
  };
  int64_t axis = -1;
  bool smallest = false;
  void Fields(AttributeVisitor& visit) {
    visit("axis", axis, "The axis that is searched.");
    visit("smallest", smallest,
          "Gives the smallest elements instead, smallest first.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
  Cuts ShardingCuts(const Node& node) const;
};

struct NonZero {
  static constexpr OpTraits kTraits = {
      .name = "NonZero",
      .operands = "x",
      .meaning =
          "Gives the int64 coordinates of the elements of `x` that are not "
          "zero, in row-major order, as [rank, count].",
      .data_dependent = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Unique {
  static constexpr OpTraits kTraits = {
      .name = "Unique",
      .operands = "x",
      .meaning =
          "Groups the equal slices along the first axis of `x`, with all NaNs "
          "equal to each other and above every number. The three results are "
          "int64 vectors: the first position of each group, the group of each "
          "position, and the size of each group.",
      .data_dependent = true,
      .strings = Strings::kCompared,
  };
  bool sorted = true;
  void Fields(AttributeVisitor& visit) {
    visit("sorted", sorted,
          "Puts the groups in ascending order. Without it, they are in order "
          "of first appearance.");
  }
  absl::StatusOr<Types> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SEARCHING_H_
