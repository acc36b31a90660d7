// What the loops over a NarrowPanel share. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_PANEL_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_PANEL_INL_H_
#undef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_PANEL_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_PANEL_INL_H_
#endif

#include <algorithm>
#include <cstdint>

#include "engine/cpu/block_quantized/loops.h"
#include "engine/cpu/simd/bytes-inl.h"
#include "engine/cpu/simd/halves-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

inline constexpr int64_t kNarrowWidth = kNarrowVectors * kLanes;
inline constexpr int64_t kWordRowBytes = kNarrowVectors * kVectorBytes;

HWY_INLINE Integers LoadWords(const uint8_t* row, int v) {
  return AsIntegers(hn::LoadU(ByteTag(), row + v * kVectorBytes));
}

HWY_INLINE Vector LoadScales(const NarrowPanel& panel, int64_t block, int v) {
  const int64_t at = block * kNarrowWidth + v * kLanes;
  return panel.has_half_scales
             ? Load(reinterpret_cast<const Float16*>(panel.scales) + at)
             : Load(reinterpret_cast<const float*>(panel.scales) + at);
}

HWY_INLINE void PrefetchScales(const NarrowPanel& panel, int64_t block) {
  constexpr int64_t kBlocksAhead = 16;
  const int64_t row_bytes = kNarrowWidth * (panel.has_half_scales ? 2 : 4);
  __builtin_prefetch(panel.scales + (block + kBlocksAhead) * row_bytes);
}

// The address of a run, counted from the one at `first`, in the first stream.
template <int kStreams, int64_t kRunBytes = kWordRowBytes>
HWY_INLINE const uint8_t* RunAt(const NarrowPanel& panel, const uint8_t* first,
                                uint64_t index) {
  return first + index % kStreams * panel.stream_stride +
         index / kStreams * kRunBytes;
}

template <int64_t kBytes>
HWY_INLINE void PrefetchBytes(const uint8_t* start) {
  GE_UNROLL for (int64_t at = 0; at < kBytes; at += kCacheLine) {
    __builtin_prefetch(start + at);
  }
}

// Stores one row of a tile.
HWY_INLINE void FinishRow(const NarrowTile& tile, int64_t row,
                          const Vector (&sums)[kNarrowVectors]) {
  const Finish& finish = tile.finish;
  GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
    const int64_t count = tile.columns - v * kLanes;
    if (count <= 0) return;
    const int64_t at = row * tile.c_stride + v * kLanes;
    Vector sum = sums[v];
    if (finish.bias) sum += Load(finish.bias + v * kLanes);
    if (finish.addend) {
      sum += count >= kLanes ? Load(finish.addend + at)
                             : LoadFirst(finish.addend + at, count);
    }
    sum = Clamp(sum, Splat(finish.min), Splat(finish.max));
    if (count >= kLanes) {
      Store(sum, tile.c + at);
    } else {
      StoreFirst(sum, tile.c + at, count);
    }
  }
}

// Calls Loop::Multiply<rows>() for the tile's rows, which are at most kRows.
template <typename Loop, int kRows, typename Input>
void MultiplyRows(const NarrowPanel& panel, const Input* a,
                  const NarrowTile& tile) {
  if constexpr (kRows > 1) {
    if (tile.rows < kRows) return MultiplyRows<Loop, kRows - 1>(panel, a, tile);
  }
  Loop::template Multiply<kRows>(panel, a, tile);
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_PANEL_INL_H_
