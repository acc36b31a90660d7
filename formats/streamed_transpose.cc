#include "formats/streamed_transpose.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

#include "base/simd_targets.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/streamed_transpose.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Must follow foreach_target.h.
#include "formats/transpose_blocks-inl.h"
#include "hwy/highway.h"

HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Each further block of a vector would cost a load of its own.
constexpr int64_t kVector = HWY_MIN(HWY_MAX_BYTES, 2 * kBlock);
using Bytes = hn::FixedTag<uint8_t, kVector>;

// The sizes below were measured on Zen 3. A band is this wide because narrower
// ones halve the speed where rows are a power of two apart.
constexpr int64_t kBandBytes = 512;
// Small strips mix reading and writing best. But where many columns lie far
// apart, taller ones gain more by reading several lines of each in turn.
constexpr int64_t kStripBytes = 4 << 10;
constexpr int64_t kMaxStripBytes = 16 << 10;
constexpr int64_t kFewColumns = 32;
// How far down such columns the prefetching goes.
constexpr int64_t kLookaheadBytes = 256;

// What is transposed at one time: a block of each column, which gives a vector
// of each row. A cell that fills a vector is a patch by itself.
template <int64_t kCell>
struct Patch {
  static constexpr int64_t kRows = HWY_MAX(kBlock / kCell, 1);
  static constexpr int64_t kColumns = HWY_MAX(kVector / kCell, 1);
};

// Advances `pointer`. The compiler would otherwise keep each multiple of
// `stride` at hand, which takes more registers than there are. Being volatile,
// this also keeps GCC from dropping a call that only prefetches.
template <typename Byte>
HWY_INLINE void Step(Byte*& pointer, int64_t stride) {
  pointer += stride;
  asm volatile("" : "+r"(pointer));
}

template <int64_t kSize>
HWY_INLINE void CopyVectors(const uint8_t* source, uint8_t* target) {
#pragma GCC unroll 4
  for (int64_t at = 0; at < kSize; at += kVector) {
    hn::StoreU(hn::LoadU(Bytes(), source + at), Bytes(), target + at);
  }
}

// A vector of blocks that lie `stride` apart.
template <int64_t kSize = kVector>
HWY_INLINE auto LoadBlocks(const uint8_t* first, int64_t stride) {
  const hn::FixedTag<uint8_t, kSize> d;
  if constexpr (kSize == kBlock) {
    return hn::LoadU(d, first);
  } else {
    return hn::Combine(d, LoadBlocks<kBlock>(first + stride, 0),
                       LoadBlocks<kBlock>(first, 0));
  }
}

template <int64_t kCell>
HWY_INLINE void TransposePatch(const uint8_t* source, int64_t source_stride,
                               uint8_t* target, int64_t target_stride) {
  const Bytes bytes;
  if constexpr (kCell >= kVector) {
    CopyVectors<kCell>(source, target);
  } else if constexpr (kCell == kBlock) {
    hn::StoreU(LoadBlocks(source, source_stride), bytes, target);
  } else {
    constexpr int64_t kRows = Patch<kCell>::kRows;
    const hn::Repartition<hwy::UnsignedFromSize<kCell>, Bytes> d;
    std::array<hn::Vec<decltype(d)>, kRows> v;
#pragma GCC unroll 16
    for (int64_t i = 0; i < kRows; ++i, Step(source, source_stride)) {
      v[i] = hn::BitCast(d, LoadBlocks(source, kRows * source_stride));
    }
    TransposeBlocks(d, v);
#pragma GCC unroll 16
    for (int64_t i = 0; i < kRows; ++i, Step(target, target_stride)) {
      hn::StoreU(hn::BitCast(bytes, v[i]), bytes, target);
    }
  }
}

