#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_RANDOM_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_RANDOM_SIMD_H_

#include <cstdint>

#include "base/isa.h"
#include "graph/types.h"

namespace ge::cpu {

// Writes elements [first, first + count) of the stream of `key` to the same
// places of `out`. `first` is a multiple of kRandomChunk.
inline constexpr int64_t kRandomChunk = 256;
using RandomRoutine = void (*)(uint64_t key, bool normal, int64_t first,
                               int64_t count, uint8_t* out);

// `dtype` is float32 or float64.
RandomRoutine RandomRoutineFor(DataType dtype, Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_RANDOM_SIMD_H_
