#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_REDUCE_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_REDUCE_SIMD_H_

#include <cstdint>
#include <optional>

#include "base/isa.h"
#include "graph/types.h"

namespace ge::cpu {

enum class Accumulation { kSum, kMean, kMax, kMin, kProduct };

// Reduces dense matrices of `rows` rows of `width` elements. The result is
// combined with `totals`, or with `starts` it replaces them.
struct Reducer {
  // Gives one total for each row.
  void (*along)(const void* in, int64_t rows, int64_t width, bool starts,
                void* totals);
  // Gives one total for each column of each of `planes` matrices.
  void (*across)(const void* in, int64_t planes, int64_t rows, int64_t width,
                 bool starts, void* totals);
  // Turns `count` totals of `terms` elements each into results. It may be null.
  void (*finish)(int64_t terms, int64_t count, void* totals) = nullptr;
};

// Sums and products need at least 32 bits, and the mean of integers 64.
std::optional<Reducer> FindReducer(Isa isa, Accumulation how, DataType type);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_REDUCE_SIMD_H_
