// The loops of a register tile, for microkernels that broadcast a word of A
// against vectors of B. Included once per target. They take a `Dot` type:
//
//   struct Dot {
//     static constexpr int kRows = 6, kVectors = 2;  // The shape of a tile.
//     // Adds the dot product of each pair of words to its sum.
//     static Vector Add(Vector sum, Vector a, Vector b);
//   };
//
// On Arm, an instruction takes its word from one lane of a register. In place
// of Add(), such a Dot sets kIsByLane and has this:
//
//     static void AddLane(Vector a, int lane, Vector b, Vector& sum);
#if defined(GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_TILE_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_TILE_INL_H_
#undef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_TILE_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_TILE_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/checked_math.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/simd/neon-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// The largest tile that leaves registers for a row of B and a word of A: 24
// sums in 32 registers, or 12 in 16. Without a load that broadcasts, portable
// code does better with fewer words of A: on Zen 5, models ran 1 to 3% faster
// with 4 by 3 than with 6 by 2.
struct FullTile {
  static constexpr int kRows = kIsa == Isa::kPortable ? 4 : 6;
  static constexpr int kVectors = kRegisters == 32         ? 4
                                  : kIsa == Isa::kPortable ? 3
                                                           : 2;
  static constexpr int kRowStep = 1;  // Tiles start at multiples of this.
  static constexpr bool kIsByLane = false;
};

#if HWY_TARGET == HWY_NEON
struct LaneTile : FullTile {
  static constexpr bool kIsByLane = true;
  static HWY_INLINE Vector LoadWord(const float* a) { return LoadLane(a); }
};
#endif

template <typename Dot>
inline constexpr int64_t kPanelWidth = Dot::kVectors * kLanes;

// Completes `microkernel` with the shape of the tile of `Dot`.
template <typename Dot>
constexpr Microkernel WithTileOf(Microkernel microkernel) {
  static_assert(Dot::kRows <= kMaxTileRows);
  microkernel.lanes = kLanes;
  microkernel.tile_rows = Dot::kRows;
  microkernel.panel_width = kPanelWidth<Dot>;
  return microkernel;
}

// Where one tile of a panel is, and what becomes of its sums.
template <typename Dot>
struct Tile {
  std::array<const float*, Dot::kRows> a;
  int64_t a_ahead;
  const float* b;
  int64_t b_stride;
  std::span<const GemmSegment> segments;
  float* c;
  int64_t row_stride;
  int64_t vector_stride;
  Finish finish;
  const char* prefetch;
  int64_t prefetch_step;  // In bytes, for each step along the inner dimension.
};

template <int kRows, int kVectors>
HWY_INLINE void FinishTile(const auto& tile, Vector (&sums)[kRows][kVectors]) {
  const int64_t row_stride = tile.row_stride;
  const int64_t vector_stride = tile.vector_stride;
  const auto for_each_sum = [&](auto* row, auto action) HWY_ATTR {
    GE_UNROLL for (int r = 0; r < kRows; ++r, row += row_stride) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        action(sums[r][v], row + v * vector_stride);
      }
    }
  };
  if (tile.finish.addend != nullptr) {
    for_each_sum(tile.finish.addend, [](Vector& sum, const float* at)
                                         HWY_ATTR { sum += Load(at); });
  }
  if (tile.finish.clamps()) {
    const Vector min = Splat(tile.finish.min);
    const Vector max = Splat(tile.finish.max);
    for_each_sum(tile.c, [&](Vector& sum, float*)
                             HWY_ATTR { sum = Clamp(sum, min, max); });
  }
  for_each_sum(tile.c, [](Vector& sum, float* at) HWY_ATTR { Store(sum, at); });
}

// Fetches the next `step` bytes, which are at most a row of a panel.
template <typename Dot>
HWY_INLINE void PrefetchWeights(const char*& next, int64_t step) {
  constexpr int64_t kLinesPerRow =
      kPanelWidth<Dot> * sizeof(float) / kCacheLine;
  __builtin_prefetch(next, /*rw=*/0, /*locality=*/2);
  if (kLinesPerRow > 1 && step > kCacheLine) {
    GE_UNROLL for (int64_t line = 1; line < kLinesPerRow; ++line) {
      __builtin_prefetch(next + line * kCacheLine, 0, 2);
    }
  }
  next += step;
}

// The inner loop starts at a cache line, so that its speed does not depend on
// where the linker puts it.
#if HWY_COMPILER_CLANG
#define GE_ALIGN_LOOPS
#else
#define GE_ALIGN_LOOPS __attribute__((optimize("align-loops=64")))
#endif

// Adds `kWords` rows of B from `b` on, which go with the words of A from `k`
// on. One load of each row of A serves them all. A full tile leaves six
// registers for those, and two for B.
template <typename Dot, int kWords, int kRows, int kVectors>
HWY_INLINE void AddByLane(const float* const (&a)[kRows], int64_t k,
                          const float*& b, int64_t b_stride,
                          Vector (&sums)[kRows][kVectors]) {
  Vector x[kRows];
  GE_UNROLL for (int r = 0; r < kRows; ++r) {
    x[r] = kWords == 1 ? Dot::LoadWord(a[r] + k) : Load(a[r] + k);
  }
  GE_UNROLL for (int lane = 0; lane < kWords; ++lane, b += b_stride) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector weights = Load(b + v * kLanes);
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        Dot::AddLane(x[r], lane, weights, sums[r][v]);
      }
    }
  }
}

