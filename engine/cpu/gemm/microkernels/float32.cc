// Products of float32.
#include <algorithm>
#include <cstdint>

#include "base/floating_point.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/float32.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/float_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_NEON
struct FloatDot : LaneTile {
  static HWY_INLINE void AddLane(Vector a, int lane, Vector b, Vector& sum) {
    AddLaneProduct(a, lane, b, sum);
  }
};
#else
struct FloatDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    return hn::MulAdd(a, b, sum);
  }
};
#endif

// A panel of one or two vectors leaves a tile too few sums to keep the
// multipliers busy. A taller tile has no registers for the addresses of its
// rows, so they must be `kStep` floats apart, as neighbouring pixels are.
constexpr int kTallRows = 14;

template <int kVectors, int kStep>
GE_ALIGN_LOOPS HWY_FLATTEN void MultiplyTallTile(const Tile<FloatDot>& tile) {
  Vector sums[kTallRows][kVectors];
  const float* const bias = tile.finish.bias;
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Vector start = bias ? Load(bias + v * kLanes) : Splat(0);
    GE_UNROLL for (auto& row : sums) row[v] = start;
  }
  const int64_t b_stride = tile.b_stride;
  for (const GemmSegment& segment : tile.segments) {
    const float* a = tile.a[0] + segment.a_offset;
    const float* b = tile.b + segment.b_row * b_stride;
    for (const float* end = a + segment.length; a < end; ++a, b += b_stride) {
      // Otherwise GCC carries the words that neighbouring rows share from one
      // step to the next, which is slower than loading them again.
      asm("" : "+r"(a));
      Vector weights[kVectors];
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        weights[v] = Load(b + v * kLanes);
      }
      GE_UNROLL for (int r = 0; r < kTallRows; ++r) {
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[r][v] = hn::MulAdd(Splat(a[r * kStep]), weights[v], sums[r][v]);
        }
      }
    }
  }
  FinishTile(tile, sums);
}

// Null unless the step is that of a stride of 1 or 2, in planes or in blocks.
// Multiplying by lane takes a quarter of the loads, so it has no tall tile.
template <int kVectors>
TileFunction<FloatDot> TallTileFor([[maybe_unused]] int64_t step) {
  if constexpr (!FloatDot::kIsByLane &&
                (kTallRows + 1) * kVectors < kRegisters) {
    if (step == 1) return MultiplyTallTile<kVectors, 1>;
    if (step == 2) return MultiplyTallTile<kVectors, 2>;
    if (step == kLanes) return MultiplyTallTile<kVectors, kLanes>;
    if (step == 2 * kLanes) return MultiplyTallTile<kVectors, 2 * kLanes>;
  }
  return nullptr;
}

void MultiplyDense(const GemmPanel& panel) {
  const auto offset = [&](int64_t row) {
    return panel.a_offsets ? panel.a_offsets[row] : row * panel.a_stride;
  };
  const int64_t step = panel.rows >= 4 * kTallRows ? offset(1) - offset(0) : 0;
  const TileFunction<FloatDot> tall =
      panel.columns == kLanes       ? TallTileFor<1>(step)
      : panel.columns == 2 * kLanes ? TallTileFor<2>(step)
                                    : nullptr;
  if (tall == nullptr) return MultiplyFloats<FloatDot>(panel);

  const FlushSubnormals flush;
  Tile<FloatDot> tile = FirstTileOf<FloatDot>(panel);
  for (int64_t row = 0, rows = 0; row < panel.rows; row += rows) {
    const int64_t left = panel.rows - row;
    rows = std::min<int64_t>(left, panel.a_offsets ? 1 : kTallRows);
    while (rows < std::min<int64_t>(left, kTallRows) &&
           offset(row + rows) == offset(row) + rows * step) {
      ++rows;
    }
    const int64_t at = row * panel.c_row_stride;
    tile.c = panel.c + at;
    if (panel.finish.addend) tile.finish.addend = panel.finish.addend + at;
    if (rows == kTallRows) {
      tile.a[0] = panel.a + offset(row);
      tall(tile);
      continue;
    }
    rows = std::min<int64_t>(left, FloatDot::kRows);
    for (int64_t r = 0; r < rows; ++r) tile.a[r] = panel.a + offset(row + r);
    TileFunctionFor<FloatDot>(rows, panel.columns / kLanes)(tile);
  }
}

// Each panel takes the place of a row of a tile.
HWY_FLATTEN void MultiplyRow(const GemmPanel& panel, int64_t panel_stride) {
  constexpr int kVectors = FloatDot::kVectors;
  const FlushSubnormals flush;
  Vector sums[kRowPanels][kVectors];
  const float* const bias = panel.finish.bias;
  GE_UNROLL for (int p = 0; p < kRowPanels; ++p) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      sums[p][v] = bias ? Load(bias + (p * kVectors + v) * kLanes) : Splat(0);
    }
  }
  for (const GemmSegment& segment : panel.segments) {
    const float* a =
        panel.a + (panel.a_offsets ? panel.a_offsets[0] : 0) + segment.a_offset;
    const float* b = panel.b + segment.b_row * panel.b_stride;
    for (int64_t k = 0; k < segment.length; ++k, b += panel.b_stride) {
      GE_UNROLL for (int p = 0; p < kRowPanels; ++p) {
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          sums[p][v] = hn::MulAdd(
              Splat(a[k]), Load(b + p * panel_stride + v * kLanes), sums[p][v]);
        }
      }
    }
  }
  Tile<FloatDot> tile = FirstTileOf<FloatDot>(panel);
  tile.c = panel.c;
  tile.row_stride = kVectors * panel.c_vector_stride;
  FinishTile(tile, sums);
}

struct SparseFloatDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    const hn::RebindToSigned<Tag> bits;
    const auto is_filler =
        hn::BitCast(bits, b) == hn::BitCast(bits, Splat(kFiller));
    return hn::IfThenElse(hn::RebindMask(Tag(), is_filler), sum,
                          hn::MulAdd(a, b, sum));
  }
};

constexpr Microkernel kFloat32 =
    WithTileOf<FloatDot>({.name = "float32",
                          .arithmetic = Arithmetic::kFloat32,
                          .multiply = MultiplyDense,
                          .multiply_row = MultiplyRow});

constexpr Microkernel kSparseFloat32 =
    WithTileOf<SparseFloatDot>({.name = "sparse_float32",
                                .arithmetic = Arithmetic::kSparseFloat32,
                                .multiply = MultiplyFloats<SparseFloatDot>});

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Float32Microkernel(Isa isa) {
  return GE_SIMD_SELECT(isa, kFloat32);
}

const Microkernel* SparseFloat32Microkernel(Isa isa) {
  return GE_SIMD_SELECT(isa, kSparseFloat32);
}

}  // namespace ge::cpu
#endif
