#include "engine/cpu/sampling/filter_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>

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

// Combines `kVectors` vectors of each row from element `first` on. Those that
// would pass the end of the `count` elements move back. One vector alone is for
// rows that are shorter than that.
template <bool kMax, int kVectors, typename T>
HWY_INLINE void CombineVectors(const T* in, std::span<const Tap> taps,
                               int64_t first, int64_t count, float* out) {
  const int64_t lanes = kVectors == 1 ? count : kLanes;
  int64_t starts[kVectors];
  Vector totals[kVectors];
  Vector earlier[kVectors];
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    starts[v] = std::min(first + v * kLanes, count - lanes);
    totals[v] = earlier[v] = Splat(kMax ? -kInfinity : 0);
  }
  for (size_t t = 0; t < taps.size(); ++t) {
    // Many rows are summed in several parts, which round less.
    if (!kMax && HWY_UNLIKELY((t + 1) % kMaxFloatSumDepth == 0)) {
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        earlier[v] += std::exchange(totals[v], Splat(0));
      }
    }
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Vector x = LoadAsFloats(in + taps[t].offset + starts[v], lanes);
      totals[v] = kMax ? Larger(totals[v], x)
                       : hn::MulAdd(x, Splat(taps[t].weight), totals[v]);
    }
  }
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    StoreUpTo(kMax ? totals[v] : totals[v] + earlier[v], out + starts[v],
              lanes);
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
    int64_t i = 0;
    for (; i + 2 * kLanes < count; i += 4 * kLanes) {
      CombineVectors<kMax, 4>(in, taps, i, count, out);
    }
    if (count < kLanes) {
      CombineVectors<kMax, 1>(in, taps, 0, count, out);
    } else if (i < count) {
      CombineVectors<kMax, 2>(in, taps, i, count, out);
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

void Narrow(const float* in, int64_t count, bool is_signed, bool rounds,
            uint8_t* out) {
  const hn::Rebind<uint8_t, Tag> bytes;
  const Vector min = Splat(is_signed ? -128 : 0);
  const Vector max = Splat(is_signed ? 127 : 255);
  const auto convert = [&](Vector x, uint8_t* to) HWY_ATTR {
    // A sum that is all but whole must not fall to the integer below.
    x = Clamp(rounds ? hn::Round(x) : x * Splat(1 + 0x1p-21F), min, max);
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
