#include "engine/cpu/sampling/points_simd.h"

#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sampling/points_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/sampling/columns-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using Padding = GridGeometry::Padding;

HWY_INLINE Vector ToIndex(const GridAxis& axis, Vector coordinate) {
  // The bound changes no value. It keeps the product from being fused with the
  // difference, so that a tie falls as it does in the reference.
  const Vector product =
      AtLeast((coordinate + Splat(1)) * Splat(axis.scale), Splat(-kInfinity));
  return (product - Splat(axis.shift)) * Splat(0.5F);
}

// Brings an index into the axis, unless zeros lie outside it. NaN becomes 0.
HWY_INLINE Vector Confine(Padding padding, const GridAxis& axis, Vector index) {
  if (padding == Padding::kZeros) return index;
  const auto last = static_cast<float>(axis.extent - 1);
  if (padding == Padding::kReflect) {
    const Vector margin = Splat(axis.shift / 2);
    const Vector period = Splat(2 * (last + axis.shift));
    const Vector turns = hn::Round((index + margin) / period);
    index = hn::Abs(hn::NegMulAdd(turns, period, index) + margin) - margin;
  }
  return hn::Min(hn::IfThenElseZero(Splat(0) < index, index), Splat(last));
}

// The weight of cell `tap` of `taps`, for a sample that lies `fraction` after
// the last cell of the first half.
HWY_INLINE Vector WeightOf(int64_t tap, int64_t taps, Vector fraction) {
  constexpr float kA = -0.75F;
  if (taps == 1) return Splat(1);
  const Vector rest = Splat(1) - fraction;
  const bool is_before = 2 * tap < taps;
  const Vector near = is_before ? fraction : rest;
  const Vector far = is_before ? rest : fraction;
  if (taps == 2) return far;
  if (tap == 0 || tap == 3) return Splat(kA) * near * far * far;
  const Vector slope = hn::MulAdd(Splat(kA + 2), near, Splat(-kA - 3));
  return hn::MulAdd(slope, near * near, Splat(1));
}

// Replaces each of the first `known` taps of a vector of points by its taps
// along one more axis.
HWY_INLINE void AddAxis(const GridGeometry& geometry, const GridAxis& axis,
                        Vector index, int64_t known, int32_t* offsets,
                        float* weights) {
  const int64_t taps = geometry.axis_taps;
  if (taps < 4) index = Confine(geometry.padding, axis, index);
  const Vector base = taps == 1 ? hn::Round(index) : hn::Floor(index);
  // The first taps are read by all the others, so they are replaced last.
  for (int64_t tap = taps; tap-- > 0;) {
    const int64_t from_base = tap - (taps - 1) / 2;
    Vector cell = base + Splat(static_cast<float>(from_base));
    if (taps == 4) cell = Confine(geometry.padding, axis, cell);
    Vector weight = WeightOf(tap, taps, index - base);
    const auto counts = hn::And(hn::And(Splat(0) <= cell, weight == weight),
                                cell < Splat(static_cast<float>(axis.extent)));
    weight = hn::IfThenElseZero(counts, weight);
    const Offsets cells =
        hn::Min(hn::ConvertTo(OffsetTag(), hn::IfThenElseZero(counts, cell)),
                SplatOffset(axis.extent - 1));
    for (int64_t from = 0; from < known * kTilePoints; from += kTilePoints) {
      const int64_t to = from + tap * known * kTilePoints;
      const Offsets rows = hn::LoadU(OffsetTag(), offsets + from);
      hn::StoreU(rows * SplatOffset(axis.extent) + cells, OffsetTag(),
                 offsets + to);
      Store(Load(weights + from) * weight, weights + to);
    }
  }
}

