#include "engine/cpu/gemm/paired_simd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>
#include <utility>

#include "base/floating_point.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/paired_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/gemm/microkernels/float_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

constexpr float kUnpaired = std::numeric_limits<float>::quiet_NaN();
constexpr int64_t kBundle = 3 * kLanes;

// It leaves registers for two rows of B, two words of A and their two sums.
struct PairedTile {
  static constexpr int kRowStep = 1;
  static constexpr int kVectors = FullTile::kVectors;
  static constexpr int kRows = (kRegisters - 4) / kVectors - 2;
};
constexpr int64_t kWidth = kPanelWidth<PairedTile>;

// Multiplying
// ------------------------------------------------------------------

// The sums of a tile, while they pass over the rows of a balanced panel.
template <int kRows, int kVectors>
struct TileSums {
  // Fetches the share of the upcoming weights that goes with `rows` rows.
  HWY_INLINE void Prefetch(int64_t rows) {
    const int64_t bytes = rows * prefetch_step;
    __builtin_prefetch(prefetch, /*rw=*/0, /*locality=*/2);
    if (bytes > kCacheLine) [[unlikely]] {
      for (int64_t at = kCacheLine; at < bytes; at += kCacheLine) {
        __builtin_prefetch(prefetch + at, /*rw=*/0, /*locality=*/2);
      }
    }
    prefetch += bytes;
  }

  HWY_INLINE void LoadWeights(Vector (&weights)[kVectors]) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      weights[v] = Load(b + v * kLanes);
      KeepInRegister(weights[v]);
    }
    b += kWidth;
  }

  HWY_INLINE void AddTerm(int64_t k) {
    Vector weights[kVectors];
    LoadWeights(weights);
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector x = Splat(a[r][k]);
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        AddProduct(x, weights[v], sums[r][v]);
      }
    }
  }

  template <bool kIsOdd>
  HWY_INLINE void AddPair(int64_t k) {
    Vector w0[kVectors];
    Vector w1[kVectors];
    LoadWeights(w0);
    LoadWeights(w1);
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      const Vector x0 = Splat(a[r][k]);
      const Vector x1 = Splat(a[r][k + kLanes + (kIsOdd ? -1 : 1)]);
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        kIsOdd ? SubtractProduct(x0 - w1[v], x1 - w0[v], sums[r][v])
               : AddProduct(x0 + w1[v], x1 + w0[v], sums[r][v]);
      }
    }
  }

  HWY_INLINE void AddPairedBundle(int64_t first) {
    for (int64_t k = first; k < first + kLanes; k += 2) {
      // One index for all rows takes fewer instructions than a pointer each.
      asm("" : "+r"(k));
      Prefetch(6);
      AddPair<false>(k);
      AddTerm(k + 2 * kLanes);
      AddPair<true>(k + 1);
      AddTerm(k + 1 + 2 * kLanes);
      // GCC would otherwise shuffle some sums between registers.
      GE_UNROLL for (auto& row : sums) {
        GE_UNROLL for (Vector& sum : row) KeepInRegister(sum);
      }
    }
  }

  HWY_INLINE void AddPlainBundle(int64_t first) {
    for (int64_t k = first; k < first + kLanes; ++k) {
      Prefetch(3);
      AddTerm(k);
      AddTerm((k ^ 1) + kLanes);
      AddTerm(k + 2 * kLanes);
    }
  }

  const float* a[kRows];
  const float* b;
  const char* prefetch;
  int64_t prefetch_step;
  Vector sums[kRows][kVectors];
};

