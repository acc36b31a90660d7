#include "engine/cpu/sampling/pool_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <utility>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sampling/pool_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/sampling/columns-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <bool kMax>
HWY_INLINE Vector Join(Vector a, Vector b) {
  return kMax ? Larger(a, b) : a + b;
}

// Pools one window, with its own elements in the lanes.
template <bool kMax>
HWY_INLINE float PoolOne(const PaddedRow& row, int64_t start, int64_t size) {
  const int64_t end = std::min(start + size, row.width);
  const PaddedRow window = {row.data, end, row.fill};
  Vector total = Splat(row.fill);
  for (int64_t i = std::max<int64_t>(start, 0); i < end;) {
    const int64_t part_end = std::min(i + kMaxFloatSumDepth * kLanes, end);
    Vector part = window.From(i);
    for (i += kLanes; i < part_end; i += kLanes) {
      part = Join<kMax>(part, window.From(i));
    }
    total = Join<kMax>(total, part);
  }
  if (!kMax) return SumOf(total);
  return hn::AllFalse(Tag(), hn::IsNaN(total))
             ? LargestOf(total)
             : std::numeric_limits<float>::quiet_NaN();
}

template <bool kMax>
void PoolOneAtATime(const FilteredRows& rows, const ColumnWindow& window) {
  float* out = rows.out;
  for (const float* in : rows.sources) {
    const PaddedRow row = {in, window.width, kMax ? -kInfinity : 0};
    for (int64_t x = 0; x < rows.count; ++x) {
      out[x] =
          PoolOne<kMax>(row, window.start + x * window.stride, window.size);
      if (!kMax) out[x] *= window.factors[x];
    }
    out += rows.out_stride;
  }
}

using PooledRows = std::array<const float*, kPooledRows>;

// Joins to `totals` the elements start, start + stride, ... of each row.
// `kStride` is that stride, or 0 for any.
template <bool kMax, int kStride>
HWY_INLINE void JoinTap(const PooledRows& rows, const ColumnWindow& window,
                        int64_t start, Vector (&totals)[kPooledRows]) {
  constexpr float kFill = kMax ? -kInfinity : 0;
  const auto low = LanesInside(start, window.width);
  const auto high = LanesInside(start + kLanes, window.width);
  GE_UNROLL for (int r = 0; r < kPooledRows; ++r) {
    Vector x;
    if constexpr (kStride == 0) {
      x = PaddedRow{rows[r], window.width, kFill}.Every(window.stride, start);
    } else {
      x = LoadLanes(low, rows[r] + start, kFill);
    }
    if constexpr (kStride == 2) {
      x = hn::ConcatEven(Tag(),
                         LoadLanes(high, rows[r] + start + kLanes, kFill), x);
    }
    totals[r] = Join<kMax>(totals[r], x);
  }
}

// Pools a vector of windows from output `x` on, in the rows from `first` on.
template <bool kMax, int kStride>
HWY_INLINE void PoolVectors(const FilteredRows& rows,
                            const ColumnWindow& window, int64_t first,
                            int64_t x) {
  const int64_t count = std::ssize(rows.sources) - first;
  PooledRows sources;
  Vector totals[kPooledRows];
  Vector earlier[kPooledRows];
  GE_UNROLL for (int r = 0; r < kPooledRows; ++r) {
    sources[r] = rows.sources[first + (r < count ? r : 0)];
    totals[r] = earlier[r] = Splat(kMax ? -kInfinity : 0);
  }
  int64_t start = window.start + x * window.stride;
  for (int64_t t = 1; t <= window.size; ++t, start += window.dilation) {
    JoinTap<kMax, kStride>(sources, window, start, totals);
    if (kMax || HWY_LIKELY(t % kMaxFloatSumDepth != 0)) continue;
    GE_UNROLL for (int r = 0; r < kPooledRows; ++r) {
      earlier[r] += std::exchange(totals[r], Splat(0));
    }
  }
  const Vector factors =
      kMax ? Splat(1) : PaddedRow{window.factors, rows.count, 0}.From(x);
  GE_UNROLL for (int r = 0; r < kPooledRows; ++r) {
    if (r >= count) return;
    StoreUpTo(kMax ? totals[r] : (totals[r] + earlier[r]) * factors,
              rows.out + (first + r) * rows.out_stride + x, rows.count - x);
  }
}

template <bool kMax, int kStride>
void PoolRows(const FilteredRows rows, const ColumnWindow window) {
  for (int64_t row = 0; row < std::ssize(rows.sources); row += kPooledRows) {
    for (int64_t x = 0; x < rows.count; x += kLanes) {
      PoolVectors<kMax, kStride>(rows, window, row, x);
    }
  }
}

template <bool kMax>
void PoolAs(const FilteredRows& rows, const ColumnWindow& window) {
  // Windows that are long and far apart, or alone, fill vectors by themselves.
  const bool are_long =
      window.stride > 2 && window.stride * window.size > 4 * kLanes;
  if (window.dilation == 1 && (rows.count == 1 || are_long)) {
    return PoolOneAtATime<kMax>(rows, window);
  }
  if (window.stride == 1) return PoolRows<kMax, 1>(rows, window);
  if (window.stride == 2) return PoolRows<kMax, 2>(rows, window);
  PoolRows<kMax, 0>(rows, window);
}

void Pool(const FilteredRows& rows, const ColumnWindow& window) {
  if (window.factors == nullptr) return PoolAs<true>(rows, window);
  PoolAs<false>(rows, window);
}

void LocateMaxima(const float* plane, int64_t plane_offset,
                  std::span<const Tap> rows, const ColumnWindow& given,
                  int64_t count, int64_t* out) {
  const ColumnWindow window = given;
  const Offsets none = SplatOffset(-1);
  const Offsets steps = Multiples(window.stride);
  for (int64_t x = 0; x < count; x += kLanes) {
    Vector best = Splat(-kInfinity);
    Offsets found = none;
    for (const Tap& tap : rows) {
      const int64_t offset = tap.offset - plane_offset;
      const PaddedRow row = {plane + offset, window.width, -kInfinity};
      for (int64_t t = 0; t < window.size; ++t) {
        const int64_t start =
            window.start + x * window.stride + t * window.dilation;
        const Vector value = row.Every(window.stride, start);
        const Offsets columns = steps + SplatOffset(start);
        const auto is_first = hn::And(
            found == none,
            hn::And(none < columns, columns < SplatOffset(window.width)));
        const auto is_larger = hn::AndNot(value <= best, best == best);
        best = hn::IfThenElse(is_larger, value, best);
        found = hn::IfThenElse(
            hn::Or(is_first, hn::RebindMask(OffsetTag(), is_larger)),
            columns + SplatOffset(offset), found);
      }
    }
    if (x + kLanes <= count) {
      const hn::Repartition<int64_t, Tag> wide;
      const hn::Half<OffsetTag> half;
      hn::StoreU(hn::PromoteTo(wide, hn::LowerHalf(half, found)), wide,
                 out + x);
      hn::StoreU(hn::PromoteTo(wide, hn::UpperHalf(half, found)), wide,
                 out + x + kLanes / 2);
    } else {
      std::array<int32_t, kLanes> lanes;
      hn::StoreU(found, OffsetTag(), lanes.data());
      std::copy_n(lanes.data(), count - x, out + x);
    }
  }
}

constexpr PoolRoutines kRoutines = {Pool, LocateMaxima};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const PoolRoutines& PoolRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
