#include "formats/tile_pipeline.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/checked_math.h"
#include "formats/cast.h"
#include "graph/data_type.h"

namespace ge {
namespace {

// The bytes that each of the three activities handles in its turn.
constexpr int64_t kSliceBytes = 1024;
// A tile's first slice needs a little of all its source, so all of that must
// have been asked for a while before.
constexpr int64_t kTilesAhead = 2;

// With room for the reads that PlaneKernels::stream makes on either side.
template <int64_t kSize>
class Scratch {
 public:
  uint8_t* data() { return &bytes_[kCacheLine]; }

 private:
  alignas(kCacheLine) std::array<uint8_t, kSize + (2 * kCacheLine)> bytes_;
};

// Asks for a tile's source, in the order of its addresses.
class Prefetcher {
 public:
  Prefetcher() = default;
  explicit Prefetcher(const Tile& tile) : run_(tile.source) {
    const Plane& plane = tile.plane;
    std::pair inner = {plane.rows > 1 ? plane.source_row_stride : 0,
                       plane.rows};
    std::pair outer = {plane.columns > 1 ? plane.source_column_stride : 0,
                       plane.columns};
    if (outer < inner) std::swap(inner, outer);
    if (plane.columns == 0 || inner.first < 0 ||
        inner.first > plane.cell_size + kCacheLine) {
      return;
    }
    run_size_ = ((inner.second - 1) * inner.first) + plane.cell_size;
    stride_ = outer.first;
    runs_ = outer.second;
    if (stride_ < run_size_ + kCacheLine) {
      run_size_ += (runs_ - 1) * stride_;
      runs_ = 1;
    }
  }

  int64_t size() const { return runs_ * run_size_; }

  void Advance(int64_t bytes) {
    while (bytes > 0 && runs_ > 0) {
      const int64_t end = std::min(run_size_, done_ + bytes);
      bytes -= end - done_;
      for (; done_ < end; done_ += kCacheLine) Prefetch(run_ + done_);
      if (done_ < run_size_) return;
      Prefetch(run_ + run_size_ - 1);
      done_ = 0;
      if (--runs_ > 0) run_ += stride_;
    }
  }

 private:
  // Into the second-level cache: rows a power of two apart would evict each
  // other from the first.
  static void Prefetch(const uint8_t* address) {
    __builtin_prefetch(address, /*rw=*/0, /*locality=*/2);
  }

  const uint8_t* run_ = nullptr;
  int64_t run_size_ = 0;
  int64_t stride_ = 0;
  int64_t runs_ = 0;
  int64_t done_ = 0;
};

// The order of addresses gains such a tile little, so its kernel prefetches a
// line for each that it reads, which overlaps better with the shuffles.
bool TransposesFarColumns(const Plane& plane) {
  const int64_t height = plane.rows * plane.cell_size;
  return plane.source_row_stride == plane.cell_size &&
         8 % plane.cell_size == 0 && height >= kCacheLine &&
         plane.columns >= 16 && plane.source_column_stride > 4 * height;
}

// Takes rearranged tiles from the cache to the target.
class Drain {
 public:
  explicit Drain(const TilePipeline& pipeline)
      : pipeline_(pipeline),
        kernels_(PlaneKernelsFor(pipeline.isa)),
        source_size_(ElementSize(pipeline.from)),
        target_size_(ElementSize(pipeline.to)) {}

  // The tile before must be finished.
  void Start(const Tile& tile, const uint8_t* staged) {
    const Plane& plane = tile.plane;
    staged_ = staged;
    target_ = tile.target;
    stride_ = plane.target_row_stride;
    run_length_ = plane.width() * plane.cell_size / source_size_;
    runs_ = plane.rows;
    if (stride_ == run_length_ * target_size_) {
      run_length_ *= std::exchange(runs_, 1);
    }
    run_ = 0;
    if (!pipeline_.streams) return;
    for (; line_count_ < runs_; ++line_count_) lines_[line_count_] = {};
  }

  // In elements.
  int64_t size() const { return runs_ * run_length_; }

  void Advance(int64_t elements) {
    const int64_t longest = 4 * kSliceBytes / target_size_;
    while (elements > 0 && run_ < runs_) {
      int64_t count = std::min(run_length_ - done_, longest);
      if (count > 2 * elements) count = std::min(count, RoundUp(elements, 64));
      Write(target_ + (run_ * stride_) + (done_ * target_size_), count);
      staged_ += count * source_size_;
      elements -= count;
      done_ += count;
      if (done_ == run_length_) {
        done_ = 0;
        ++run_;
      }
    }
  }

  void Finish() {
    Advance(size());
    if (pipeline_.streams) kernels_.finish_streams(lines_.data(), line_count_);
  }

 private:
  void Write(uint8_t* target, int64_t count) {
    const uint8_t* result = staged_;
    if (pipeline_.from != pipeline_.to) {
      uint8_t* cast = pipeline_.streams ? cast_.data() : target;
      CastElements(pipeline_.from, staged_, pipeline_.to, cast, count,
                   pipeline_.isa);
      result = cast;
    }
    if (pipeline_.streams) {
      kernels_.stream(result, target, count * target_size_, lines_[run_]);
    }
  }