template <int kRows, int kVectors>
GE_ALIGN_LOOPS HWY_FLATTEN void MultiplyPairedTile(const Tile<PairedTile>& tile,
                                                   const float* column_terms) {
  const GemmSegment segment = tile.segments[0];
  TileSums<kRows, kVectors> state;
  state.b = tile.b + segment.b_row * kWidth;
  state.prefetch = tile.prefetch;
  state.prefetch_step = tile.prefetch_step;
  const float* const corrections = column_terms + kWidth;
  bool pairs = !std::isnan(corrections[0]);
  GE_UNROLL for (int r = 0; r < kRows; ++r) {
    state.a[r] = tile.a[r];
    pairs &= !std::isnan(tile.a[r][kRowCorrection]);
  }
  // The first pass over the inner dimension makes all the corrections.
  const bool corrects = pairs && segment.b_row == 0;
  GE_UNROLL for (int r = 0; r < kRows; ++r) {
    const Vector own = Splat(tile.a[r][kRowCorrection]);
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      state.sums[r][v] =
          corrects ? own + Load(corrections + v * kLanes) : Splat(0);
    }
  }

  const int64_t end = segment.a_offset + segment.length;
  int64_t k = segment.a_offset;
  for (; pairs && k + kBundle <= end; k += kBundle) state.AddPairedBundle(k);
  for (; k + kBundle <= end; k += kBundle) state.AddPlainBundle(k);
  for (; k < end; ++k) state.AddTerm(k);

  const float* const bias = tile.finish.bias;
  GE_UNROLL for (int v = 0; v < kVectors; ++v) {
    const Vector start = bias ? Load(bias + v * kLanes) : Splat(0);
    const Vector factor = Load(column_terms + v * kLanes);
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      state.sums[r][v] = hn::MulAdd(state.sums[r][v] * factor,
                                    Splat(state.a[r][kRowFactor]), start);
    }
  }
  FinishTile(tile, state.sums);
}

void MultiplyPairs(const GemmPanel& panel) {
  constexpr int kVectors = PairedTile::kVectors;
  static constexpr auto kFunctions = []<size_t... kIndex>(
                                         std::index_sequence<kIndex...>) {
    return std::array{
        MultiplyPairedTile<kIndex / kVectors + 1, kIndex % kVectors + 1>...};
  }(std::make_index_sequence<PairedTile::kRows * kVectors>());
  ForEachFloatTile<PairedTile>(panel, [&](const Tile<PairedTile>& tile,
                                          int64_t rows,
                                          int64_t vectors) HWY_ATTR {
    kFunctions[(rows - 1) * kVectors + vectors - 1](tile, panel.column_terms);
  });
}

// Scaling
// ----------------------------------------------------------------------

// The power of two that is nearest to `x`, or 0 if that is subnormal.
HWY_INLINE Vector NearestPowerOfTwo(Vector x) {
  return hn::And(x * Splat(1.414F), Splat(kInfinity));
}

// 1 / x, but 0 for 0.
HWY_INLINE Vector InverseOrZero(Vector x) {
  return hn::IfThenZeroElse(x == Splat(0), Splat(1) / x);
}

// Sums over a row of A.
struct RowSums {
  float squares;
  float correction;
  float pair_squares;  // Of the products that the correction takes away.
  float magnitudes;
};

HWY_INLINE RowSums SumRow(const float* row, int64_t depth) {
  Vector squares[3] = {Splat(0), Splat(0), Splat(0)};
  Vector pairs = Splat(0);
  Vector pair_squares = Splat(0);
  Vector magnitudes[3] = {Splat(0), Splat(0), Splat(0)};
  const auto take = [&](int64_t k, int third) HWY_ATTR {
    const Vector x = Load(row + k + third * kLanes);
    squares[third] = hn::MulAdd(x, x, squares[third]);
    magnitudes[third] += hn::Abs(x);
    return x;
  };
  int64_t k = 0;
  for (; k + kBundle <= depth; k += kBundle) {
    const Vector pair = take(k, 0) * hn::Reverse2(Tag(), take(k, 1));
    take(k, 2);
    pairs += pair;
    pair_squares = hn::MulAdd(pair, pair, pair_squares);
  }
  for (; k < depth; k += kLanes) take(k, 0);
  return {SumOf(squares[0] + squares[1] + squares[2]),
          SumOf(pairs * hn::OddEven(Splat(1), Splat(-1))), SumOf(pair_squares),
          SumOf(magnitudes[0] + magnitudes[1] + magnitudes[2])};
}

