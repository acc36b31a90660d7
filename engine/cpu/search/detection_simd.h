#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_DETECTION_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_DETECTION_SIMD_H_

#include <array>
#include <cstdint>

#include "base/isa.h"
#include "engine/cpu/simd/lanes.h"

namespace ge::cpu {

// With floats it is one box, and with arrays one for each lane.
template <typename T>
struct BoxOf {
  T low_x;
  T low_y;
  T high_x;
  T high_y;
  T area;
};
using Box = BoxOf<float>;
// A lane without a box runs from +infinity to -infinity, so it touches nothing.
using BoxBlock = BoxOf<std::array<float, kMaxLanes>>;

// Boxes in cells. The hull of a cell is the smallest box around its boxes.
struct BoxCells {
  BoxBlock* blocks;  // `blocks_per_cell` for each cell.
  BoxBlock* hulls;   // A lane for each cell.
  int32_t* sizes;    // The number of boxes in each cell.
  int64_t count;
  int64_t blocks_per_cell;
};

struct DetectionRoutines {
  // Whether the intersection over union of `box` and one of the `kept` boxes is
  // positive, and above `max_overlap`.
  bool (*overlaps_any)(const Box& box, const BoxCells& kept, float max_overlap);
  // Sets a bit of `words` for each byte of `flags` that is not 0, and returns
  // how many there are. `count` is a multiple of 64.
  int64_t (*pack_flags)(const uint8_t* flags, int64_t count, uint64_t* words);
  // Writes the positions of the set bits, counted from `first`.
  void (*list_bits)(const uint64_t* words, int64_t count, int64_t first,
                    int64_t* positions);
};

const DetectionRoutines& DetectionRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_DETECTION_SIMD_H_