  const TilePipeline& pipeline_;
  const PlaneKernels& kernels_;
  const int64_t source_size_;
  const int64_t target_size_;

  // A run is what is contiguous in the target: a row, or the whole tile.
  const uint8_t* staged_ = nullptr;
  uint8_t* target_ = nullptr;
  int64_t stride_ = 0;
  int64_t run_length_ = 0;
  int64_t runs_ = 0;
  int64_t run_ = 0;
  int64_t done_ = 0;

  int64_t line_count_ = 0;
  std::array<PartialLine, kMaxStreamedRows> lines_;
  Scratch<4 * kSliceBytes> cast_;
};

// The lines where rows begin and end are written through the cache, and a store
// that misses it would hold up all the streaming behind it.
void PrefetchRowEnds(const Tile& tile, int64_t row_size) {
  const int64_t stride = tile.plane.target_row_stride;
  if (stride == row_size || !(tile.begins_rows || tile.ends_rows)) return;
  const auto prefetch_if_partial = [](const uint8_t* edge) {
    if (reinterpret_cast<uintptr_t>(edge) % kCacheLine == 0) return;
    __builtin_prefetch(edge, /*rw=*/1);
  };
  for (int64_t row = 0; row < tile.plane.rows; ++row) {
    const uint8_t* start = tile.target + (row * stride);
    if (tile.begins_rows) prefetch_if_partial(start);
    if (tile.ends_rows) prefetch_if_partial(start + row_size);
  }
}

// Cuts a length into pieces of `step`, of which the last takes the remainder.
struct Cuts {
  Cuts(int64_t length, int64_t step)
      : length(length),
        step(step),
        count(std::max<int64_t>(length / step, 1)) {}
  int64_t SizeOf(int64_t piece) const {
    return piece + 1 < count ? step : length - (piece * step);
  }

  int64_t length;
  int64_t step;
  int64_t count;
};

// Rearranges a tile in slices, and gives the other two activities their turns.
void Rearrange(const TilePipeline& pipeline, const Tile& tile,
               Prefetcher prefetcher, Drain& drain) {
  const Plane& plane = tile.plane;
  const Grain grain = pipeline.grain;
  const int64_t cells = CeilDiv(kSliceBytes, plane.cell_size);
  const Cuts columns(
      plane.width(),
      RoundUp(CeilDiv(cells, std::min(grain.rows, plane.rows)), grain.columns));
  const Cuts rows(plane.rows,
                  RoundUp(CeilDiv(cells, columns.SizeOf(0)), grain.rows));
  const int64_t slices = rows.count * columns.count;
  const int64_t prefetch_share = CeilDiv(prefetcher.size(), slices);
  const int64_t drain_share = CeilDiv(drain.size(), slices);
  const auto copy = PlaneKernelsFor(pipeline.isa).copy;

  Plane slice = plane;
  for (int64_t j = 0; j < columns.count; ++j) {
    const int64_t left = j * columns.step;
    slice.columns =
        std::clamp<int64_t>(plane.columns - left, 0, columns.SizeOf(j));
    slice.zero_columns = columns.SizeOf(j) - slice.columns;
    const uint8_t* source =
        tile.source +
        (slice.columns > 0 ? left * plane.source_column_stride : 0);
    for (int64_t i = 0; i < rows.count; ++i) {
      const int64_t top = i * rows.step;
      slice.rows = rows.SizeOf(i);
      prefetcher.Advance(prefetch_share);
      copy(slice, source + (top * plane.source_row_stride),
           tile.target + (top * plane.target_row_stride) +
               (left * plane.cell_size));
      drain.Advance(drain_share);
    }
  }
}

}  // namespace

void RunTilePipeline(const TilePipeline& pipeline, int64_t count,
                     absl::FunctionRef<Tile()> next_tile) {
  const bool stages = pipeline.streams || pipeline.from != pipeline.to;
  const int64_t source_size = ElementSize(pipeline.from);
  const int64_t target_size = ElementSize(pipeline.to);
  std::array<Scratch<kMaxTileBytes>, 2> scratch;
  Drain drain(pipeline);
  std::array<Tile, kTilesAhead> coming;
  for (int64_t i = 0; i < std::min(count, kTilesAhead); ++i) {
    coming[i] = next_tile();
  }
  for (int64_t i = 0; i < count; ++i) {
    Tile& next = coming[i % kTilesAhead];
    Tile tile = next;
    Prefetcher prefetcher;
    if (i + kTilesAhead < count) {
      next = next_tile();
      if (pipeline.prefetches && TransposesFarColumns(tile.plane)) {
        tile.plane.lookahead = next.source - tile.source;
      } else if (pipeline.prefetches) {
        prefetcher = Prefetcher(next);
      }
    }
    if (!stages) {
      Rearrange(pipeline, tile, prefetcher, drain);
      continue;
    }
    const int64_t row_size = tile.plane.width() * tile.plane.cell_size;
    if (pipeline.streams) {
      PrefetchRowEnds(tile, row_size / source_size * target_size);
    }
    Tile staged = tile;
    staged.target = scratch[i % 2].data();
    staged.plane.target_row_stride = row_size;
    Rearrange(pipeline, staged, prefetcher, drain);
    drain.Start(tile, staged.target);
  }
  drain.Finish();
}

}  // namespace ge
