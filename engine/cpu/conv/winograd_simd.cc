#include "engine/cpu/conv/winograd_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/conv/winograd_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <size_t kCount>
using Line = std::array<Vector, kCount>;

// The one-dimensional transforms; each is applied to columns and then to rows.
template <int kOutputs>
struct Transform;

// Interpolates at 0, 1, -1 and infinity.
template <>
struct Transform<2> {
  static HWY_INLINE Line<4> Filter(const Line<3>& g) {
    const Vector ends = g[0] + g[2];
    return {g[0], (ends + g[1]) * Splat(0.5F), (ends - g[1]) * Splat(0.5F),
            g[2]};
  }
  static HWY_INLINE Line<4> Input(const Line<4>& d) {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
  static HWY_INLINE Line<2> Output(const Line<4>& m) {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};

// Interpolates at 0, 1, -1, 2, -2 and infinity.
template <>
struct Transform<4> {
  static HWY_INLINE Line<6> Filter(const Line<3>& g) {
    const Vector ends = g[0] + g[2];
    const Vector far_ends = hn::MulAdd(g[2], Splat(4), g[0]);
    const Vector middle = g[1] + g[1];
    return {g[0] * Splat(0.25F),
            (ends + g[1]) * Splat(-1.0F / 6),
            (ends - g[1]) * Splat(-1.0F / 6),
            (far_ends + middle) * Splat(1.0F / 24),
            (far_ends - middle) * Splat(1.0F / 24),
            g[2]};
  }
  static HWY_INLINE Line<6> Input(const Line<6>& d) {
    const Vector two = Splat(2);
    const Vector four = Splat(4);
    const Vector near_even = hn::NegMulAdd(four, d[2], d[4]);
    const Vector near_odd = hn::NegMulAdd(four, d[1], d[3]);
    const Vector far_even = d[4] - d[2];
    const Vector far_odd = d[3] - d[1];
    return {hn::MulAdd(four, d[0] - d[2], far_even),
            near_even + near_odd,
            near_even - near_odd,
            hn::MulAdd(two, far_odd, far_even),
            hn::NegMulAdd(two, far_odd, far_even),
            hn::NegMulAdd(four, far_odd, d[5] - d[3])};
  }
  static HWY_INLINE Line<4> Output(const Line<6>& m) {
    const Vector near_even = m[1] + m[2];
    const Vector near_odd = m[1] - m[2];
    const Vector far_even = m[3] + m[4];
    const Vector far_odd = m[3] - m[4];
    return {m[0] + near_even + far_even,
            hn::MulAdd(Splat(2), far_odd, near_odd),
            hn::MulAdd(Splat(4), far_even, near_even),
            hn::MulAdd(Splat(8), far_odd, near_odd + m[5])};
  }
};

// write(i, j, x) gets the two-dimensional transform of read(i, j).
template <size_t kIn, size_t kOut, Line<kOut> (*kTransform)(const Line<kIn>&)>
HWY_INLINE void TransformSquare(auto read, auto write) {
  std::array<Line<kIn>, kOut> half;
  GE_UNROLL for (size_t j = 0; j < kIn; ++j) {
    Line<kIn> column;
    GE_UNROLL for (size_t i = 0; i < kIn; ++i) column[i] = read(i, j);
    const Line<kOut> transformed = kTransform(column);
    GE_UNROLL for (size_t i = 0; i < kOut; ++i) half[i][j] = transformed[i];
  }
  GE_UNROLL for (size_t i = 0; i < kOut; ++i) {
    const Line<kOut> row = kTransform(half[i]);
    GE_UNROLL for (size_t j = 0; j < kOut; ++j) write(i, j, row[j]);
  }
}

template <int kM>
void TransformFilter(const float* taps, int64_t tap_stride, float* points,
                     int64_t point_stride) {
  TransformSquare<3, kM + 2, Transform<kM>::Filter>(
      [&](int64_t i, int64_t j)
          HWY_ATTR { return Load(taps + (i * 3 + j) * tap_stride); },
      [&](int64_t i, int64_t j, Vector x)
          HWY_ATTR { Store(x, points + (i * (kM + 2) + j) * point_stride); });
}

template <int kM>
void TransformInput(const float* plane, int64_t pad_top, int64_t pad_left,
                    const WinogradTiles& where) {
  constexpr int kSide = kM + 2;
  const WinogradTiles tiles = where;  // A copy, which stores cannot change.
  std::array<float, kSide * kSide * kLanes> edge;
  for (int64_t t = 0; t < tiles.count; ++t) {
    const int64_t top = (tiles.first + t) / tiles.tiles_per_row * kM - pad_top;
    const int64_t left =
        (tiles.first + t) % tiles.tiles_per_row * kM - pad_left;
    const float* corner = edge.data();
    int64_t width = kSide;
    if (top >= 0 && left >= 0 && top + kSide <= tiles.height &&
        left + kSide <= tiles.width) {
      corner = plane + (top * tiles.width + left) * kLanes;
      width = tiles.width;
    } else {
      for (int64_t i = 0, y = top; i < kSide; ++i, ++y) {
        GE_UNROLL for (int64_t j = 0; j < kSide; ++j) {
          const int64_t x = left + j;
          const bool inside =
              y >= 0 && y < tiles.height && x >= 0 && x < tiles.width;
          Store(
              inside ? Load(plane + (y * tiles.width + x) * kLanes) : Splat(0),
              &edge[(i * kSide + j) * kLanes]);
        }
      }
    }
    float* points = tiles.points + t * tiles.tile_stride;
    TransformSquare<kSide, kSide, Transform<kM>::Input>(
        [&](int64_t i, int64_t j)
            HWY_ATTR { return Load(corner + (i * width + j) * kLanes); },
        [&](int64_t i, int64_t j, Vector x) HWY_ATTR {
          Store(x, points + (i * kSide + j) * tiles.point_stride);
        });
  }
}

template <int kM>
void TransformOutput(const WinogradTiles& where, const Finish& finish,
                     float* plane) {
  const WinogradTiles tiles = where;
  const Vector bias = finish.bias ? Load(finish.bias) : Splat(0);
  const Vector min = Splat(finish.min);
  const Vector max = Splat(finish.max);
  const float* const addend = finish.addend;
  for (int64_t t = 0; t < tiles.count; ++t) {
    if ((tiles.skipped >> t & 1) != 0) continue;
    const int64_t top = (tiles.first + t) / tiles.tiles_per_row * kM;
    const int64_t left = (tiles.first + t) % tiles.tiles_per_row * kM;
    const float* points = tiles.points + t * tiles.tile_stride;
    TransformSquare<kM + 2, kM, Transform<kM>::Output>(
        [&](int64_t i, int64_t j) HWY_ATTR {
          return Load(points + (i * (kM + 2) + j) * tiles.point_stride);
        },
        [&](int64_t i, int64_t j, Vector x) HWY_ATTR {
          if (top + i >= tiles.height || left + j >= tiles.width) return;
          const int64_t at = ((top + i) * tiles.width + left + j) * kLanes;
          x += bias;
          if (addend != nullptr) x += Load(addend + at);
          Store(Clamp(x, min, max), plane + at);
        });
  }
}

template <int kPixels>
HWY_INLINE void MeasurePixels(const float* pixels, int64_t plane_size,
                              std::span<const float> gains, int32_t* out) {
  const hn::RebindToSigned<Tag> bits;
  hn::Vec<decltype(bits)> largest[kPixels];
  GE_UNROLL for (auto& each : largest) each = hn::Zero(bits);
  for (size_t c = 0; c < gains.size(); c += kLanes, pixels += plane_size) {
    const Vector gain = Load(&gains[c]);
    const auto counted = hn::IfThenZeroElse(
        hn::RebindMask(bits, gain == Splat(0)), hn::Set(bits, INT32_MAX));
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      const Vector x = Load(pixels + p * kLanes) * gain;
      largest[p] = hn::Max(largest[p], hn::BitCast(bits, x) & counted);
    }
  }
  GE_UNROLL for (int p = 0; p < kPixels; ++p) {
    out[p] = hn::GetLane(hn::MaxOfLanes(bits, largest[p]));
  }
}

void Magnitudes(const float* pixels, int64_t plane_size,
                std::span<const float> gains, int64_t count, int32_t* out) {
  constexpr int kPixels = 7;  // Which divides the usual widths.
  if (count < kPixels) {
    for (int64_t i = 0; i < count; ++i) {
      MeasurePixels<1>(pixels + i * kLanes, plane_size, gains, out + i);
    }
    return;
  }
  for (int64_t next = 0; next < count; next += kPixels) {
    const int64_t i = std::min(next, count - kPixels);
    MeasurePixels<kPixels>(pixels + i * kLanes, plane_size, gains, out + i);
  }
}

constexpr std::array<WinogradRoutines, 2> kRoutines = {{
    {TransformFilter<2>, TransformInput<2>, TransformOutput<2>, Magnitudes},
    {TransformFilter<4>, TransformInput<4>, TransformOutput<4>, Magnitudes},
}};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const WinogradRoutines& WinogradRoutinesFor(Isa isa, int64_t m) {
  return (*GE_SIMD_SELECT(isa, kRoutines))[m / 2 - 1];
}

}  // namespace ge::cpu
#endif
