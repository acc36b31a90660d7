#include "engine/cpu/quantized/bytes_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "base/checked_math.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/quantized/bytes_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/neon-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using Rows = std::array<const uint8_t*, 4>;

// A vector of words that hold the bytes at `at` in `kCount` rows, `kBits`
// apart.
template <int kCount, int kBits = 8>
HWY_INLINE Integers WordsAt(const Rows& rows, int64_t at) {
#if HWY_TARGET == HWY_NEON
  const auto byte = [&](int index) HWY_ATTR {
    const int r = index * 8 / kBits;
    if (index * 8 % kBits != 0 || r >= kCount) return SplatInteger(0);
    return AsIntegers(LoadLane(reinterpret_cast<const float*>(rows[r] + at)));
  };
  return Zip<uint8_t>(Zip<uint8_t>(byte(0), byte(2), 0),
                      Zip<uint8_t>(byte(1), byte(3), 0), 0);
#else
  const Integers last = LoadWidened(rows[kCount - 1] + at);
  if constexpr (kCount == 1) {
    return last;
  } else {
    return WordsAt<kCount - 1, kBits>(rows, at) |
           hn::ShiftLeft<(kCount - 1) * kBits>(last);
  }
#endif
}

// Calls `action` with `count`, from 1 to `kMost`, as a constant.
template <int kMost>
HWY_INLINE void WithCount(int64_t count, auto action) {
  if constexpr (kMost > 1) {
    if (count < kMost) return WithCount<kMost - 1>(count, action);
  }
  action(std::integral_constant<int, kMost>());
}

// Calls visit(words, index, count) for each vector of an Interleaving.
HWY_INLINE void ForEachWords(const Interleaving n, auto visit) {
  WithCount<4>(n.rows, [&](auto count) HWY_ATTR {
    Rows rows = {};
    for (int r = 0; r < count; ++r) rows[r] = n.in + r * n.stride;
    int64_t i = 0;
    for (; i + kLanes <= n.count; i += kLanes) {
      visit(WordsAt<count>(rows, i), i, kLanes);
    }
    if (i == n.count) return;
    std::array<int32_t, kLanes> words = {};
    for (int64_t j = 0; j < n.count - i; ++j) {
      for (int r = 0; r < count; ++r) words[j] |= rows[r][i + j] << 8 * r;
    }
    visit(Load(words.data()), i, n.count - i);
  });
}

HWY_FLATTEN void Center(const Centering& given) {
  const Centering n = given;  // A copy, which stores cannot change.
  int64_t i = 0;
  for (; i + kLanes <= n.count; i += kLanes) {
    Integers x = LoadWidened(n.a + i) - SplatInteger(n.a_zero);
    if (n.b != nullptr) x *= LoadWidened(n.b + i) - SplatInteger(n.b_zero);
    Store(x, n.out + i);
  }
  for (; i < n.count; ++i) {
    n.out[i] = (n.a[i] - n.a_zero) * (n.b != nullptr ? n.b[i] - n.b_zero : 1);
  }
}

HWY_FLATTEN void Interleave(const Interleaving& interleaving) {
  int32_t* const out = interleaving.out;
  ForEachWords(interleaving,
               [&](Integers words, int64_t i, int64_t count) HWY_ATTR {
                 if (count == kLanes) return Store(words, out + i);
                 StoreFirst(hn::BitCast(Tag(), words),
                            reinterpret_cast<float*>(out + i), count);
               });
}

HWY_INLINE Integers AddSignedBytes(Integers sum, Integers words) {
#if HWY_TARGET == HWY_NEON
  return Integers(
      vpadalq_s16(sum.raw, vpaddlq_s8(vreinterpretq_s8_s32(words.raw))));
#else
  const auto halves = hn::BitCast(hn::Repartition<int16_t, Tag>(), words);
  const auto pairs =
      hn::ShiftRight<8>(halves) + hn::ShiftRight<8>(hn::ShiftLeft<8>(halves));
  return AddHalfProducts(sum, AsIntegers(pairs), SplatInteger(0x00010001));
#endif
}

