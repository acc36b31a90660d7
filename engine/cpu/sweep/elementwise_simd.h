#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_

#include <array>
#include <cstdint>
#include <span>
#include <string_view>

#include "base/isa.h"

namespace ge::cpu {

using VectorOperands = std::array<const float*, 3>;
using VectorParameters = std::array<float, 2>;

// Applies an elementwise op to `count` floats. A bool is 0 or 1. `out` may be
// one of the operands.
using VectorFunction = void (*)(const VectorOperands& in,
                                const VectorParameters& parameters,
                                int64_t count, float* out);

// Finds a function by its op's name, or returns null. The other names are
// "GeluTanh", "QuantizeAroundZero" and "Copy", and "ToBool", "ToFloat16" and
// "ToBfloat16" for casts. A function's parameters are the op's attributes in
// order, or the range of the quantised type.
VectorFunction FindVectorFunction(Isa isa, std::string_view name);

// One op in a chain of cheap ops. It computes op(x, y), where x is the result
// of the previous op, so intermediate values never leave the registers.
struct ChainOp {
  enum class Kind {
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kMin,
    kMax,
    // Faster forms of kMin and kMax for the bounds of Relu and Clip, which are
    // never NaN.
    kAtMost,
    kAtLeast
  };
  Kind kind;
  int operand = -1;  // The index of y among the arrays, or -1 for `constant`.
  float constant = 0;
};

// `out` may be `in` or one of the arrays. With `streams`, the inputs are
// prefetched past `count`, and `out` is written without going through the
// caches. `out` must then be aligned to a vector.
using ChainFunction = void (*)(std::span<const ChainOp> chain,
                               const float* const* arrays, const float* in,
                               int64_t count, float* out, bool streams);
ChainFunction ChainFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_
