#include "formats/strided_copy.h"

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <span>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "formats/streamed_transpose.h"
#include "graph/data_type.h"

namespace ge {
namespace {

// A copy that reads and writes fewer bytes is over before a second thread could
// help.
constexpr int64_t kParallelBytes = 256 << 10;

// A tile fills half of a 32 KiB L1 cache, the smallest in use, unless it must
// be larger for its rows and columns to be long enough to move efficiently.
constexpr int64_t kSmallTileBytes = 16 << 10;
constexpr int64_t kEfficientRunBytes = 1024;

// A streamed transposition has tiles only so that threads can share it.
constexpr int64_t kStreamedTileBytes = 1 << 20;

// Contiguous runs up to this size move as single cells.
constexpr int64_t kMaxCellBytes = 256;

// Going from one plane to the next costs about as much as copying one that is
// this large, or that has this many cells to move singly.
constexpr int64_t kSmallPlaneBytes = 2048;
constexpr int64_t kSmallPlaneCells = 32;

// Sorts by falling target stride, drops axes of one element, and merges those
// that continue each other on both sides.
CopyAxes Simplify(std::span<const CopyAxis> axes) {
  CopyAxes sorted;
  for (const CopyAxis& axis : axes) {
    if (axis.extent != 1) sorted.push_back(axis);
  }
  std::ranges::sort(sorted, std::greater(), &CopyAxis::target_stride);
  CopyAxes merged;
  for (CopyAxis axis : sorted) {
    if (!merged.empty() &&
        merged.back().source_stride == axis.extent * axis.source_stride &&
        merged.back().target_stride == axis.extent * axis.target_stride) {
      axis.extent *= merged.back().extent;
      merged.pop_back();
    }
    merged.push_back(axis);
  }
  return merged;
}

// Takes the last axis if its target stride is `stride`.
CopyAxis TakeContiguous(CopyAxes& axes, int64_t stride) {
  if (axes.empty() || axes.back().target_stride != stride) {
    return {1, 0, stride};
  }
  const CopyAxis axis = axes.back();
  axes.pop_back();
  return axis;
}

// Takes the axis that is nearest to contiguous in the source if it is nearer
// than `columns`, and otherwise the next in the target's order.
CopyAxis TakeRows(CopyAxes& axes, const CopyAxis& columns) {
  if (axes.empty()) return {1, 0, 0};
  size_t best = axes.size() - 1;
  int64_t least = std::abs(columns.source_stride);
  for (size_t i = 0; i < axes.size(); ++i) {
    const int64_t stride = std::abs(axes[i].source_stride);
    if (stride != 0 && stride < least) {
      best = i;
      least = stride;
    }
  }
  const CopyAxis axis = axes[best];
  axes.erase(axes.begin() + best);
  return axis;
}

bool Transposes(const Plane& plane) {
  return plane.rows > 1 && plane.source_row_stride != 0 &&
         (plane.columns == 1 || std::abs(plane.source_row_stride) <
                                    std::abs(plane.source_column_stride));
}

// Whether a plane of these axes has few rows, and too little work to be worth
// its overhead.
bool IsSmallPlane(const CopyAxis& rows, const CopyAxis& columns, int64_t cell,
                  int64_t element_size) {
  const int64_t cells = rows.extent * columns.extent;
  // Where cells are moved singly, the plane may have a transposing kernel.
  const bool moves_runs =
      columns.source_stride == cell || rows.source_stride == 0;
  return rows.extent <= kSmallPlaneCells / 2 &&
         cells * cell * element_size <= kSmallPlaneBytes &&
         (moves_runs || cells <= kSmallPlaneCells);
}

int64_t Halve(int64_t length, int64_t grain) {
  const int64_t half = CeilDiv(length, 2);
  return length > grain ? RoundUp(half, grain) : half;
}

}  // namespace

Stores StoresForSize(int64_t bytes) {
  // This was tuned with an L3 cache of 32 MiB, and a larger one counts as that.
  const int64_t cache = std::min<int64_t>(ThisProcessor().l3_bytes, 32 << 20);
  return bytes >= cache ? Stores::kStreamed : Stores::kCached;
}

// Counts through the loops over tiles.
class StridedCopy::TileWalker {
 public:
  TileWalker(const StridedCopy& copy, const uint8_t* source, uint8_t* target,
             int64_t first)
      : copy_(copy), source_(source), target_(target) {
    for (size_t i = copy.loops_.size(); i-- > 0;) {
      const CopyAxis& loop = copy.loops_[i];
      index_[i] = 0;
      if (first == 0) continue;
      Move(i, first % loop.extent);
      first /= loop.extent;
    }
  }

