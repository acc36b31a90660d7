#ifndef GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// Convolves a channel block that holds several whole groups. Each lane
// multiplies its own input channel, and the sums rotate through the lanes of
// their group.
namespace ge::cpu {

// Some output pixels of one block. Offsets count floats.
struct GroupedPass {
  const float* in;                  // A padded plane.
  std::span<const int64_t> pixels;  // The corner of each pixel's window.
  std::span<const int64_t> taps;    // From that corner.
  int64_t group_size;               // The channels in a group.
  // These are [group_size / 2, taps, 2, lanes]. Those at [j, t, s] make terms
  // that then move down by `(s + 1) * group_size / 2 - 1 - j` lanes.
  const float* weights;
  Finish finish;
  float* out;
};
using GroupedFunction = void (*)(const GroupedPass& pass);

GroupedFunction GroupedFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_GROUPED_SIMD_H_
