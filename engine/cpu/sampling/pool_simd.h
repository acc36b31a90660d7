#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_POOL_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_POOL_SIMD_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/sampling/filter_simd.h"

// The second half of a pool, as filter_simd.h divides it.
namespace ge::cpu {

// How many rows are pooled together, sharing the tests for their ends.
inline constexpr int kPooledRows = 4;

// A pool's window along a source row of `width` elements. The first window
// begins at `start`, and what lies outside the row is left out.
struct ColumnWindow {
  int64_t width;
  int64_t start;
  int64_t size;
  int64_t stride;
  int64_t dilation;
  const float* factors;  // For each output of an average. Null for a maximum.
};

struct PoolRoutines {
  void (*pool)(const FilteredRows& rows, const ColumnWindow& window);
  // Gives `count` outputs the offset in `plane` of their window's first
  // maximum, or -1. The offsets of `rows` count from `plane_offset` before it.
  void (*locate_maxima)(const float* plane, int64_t plane_offset,
                        std::span<const Tap> rows, const ColumnWindow& window,
                        int64_t count, int64_t* out);
};

const PoolRoutines& PoolRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_POOL_SIMD_H_
