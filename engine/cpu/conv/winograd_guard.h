#ifndef GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_GUARD_H_
#define GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_GUARD_H_

#include <algorithm>
#include <cstdint>
#include <span>
#include <vector>

#include "engine/cpu/conv/convolution.h"
#include "engine/cpu/conv/winograd_simd.h"

// Winograd's algorithm mixes the pixels of a tile, so every output gets
// rounding errors in proportion to the largest, and NaN if one is not finite.
// The guard finds the tiles that this would spoil, and computes those directly.
namespace ge::cpu {

// How an image's outputs are cut into tiles of m by m, in row-major order.
struct Tiling {
  // A task takes at most this many, so that one word has a bit for each.
  static constexpr int64_t kMaxBlockTiles = 32;

  // Calls visit(top, left, count) for the part of `tiles` in each row.
  void ForEachRun(Range tiles, auto visit) const {
    for (int64_t tile = tiles.begin; tile < tiles.end;) {
      const int64_t count =
          std::min(tiles.end - tile, tiles_per_row - tile % tiles_per_row);
      visit(tile / tiles_per_row * m, tile % tiles_per_row * m, count);
      tile += count;
    }
  }

  int64_t m;
  int64_t tiles_per_row;
};

// What the guard keeps of a filter.
struct GuardWeights {
  // Outputs that read different channels, as those of merged groups do, get a
  // set of gains each, lest a large channel hide an outlier in one that they do
  // not share. The last set serves all that remain.
  static constexpr int64_t kSets = 4;

  static absl::StatusOr<GuardWeights> Create(const ir::Node& anchor,
                                             const FilterShape& shape,
                                             KernelContext& context);

  const Microkernel* microkernel;  // The one that reads `taps`.
  GeTensor taps;                   // Packed as for a direct convolution.
  // [group][set][input channel, in whole blocks]: how much the outputs of a set
  // make of a channel, from 0 to 1. Unused sets come last, and are 0.
  GeTensor gains;
};

// In its methods, each group of an image counts as an image.
class WinogradGuard {
 public:
  // It refers to the first three.
  WinogradGuard(const Convolution& conv, const FilterShape& shape,
                const GuardWeights& weights, const WindowGeometry& window,
                Tiling tiling);

  // Bit i is set if tile i of the block `tiles` must be computed directly.
  uint32_t FindUneven(const Frame& frame, int64_t image, Range tiles) const;

  // Stores the outputs of one tile in `panels`, finished but not activated.
  // `scratch` has room for the tile's input pixels.
  void Convolve(const Frame& frame, int64_t image, int64_t tile, Range panels,
                float* scratch) const;

 private:
  const float* InputOf(const Frame& frame, int64_t image) const;
  uint32_t FindUneven(const float* input, std::span<const float> gains,
                      Range tiles) const;

  const Convolution& conv_;
  const FilterShape& shape_;
  const GuardWeights& weights_;
  WindowGeometry window_;
  Tiling tiling_;
  int64_t inputs_;  // Channels, in whole blocks.
  int64_t outputs_;
  std::vector<GemmSegment> segments_;  // One window in a tile's pixels.
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_WINOGRAD_GUARD_H_