HWY_FLATTEN void PackBytes(const BytePacking& given) {
  const BytePacking n = given;  // A copy, which stores cannot change.
  const int64_t depth = CeilDiv(n.depth, int64_t{4});
  std::fill_n(n.sums, RoundUp(n.columns, kLanes), 0);
  for (int64_t k = 0; k < depth; ++k) {
    const int64_t rows = std::min<int64_t>(n.depth - 4 * k, 4);
    const Integers sign = SplatInteger(
        static_cast<int32_t>(n.is_signed ? 0 : 0x80808080U >> 8 * (4 - rows)));
    int32_t* out = n.panels + k * n.panel_width;
    int64_t column = 0;
    ForEachWords({n.in + 4 * k * n.stride, n.stride, rows, n.columns},
                 [&](Integers words, int64_t i, int64_t /*count*/) HWY_ATTR {
                   words = words ^ sign;
                   Store(words, out + column);
                   Store(AddSignedBytes(Load(n.sums + i), words), n.sums + i);
                   column += kLanes;
                   if (column < n.panel_width) return;
                   column = 0;
                   out += depth * n.panel_width;
                 });
  }
}

// Of the `span` pixels that a run covers, those from `begin` up to `end` are in
// the plane.
struct Inside {
  explicit Inside(const WindowRun& x)
      : span(x.span()),
        begin(std::clamp<int64_t>(-x.first, 0, span)),
        end(std::clamp(x.input - x.first, begin, span)) {}

  int64_t span;
  int64_t begin;
  int64_t end;
};

// The first pixel inside the plane of a row of the windows at `output`, or
// null.
HWY_INLINE const uint8_t* RowOf(const auto& band, const Inside& inside,
                                int64_t output, int64_t tap) {
  const int64_t y =
      band.y.first + output * band.y.stride + tap * band.y.dilation;
  if (y < 0 || y >= band.y.input || inside.begin == inside.end) return nullptr;
  return band.plane + (y * band.x.input + band.x.first + inside.begin) * kLanes;
}

// What is taken off each pixel in words of `kRows` rows. Arm's sdot needs both
// of its factors to be signed.
template <int kRows>
constexpr uint8_t kPixelShift = kIsa == Isa::kNeon && kRows == 4 ? 0x80 : 0;

// Fills `band.words`, with `kRows` rows of a window in each word.
template <int kRows>
HWY_INLINE void GatherColumns(const DepthwiseBand& band) {
  const Inside inside(band.x);
  const Rows blank = {band.padding, band.padding, band.padding, band.padding};
  const Integers sign = AsIntegers(hn::Set(ByteTag(), kPixelShift<kRows>));
  const Integers padding = WordsAt<kRows, 32 / kRows>(blank, 0) ^ sign;
  int32_t* line = band.words;
  for (int64_t output = 0; output < band.y.outputs; ++output) {
    for (int64_t tap = 0; tap < band.y.size; tap += kRows) {
      WithCount<kRows>(band.y.size - tap, [&](auto count) HWY_ATTR {
        Rows rows = blank;
        GE_UNROLL for (int r = 0; r < count.value; ++r) {
          if (const uint8_t* row = RowOf(band, inside, output, tap + r))
            rows[r] = row;
        }
        int32_t* const out = line + inside.begin * kLanes;
        const int64_t end = (inside.end - inside.begin) * kLanes;
        for (int64_t at = 0; at < end; at += kLanes) {
          Store(WordsAt<count, 32 / kRows>(rows, at) ^ sign, out + at);
        }
      });
      for (int64_t x = 0; x < inside.begin; ++x)
        Store(padding, line + x * kLanes);
      for (int64_t x = inside.end; x < inside.span; ++x) {
        Store(padding, line + x * kLanes);
      }
      line += inside.span * kLanes;
    }
  }
}

// `add` multiplies words of `kRows` rows.
template <int kRows>
HWY_INLINE void Depthwise(const DepthwiseBand band, auto add) {
  GatherColumns<kRows>(band);
  const Integers start =
      Load(band.weight_sums) * SplatInteger(kPixelShift<kRows> - *band.padding);
  const int64_t groups = CeilDiv(band.y.size, int64_t{kRows});
  const int64_t line_size = band.x.span() * kLanes;
  const int64_t step = band.x.stride * kLanes;
  const int64_t tap_step = band.x.dilation * kLanes;
  for (int64_t y = 0; y < band.y.outputs; ++y) {
    for (int64_t x = 0; x < band.x.outputs; x += kDepthwisePixels) {
      Integers sums[kDepthwisePixels];
      GE_UNROLL for (Integers& sum : sums) sum = start;
      const int32_t* weights = band.weights;
      for (int64_t group = 0; group < groups; ++group) {
        const int32_t* in =
            band.words + (y * groups + group) * line_size + x * step;
        for (int64_t tap = 0; tap < band.x.size; ++tap) {
          const Integers weight = Load(weights);
          GE_UNROLL for (int p = 0; p < kDepthwisePixels; ++p) {
            sums[p] = add(sums[p], Load(in + p * step), weight);
          }
          in += tap_step;
          weights += kLanes;
        }
      }
      int32_t* const out = band.sums + (y * band.x.outputs + x) * kLanes;
      GE_UNROLL for (int p = 0; p < kDepthwisePixels; ++p) {
        Store(sums[p], out + p * kLanes);
      }
    }
  }
}

