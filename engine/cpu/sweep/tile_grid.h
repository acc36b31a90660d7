#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/limits.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/tile_simd.h"

namespace ge::cpu {

// Cuts an index space that several strided arrays share into tiles. Axes are
// merged first. A tile then spans the last three axes, and takes more than one
// element of an axis only if it takes all of the later ones.
class TileGrid {
 public:
  // Visits tiles in order.
  class Cursor {
   public:
    Cursor(const TileGrid& grid, int64_t tile);
    void Advance();

    TileAxes shape() const { return {Extent(0), Extent(1), Extent(2)}; }
    // The offset of the tile's first element in an array.
    int64_t offset(size_t array) const;

   private:
    int64_t Extent(size_t axis) const;

    const TileGrid& grid_;
    std::array<int64_t, kMaxRank + 3> index_;
  };

  // `strides` has a list for each array. The last array may have strides of 0,
  // as the result of a reduction does. The tiles that share its elements are
  // then visited one after another. A tile has at most `tile_size` elements.
  TileGrid(const Extents& dims, std::span<const Extents> strides,
           int64_t tile_size);

  // Tiles come in `groups` runs of `group_size`, and two runs never touch the
  // same element of the last array.
  int64_t groups() const { return groups_; }
  int64_t group_size() const { return group_size_; }
  // How one array moves inside a tile.
  const TileAxes& steps(size_t array) const { return steps_[array]; }

 private:
  struct Loop {
    int64_t extent;
    Extents strides;  // Indexed by array.
  };
  // One of the three axes that tiles span.
  struct Cut {
    int64_t extent;
    int64_t piece;  // The extent of a whole tile.
    size_t loop;
  };
  static std::vector<Loop> MergedAxes(const Extents& dims,
                                      std::span<const Extents> strides);

  std::vector<Loop> loops_;  // Over tiles.
  std::vector<TileAxes> steps_;
  std::array<Cut, 3> cuts_ = {};
  int64_t groups_ = 1;
  int64_t group_size_ = 1;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_
