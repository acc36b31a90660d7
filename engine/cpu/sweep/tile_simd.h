#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_TILE_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_TILE_SIMD_H_

#include <cstdint>

#include "base/isa.h"

namespace ge::cpu {

// The extents of a tile, or how an array moves along them, in elements.
struct TileAxes {
  int64_t planes;
  int64_t rows;
  int64_t columns;
  bool operator==(const TileAxes&) const = default;
  int64_t product() const { return planes * rows * columns; }
};

// How far a gather may write past the end of its tile.
inline constexpr int64_t kTileSlackBytes = 64;

// Moves tiles between memory and a sweep's buffers.
struct TileRoutines {
  // Packs the tile of `shape` that starts at `in`. Elements have `size` bytes,
  // which is 1, 2, 4 or 8.
  void (*gather)(const void* in, int64_t size, const TileAxes& steps,
                 const TileAxes& shape, void* out);
  // Ends a series of stores that bypass the caches.
  void (*fence)();
};

const TileRoutines& TileRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_TILE_SIMD_H_