  Tile Next() {
    const size_t across = copy_.loops_.size() - 2;
    const int64_t top = index_[across - 1] * copy_.tile_rows_;
    const int64_t left = index_[across] * copy_.tile_columns_;
    const Plane& whole = copy_.plane_;
    const int64_t width = std::min(copy_.tile_columns_, whole.width() - left);
    Tile tile = {
        .plane = whole,
        .source = source_ + (left < whole.columns ? source_offset_ : 0),
        .target = target_ + target_offset_,
        .begins_rows = left == 0,
        .ends_rows = left + width == whole.width()};
    tile.plane.rows = std::min(copy_.tile_rows_, whole.rows - top);
    tile.plane.columns = std::clamp<int64_t>(whole.columns - left, 0, width);
    tile.plane.zero_columns = width - tile.plane.columns;

    for (size_t i = copy_.loops_.size(); i-- > 0;) {
      const bool wraps = index_[i] + 1 == copy_.loops_[i].extent;
      Move(i, wraps ? -index_[i] : 1);
      if (!wraps) break;
    }
    return tile;
  }

 private:
  void Move(size_t loop, int64_t steps) {
    index_[loop] += steps;
    source_offset_ += steps * copy_.loops_[loop].source_stride;
    target_offset_ += steps * copy_.loops_[loop].target_stride;
  }