void FindTaps(const GridGeometry& given, const float* grid,
              const PointTaps& taps) {
  const GridGeometry geometry = given;  // A copy, which stores cannot change.
  const int64_t rank = std::ssize(geometry.axes);
  const PaddedRow coordinates = {grid, taps.points * rank, 0};
  for (int64_t p = 0; p < taps.points; p += kLanes) {
    hn::StoreU(SplatOffset(0), OffsetTag(), taps.offsets + p);
    Store(Splat(1), taps.weights + p);
    for (int64_t i = 0, known = 1; i < rank; ++i, known *= geometry.axis_taps) {
      const GridAxis axis = geometry.axes[i];
      const Vector at = coordinates.Every(rank, (p + 1) * rank - 1 - i);
      AddAxis(geometry, axis, geometry.counts_pixels ? at : ToIndex(axis, at),
              known, taps.offsets + p, taps.weights + p);
    }
  }
}

void SampleChannel(const float* plane, const PointTaps& given, float* out) {
  const PointTaps taps = given;
  for (int64_t p = 0; p < taps.points; p += kLanes) {
    Vector sum = Splat(0);
    for (int64_t i = p; i < taps.taps * kTilePoints; i += kTilePoints) {
      const Offsets offsets = hn::LoadU(OffsetTag(), taps.offsets + i);
      sum = AddWeighted(sum, Load(taps.weights + i),
                        hn::GatherIndex(Tag(), plane, offsets));
    }
    StoreUpTo(sum, out + p, taps.points - p);
  }
}

// `kTaps` is the number of taps, or 0 for any.
template <int kTaps>
void SamplePixels(const float* plane, const PointTaps taps, float* out) {
  const int64_t count = kTaps > 0 ? kTaps : taps.taps;
  for (int64_t p = 0; p < taps.points; ++p) {
    Vector sum = Splat(0);
#pragma GCC unroll 4
    for (int64_t t = 0; t < count; ++t) {
      const int64_t i = t * kTilePoints + p;
      sum = AddWeighted(sum, Splat(taps.weights[i]),
                        Load(plane + taps.offsets[i] * kLanes));
    }
    Store(sum, out + p * kLanes);
  }
}

void SampleBlock(const float* plane, const PointTaps& taps, float* out) {
  if (taps.taps == 4) return SamplePixels<4>(plane, taps, out);
  SamplePixels<0>(plane, taps, out);
}

// A pixel has `kSize` channels.
template <int64_t kSize, bool kMax>
HWY_INLINE Vector PoolBin(const float* plane, std::span<const Tap> rows,
                          std::span<const Tap> columns) {
  if (rows.empty() || columns.empty()) return Splat(0);
  const Vector neutral = Splat(kMax ? -kInfinity : 0);
  Vector total = neutral;
  for (const Tap& y : rows) {
    Vector row = neutral;
    for (const Tap& x : columns) {
      const float* pixel = plane + (y.offset + x.offset) * kSize;
      const Vector value = kSize == 1 ? Splat(*pixel) : Load(pixel);
      row = kMax ? Larger(row, value * Splat(x.weight * y.weight))
                 : hn::MulAdd(value, Splat(x.weight), row);
    }
    total = kMax ? Larger(total, row) : hn::MulAdd(row, Splat(y.weight), total);
  }
  return total;
}

template <int64_t kSize>
void PoolBins(const float* plane, const Bins& rows, const Bins& columns,
              bool max, float* out) {
  const auto taps_of = [](const Bins& bins, size_t i) {
    return std::span(bins.taps + bins.starts[i],
                     bins.taps + bins.starts[i + 1]);
  };
  for (size_t y = 0; y + 1 < rows.starts.size(); ++y) {
    const std::span<const Tap> row_taps = taps_of(rows, y);
    for (size_t x = 0; x + 1 < columns.starts.size(); ++x, out += kSize) {
      const Vector bin =
          max ? PoolBin<kSize, true>(plane, row_taps, taps_of(columns, x))
              : PoolBin<kSize, false>(plane, row_taps, taps_of(columns, x));
      if constexpr (kSize == 1) {
        *out = hn::GetLane(bin);
      } else {
        Store(bin, out);
      }
    }
  }
}

constexpr PointRoutines kRoutines = {
    FindTaps, {SampleChannel, SampleBlock}, {PoolBins<1>, PoolBins<kLanes>}};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const PointRoutines& PointRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
