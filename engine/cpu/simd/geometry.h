#ifndef GEARSHIFT_ENGINE_CPU_SIMD_GEOMETRY_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_GEOMETRY_H_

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

// A product accumulates kTileRows rows of this many vectors in registers: 24 of
// 32 registers, or 12 of 16.
inline constexpr int64_t kTileRows = 6;
constexpr int64_t PanelVectorsOf(Isa isa) {
  return isa == Isa::kAvx512 || isa == Isa::kNeon ? 4 : 2;
}

// Weights are packed in panels of this many columns.
constexpr int64_t PanelWidthOf(Isa isa) {
  return PanelVectorsOf(isa) * LanesOf(isa);
}

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_GEOMETRY_H_
