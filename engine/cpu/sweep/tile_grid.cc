#include "engine/cpu/sweep/tile_grid.h"

#include <algorithm>
#include <numeric>
#include <utility>
#include <vector>

namespace ge::cpu {

// Drops the axes of extent 1, and merges neighbours that are contiguous in
// every array. The result is padded to at least two axes.
std::vector<TileGrid::Loop> TileGrid::MergedAxes(
    const Extents& dims, std::span<const Extents> strides) {
  std::vector<Loop> axes;
  for (size_t axis = 0; axis < dims.size(); ++axis) {
    if (dims[axis] == 1) continue;
    Loop loop = {dims[axis], {}};
    for (const Extents& array : strides) loop.strides.push_back(array[axis]);
    const auto continues = [&](int64_t outer, int64_t inner) {
      return outer == inner * loop.extent;
    };
    if (!axes.empty() &&
        std::ranges::equal(axes.back().strides, loop.strides, continues)) {
      loop.extent *= axes.back().extent;
      axes.pop_back();
    }
    axes.push_back(std::move(loop));
  }
  while (axes.size() < 2)
    axes.insert(axes.begin(), {1, Extents(strides.size())});
  return axes;
}

TileGrid::TileGrid(const Extents& dims, std::span<const Extents> strides) {
  std::vector<Loop> axes = MergedAxes(dims, strides);
  Loop& rows = axes[axes.size() - 2];
  Loop& columns = axes.back();
  all_rows_ = rows.extent;
  all_columns_ = columns.extent;
  tile_width_ = std::clamp<int64_t>(all_columns_, 1, kTileSize);
  tile_rows_ = kTileSize / tile_width_;
  for (size_t array = 0; array < strides.size(); ++array) {
    steps_.push_back({rows.strides[array], columns.strides[array]});
    rows.strides[array] *= tile_rows_;
    columns.strides[array] *= tile_width_;
  }
  rows.extent = CeilDiv(all_rows_, tile_rows_);
  columns.extent = CeilDiv(all_columns_, tile_width_);

  for (const bool moving : {true, false}) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if ((axes[i].strides.back() != 0) != moving) continue;
      if (i == axes.size() - 2) row_loop_ = loops_.size();
      if (i == axes.size() - 1) column_loop_ = loops_.size();
      (moving ? groups_ : group_size_) *= axes[i].extent;
      loops_.push_back(axes[i]);
    }
  }
}

TileGrid::Cursor::Cursor(const TileGrid& grid, int64_t tile) : grid_(grid) {
  for (size_t i = grid.loops_.size(); i-- > 0;) {
    index_[i] = tile % grid.loops_[i].extent;
    tile /= grid.loops_[i].extent;
  }
}

void TileGrid::Cursor::Advance() {
  for (size_t i = grid_.loops_.size(); i-- > 0;) {
    if (++index_[i] < grid_.loops_[i].extent) return;
    index_[i] = 0;
  }
}

int64_t TileGrid::Cursor::rows() const {
  return std::min(grid_.tile_rows_,
                  grid_.all_rows_ - index_[grid_.row_loop_] * grid_.tile_rows_);
}

int64_t TileGrid::Cursor::width() const {
  return std::min(
      grid_.tile_width_,
      grid_.all_columns_ - index_[grid_.column_loop_] * grid_.tile_width_);
}

int64_t TileGrid::Cursor::offset(size_t array) const {
  int64_t offset = 0;
  for (size_t i = 0; i < grid_.loops_.size(); ++i) {
    offset += index_[i] * grid_.loops_[i].strides[array];
  }
  return offset;
}

}  // namespace ge::cpu