// Scales a row of A in place, and writes the floats before it.
HWY_INLINE void ScaleRow(float* row, int64_t depth) {
  // Pairs of outliers make products that dwarf the result, and so does their
  // rounding. At this mean square, the error is some four times the usual.
  constexpr float kMaxPairSquare = 16;
  // A plain product rounds nothing for an input of zero, so it is far more
  // accurate for a row in which a smaller share than this counts.
  constexpr float kMinDensity = 1.0F / 9;
  const RowSums sums = SumRow(row, depth);
  const float mean = sums.squares / static_cast<float>(depth);
  row[kRowFactor] = row[kRowCorrection] = 0;
  if (sums.magnitudes == 0) return;
  // This is for a row that is not finite, or whose sums are out of range.
  int32_t exponent = mean < 1 ? -40 : 40;
  bool pairs = false;
  if (mean > 0x1p-50F && mean < 0x1p50F) {
    // Halving the exponent gives the power of two nearest to the root.
    exponent = ((std::bit_cast<int32_t>(mean) >> 23) - 126) >> 1;
    pairs = sums.pair_squares < kMaxPairSquare * sums.squares * mean &&
            sums.magnitudes * sums.magnitudes >
                kMinDensity * sums.squares * static_cast<float>(depth);
  }
  const auto scale = std::bit_cast<float>((127 - exponent) << 23);
  row[kRowFactor] = std::bit_cast<float>((127 + exponent) << 23);
  row[kRowCorrection] = pairs ? sums.correction * scale * scale : kUnpaired;
  Map([y = Splat(scale)](Vector x) HWY_ATTR { return x * y; },
      RoundUp(depth, kLanes), row, row);
}

void PackRows(const GemmPanel& given, const float* input_factors, int64_t depth,
              float* out, int64_t stride) {
  const FlushSubnormals flush;
  const GemmPanel source = given;  // A copy, which stores cannot change.
  // The rows of an image lie side by side in each plane, so they are read
  // together.
  const int64_t band = source.segments.size() > 1 ? source.rows : 1;
  for (int64_t first = 0; first < source.rows; first += band) {
    for (const GemmSegment segment : source.segments) {
      const float* const factors = input_factors + segment.b_row;
      for (int64_t r = first; r < first + band; ++r) {
        const float* const from =
            source.a + segment.a_offset +
            (source.a_offsets ? source.a_offsets[r] : r * source.a_stride);
        float* const to = out + r * stride + segment.b_row;
        int64_t k = 0;
        for (; k + kLanes <= segment.length; k += kLanes) {
          Store(Load(from + k) * Load(factors + k), to + k);
        }
        if (k == segment.length) continue;
        Store(LoadFirst(from + k, segment.length - k) * Load(factors + k),
              to + k);
      }
    }
    for (int64_t r = first; r < first + band; ++r) {
      ScaleRow(out + r * stride, depth);
    }
  }
}

using PanelRow = std::array<Vector, PairedTile::kVectors>;

// Sums term(weight, row, vector) down each column of a panel.
HWY_INLINE PanelRow SumColumns(const float* panel, int64_t depth, auto term) {
  PanelRow sums;
  sums.fill(Splat(0));
  for (int64_t k = 0; k < depth; ++k) {
    GE_UNROLL for (int v = 0; v < PairedTile::kVectors; ++v) {
      sums[v] += term(Load(panel + k * kWidth + v * kLanes), k, v);
    }
  }
  return sums;
}

void WeighInputs(const float* panel, int64_t depth, float* sums) {
  const FlushSubnormals flush;
  PanelRow scales = SumColumns(
      panel, depth, [](Vector w, int64_t, int) HWY_ATTR { return hn::Abs(w); });
  for (Vector& scale : scales) scale = InverseOrZero(scale);
  for (int64_t k = 0; k < depth; ++k) {
    Vector sum = Splat(0);
    GE_UNROLL for (int v = 0; v < PairedTile::kVectors; ++v) {
      sum = hn::MulAdd(hn::Abs(Load(panel + k * kWidth + v * kLanes)),
                       scales[v], sum);
    }
    sums[k] = SumOf(sum);
  }
}