HWY_FLATTEN void DepthwiseInHalves(const DepthwiseBand& band) {
  Depthwise<2>(band, [](auto... x) HWY_ATTR { return AddHalfProducts(x...); });
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
HWY_FLATTEN void DepthwiseInBytes(const DepthwiseBand& band) {
  Depthwise<4>(band, [](auto... x) HWY_ATTR { return AddByteProducts(x...); });
}
constexpr auto kDepthwiseInBytes = DepthwiseInBytes;
#elif HWY_TARGET == HWY_NEON
HWY_FLATTEN void DepthwiseInBytes(const DepthwiseBand& band) {
  Depthwise<4>(band,
               [](auto... x) HWY_ATTR { return AddSignedByteProducts(x...); });
}
constexpr auto kDepthwiseInBytes = DepthwiseInBytes;
#else
constexpr auto kDepthwiseInBytes = nullptr;
#endif

// Calls action(tag, offset) on `count` bytes of whole pixels, in vectors while
// they last.
HWY_INLINE void ForPixelBytes(int64_t count, auto action) {
  int64_t i = 0;
  for (; i + kVectorBytes <= count; i += kVectorBytes) action(ByteTag(), i);
  for (; i < count; i += kLanes) action(LaneByteTag(), i);
}

// Takes the largest of each column of a row's windows, and then slides along
// those. Signed bytes are compared with their top bit flipped.
HWY_FLATTEN void MaxPoolBytes(const MaxPoolBand& given) {
  const MaxPoolBand band = given;  // A copy, which stores cannot change.
  const Inside inside(band.x);
  const uint8_t sign = band.is_signed ? 0x80 : 0;
  const int64_t step = band.x.stride * kLanes;
  const int64_t width = band.x.outputs * kLanes;
  uint8_t* const columns = band.line + inside.begin * kLanes;
  for (int64_t y = 0; y < band.y.outputs; ++y) {
    std::memset(band.line, 0, inside.span * kLanes);
    for (int64_t tap = 0; tap < band.y.size; ++tap) {
      const uint8_t* const row = RowOf(band, inside, y, tap);
      if (row == nullptr) continue;
      ForPixelBytes((inside.end - inside.begin) * kLanes,
                    [&](auto tag, int64_t i) HWY_ATTR {
                      const auto x =
                          hn::LoadU(tag, row + i) ^ hn::Set(tag, sign);
                      hn::StoreU(hn::Max(x, hn::LoadU(tag, columns + i)), tag,
                                 columns + i);
                    });
    }
    uint8_t* const out = band.out + y * width;
    const auto slide = [&](auto tag, int64_t from, int64_t to) HWY_ATTR {
      auto max = hn::LoadU(tag, band.line + from);
      for (int64_t tap = 1; tap < band.x.size; ++tap) {
        from += band.x.dilation * kLanes;
        max = hn::Max(max, hn::LoadU(tag, band.line + from));
      }
      hn::StoreU(max ^ hn::Set(tag, sign), tag, out + to);
    };
    if (band.x.stride == 1) {
      ForPixelBytes(width,
                    [&](auto tag, int64_t i) HWY_ATTR { slide(tag, i, i); });
      continue;
    }
    for (int64_t x = 0; x < band.x.outputs; ++x) {
      slide(LaneByteTag(), x * step, x * kLanes);
    }
  }
}

HWY_FLATTEN void SumPixels(const uint8_t* pixels, int64_t count, bool is_signed,
                           int32_t* sums) {
  const Integers sign = SplatInteger(is_signed ? 0x80 : 0);
  Integers even = sign * SplatInteger(static_cast<int32_t>(-count));
  Integers odd = SplatInteger(0);
  int64_t i = 0;
  for (; i + 2 <= count; i += 2) {
    even += LoadWidened(pixels + i * kLanes) ^ sign;
    odd += LoadWidened(pixels + (i + 1) * kLanes) ^ sign;
  }
  if (i < count) even += LoadWidened(pixels + i * kLanes) ^ sign;
  Store(even + odd, sums);
}

constexpr ByteRoutines kRoutines = {
    Center,       Interleave, PackBytes, DepthwiseInHalves, kDepthwiseInBytes,
    MaxPoolBytes, SumPixels};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const ByteRoutines& ByteRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
