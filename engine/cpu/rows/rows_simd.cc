#include "engine/cpu/rows/rows_simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/rows/rows_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/elementary-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// These say how a fold combines two vectors. kNeutral is the value
// that leaves the other operand unchanged.
struct Sum {
  static constexpr float kNeutral = 0;
  HWY_INLINE Vector operator()(Vector a, Vector b) const { return a + b; }
};
// A maximum that may drop a NaN. Use it only where the NaN reaches the
// result in another way.
struct QuickMaximum {
  static constexpr float kNeutral = -kInfinity;
  HWY_INLINE Vector operator()(Vector a, Vector b) const {
    return hn::Max(a, b);
  }
};

template <typename Combine>
HWY_INLINE Vector FoldWith(const float* in, int64_t count) {
  return Fold(in, count, Splat(Combine::kNeutral), Combine::kNeutral, Combine(),
              Combine());
}

HWY_INLINE Vector MaxOfRow(const float* in, int64_t count) {
  return hn::MaxOfLanes(Tag(), FoldWith<QuickMaximum>(in, count));
}

// Works like Map(), and also combines the vectors that it writes into one.
template <typename Combine, typename Function, typename... Floats>
HWY_INLINE Vector MapAndFold(Function function, int64_t count, float* out,
                             const Floats*... in) {
  Vector total = Splat(Combine::kNeutral);
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) {
    const Vector y = function(Load(in + i)...);
    Store(y, out + i);
    total = Combine()(total, y);
  }
  if (i == count) return total;
  const Vector y = function(LoadFirst(in + i, count - i)...);
  StoreFirst(y, out + i, count - i);
  return hn::IfThenElse(hn::FirstN(Tag(), count - i), Combine()(total, y),
                        total);
}

// Sums a row, given part(begin, length), whose lanes add up to the sum of that
// range. The parts are added in float64, so that rounding errors do not grow
// with the length of the row.
HWY_INLINE float SumInParts(int64_t count, auto part) {
  constexpr int64_t kPartLength = kMaxFloatSumDepth * kLanes;
  double sum = 0;
  for (int64_t at = 0; at < count; at += kPartLength) {
    sum += SumOf(part(at, std::min(kPartLength, count - at)));
  }
  return static_cast<float>(sum);
}

// Sums a row, where add(sum, x) adds one vector. `neutral` is as in Fold().
HWY_INLINE float SumOfRow(const float* in, int64_t count, float neutral,
                          auto add) {
  return SumInParts(count, [&](int64_t at, int64_t length) HWY_ATTR {
    return Fold(in + at, length, Splat(0), neutral, add, Sum());
  });
}

// Writes out = power(in), and returns the sum of what it wrote.
HWY_INLINE float MapAndSum(auto power, int64_t count, float* out,
                           const float* in) {
  return SumInParts(count, [&](int64_t at, int64_t length) HWY_ATTR {
    return MapAndFold<Sum>(power, length, out + at, in + at);
  });
}

void Scale(float factor, int64_t count, float* values) {
  Map([y = Splat(factor)](Vector x) HWY_ATTR { return x * y; }, count, values,
      values);
}

void Softmax(const float* in, int64_t count, float* out) {
  const Vector max = MaxOfRow(in, count);
  const auto power = [&](Vector x)
                         HWY_ATTR { return ExpBelowOverflow(x - max); };
  Scale(1 / MapAndSum(power, count, out, in), count, out);
}

float WeighScores(float scale, const float* mask, bool hides, int64_t count,
                  float* scores) {
  const Vector factor = Splat(scale);
  const auto scaled = [&](Vector x) HWY_ATTR { return x * factor; };
  const auto shifted = [&](Vector x, Vector y)
                           HWY_ATTR { return hn::MulAdd(x, factor, y); };
  const auto masked = [&](Vector x, Vector y) HWY_ATTR {
    return hn::IfThenElse(y == Splat(-kInfinity), y, shifted(x, y));
  };
  const auto largest = [&](auto function, const auto*... in) HWY_ATTR {
    return hn::MaxOfLanes(
        Tag(), MapAndFold<QuickMaximum>(function, count, scores, in...));
  };
  const Vector max = mask == nullptr ? largest(scaled, scores)
                     : hides         ? largest(masked, scores, mask)
                                     : largest(shifted, scores, mask);
  const auto power = [&](Vector x)
                         HWY_ATTR { return ExpBelowOverflow(x - max); };
  return 1 / MapAndSum(power, count, scores, scores);
}

