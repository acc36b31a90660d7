#ifndef GEARSHIFT_IR_OPS_NUMERICS_H_
#define GEARSHIFT_IR_OPS_NUMERICS_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Numerical routines that other ops cannot express at the same cost.
namespace ge::ir {

struct BitCast {
  static constexpr OpTraits kTraits = {
      .name = "BitCast",
      .operands = "x",
      .meaning =
          "Reads the bits of each element of `x` as another data type of the "
          "same width.",
      .folding = Folding::kLinear,
      .needs_declared_types = true,
  };
  DataType to = DT_UNDEFINED;
  void Fields(AttributeVisitor& visit) {
    visit("to", to, "The data type of the result. It is required.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Cumulative {
  static constexpr OpTraits kTraits = {
      .name = "Cumulative",
      .operands = "x, axis",
      .meaning =
          "Computes running sums of `x` along the axis that the integer scalar "
          "`axis` names.",
      .folding = Folding::kLinear,
      .keeps_axes = true,
  };
  bool product = false;
  bool exclusive = false;
  bool reverse = false;
  void Fields(AttributeVisitor& visit) {
    visit("product", product, "Computes running products instead.");
    visit("exclusive", exclusive, "Leaves each element out of its own result.");
    visit("reverse", reverse, "Runs from the end of the axis to its start.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Determinant {
  static constexpr OpTraits kTraits = {
      .name = "Determinant",
      .operands = "x",
      .meaning =
          "Computes the determinant of each square matrix of the float `x` of "
          "[..., M, M], and gives [...].",
      .folding = Folding::kNever,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Fourier {
  static constexpr OpTraits kTraits = {
      .name = "Fourier",
      .operands = "x, axis, length?",
      .meaning =
          "Computes the discrete Fourier transform of the float `x` along the "
          "integer scalar `axis`, as NumPy's `fft` does, with the signal cut "
          "or padded with zeros to the integer scalar `length`. The last axis "
          "of `x` cannot be transformed: it has extent 1 for real numbers, or "
          "2 for real and imaginary parts. The last axis of the result has "
          "extent 2.",
      .shape_operands = 0b110,
      .folding = Folding::kNever,
  };
  bool inverse = false;
  bool onesided = false;
  void Fields(AttributeVisitor& visit) {
    visit("inverse", inverse,
          "Computes the inverse transform, as NumPy's `ifft` does.");
    visit(
        "onesided", onesided,
        "Gives only the first `length / 2 + 1` frequencies, as NumPy's `rfft` "
        "does. With `inverse` it is NumPy's `irfft`: `length` defaults to `2 * "
        "(extent - 1)`, and the last axis of the result has extent 1.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct Random {
  static constexpr OpTraits kTraits = {
      .name = "Random",
      .operands = "shape",
      .meaning =
          "Gives a tensor of random numbers that are uniform in [0, 1), with "
          "the extents in the integer vector `shape`. Every run gives new "
          "numbers.",
      .shape_operands = 0b1,
      .random = true,
  };
  DataType dtype = DT_FLOAT;
  bool normal = false;
  int64_t seed = 0;
  std::shared_ptr<std::atomic<uint32_t>> runs =
      std::make_shared<std::atomic<uint32_t>>(0);
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype,
          "The data type of the result, which is `f32` or `f64`.");
    visit("normal", normal,
          "Draws from the standard normal distribution instead.");
    visit("seed", seed,
          "If this is not 0, the series of runs gives the same numbers each "
          "time that the graph is loaded.");
  }
  // Starts a run, and gives the key from which Threefry() makes its numbers.
  uint64_t NextKey() const;
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_NUMERICS_H_
