#ifndef GEARSHIFT_IR_OPS_NUMERICS_H_
#define GEARSHIFT_IR_OPS_NUMERICS_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Numerical routines that other ops cannot express at the same cost.
namespace ge::ir {

// The bits of each element, read as another type of the same width.
struct BitCast {
  static constexpr OpTraits kTraits = {.name = "BitCast"};
  DataType to = DT_UNDEFINED;
  void Fields(AttributeVisitor& visit) { visit("to", to); }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Cumulative(x, axis): running sums, or products, along a scalar axis. With
// `exclusive`, an element is left out of its own result.
struct Cumulative {
  static constexpr OpTraits kTraits = {.name = "Cumulative", .min_operands = 2};
  bool product = false;
  bool exclusive = false;
  bool reverse = false;
  void Fields(AttributeVisitor& visit) {
    visit("product", product);
    visit("exclusive", exclusive);
    visit("reverse", reverse);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Of the square matrices in the last two axes.
struct Determinant {
  static constexpr OpTraits kTraits = {.name = "Determinant"};
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Fourier(x, axis, length?): the discrete Fourier transform along a scalar
// axis, with the signal cut or padded to `length`. The last axis of x holds a
// real number, or a real and an imaginary part. This is NumPy's fft and ifft,
// or with `onesided`, rfft and irfft, whose result alone is real.
struct Fourier {
  static constexpr OpTraits kTraits = {.name = "Fourier",
                                       .min_operands = 2,
                                       .max_operands = 3,
                                       .shape_operands = 0b110};
  bool inverse = false;
  bool onesided = false;
  void Fields(AttributeVisitor& visit) {
    visit("inverse", inverse);
    visit("onesided", onesided);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// Random(shape): float32 or float64 numbers, uniform in [0, 1) or standard
// normal. Every run gives new ones. With a `seed` other than 0, the series of
// runs is the same each time that the graph is loaded.
struct Random {
  static constexpr OpTraits kTraits = {
      .name = "Random", .shape_operands = 0b1, .random = true};
  DataType dtype = DT_FLOAT;
  bool normal = false;
  int64_t seed = 0;
  std::shared_ptr<std::atomic<uint32_t>> runs =
      std::make_shared<std::atomic<uint32_t>>(0);
  void Fields(AttributeVisitor& visit) {
    visit("dtype", dtype);
    visit("normal", normal);
    visit("seed", seed);
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_NUMERICS_H_