void Select(const uint8_t* keep, int64_t count, float* values) {
  const hn::RebindToSigned<Tag> integers;
  int64_t i = 0;
  for (; i + kLanes <= count; i += kLanes) {
    const auto bytes = hn::LoadU(hn::Rebind<uint8_t, Tag>(), keep + i);
    const auto drop = hn::PromoteTo(integers, bytes) == hn::Zero(integers);
    Store(hn::IfThenZeroElse(hn::RebindMask(Tag(), drop), Load(values + i)),
          values + i);
  }
  for (; i < count; ++i) values[i] = keep[i] != 0 ? values[i] : 0;
}

void AddScaled(float factor, const float* in, int64_t count, float* sums) {
  const Vector y = Splat(factor);
  Map([&](Vector x, Vector sum) HWY_ATTR { return hn::MulAdd(x, y, sum); },
      count, sums, in, sums);
}

// x * 0 is zero if x is finite, and NaN otherwise. So the bitwise OR of all
// such products is zero exactly when every x is finite.
bool AllFinite(const float* in, int64_t rows, int64_t stride, int64_t count) {
  const auto either = [](Vector a, Vector b) HWY_ATTR { return hn::Or(a, b); };
  const auto add = [](Vector found, Vector x)
                       HWY_ATTR { return hn::Or(found, x * Splat(0)); };
  Vector found = Splat(0);
  for (int64_t row = 0; row < rows; ++row) {
    found = Fold(in + row * stride, count, found, 0, add, either);
  }
  return hn::AllTrue(Tag(), found == Splat(0));
}

void LogSoftmax(const float* in, int64_t count, float* out) {
  const Vector max = MaxOfRow(in, count);
  const auto add_power = [&](Vector sum, Vector x)
                             HWY_ATTR { return sum + QuickExp(x - max); };
  const Vector log_sum =
      Splat(std::log(SumOfRow(in, count, -kInfinity, add_power)));
  Map([&](Vector x) HWY_ATTR { return x - max - log_sum; }, count, out, in);
}

struct Standardization {
  float mean;
  float factor;  // The inverse of the standard deviation.
};

// Subtracts the mean before squaring, which avoids cancellation in the
// variance.
HWY_INLINE Standardization StandardizationOf(const float* in, float epsilon,
                                             bool centre, int64_t count) {
  const auto n = static_cast<float>(count);
  const float mean = centre ? SumOfRow(in, count, 0, Sum()) / n : 0;
  const Vector shift = Splat(mean);
  const auto add_square = [&](Vector sum, Vector x) HWY_ATTR {
    return hn::MulAdd(x - shift, x - shift, sum);
  };
  const float variance = SumOfRow(in, count, mean, add_square) / n;
  return {mean, 1 / std::sqrt(variance + epsilon)};
}

void NormalizeChannels(const float* in, const float* scale, const float* bias,
                       float epsilon, int64_t channels, int64_t count,
                       float* out) {
  const Standardization how =
      StandardizationOf(in, epsilon, /*centre=*/true, channels * count);
  const Vector shift = Splat(how.mean);
  for (int64_t c = 0; c < channels; ++c, in += count, out += count) {
    const Vector g = Splat(how.factor * scale[c]);
    const Vector b = Splat(bias[c]);
    Map([&](Vector x) HWY_ATTR { return hn::MulAdd(x - shift, g, b); }, count,
        out, in);
  }
}