// Into the L2 cache: lines a power of two apart would evict each other from the
// first.
template <int64_t kCount>
HWY_INLINE void PrefetchLines(const uint8_t* first, int64_t stride) {
#pragma GCC unroll 32
  for (int64_t i = 0; i < kCount; ++i, Step(first, stride)) {
    __builtin_prefetch(first, /*rw=*/0, /*locality=*/2);
  }
}

// Transposes `rows` cells from each of a patch's columns, and calls `prefetch`
// with the offset down them before each patch. The last patch overlaps the one
// before.
template <int64_t kCell, typename Prefetch>
HWY_INLINE void TransposeColumns(const uint8_t* source, int64_t source_stride,
                                 int64_t rows, uint8_t* target,
                                 int64_t target_stride,
                                 const Prefetch& prefetch) {
  constexpr int64_t kRows = Patch<kCell>::kRows;
  for (int64_t row = 0; row < rows; row += kRows) {
    row = std::min(row, rows - kRows);
    prefetch(row * kCell);
    TransposePatch<kCell>(source + (row * kCell), source_stride,
                          target + (row * target_stride), target_stride);
  }
}

// Transposes the strips of one band of a tile, and prefetches as it goes.
template <int64_t kCell>
class Band {
 public:
  // `left` and `width` are in bytes of a row.
  Band(const Tile& tile, int64_t left, int64_t width)
      : stride_(tile.plane.source_column_stride),
        source_(tile.source + (left / kCell * stride_)),
        height_(tile.plane.rows * kCell),
        columns_(width / kCell),
        is_one_run_(HasShortAdjacentColumns(tile.plane)),
        next_band_(source_ + (columns_ * stride_)) {
    const bool is_tall = !is_one_run_ && columns_ > kFewColumns;
    const int64_t rows = std::bit_floor<uint64_t>(
        (is_tall ? kMaxStripBytes : kStripBytes) / width);
    strip_rows_ = std::min(std::max(rows, kRows), tile.plane.rows);
  }

  int64_t strip_rows() const { return strip_rows_; }

  // Writes strip_rows() adjacent rows, from row `top` on.
  HWY_NOINLINE void Transpose(int64_t top, uint8_t* strip) {
    const int64_t depth = top * kCell;
    for (int64_t column = 0; column < columns_; column += kColumns) {
      column = std::min(column, columns_ - kColumns);
      const uint8_t* source = source_ + (column * stride_) + depth;
      uint8_t* target = strip + (column * kCell);
      if (is_one_run_) {
        ReadFromOneRun(source, target);
      } else if (ColumnsEvictEachOther()) {
        ReadThroughBuffer(source, depth, target);
      } else {
        ReadFarColumns(source, depth, target);
      }
    }
  }

 private:
  static constexpr int64_t kRows = Patch<kCell>::kRows;
  static constexpr int64_t kColumns = Patch<kCell>::kColumns;

  // Prefetches as much of the next band as it reads of this one.
  HWY_INLINE void ReadFromOneRun(const uint8_t* source, uint8_t* target) {
    constexpr int64_t kBytes = kRows * kColumns * kCell;
    const uint8_t* next = next_band_;
    TransposeColumns<kCell>(source, stride_, strip_rows_, target,
                            columns_ * kCell, [&](int64_t /*offset*/) HWY_ATTR {
                              PrefetchLines<HWY_MAX(kBytes / kCacheLine, 1)>(
                                  next, kCacheLine);
                              next += kBytes;
                            });
    next_band_ = next;
  }

  // Prefetches further down each column, once for each cache line.
  HWY_INLINE void ReadFarColumns(const uint8_t* source, int64_t depth,
                                 uint8_t* target) const {
    const int64_t stride = stride_;
    TransposeColumns<kCell>(
        source, stride, strip_rows_, target, columns_ * kCell,
        [&](int64_t offset) HWY_ATTR {
          if (((depth + offset) & (kCacheLine - 1)) >= kRows * kCell) return;
          PrefetchLines<kColumns>(source + offset + Lookahead(depth + offset),
                                  stride);
        });
  }

