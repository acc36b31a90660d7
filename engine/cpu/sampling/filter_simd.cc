#include "engine/cpu/sampling/filter_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sampling/filter_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/sampling/columns-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// Reads no more than `count` elements.
template <typename T>
HWY_INLINE Vector LoadAsFloats(const T* from, int64_t count) {
  if constexpr (std::is_same_v<T, float>) {
    return PaddedRow{from, count, 0}.From(0);
  } else {
    std::array<T, kLanes> few = {};
    if (count < kLanes) std::copy_n(from, count, few.data());
    const auto bytes =
        hn::LoadU(hn::Rebind<T, Tag>(), count < kLanes ? few.data() : from);
    return hn::ConvertTo(Tag(), hn::PromoteTo(OffsetTag(), bytes));
  }
}

// Combines `kVectors` vectors of each row, of which `count` lanes exist.
template <bool kMax, int kVectors, typename T>
HWY_INLINE void CombineVectors(const T* in, std::span<const Tap> taps,
                               int64_t count, float* out) {
  Vector totals[kVectors];
  GE_UNROLL for (Vector& total : totals) total = Splat(kMax ? -kInfinity : 0);
  // Many rows are summed in several parts, which round less.
  for (bool is_first = true; is_first || !taps.empty(); is_first = false) {
    const size_t part =
        kMax ? taps.size() : std::min<size_t>(taps.size(), kMaxFloatSumDepth);
    for (const Tap& tap : taps.first(part)) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        const Vector x = LoadAsFloats(in + tap.offset + v * kLanes, count);
        totals[v] = kMax ? Larger(totals[v], x)
                         : hn::MulAdd(x, Splat(tap.weight), totals[v]);
      }
    }
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      if (!is_first) totals[v] += LoadAsFloats(out + v * kLanes, count);
      StoreUpTo(totals[v], out + v * kLanes, count);
      totals[v] = Splat(0);
    }
    taps = taps.subspan(part);
  }
}

template <bool kMax, typename T>
void Combine(const CombinedRows& given) {
  const CombinedRows rows = given;  // A copy, which stores cannot change.
  const T* in = static_cast<const T*>(rows.in);
  const int64_t count = rows.count;
  for (int64_t row = 0; row < rows.taps.rows; ++row) {
    const std::span<const Tap> taps = rows.taps.of(row);
    float* out = rows.out + row * rows.out_stride;
    if (rows.sources != nullptr) rows.sources[row] = out;
    if constexpr (std::is_same_v<T, float>) {
      if (taps.size() == 1 && taps[0].weight == 1) {
        const float* source = in + taps[0].offset;
        if (rows.sources != nullptr &&
            static_cast<const float*>(rows.in_end) - source >= count + kLanes) {
          rows.sources[row] = source;
        } else {
          std::copy_n(source, count, out);
        }
        continue;
      }
    }
    if (count < kLanes) {
      CombineVectors<kMax, 1>(in, taps, count, out);
      continue;
    }
    int64_t i = 0;
    for (; i + 4 * kLanes <= count; i += 4 * kLanes) {
      CombineVectors<kMax, 4>(in + i, taps, kLanes, out + i);
    }
    for (; i < count; i += kLanes) {
      const int64_t at = std::min(i, count - kLanes);
      CombineVectors<kMax, 1>(in + at, taps, kLanes, out + at);
    }
  }
}

// In these two, `kTaps` is the number of taps, or 0 for any. One tap is copied.
template <int kTaps>
HWY_INLINE void ResamplePixels(const float* in, const ColumnTaps& columns,
                               int64_t count, float* out) {
  const int64_t size = columns.pixel_size;
  const int64_t taps = kTaps > 0 ? kTaps : columns.taps;
  for (int64_t x = 0; x * size < count; ++x) {
    const float* pixel = in + columns.groups[x].start;
    for (int64_t i = 0; i < size; i += kLanes) {
      const int64_t at = std::min(i, size - kLanes);
      Vector sum = kTaps == 1 ? Load(pixel + at) : Splat(0);
      for (int64_t t = 0; kTaps != 1 && t < taps; ++t) {
        sum = AddWeighted(sum, Splat(columns.weights[x * taps + t]),
                          Load(pixel + t * size + at));
      }
      Store(sum, out + x * size + at);
    }
  }
}

template <int kTaps>
HWY_INLINE void ResampleLanes(const float* in, const ColumnTaps& columns,
                              int64_t count, float* out) {
  const int64_t taps = kTaps > 0 ? kTaps : columns.taps;
  const ColumnGroup* group = columns.groups;
  for (int64_t i = 0; i < count; i += kLanes, ++group) {
    const Offsets offsets = hn::LoadU(OffsetTag(), columns.offsets + i);
    const auto tap = [&](int64_t t) HWY_ATTR {
      const float* from = in + group->start + t * columns.pixel_size;
      if (group->vectors > kLanes * 3 / 4) {
        return hn::GatherIndex(Tag(), from, offsets);
      }
      return Pick(offsets, group->vectors,
                  [from](int64_t at) HWY_ATTR { return Load(from + at); });
    };
    Vector sum = kTaps == 1 ? tap(0) : Splat(0);
    for (int64_t t = 0; kTaps != 1 && t < taps; ++t) {
      sum = AddWeighted(sum, Load(columns.weights + i * taps + t * kLanes),
                        tap(t));
    }
    StoreUpTo(sum, out + i, count - i);
  }
}