// A paired sum gets the rounding error of every input, as if all its weights
// were of average size. That is harmless only if the column is dense: hardly
// more of its weights are far below the average than normal numbers would be.
bool IsDense(const PanelToBalance& panel, const PanelRow& scales) {
  struct Limit {
    float size;
    float share;  // Of the weights, which may be smaller than that.
  };
  constexpr std::array<Limit, 3> kLimits = {
      {{0x1p-3F, 0.3F}, {0x1p-5F, 0.07F}, {0x1p-10F, 0.005F}}};
  const std::span factors(panel.input_factors, panel.depth);
  const auto inputs =
      static_cast<float>(panel.depth - std::ranges::count(factors, 0.0F));
  for (const Limit limit : kLimits) {
    const PanelRow counts = SumColumns(
        panel.plain, panel.depth, [&](Vector w, int64_t k, int v) HWY_ATTR {
          return hn::IfThenElseZero(
              hn::Abs(w) * scales[v] < Splat(limit.size * factors[k]),
              Splat(1));
        });
    // A short column may exceed the share by chance.
    const float usual = limit.share * inputs;
    const Vector most = Splat(usual + 2 * std::sqrt(usual) + 1);
    for (int v = 0; v < PairedTile::kVectors; ++v) {
      if (!hn::AllFalse(Tag(), hn::And(most < counts[v], Splat(0) < scales[v])))
        return false;
    }
  }
  return true;
}

// Whole numbers may be counts or indices, whose plain sums are exact.
bool HasColumnOfIntegers(const PanelToBalance& panel, const PanelRow& scales) {
  const PanelRow fractions =
      SumColumns(panel.plain, panel.depth, [](Vector w, int64_t, int) HWY_ATTR {
        return hn::Abs(w - hn::Round(w));
      });
  bool found = false;
  for (int v = 0; v < PairedTile::kVectors; ++v) {
    found |= !hn::AllFalse(
        Tag(), hn::And(fractions[v] == Splat(0), Splat(0) < scales[v]));
  }
  return found;
}

bool Balance(const PanelToBalance& panel) {
  const FlushSubnormals flush;
  const auto even = [&](Vector w, int64_t k) HWY_ATTR {
    const float factor = panel.input_factors[k];
    return w * Splat(factor == 0 ? 0 : 1 / factor);
  };
  const Vector share = Splat(1 / static_cast<float>(panel.depth));
  PanelRow scales = SumColumns(panel.plain, panel.depth,
                               [&](Vector w, int64_t k, int)
                                   HWY_ATTR { return hn::Abs(even(w, k)); });
  for (int v = 0; v < PairedTile::kVectors; ++v) {
    // The root mean square of normal numbers is 1.25 times their mean size.
    const Vector factor = NearestPowerOfTwo(scales[v] * share * Splat(1.25F));
    Store(factor, panel.column_terms + v * kLanes);
    scales[v] = InverseOrZero(factor);
  }

  float* out = panel.balanced;
  const auto put = [&](int64_t k) HWY_ATTR {
    PanelRow row;
    GE_UNROLL for (int v = 0; v < PairedTile::kVectors; ++v, out += kLanes) {
      row[v] = even(Load(panel.plain + k * kWidth + v * kLanes), k) * scales[v];
      Store(row[v], out);
    }
    return row;
  };
  PanelRow corrections;
  corrections.fill(Splat(0));
  int64_t first = 0;
  for (; first + kBundle <= panel.depth; first += kBundle) {
    for (int64_t k = first; k < first + kLanes; ++k) {
      const PanelRow w0 = put(k);
      const PanelRow w1 = put((k ^ 1) + kLanes);
      put(k + 2 * kLanes);
      const Vector sign = Splat(k % 2 == 1 ? 1 : -1);
      GE_UNROLL for (int v = 0; v < PairedTile::kVectors; ++v) {
        corrections[v] = hn::MulAdd(w0[v] * sign, w1[v], corrections[v]);
      }
    }
  }
  for (int64_t k = first; k < panel.depth; ++k) put(k);

  const bool pairs =
      IsDense(panel, scales) && !HasColumnOfIntegers(panel, scales);
  for (int v = 0; v < PairedTile::kVectors; ++v) {
    Store(pairs ? corrections[v] : Splat(kUnpaired),
          panel.column_terms + kWidth + v * kLanes);
  }
  return pairs;
}

constexpr PairedRoutines kRoutines = {
    WithTileOf<PairedTile>({.name = "paired",
                            .arithmetic = Arithmetic::kFloat32,
                            .multiply = MultiplyPairs}),
    PackRows, WeighInputs, Balance};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const PairedRoutines& PairedRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
