#include "engine/cpu/sweep/tile_grid.h"

#include <algorithm>
#include <utility>
#include <vector>

namespace ge::cpu {

// Drops the axes of extent 1, and merges neighbours that are contiguous in
// every array. The result is padded to at least three axes.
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
  while (axes.size() < 3)
    axes.insert(axes.begin(), {1, Extents(strides.size())});
  return axes;
}

TileGrid::TileGrid(const Extents& dims, std::span<const Extents> strides,
                   int64_t tile_size) {
  std::vector<Loop> axes = MergedAxes(dims, strides);
  const size_t first = axes.size() - cuts_.size();
  for (size_t array = 0; array < strides.size(); ++array) {
    steps_.push_back({axes[first].strides[array],
                      axes[first + 1].strides[array],
                      axes[first + 2].strides[array]});
  }
  int64_t room = tile_size;
  for (size_t i = cuts_.size(); i-- > 0;) {
    Loop& axis = axes[first + i];
    int64_t piece = std::clamp<int64_t>(axis.extent, 1, room);
    // A multiple of a vector keeps the tiles aligned.
    if (piece < axis.extent && piece > 4 * kMaxLanes)
      piece -= piece % kMaxLanes;
    room = piece < axis.extent ? 1 : room / piece;
    cuts_[i] = {.extent = axis.extent, .piece = piece};
    for (int64_t& stride : axis.strides) stride *= piece;
    axis.extent = CeilDiv(axis.extent, piece);
  }

  for (const bool moving : {true, false}) {
    for (size_t i = 0; i < axes.size(); ++i) {
      if ((axes[i].strides.back() != 0) != moving) continue;
      if (i >= first) cuts_[i - first].loop = loops_.size();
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

int64_t TileGrid::Cursor::Extent(size_t axis) const {
  const Cut& cut = grid_.cuts_[axis];
  return std::min(cut.piece, cut.extent - index_[cut.loop] * cut.piece);
}

int64_t TileGrid::Cursor::offset(size_t array) const {
  int64_t offset = 0;
  for (size_t i = 0; i < grid_.loops_.size(); ++i) {
    offset += index_[i] * grid_.loops_[i].strides[array];
  }
  return offset;
}

}  // namespace ge::cpu
