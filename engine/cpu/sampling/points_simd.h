#ifndef GEARSHIFT_ENGINE_CPU_SAMPLING_POINTS_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SAMPLING_POINTS_SIMD_H_

#include <array>
#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/conv/window_simd.h"

// Routines that read a plane at points and in boxes. A plane is one channel of
// a plain tensor, or one block of a blocked one. Offsets count its pixels.
namespace ge::cpu {

inline constexpr int64_t kMaxGridRank = 3;
// How many points have their taps worked out together.
inline constexpr int64_t kTilePoints = 256;

// How the coordinate c of a point finds its cells along one axis.
struct GridAxis {
  int64_t extent;
  // The index is c itself, or ((c + 1) * scale - shift) / 2.
  float scale;
  float shift;
};

struct GridGeometry {
  enum class Padding { kZeros, kEdge, kReflect };

  std::span<const GridAxis> axes;
  int64_t axis_taps;  // 1 for nearest, 2 for linear and 4 for cubic.
  bool counts_pixels;
  Padding padding;
};

// Tap t of point p is at t * kTilePoints + p. Every offset is in the plane, and
// a tap of weight 0 takes no part.
struct PointTaps {
  int64_t points;
  int64_t taps;
  int32_t* offsets;
  float* weights;
};

// The taps of bin i along one axis are those from starts[i] to starts[i + 1].
struct Bins {
  const Tap* taps;
  std::span<const int64_t> starts;
};

// The arrays have the routine for a plain plane, and then that for a block.
struct PointRoutines {
  // `grid` has the coordinates of each point, the last axis's first.
  void (*find_taps)(const GridGeometry& geometry, const float* grid,
                    const PointTaps& taps);
  std::array<void (*)(const float* plane, const PointTaps& taps, float* out), 2>
      sample;
  // Gives each bin the sum or the largest of its weighted pixels, or 0 if it
  // has none.
  std::array<void (*)(const float* plane, const Bins& rows, const Bins& columns,
                      bool max, float* out),
             2>
      pool_bins;
};

const PointRoutines& PointRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SAMPLING_POINTS_SIMD_H_
