#include "engine/cpu/simd/gemm.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/checked_math.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/simd/gemm.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

constexpr int64_t kPanelVectors = PanelVectorsOf(kIsa);
constexpr int64_t kPanelWidth = PanelWidthOf(kIsa);
constexpr int64_t kCacheLine = 64;

// Where one tile of a panel is.
struct Tile {
  std::array<const float*, kTileRows> a;
  float* c;
  const float* addend;
  int64_t row_stride;
  int64_t vector_stride;
  const char* prefetch;
  int64_t prefetch_step;  // In bytes, for each step along the inner dimension.
};

template <int kRows, int kVectors>
HWY_INLINE void FinishTile(const Finish& finish, const Tile& tile,
                           Vector (&sums)[kRows][kVectors]) {
  const Vector min = Splat(finish.min);
  const Vector max = Splat(finish.max);
  const bool clamps = finish.clamps();
  float* const c = tile.c;
  const float* const addend = tile.addend;
  const int64_t row_stride = tile.row_stride;
  const int64_t vector_stride = tile.vector_stride;
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      const int64_t at = r * row_stride + v * vector_stride;
      Vector sum = sums[r][v];
      if (addend != nullptr) sum += Load(addend + at);
      Store(clamps ? Clamp(sum, min, max) : sum, c + at);
    }
  }
}

template <int kRows, int kVectors>
void MultiplyTile(const GemmPanel& panel, const Tile& tile) {
  Vector sums[kRows][kVectors];
  const float* const bias = panel.finish.bias;
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Vector start = bias ? Load(bias + v * kLanes) : Splat(0);
    GE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  const float* a[kRows];
  GE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = tile.a[r];
  const char* prefetch = tile.prefetch;
  const int64_t prefetch_step = tile.prefetch_step;
  const int64_t b_stride = panel.b_stride;

  for (const GemmSegment& segment : panel.segments) {
    const float* b = panel.b + segment.b_row * b_stride;
    const int64_t end = segment.a_offset + segment.length;
    for (int64_t k = segment.a_offset; k < end; ++k, b += b_stride) {
      __builtin_prefetch(prefetch, /*rw=*/0, /*locality=*/2);
      prefetch += prefetch_step;
      Vector weights[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = Load(b + v * kLanes);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        const Vector x = Splat(a[r][k]);
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::MulAdd(x, weights[v], sums[r][v]);
        }
      }
    }
  }
  FinishTile(panel.finish, tile, sums);
}

using TileFunction = void (*)(const GemmPanel&, const Tile&);

template <size_t... kIndex>
constexpr auto MakeTileFunctions(std::index_sequence<kIndex...>) {
  return std::array<TileFunction, sizeof...(kIndex)>{
      MultiplyTile<kIndex / kPanelVectors + 1, kIndex % kPanelVectors + 1>...};
}
constexpr auto kTileFunctions =
    MakeTileFunctions(std::make_index_sequence<kTileRows * kPanelVectors>());

// Rows that end inside a vector go through a buffer. Only matrices have them,
// so the columns are contiguous.
void MultiplyRaggedTile(TileFunction multiply, const GemmPanel& panel,
                        const Tile& tile, int64_t rows) {
  std::array<float, kTileRows * kPanelWidth> buffer = {};
  Tile buffered = tile;
  buffered.c = buffer.data();
  buffered.row_stride = kPanelWidth;
  if (tile.addend != nullptr) {
    buffered.addend = buffer.data();
    for (int64_t r = 0; r < rows; ++r) {
      std::copy_n(tile.addend + r * tile.row_stride, panel.columns,
                  &buffer[r * kPanelWidth]);
    }
  }
  multiply(panel, buffered);
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(&buffer[r * kPanelWidth], panel.columns,
                tile.c + r * tile.row_stride);
  }
}

void Multiply(const GemmPanel& panel) {
  const int64_t vectors = CeilDiv(panel.columns, kLanes);
  const int64_t tiles = CeilDiv(panel.rows, kTileRows);
  int64_t depth = 0;
  for (const GemmSegment& segment : panel.segments) depth += segment.length;
  const auto upcoming = static_cast<int64_t>(panel.upcoming.size_bytes());
  Tile tile = {
      .row_stride = panel.c_row_stride,
      .vector_stride = panel.c_vector_stride,
      .prefetch = reinterpret_cast<const char*>(
          upcoming > 0 ? panel.upcoming.data() : panel.b),
      .prefetch_step = std::min(
          kCacheLine, CeilDiv(upcoming, std::max<int64_t>(tiles * depth, 1)))};

  // Tiles differ by one row at most, since a short one wastes its loads of B.
  const int64_t fewest = panel.rows / tiles;
  const int64_t taller = panel.rows % tiles;
  for (int64_t i = 0, row = 0; i < tiles; ++i) {
    const int64_t rows = fewest + (i < taller ? 1 : 0);
    for (int64_t r = 0; r < rows; ++r) {
      tile.a[r] = panel.a + (panel.a_offsets ? panel.a_offsets[row + r]
                                             : (row + r) * panel.a_stride);
    }
    const int64_t at = row * panel.c_row_stride;
    tile.c = panel.c + at;
    tile.addend = panel.finish.addend ? panel.finish.addend + at : nullptr;
    const TileFunction multiply =
        kTileFunctions[(rows - 1) * kPanelVectors + vectors - 1];
    if (panel.columns % kLanes == 0) {
      multiply(panel, tile);
    } else {
      MultiplyRaggedTile(multiply, panel, tile, rows);
    }
    tile.prefetch += tile.prefetch_step * depth;
    row += rows;
  }
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

GemmFunction GemmFunctionFor(Isa isa) { return GE_SIMD_SELECT(isa, Multiply); }

}  // namespace ge::cpu
#endif