  const StridedCopy& copy_;
  const uint8_t* source_;
  uint8_t* target_;
  int64_t source_offset_ = 0;
  int64_t target_offset_ = 0;
  // Loops other than the last three at least double the count of elements.
  std::array<int64_t, 66> index_;
};

StridedCopy::StridedCopy(std::span<const CopyAxis> axes, int64_t element_size,
                         const CopyOptions& options) {
  int64_t count = 1;
  int64_t distinct = 1;  // The elements of the source.
  for (const CopyAxis& axis : axes) {
    count *= axis.extent;
    if (axis.source_stride != 0) distinct *= axis.extent;
  }
  if (count == 0) return;

  pipeline_.isa = options.isa;
  int64_t target_size = element_size;
  if (options.from != options.to) {
    pipeline_.from = options.from;
    pipeline_.to = options.to;
    target_size = ElementSize(options.to);
  }
  plane_.zero_columns = options.padding;
  ChoosePlane(Simplify(axes), element_size, target_size);
  bytes_ = (count * element_size) +
           (count / plane_.columns * plane_.width() * target_size);
  const Stores stores = options.stores == Stores::kBySize
                            ? StoresForSize(bytes_)
                            : options.stores;
  streams_transposed_ = stores == Stores::kStreamed &&
                        pipeline_.from == pipeline_.to && layers_.extent == 1 &&
                        SuitsStreamedTranspose(plane_);
  if (streams_transposed_) {
    ChooseStreamedTiles();
    return;
  }

  ChooseTiles();
  // The pipeline's turns cost more than they save on small tiles.
  if (options.stores != Stores::kStreamed &&
      tile_rows_ * tile_columns_ * plane_.cell_size < kSmallPlaneBytes / 2) {
    return;
  }
  // For long runs, memcpy is as fast as the pipeline at any size.
  const bool has_long_runs =
      plane_.source_column_stride == plane_.cell_size &&
      plane_.columns * plane_.cell_size >= kEfficientRunBytes &&
      pipeline_.from == pipeline_.to;
  if (has_long_runs && options.stores != Stores::kStreamed) return;
  pipeline_.streams = stores == Stores::kStreamed && SuitsStreaming();
  // A small source that is repeated stays in the cache.
  pipeline_.prefetches =
      pipeline_.streams ||
      StoresForSize(bytes_ / (count / distinct)) == Stores::kStreamed;
}

StridedCopy StridedCopy::Gather(std::span<const int64_t> dims,
                                std::span<const int64_t> source_strides,
                                int64_t element_size,
                                const CopyOptions& options) {
  CopyAxes axes;
  int64_t stride = 1;
  for (size_t i = dims.size(); i-- > 0; stride *= dims[i]) {
    axes.push_back({dims[i], source_strides[i], stride});
  }
  return {axes, element_size, options};
}

void StridedCopy::ChoosePlane(CopyAxes axes, int64_t source_size,
                              int64_t target_size) {
  CopyAxis columns = TakeContiguous(axes, 1);
  int64_t cell = 1;
  if (columns.source_stride == 1 && plane_.zero_columns == 0 &&
      columns.extent * source_size <= kMaxCellBytes && axes.size() >= 2 &&
      axes.back().target_stride == columns.extent) {
    cell = columns.extent;
    columns = TakeContiguous(axes, cell);
  }
  CopyAxis rows = TakeRows(axes, columns);
  // A longer axis makes better rows. The short one is then looped over within
  // each tile, so that what the planes share stays in the cache.
  if (!axes.empty() && axes.back().extent > 2 * rows.extent &&
      IsSmallPlane(rows, columns, cell, source_size)) {
    layers_ = {rows.extent, rows.source_stride * source_size,
               rows.target_stride * target_size};
    rows = axes.back();
    axes.pop_back();
  }

  plane_.cell_size = cell * source_size;
  target_cell_size_ = cell * target_size;
  plane_.rows = rows.extent;
  plane_.columns = columns.extent;
  plane_.source_row_stride = rows.source_stride * source_size;
  plane_.source_column_stride =
      (columns.extent > 1 ? columns.source_stride : cell) * source_size;
  plane_.target_row_stride = rows.target_stride * target_size;
  loops_ = std::move(axes);
  for (CopyAxis& loop : loops_) {
    loop.source_stride *= source_size;
    loop.target_stride *= target_size;
  }
}

void StridedCopy::ChooseTiles() {
  const int64_t cell = plane_.cell_size;
  const bool transposes = Transposes(plane_);
  const int64_t grain = std::max<int64_t>(kCacheLine / cell, 8);
  pipeline_.grain = {.rows = transposes ? grain : 1, .columns = grain};

  int64_t rows = plane_.rows;
  int64_t columns = plane_.width();
  const int64_t depth = layers_.extent * cell;
  while (rows * columns > 1 && rows * columns * depth > kSmallTileBytes) {
    if (transposes && rows * columns * depth <= kMaxTileBytes &&
        std::max(rows, columns) * cell <= kEfficientRunBytes) {
      break;
    }
    if (transposes ? rows >= columns : rows > 1) {
      rows = Halve(rows, pipeline_.grain.rows);
    } else {
      columns = Halve(columns, grain);
    }
  }
  SetTiles(rows, columns);
}

// Leaves whole the axis along which the kernel has long runs.
void StridedCopy::ChooseStreamedTiles() {
  int64_t rows = plane_.rows;
  int64_t columns = plane_.columns;
  while (rows * columns * plane_.cell_size > kStreamedTileBytes) {
    if (HasShortAdjacentRows(plane_) ||
        (!HasShortAdjacentColumns(plane_) && rows >= columns)) {
      rows = Halve(rows, kCacheLine);
    } else {
      columns = Halve(columns, kCacheLine);
    }
  }
  SetTiles(rows, columns);
}

void StridedCopy::SetTiles(int64_t rows, int64_t columns) {
  tile_rows_ = rows;
  tile_columns_ = columns;
  loops_.push_back({CeilDiv(plane_.rows, rows), rows * plane_.source_row_stride,
                    rows * plane_.target_row_stride});
  loops_.push_back({CeilDiv(plane_.width(), columns),
                    columns * plane_.source_column_stride,
                    columns * target_cell_size_});
  loops_.push_back(layers_);
  tile_count_ = 1;
  for (const CopyAxis& loop : loops_) tile_count_ *= loop.extent;
}

// Streaming pays only where few cache lines are written in part.
bool StridedCopy::SuitsStreaming() const {
  if (plane_.cell_size > kMaxCellBytes) return false;
  const int64_t tile_row_size = tile_columns_ * target_cell_size_;
  if (tile_columns_ == plane_.width() &&
      plane_.target_row_stride == tile_row_size) {
    return tile_rows_ * tile_row_size >= 8 * kCacheLine;
  }
  return tile_rows_ <= kMaxStreamedRows &&
         plane_.width() * target_cell_size_ >= 8 * kCacheLine;
}

void StridedCopy::Run(const void* source, void* target,
                      ThreadPool* pool) const {
  const auto run = [&](int64_t begin, int64_t end) {
    RunTiles(static_cast<const uint8_t*>(source), static_cast<uint8_t*>(target),
             begin, end);
  };
  if (pool != nullptr && bytes_ >= kParallelBytes) {
    pool->ForRanges(tile_count_, 1, run);
  } else if (tile_count_ > 0) {
    run(0, tile_count_);
  }
}

void StridedCopy::RunTiles(const uint8_t* source, uint8_t* target,
                           int64_t begin, int64_t end) const {
  TileWalker walker(*this, source, target, begin);
  const auto next_tile = [&] { return walker.Next(); };
  if (streams_transposed_) {
    return StreamTransposedTiles(pipeline_.isa, end - begin, next_tile);
  }
  if (pipeline_.prefetches || pipeline_.from != pipeline_.to) {
    return RunTilePipeline(pipeline_, end - begin, next_tile);
  }
  const auto copy = PlaneKernelsFor(pipeline_.isa).copy;
  for (int64_t i = begin; i < end; ++i) {
    const Tile tile = walker.Next();
    copy(tile.plane, tile.source, tile.target);
  }
}

std::vector<int64_t> RowMajorStrides(std::span<const int64_t> dims) {
  std::vector<int64_t> strides(dims.size(), 1);
  for (size_t i = dims.size(); i-- > 1;) strides[i - 1] = strides[i] * dims[i];
  return strides;
}

}  // namespace ge
