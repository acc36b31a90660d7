#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_SCAN_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_SCAN_SIMD_H_

#include <cstdint>

#include "base/isa.h"
#include "graph/types.h"

namespace ge::cpu {

// The most columns in a ScanBlock.
inline constexpr int64_t kMaxScanWidth = 1024;

// Slabs of `extent` rows and `inner` columns, one after another. Each of the
// first `width` columns of each slab is scanned.
struct ScanBlock {
  const uint8_t* in;
  uint8_t* out;
  int64_t slabs;
  int64_t extent;
  int64_t inner;
  int64_t width;
  bool exclusive;
  bool reverse;
};

// Floats are accumulated in float64, and integers wrap.
using ScanRoutine = void (*)(const ScanBlock& block);

// Null for a type that has none.
ScanRoutine ScanRoutineFor(DataType dtype, bool product, Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_SCAN_SIMD_H_