// Computes a tile that has `kRows` rows and `kVectors` vectors in use.
template <typename Dot, int kRows, int kVectors>
GE_ALIGN_LOOPS HWY_FLATTEN void MultiplyTile(const Tile<Dot>& tile) {
  Vector sums[kRows][kVectors];
  const float* const bias = tile.finish.bias;
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Vector start = bias ? Load(bias + v * kLanes) : Splat(0);
    GE_UNROLL for (int r = 0; r < kRows; ++r) sums[r][v] = start;
  }
  const float* a[kRows];
  GE_UNROLL for (int r = 0; r < kRows; ++r) a[r] = tile.a[r];
  const char* prefetch = tile.prefetch;
  const int64_t prefetch_step = tile.prefetch_step;
  const int64_t b_stride = tile.b_stride;

  for (const GemmSegment& segment : tile.segments) {
    const float* b = tile.b + segment.b_row * b_stride;
    if (tile.a_ahead != 0) {
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        __builtin_prefetch(a[r] + segment.a_offset + tile.a_ahead, 0, 2);
      }
    }
    const int64_t end = segment.a_offset + segment.length;
    int64_t k = segment.a_offset;
    if constexpr (Dot::kIsByLane) {
      for (; k + kLanes <= end; k += kLanes) {
        GE_UNROLL for (int word = 0; word < kLanes; ++word) {
          PrefetchWeights<Dot>(prefetch, prefetch_step);
        }
        AddByLane<Dot, kLanes>(a, k, b, b_stride, sums);
      }
      for (; k < end; ++k) {
        PrefetchWeights<Dot>(prefetch, prefetch_step);
        AddByLane<Dot, 1>(a, k, b, b_stride, sums);
      }
    } else {
      for (; k < end; ++k, b += b_stride) {
        PrefetchWeights<Dot>(prefetch, prefetch_step);
        Vector weights[kVectors];
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          weights[v] = Load(b + v * kLanes);
        }
        GE_UNROLL for (int r = 0; r < kRows; ++r) {
          const Vector x = Splat(a[r][k]);
          GE_UNROLL for (int v = 0; v < kVectors; ++v) {
            sums[r][v] = Dot::Add(sums[r][v], x, weights[v]);
          }
        }
      }
    }
  }
  FinishTile(tile, sums);
}

template <typename Dot>
using TileFunction = void (*)(const Tile<Dot>&);

template <typename Dot>
TileFunction<Dot> TileFunctionFor(int64_t rows, int64_t vectors) {
  static constexpr auto kFunctions =
      []<size_t... kIndex>(std::index_sequence<kIndex...>) {
        return std::array<TileFunction<Dot>, sizeof...(kIndex)>{
            MultiplyTile<Dot, kIndex / Dot::kVectors + 1,
                         kIndex % Dot::kVectors + 1>...};
      }(std::make_index_sequence<Dot::kRows * Dot::kVectors>());
  return kFunctions[(rows - 1) * Dot::kVectors + vectors - 1];
}

// What the tiles of a panel share. It prefetches nothing new.
template <typename Dot>
HWY_INLINE Tile<Dot> FirstTileOf(const GemmPanel& panel) {
  return {.a_ahead = panel.a_ahead,
          .b = panel.b,
          .b_stride = panel.b_stride,
          .segments = panel.segments,
          .row_stride = panel.c_row_stride,
          .vector_stride = panel.c_vector_stride,
          .finish = panel.finish,
          .prefetch = reinterpret_cast<const char*>(panel.b)};
}

// Calls visit(tile, rows, offset in C) for each tile of the panel.
template <typename Dot>
HWY_INLINE void ForEachTile(const GemmPanel& panel, auto visit) {
  // A product of a row or two waits for memory alone, and does best to fetch
  // just ahead of itself: one page, where the hardware prefetcher stops.
  constexpr int64_t kStreamingDistance = 4 << 10;
  const int64_t tiles = CeilDiv(panel.rows, Dot::kRows);
  int64_t depth = 0;
  for (const GemmSegment& segment : panel.segments) depth += segment.length;
  Tile<Dot> tile = FirstTileOf<Dot>(panel);
  if (!panel.upcoming.empty() && depth > 0) {
    const auto bytes = static_cast<int64_t>(panel.upcoming.size_bytes());
    const int64_t row_bytes = panel.b_stride * int64_t{sizeof(float)};
    tile.prefetch_step =
        tiles == 1 ? row_bytes
                   : std::min(row_bytes, CeilDiv(bytes, tiles * depth));
    tile.prefetch = tiles == 1
                        ? tile.prefetch + panel.segments[0].b_row * row_bytes +
                              kStreamingDistance
                        : reinterpret_cast<const char*>(panel.upcoming.data());
  }

  // Tiles differ by one step at most, since a short one wastes its loads of B.
  const int64_t steps = CeilDiv(panel.rows, Dot::kRowStep);
  const int64_t fewest = steps / tiles;
  const int64_t taller = steps % tiles;
  for (int64_t i = 0, row = 0; i < tiles; ++i) {
    const int64_t rows = std::min(
        (fewest + (i < taller ? 1 : 0)) * Dot::kRowStep, panel.rows - row);
    for (int64_t r = 0; r < rows; ++r) {
      tile.a[r] = panel.a + (panel.a_offsets ? panel.a_offsets[row + r]
                                             : (row + r) * panel.a_stride);
    }
    visit(tile, rows, row * panel.c_row_stride);
    tile.prefetch += tile.prefetch_step * depth;
    row += rows;
  }
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_TILE_INL_H_