template <int kTaps>
void ResampleRows(const FilteredRows rows, const ColumnTaps columns) {
  float* out = rows.out;
  for (const float* in : rows.sources) {
    if (columns.pixel_size >= kLanes) {
      ResamplePixels<kTaps>(in, columns, rows.count, out);
    } else {
      ResampleLanes<kTaps>(in, columns, rows.count, out);
    }
    out += rows.out_stride;
  }
}

void Resample(const FilteredRows& rows, const ColumnTaps& columns) {
  if (columns.weights == nullptr) return ResampleRows<1>(rows, columns);
  if (columns.taps == 2) return ResampleRows<2>(rows, columns);
  ResampleRows<0>(rows, columns);
}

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
             ? hn::GetLane(hn::MaxOfLanes(Tag(), total))
             : std::numeric_limits<float>::quiet_NaN();
}

// Pools a vector of windows. `kStride` is their stride, or 0 for any.
template <bool kMax, int kStride>
HWY_INLINE Vector PoolVector(const PaddedRow& row, const ColumnWindow& window,
                             int64_t start) {
  const int64_t stride = kStride > 0 ? kStride : window.stride;
  Vector total = Splat(row.fill);
  for (int64_t left = window.size; left > 0; left -= kMaxFloatSumDepth) {
    Vector part = row.Every(stride, start);
    for (int64_t t = 1; t < std::min(left, kMaxFloatSumDepth); ++t) {
      const Vector x = row.Every(stride, start + t * window.dilation);
      part = Join<kMax>(part, x);
    }
    total = Join<kMax>(total, part);
    start += kMaxFloatSumDepth * window.dilation;
  }
  return total;
}

template <bool kMax, int kStride>
void PoolRows(const FilteredRows rows, const ColumnWindow window) {
  // Windows that are long and far apart, or alone, fill vectors by themselves.
  const bool one_at_a_time =
      window.dilation == 1 &&
      (rows.count == 1 ||
       (window.stride > 2 && window.stride * window.size > 4 * kLanes));
  const PaddedRow factors = {window.factors, rows.count, 0};
  float* out = rows.out;
  for (const float* in : rows.sources) {
    const PaddedRow row = {in, window.width, kMax ? -kInfinity : 0};
    for (int64_t x = 0; one_at_a_time && x < rows.count; ++x) {
      out[x] =
          PoolOne<kMax>(row, window.start + x * window.stride, window.size);
      if (!kMax) out[x] *= window.factors[x];
    }
    for (int64_t x = 0; !one_at_a_time && x < rows.count; x += kLanes) {
      const Vector total = PoolVector<kMax, kStride>(
          row, window, window.start + x * window.stride);
      StoreUpTo(kMax ? total : total * factors.From(x), out + x,
                rows.count - x);
    }
    out += rows.out_stride;
  }
}

void Pool(const FilteredRows& rows, const ColumnWindow& window) {
  static constexpr std::array kMaxima = {PoolRows<true, 0>, PoolRows<true, 1>,
                                         PoolRows<true, 2>};
  static constexpr std::array kMeans = {PoolRows<false, 0>, PoolRows<false, 1>,
                                        PoolRows<false, 2>};
  const auto& by_stride = window.factors == nullptr ? kMaxima : kMeans;
  by_stride[window.stride <= 2 ? window.stride : 0](rows, window);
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

void Narrow(const float* in, int64_t count, bool is_signed, bool rounds,
            uint8_t* out) {
  const hn::Rebind<uint8_t, Tag> bytes;
  const Vector min = Splat(is_signed ? -128 : 0);
  const Vector max = Splat(is_signed ? 127 : 255);
  const auto convert = [&](Vector x, uint8_t* to) HWY_ATTR {
    x = Clamp(rounds ? hn::Round(x) : x, min, max);
    const Offsets whole = hn::ConvertTo(OffsetTag(), x);
    hn::StoreU(hn::DemoteTo(bytes, hn::And(whole, SplatOffset(0xFF))), bytes,
               to);
  };
  if (count < kLanes) {
    std::array<uint8_t, kLanes> few;
    convert(LoadAsFloats(in, count), few.data());
    std::copy_n(few.data(), count, out);
    return;
  }
  for (int64_t i = 0; i < count; i += kLanes) {
    const int64_t at = std::min(i, count - kLanes);
    convert(Load(in + at), out + at);
  }
}

constexpr FilterRoutines kRoutines = {
    {Combine<true, float>, Combine<false, float>, Combine<false, uint8_t>,
     Combine<false, int8_t>},
    Resample,
    Pool,
    LocateMaxima,
    Narrow};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const FilterRoutines& FilterRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
