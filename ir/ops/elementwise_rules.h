#ifndef GEARSHIFT_IR_OPS_ELEMENTWISE_RULES_H_
#define GEARSHIFT_IR_OPS_ELEMENTWISE_RULES_H_

#include <concepts>
#include <cstdint>
#include <span>

#include "graph/op.h"

// The shape rule and reference that follow from an op's function of scalars.
// Only the source files of elementwise families include this.
namespace ge::ir {

// An op's operator() with its type erased, so that the rules compile once.
struct ScalarFunction {
  // x[i] = op(x[i], y[i]), or op(x[i]). Null for a type the op does not take.
  template <typename Wide>
  using Loop = void (*)(const void* op, std::span<Wide> x, const Wide* y);
  // The op on integers that are not both constants. May be null.
  using Symbolic = Dim (*)(const void* op, const Dim& x, const Dim& y);

  const void* op;
  Loop<double> on_floats;
  Loop<int64_t> on_signed;
  Loop<uint64_t> on_unsigned;
  Loop<uint64_t> on_bools;
  Symbolic on_dims;
  bool gives_bool;

  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// For AddOpsWithRules. `DimRules::Apply(op, x, y)` is the symbolic form of the
// ops that have one.
template <typename DimRules = void>
class ElementwiseRules {
 public:
  static absl::StatusOr<ValueType> Infer(const auto& op, const Operands& in) {
    return Erase(op).Infer(in);
  }
  static absl::Status Reference(const auto& op, Arguments in, Results out) {
    return Erase(op).Reference(in, out);
  }

 private:
  template <typename T, typename Scalar, typename Wide = Scalar>
  static constexpr ScalarFunction::Loop<Wide> LoopOf() {
    if constexpr (std::invocable<T, Scalar, Scalar>) {
      return [](const void* op, std::span<Wide> x, const Wide* y) {
        const T& function = *static_cast<const T*>(op);
        for (Wide& value : x) value = function(Scalar(value), Scalar(*y++));
      };
    } else if constexpr (std::invocable<T, Scalar>) {
      return [](const void* op, std::span<Wide> x, const Wide* /*y*/) {
        const T& function = *static_cast<const T*>(op);
        for (Wide& value : x) value = function(Scalar(value));
      };
    } else {
      return nullptr;
    }
  }

  template <typename T>
  static constexpr ScalarFunction::Symbolic SymbolicOf() {
    if constexpr (requires(T op, Dim x) { DimRules::Apply(op, x, x); }) {
      return [](const void* op, const Dim& x, const Dim& y) {
        return DimRules::Apply(*static_cast<const T*>(op), x, y);
      };
    } else {
      return nullptr;
    }
  }

  template <typename T>
  static ScalarFunction Erase(const T& op) {
    constexpr bool kGivesBool = requires {
      { op(0.0) } -> std::same_as<bool>;
    } || requires {
      { op(0.0, 0.0) } -> std::same_as<bool>;
    };
    return {&op,
            LoopOf<T, double>(),
            LoopOf<T, int64_t>(),
            LoopOf<T, uint64_t>(),
            LoopOf<T, bool, uint64_t>(),
            SymbolicOf<T>(),
            kGivesBool};
  }
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_ELEMENTWISE_RULES_H_
