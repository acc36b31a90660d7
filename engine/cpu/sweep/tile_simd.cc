#include "engine/cpu/sweep/tile_simd.h"

#include <hwy/cache_control.h>

#include <algorithm>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/tile_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/typed-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// Calls copy(from, to) for each row of a tile.
template <typename T>
HWY_INLINE void ForEachRow(const T* in, TileAxes steps, TileAxes shape, T* out,
                           auto copy) {
  for (int64_t plane = 0; plane < shape.planes; ++plane) {
    const T* from = in + plane * steps.planes;
    for (int64_t row = 0; row < shape.rows; ++row, out += shape.columns) {
      copy(from + row * steps.rows, out);
    }
  }
}

// Rows are written in whole vectors of `D`, so each may spill into the next.
template <typename D, typename T>
HWY_INLINE void GatherRows(D d, const T* in, TileAxes steps, TileAxes shape,
                           T* out) {
  constexpr int64_t kN = hn::MaxLanes(D());
  const int64_t width = shape.columns;
  if (steps.columns == 0) {
    ForEachRow(in, steps, shape, out, [&](const T* from, T* to) HWY_ATTR {
      const auto x = hn::Set(d, *from);
      for (int64_t i = 0; i < width; i += kN) hn::StoreU(x, d, to + i);
    });
  } else if (width >= kN) {
    ForEachRow(in, steps, shape, out, [&](const T* from, T* to) HWY_ATTR {
      for (int64_t i = 0; i < width - kN; i += kN) {
        hn::StoreU(hn::LoadU(d, from + i), d, to + i);
      }
      hn::StoreU(hn::LoadU(d, from + width - kN), d, to + width - kN);
    });
  } else {
    ForEachRow(in, steps, shape, out, [&](const T* from, T* to) HWY_ATTR {
      if constexpr (kHasMaskedLoad<T>) {
        hn::StoreU(LoadSome(d, from, width, 0), d, to);
      } else {
        for (int64_t i = 0; i < width; ++i) to[i] = from[i];
      }
    });
  }
}

template <typename T>
void GatherAs(const void* in, TileAxes steps, TileAxes shape, void* out) {
  const auto* first = static_cast<const T*>(in);
  auto* packed = static_cast<T*>(out);
  if (steps.columns != 0 && steps.columns != 1) {
    ForEachRow(first, steps, shape, packed, [&](const T* from, T* to) HWY_ATTR {
#pragma GCC unroll 4
      for (int64_t i = 0; i < shape.columns; ++i)
        to[i] = from[i * steps.columns];
    });
  } else if (shape.columns * sizeof(T) <= 16) {
    // A narrow store seldom crosses a cache line.
    GatherRows(hn::Full128<T>(), first, steps, shape, packed);
  } else {
    GatherRows(TagOf<T>(), first, steps, shape, packed);
  }
}

void Gather(const void* in, int64_t size, const TileAxes& steps,
            const TileAxes& shape, void* out) {
  const auto gather = size == 1   ? GatherAs<uint8_t>
                      : size == 2 ? GatherAs<uint16_t>
                      : size == 4 ? GatherAs<uint32_t>
                                  : GatherAs<uint64_t>;
  gather(in, steps, shape, out);
}

void Fence() { hwy::FlushStream(); }

constexpr TileRoutines kRoutines = {Gather, Fence};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const TileRoutines& TileRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
