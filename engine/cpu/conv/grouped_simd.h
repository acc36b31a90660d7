#ifndef GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// Convolutions whose groups do not end where channel blocks do.
namespace ge::cpu {

// Some output pixels of up to three channel blocks. Offsets count floats.
struct GroupedPass {
  // Padded planes, from the first one that the groups read.
  const float* in;
  int64_t in_plane;
  std::span<const int64_t> pixels;  // The corner of each pixel's window.
  std::span<const int64_t> taps;    // From that corner.
  int64_t group_size;               // The channels in a group.
  int64_t first_channel = 0;        // Of the first group, in `in`.
  const float* weights;
  Finish finish;
  float* out;
  int64_t out_plane;
};
using GroupedFunction = void (*)(const GroupedPass& pass);

struct GroupedRoutines {
  // One block that holds several whole groups. Each lane multiplies its own
  // input channel, and the sums rotate through the lanes of their group. The
  // weights are [group_size / 2, taps, 2, lanes]: those at [j, t, s] make terms
  // that then move down by `(s + 1) * group_size / 2 - 1 - j` lanes.
  GroupedFunction narrow;
  // The weights of these are [group_size, taps, blocks, lanes].
  //
  // Three blocks. One group ends in the middle of the second, and the next
  // starts there.
  GroupedFunction straddling;
  // One block of one group, and two.
  GroupedFunction single;
  GroupedFunction twin;
};

const GroupedRoutines& GroupedRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_