  // Whether the lines of a patch overfill a set of the L1 cache, so that each
  // is fetched again for every patch. That matters only for single bytes.
  bool ColumnsEvictEachOther() const {
    return kCell == 1 && stride_ % 2048 == 0 && strip_rows_ % kCacheLine == 0;
  }

  // Reads each line once, by copying the columns next to each other first.
  void ReadThroughBuffer(const uint8_t* source, int64_t depth,
                         uint8_t* target) const {
    HWY_ALIGN std::array<uint8_t, kColumns * kCacheLine> lines;
    const int64_t width = columns_ * kCell;
    for (int64_t at = 0; at < strip_rows_ * kCell; at += kCacheLine) {
      const int64_t ahead = Lookahead(depth + at);
      const uint8_t* from = source + at;
      for (int64_t i = 0; i < kColumns; ++i, Step(from, stride_)) {
        PrefetchLines<1>(from + ahead, 0);
        CopyVectors<kCacheLine>(from, &lines[i * kCacheLine]);
      }
      TransposeColumns<kCell>(lines.data(), kCacheLine, kCacheLine / kCell,
                              target + (at / kCell * width), width,
                              [](int64_t /*offset*/) {});
    }
  }

  // After the end of a column comes the top of its place in the next band.
  int64_t Lookahead(int64_t depth) const {
    if (depth + kLookaheadBytes < height_) return kLookaheadBytes;
    return kLookaheadBytes - height_ + (columns_ * stride_);
  }

  int64_t stride_;
  const uint8_t* source_;
  int64_t height_;  // In bytes.
  int64_t columns_;
  bool is_one_run_;
  const uint8_t* next_band_;  // What ReadFromOneRun() prefetches next.
  int64_t strip_rows_;
};

// With room for the reads that PlaneKernels::stream makes on either side.
struct Strip {
  uint8_t* data() { return &bytes[kCacheLine]; }

  alignas(
      kCacheLine) std::array<uint8_t, kMaxStripBytes + (2 * kCacheLine)> bytes;
};

// Each strip continues the run of the one before.
template <int64_t kCell>
void StreamWholeRows(const Tile& tile, const PlaneKernels& kernels,
                     PartialLine& line) {
  Strip strip;
  const int64_t width = tile.plane.target_row_stride;
  Band<kCell> band(tile, 0, width);
  const int64_t step = band.strip_rows();
  for (int64_t row = 0; row < tile.plane.rows; row += step) {
    const int64_t top = std::min(row, tile.plane.rows - step);
    band.Transpose(top, strip.data());
    kernels.stream(strip.data() + ((row - top) * width),
                   tile.target + (row * width), (top + step - row) * width,
                   line);
  }
}

// Streams the cache lines of `row` that begin in the band at `left`. The parts
// of lines at the row's two ends go through the cache. `staged` has the band.
HWY_INLINE void WriteBandOfRow(const uint8_t* staged, int64_t left,
                               uint8_t* row, int64_t row_size) {
  const Bytes d;
  uint8_t* const target = row + left;
  const int64_t rest = row_size - left;
  int64_t at = (0 - reinterpret_cast<uintptr_t>(target)) % kCacheLine;
  if (left == 0) std::memcpy(target, staged, std::min(at, rest));
  const int64_t end = std::min(kBandBytes, rest - kCacheLine + 1);
  for (; at < end; at += kCacheLine) {
#pragma GCC unroll 4
    for (int64_t i = 0; i < kCacheLine; i += kVector) {
      hn::Stream(hn::LoadU(d, staged + at + i), d, target + at + i);
    }
  }
  if (at < std::min(kBandBytes, rest))
    std::memcpy(target + at, staged + at, rest - at);
}

// A store that misses the cache would hold up all the streaming behind it.
void PrefetchForWriting(const uint8_t* first, int64_t stride, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    __builtin_prefetch(first + (i * stride), /*rw=*/1);
  }
}

