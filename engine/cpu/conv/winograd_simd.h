#ifndef GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_SIMD_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// The transforms of Winograd's F(m x m, 3 x 3), on one channel block of
// NC1HWC0. Each tile of m x m outputs becomes (m + 2)^2 points, and for each
// point the convolution is a plain product.
namespace ge::cpu {

// A run of tiles of one plane, in row-major order, and where their points are:
// point p of the i-th is at points + p * point_stride + i * tile_stride.
struct WinogradTiles {
  // The extents of the plane that is read or written.
  int64_t height;
  int64_t width;
  int64_t tiles_per_row;
  int64_t first;
  int64_t count;
  float* points;
  int64_t point_stride;
  int64_t tile_stride;
  // If bit i is set, the outputs of tile i are not stored.
  uint32_t skipped = 0;
};

struct WinogradRoutines {
  // Transforms one vector of filters: nine taps to all points.
  void (*filter)(const float* taps, int64_t tap_stride, float* points,
                 int64_t point_stride);
  void (*input)(const float* plane, int64_t pad_top, int64_t pad_left,
                const WinogradTiles& tiles);
  void (*output)(const WinogradTiles& tiles, const Finish& finish,
                 float* plane);
  // For each of `count` pixels in a row, the largest magnitude among its
  // channels times their `gains`, as the bits of a float: NaN is the largest.
  // Channels of gain 0 do not count. Blocks of them are `plane_size` apart.
  void (*magnitudes)(const float* pixels, int64_t plane_size,
                     std::span<const float> gains, int64_t count, int32_t* out);
};

// `m` is 2 or 4.
const WinogradRoutines& WinogradRoutinesFor(Isa isa, int64_t m);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_SIMD_H_
