#ifndef GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_

#include <limits>

namespace ge::cpu {

// What convolutions and products do to a sum while it is in a register:
// clamp(sum + bias + addend, min, max).
struct Finish {
  const float* bias = nullptr;    // For each column, in whole vectors.
  const float* addend = nullptr;  // Laid out as the result, which it may be.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool clamps() const { return min != Finish().min || max != Finish().max; }
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_