// Rows may start anywhere in a cache line. So each band is transposed a line
// wider than it is, and every row finds its whole lines in it.
template <int64_t kCell>
void StreamBands(const Tile& tile) {
  Strip strip;
  const Plane& plane = tile.plane;
  const int64_t row_size = plane.columns * kCell;
  const int64_t stride = plane.target_row_stride;
  for (int64_t left = 0; left < row_size; left += kBandBytes) {
    const int64_t first = std::min(left, row_size - kCacheLine);
    const int64_t width = std::min(kBandBytes + kCacheLine, row_size - first);
    Band<kCell> band(tile, first, width);
    const int64_t step = band.strip_rows();
    for (int64_t row = 0; row < plane.rows;) {
      const int64_t top = std::min(row, plane.rows - step);
      uint8_t* const target = tile.target + (top * stride);
      if (left == 0) PrefetchForWriting(target, stride, step);
      if (first + width == row_size) {
        PrefetchForWriting(target + row_size - 1, stride, step);
      }
      band.Transpose(top, strip.data());
      for (; row < top + step; ++row) {
        WriteBandOfRow(strip.data() + ((row - top) * width) + (left - first),
                       left, tile.target + (row * stride), row_size);
      }
    }
  }
}

template <int64_t kCell = 1>
void StreamTile(const Tile& tile, const PlaneKernels& kernels,
                PartialLine& line) {
  const Plane& plane = tile.plane;
  if constexpr (kCell < kCacheLine) {
    if (plane.cell_size > kCell) {
      return StreamTile<2 * kCell>(tile, kernels, line);
    }
  }
  // The last tiles of a plane may be too small.
  if (!SuitsStreamedTranspose(plane)) {
    kernels.copy(plane, tile.source, tile.target);
  } else if (HasShortAdjacentRows(plane)) {
    StreamWholeRows<kCell>(tile, kernels, line);
  } else {
    StreamBands<kCell>(tile);
  }
}

}  // namespace
}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge {

bool HasShortAdjacentRows(const Plane& plane) {
  // The 16 rows of a patch of bytes then fit the largest strip.
  constexpr int64_t kMaxRowBytes = 1024;
  const int64_t width = plane.columns * plane.cell_size;
  return plane.target_row_stride == width && width <= kMaxRowBytes;
}

bool HasShortAdjacentColumns(const Plane& plane) {
  // This band and the next then take 512 KiB, the smallest L2 cache in use.
  constexpr int64_t kMaxRows = 512;
  return plane.source_column_stride == plane.rows * plane.cell_size &&
         plane.rows <= kMaxRows;
}

bool SuitsStreamedTranspose(const Plane& plane) {
  const int64_t cell = plane.cell_size;
  const int64_t height = plane.rows * cell;
  const int64_t width = plane.columns * cell;
  const bool transposes = plane.rows > 1 && plane.source_row_stride == cell &&
                          plane.source_column_stride >= height;
  const bool holds_patches = kCacheLine % cell == 0 && height >= 16 &&
                             width >= 32 && plane.zero_columns == 0;
  // Few cache lines may be written in part.
  const bool has_long_runs = HasShortAdjacentRows(plane)
                                 ? plane.rows * width >= 64 * kCacheLine
                                 : width >= 8 * kCacheLine;
  return transposes && holds_patches && has_long_runs;
}

void StreamTransposedTiles(Isa isa, int64_t count,
                           absl::FunctionRef<Tile()> next_tile) {
  const PlaneKernels& kernels = PlaneKernelsFor(isa);
  const auto stream_tile = GE_SIMD_SELECT(isa, StreamTile<>);
  PartialLine line = {};
  for (int64_t i = 0; i < count; ++i) stream_tile(next_tile(), kernels, line);
  kernels.finish_streams(&line, 1);
}

}  // namespace ge
#endif
