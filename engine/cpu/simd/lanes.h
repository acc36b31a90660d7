#ifndef GEARSHIFT_ENGINE_CPU_SIMD_LANES_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_LANES_H_

#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

inline constexpr int64_t kMaxLanes = 16;

// Floats in a vector, which is also C0 of the CPU's NC1HWC0.
constexpr int64_t LanesOf(Isa isa) {
  return isa == Isa::kAvx512 ? 16 : isa == Isa::kAvx2 ? 8 : 4;
}

// How many terms a long sum adds one after another in float32. Each addition
// may err by 6e-8 of the sum, so these together stay under 1e-5.
inline constexpr int64_t kMaxFloatSumDepth = 256;

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_LANES_H_
