#ifndef GEARSHIFT_IR_OPS_SOLVERS_H_
#define GEARSHIFT_IR_OPS_SOLVERS_H_

#include "graph/op.h"

// Ops that solve a small problem for each matrix.
namespace ge::ir {

struct Inverse {
  static constexpr OpTraits kTraits = {
      .name = "Inverse",
      .operands = "x",
      .meaning =
          "Inverts each square matrix in the last two axes of the floats `x`. "
          "A singular one gives infinities or NaN.",
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct CoupleProbabilities {
  static constexpr OpTraits kTraits = {
      .name = "CoupleProbabilities",
      .operands = "x",
      .meaning =
          "Gives the probabilities of K classes, [N, K], from the floats `x` "
          "of [N, K, K], where `x[n, i, j]` is the probability of class i "
          "given that it is i or j. This is the second method of Wu, Lin and "
          "Weng (2004), with at most 100 sweeps, as LIBSVM applies it.",
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct WarpingPath {
  static constexpr OpTraits kTraits = {
      .name = "WarpingPath",
      .operands = "costs",
      .meaning =
          "Finds the cheapest path from the first to the last cell of the "
          "float matrix `costs`, where a step goes right, down or both. The "
          "result is int32 of [2, steps], with the rows and then the columns "
          "of the cells.",
      .data_dependent = true,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SOLVERS_H_
