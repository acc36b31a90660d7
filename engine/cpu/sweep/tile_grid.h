#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_

#include <array>
#include <cstdint>
#include <span>
#include <vector>

#include "base/limits.h"
#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// Cuts an index space that several strided arrays share into tiles. Axes are
// merged first. A tile then spans `width` elements of the last axis, and `rows`
// of the axis before it.
class TileGrid {
 public:
  // The most elements in a tile. As floats they take 2 KiB, so 16 registers of
  // a sweep fit in an L1 cache of 32 KiB.
  static constexpr int64_t kTileSize = 512;

  // How one array moves inside a tile.
  struct Steps {
    int64_t row;
    int64_t column;
  };

  // Visits tiles in order.
  class Cursor {
   public:
    Cursor(const TileGrid& grid, int64_t tile);
    void Advance();

    int64_t rows() const;
    int64_t width() const;
    // The offset of the tile's first element in an array.
    int64_t offset(size_t array) const;

   private:
    const TileGrid& grid_;
    std::array<int64_t, kMaxRank + 3> index_;
  };

  // `strides` has a list for each array. The last array may have strides of 0,
  // as the result of a reduction does. The tiles that share its elements are
  // then visited one after another.
  TileGrid(const Extents& dims, std::span<const Extents> strides);

  // Tiles come in `groups` runs of `group_size`, and two runs never touch the
  // same element of the last array.
  int64_t groups() const { return groups_; }
  int64_t group_size() const { return group_size_; }
  Steps steps(size_t array) const { return steps_[array]; }

 private:
  struct Loop {
    int64_t extent;
    Extents strides;  // Indexed by array.
  };
  static std::vector<Loop> MergedAxes(const Extents& dims,
                                      std::span<const Extents> strides);

  std::vector<Loop> loops_;  // Over tiles.
  std::vector<Steps> steps_;
  size_t row_loop_ = 0;
  size_t column_loop_ = 0;
  int64_t all_rows_ = 0;
  int64_t all_columns_ = 0;
  int64_t tile_rows_ = 0;
  int64_t tile_width_ = 0;
  int64_t groups_ = 1;
  int64_t group_size_ = 1;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_TILE_GRID_H_
