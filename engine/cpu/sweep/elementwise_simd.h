#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/sweep/vector_function.h"  // IWYU pragma: export

namespace ge::cpu {

// One op in a chain of cheap float32 ops. It computes op(x, y), where x is the
// result of the previous op, so intermediate values never leave the registers.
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
                               const void* const* arrays, const float* in,
                               int64_t count, float* out, bool streams);
ChainFunction ChainFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_ELEMENTWISE_SIMD_H_
