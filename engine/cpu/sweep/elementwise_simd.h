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

// By the op's name, or "GeluTanh", "QuantizeAroundZero", "Copy", or for a cast
// "ToBool", "ToFloat16" or "ToBfloat16".
// Null if there is none. Parameters are the op's attributes, in order, or the
// range of a quantised type.
VectorFunction FindVectorFunction(Isa isa, std::string_view name);

// One op of a chain of cheap ones. Each takes the result of the one before as
// x, so that intermediate values never leave the registers.
struct ChainOp {
  enum class Kind {
    kAdd,
    kSubtract,
    kSubtractFrom,
    kMultiply,
    kMin,
    kMax,
    // The same two for the bounds of Relu and Clip, which are numbers.
    kAtMost,
    kAtLeast
  };
  Kind kind;
  int operand = -1;  // The index of y among the arrays, or -1 for `constant`.
  float constant = 0;
};

// `out` may be `in` or one of the arrays. With `streams`, they are taken to go
// on in memory and are prefetched, and `out`, which must be aligned to a
// vector, bypasses the caches.
using ChainFunction = void (*)(std::span<const ChainOp> chain,
                               const float* const* arrays, const float* in,
                               int64_t count, float* out, bool streams);
ChainFunction ChainFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_
