#ifndef GEARSHIFT_ENGINE_CPU_RECURRENT_ROW_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_RECURRENT_ROW_SIMD_H_

#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// The vectors of sums that keep the processor busy. A microkernel's tile of one
// row has fewer, and waits for each addition.
inline constexpr int64_t kRowVectors = 8;

// Adds to kRowVectors vectors of `sums` the product of one row with the columns
// from `column` on of weights in panels. It rounds as a microkernel does.
using RowProduct = void (*)(const float* row, int64_t depth,
                            const float* panels, int64_t panel_width,
                            int64_t column, float* sums);
RowProduct RowProductFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_RECURRENT_ROW_SIMD_H_
