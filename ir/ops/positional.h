#ifndef GEARSHIFT_IR_OPS_POSITIONAL_H_
#define GEARSHIFT_IR_OPS_POSITIONAL_H_

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"
#include "ir/ops/window.h"

// Ops that make, keep or place an element according to its position alone.
// Written with tensors of indices, they would touch several times as much
// memory.
namespace ge::ir {

struct Range {
  static constexpr OpTraits kTraits = {
      .name = "Range",
      .operands = "count, start, step",
      .meaning =
          "Gives the vector of `i * step + start` for each `i` of "
          "`Iota(count)`. `start` and `step` have rank 0, and the result has "
          "their data type.",
      .shape_operands = 0b1,
      .folding = Folding::kLinear,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

struct Trilu {
  static constexpr OpTraits kTraits = {
      .name = "Trilu",
      .operands = "x, k",
      .meaning =
          "Keeps a triangle of each matrix in the last two axes of `x`, and "
          "sets the other elements to 0. The triangle includes the diagonal on "
          "which the column minus the row is `k`, an int64 of rank 0.",
      .kind = OpKind::kInjective,
      .keeps_axes = true,
  };
  bool upper = true;
  void Fields(AttributeVisitor& visit) {
    visit("upper", upper,
          "Keeps the elements above that diagonal, instead of those below it.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  Value* Decompose(Builder& b, const Values& in) const;
};

struct Col2Im {
  static constexpr OpTraits kTraits = {
      .name = "Col2Im",
      .operands = "x, image, size",
      .meaning =
          "Adds up overlapping windows into a tensor [N, C, image...]. `x` is "
          "[N, C * cells of a window, positions of the window], and the "
          "integer vectors `image` and `size` hold the spatial extents of the "
          "result and of the window. Cells in the padding are dropped.",
      .shape_operands = 0b110,
      .folding = Folding::kLinear,
  };
  Window window;
  void Fields(AttributeVisitor& visit) { window.Fields(visit); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_POSITIONAL_H_