void Normalize(const float* in, const float* scale, const float* bias,
               float epsilon, bool centre, int64_t count, float* out) {
  const Standardization how = StandardizationOf(in, epsilon, centre, count);
  const Vector shift = Splat(how.mean);
  const Vector factor = Splat(how.factor);
  const auto unit = [&](Vector x) HWY_ATTR { return (x - shift) * factor; };
  if (scale != nullptr && bias != nullptr) {
    Map([&](Vector x, Vector g, Vector b)
            HWY_ATTR { return hn::MulAdd(unit(x), g, b); },
        count, out, in, scale, bias);
    return;
  }
  if (scale != nullptr) {
    Map([&](Vector x, Vector g) HWY_ATTR { return unit(x) * g; }, count, out,
        in, scale);
    return;
  }
  Map(unit, count, out, in);
  if (bias != nullptr) Map(Sum(), count, out, out, bias);
}

void SoftmaxOfColumns(const float* in, int64_t rows, int64_t stride,
                      int64_t count, bool log, float* out) {
  std::array<float, kMaxSoftmaxColumns> max;
  std::array<float, kMaxSoftmaxColumns> sums;
  std::array<double, kMaxSoftmaxColumns> totals;
  std::copy_n(in, count, max.data());
  for (int64_t row = 1; row < rows; ++row) {
    Map(QuickMaximum(), count, max.data(), max.data(), in + row * stride);
  }
  const auto power = [](Vector x, Vector top)
                         HWY_ATTR { return ExpBelowOverflow(x - top); };
  const auto add_power = [](Vector sum, Vector x, Vector top)
                             HWY_ATTR { return sum + QuickExp(x - top); };
  const bool is_long = rows > kMaxFloatSumDepth;
  if (is_long) std::fill_n(totals.data(), count, 0);
  for (int64_t first = 0; first < rows; first += kMaxFloatSumDepth) {
    std::fill_n(sums.data(), count, 0);
    const int64_t end = std::min(rows, first + kMaxFloatSumDepth);
    for (int64_t at = first * stride; at < end * stride; at += stride) {
      if (log) {
        Map(add_power, count, sums.data(), sums.data(), in + at, max.data());
      } else {
        Map(power, count, out + at, in + at, max.data());
        Map(Sum(), count, sums.data(), sums.data(), out + at);
      }
    }
    for (int64_t i = 0; is_long && i < count; ++i) {
      sums[i] = static_cast<float>(totals[i] += sums[i]);
    }
  }
  MapAs<float>([&](Vector sum)
                   HWY_ATTR { return log ? Log(sum) : Splat(1) / sum; },
               count, sums.data(), sums.data());
  for (int64_t at = 0; at < rows * stride; at += stride) {
    if (log) {
      Map([](Vector x, Vector top, Vector y) HWY_ATTR { return x - top - y; },
          count, out + at, in + at, max.data(), sums.data());
    } else {
      Map([](Vector x, Vector y) HWY_ATTR { return x * y; }, count, out + at,
          out + at, sums.data());
    }
  }
}

std::array<float, 2> FindExtremes(const float* in, int64_t count) {
  constexpr int kWays = 4;
  Vector low[kWays];
  Vector high[kWays];
  std::ranges::fill(low, Splat(kInfinity));
  std::ranges::fill(high, Splat(-kInfinity));
  const auto take = [&](int way, Vector x) HWY_ATTR {
    low[way] = Smaller(low[way], x);
    high[way] = Larger(high[way], x);
  };
  int64_t i = 0;
  for (; i + kWays * kLanes <= count; i += kWays * kLanes) {
    GE_UNROLL for (int way = 0; way < kWays; ++way) {
      take(way, Load(in + i + way * kLanes));
    }
  }
  for (; i + kLanes <= count; i += kLanes) take(0, Load(in + i));
  for (; i < count; ++i) take(0, Splat(in[i]));
  const Vector least =
      Smaller(Smaller(low[0], low[1]), Smaller(low[2], low[3]));
  const Vector most =
      Larger(Larger(high[0], high[1]), Larger(high[2], high[3]));
  if (!hn::AllFalse(Tag(), hn::IsNaN(least))) return {NAN, NAN};
  return {-LargestOf(hn::Neg(least)), LargestOf(most)};
}

constexpr RowRoutines kRoutines = {
    Softmax,          WeighScores, Select,     AddScaled,        AllFinite,
    FindExtremes,     Scale,       LogSoftmax, SoftmaxOfColumns, Normalize,
    NormalizeChannels};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const RowRoutines& RowRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
