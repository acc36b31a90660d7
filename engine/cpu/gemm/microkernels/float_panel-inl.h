// Multiplies a panel whose sums are floats. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_FLOAT_PANEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_FLOAT_PANEL_INL_H_
#undef GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_FLOAT_PANEL_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_FLOAT_PANEL_INL_H_
#endif

#include <algorithm>
#include <array>

#include "base/floating_point.h"
#include "engine/cpu/gemm/microkernels/tile-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// Rows that end inside a vector go through a buffer. Only matrices have them,
// so the columns are contiguous.
template <typename Dot>
void MultiplyRaggedTile(auto multiply, const Tile<Dot>& tile, int64_t rows,
                        int64_t columns) {
  std::array<float, Dot::kRows * kPanelWidth<Dot>> buffer = {};
  Tile<Dot> buffered = tile;
  buffered.c = buffer.data();
  buffered.row_stride = kPanelWidth<Dot>;
  if (tile.finish.addend != nullptr) {
    buffered.finish.addend = buffer.data();
    for (int64_t r = 0; r < rows; ++r) {
      std::copy_n(tile.finish.addend + r * tile.row_stride, columns,
                  &buffer[r * kPanelWidth<Dot>]);
    }
  }
  multiply(buffered, rows, CeilDiv(columns, kLanes));
  for (int64_t r = 0; r < rows; ++r) {
    std::copy_n(&buffer[r * kPanelWidth<Dot>], columns,
                tile.c + r * tile.row_stride);
  }
}

// Calls multiply(tile, rows, vectors) for each tile of the panel.
template <typename Dot>
HWY_INLINE void ForEachFloatTile(const GemmPanel& panel, auto multiply) {
  const FlushSubnormals flush;
  const int64_t vectors = CeilDiv(panel.columns, kLanes);
  ForEachTile<Dot>(panel,
                   [&](Tile<Dot>& tile, int64_t rows, int64_t at) HWY_ATTR {
                     tile.c = panel.c + at;
                     if (panel.finish.addend)
                       tile.finish.addend = panel.finish.addend + at;
                     if (panel.columns % kLanes == 0) {
                       multiply(tile, rows, vectors);
                     } else {
                       MultiplyRaggedTile(multiply, tile, rows, panel.columns);
                     }
                   });
}

template <typename Dot>
void MultiplyFloats(const GemmPanel& panel) {
  ForEachFloatTile<Dot>(
      panel, [](const Tile<Dot>& tile, int64_t rows, int64_t vectors)
                 HWY_ATTR { TileFunctionFor<Dot>(rows, vectors)(tile); });
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_MICROKERNELS_FLOAT_PANEL_INL_H_
