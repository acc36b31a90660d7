#ifndef GEARSHIFT_ENGINE_CPU_ATTENTION_ROTARY_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_ATTENTION_ROTARY_SIMD_H_

#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// Turns the first `pairs` pairs of a row. `out` may be `in`.
using RotateRow = void (*)(const float* in, const float* cos, const float* sin,
                           int64_t pairs, float* out);

RotateRow RotateRowFor(Isa isa, bool interleaved);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ATTENTION_ROTARY_SIMD_H_
