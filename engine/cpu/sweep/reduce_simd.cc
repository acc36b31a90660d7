#include "engine/cpu/sweep/reduce_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>
#include <optional>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/reduce_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/typed-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <typename T, Accumulation kHow>
class Reduce {
 public:
  static void Along(const void* in, int64_t rows, int64_t width, bool starts,
                    void* totals) {
    const auto* x = static_cast<const T*>(in);
    const T* const end = x + rows * width;
    const bool is_packed = width < kN && (width & (width - 1)) == 0;
    V parts[kN];
    for (int64_t row = 0; row < rows; row += kN) {
      const int64_t count = std::min(kN, rows - row);
      if (is_packed && count == kN) {
        for (int64_t i = 0; i < width; ++i, x += kN) parts[i] = Get(x);
        FoldNeighbours(parts, width, width);
      } else {
        for (int64_t i = 0; i < count; ++i, x += width) {
          parts[i] =
              width <= kN ? GetShortRow(x, width, end) : FoldRow(x, width);
        }
        FoldNeighbours(parts, count, kN);
      }
      Deliver(parts[0], count, starts, static_cast<T*>(totals) + row);
    }
  }

  static void Across(const void* in, int64_t planes, int64_t rows,
                     int64_t width, bool starts, void* totals) {
    const auto* x = static_cast<const T*>(in);
    auto* out = static_cast<T*>(totals);
    for (; planes > 0; --planes, x += rows * width, out += width) {
      if (width >= kN || rows < 4 * kN) {
        FoldColumns(x, rows, width, starts, out);
        continue;
      }
      // Narrow rows fill whole vectors once kN of them count as one.
      std::array<T, kN * kN> wide;
      FoldColumns(x, rows / kN, width * kN, /*starts=*/true, wide.data());
      FoldColumns(wide.data(), kN, width, starts, out);
      FoldColumns(x + rows / kN * kN * width, rows % kN, width,
                  /*starts=*/false, out);
    }
  }

 private:
  using D = TagOf<T>;
  using V = VectorOf<T>;
  using Limits = std::numeric_limits<T>;
  static constexpr int64_t kN = kLanesOf<T>;
  static constexpr T kHighest =
      Limits::has_infinity ? Limits::infinity() : Limits::max();
  static constexpr T kLowest =
      Limits::has_infinity ? -Limits::infinity() : Limits::min();
  static constexpr T kNeutral = kHow == Accumulation::kMax       ? kLowest
                                : kHow == Accumulation::kMin     ? kHighest
                                : kHow == Accumulation::kProduct ? 1
                                                                 : 0;

  static HWY_INLINE V Combine(V a, V b) {
    if constexpr (kHow == Accumulation::kMax) {
      return LargerOf(a, b);
    } else if constexpr (kHow == Accumulation::kMin) {
      return SmallerOf(a, b);
    } else if constexpr (kHow == Accumulation::kProduct) {
      return a * b;
    } else {
      return a + b;
    }
  }

  static HWY_INLINE V Neutral() { return hn::Set(D(), kNeutral); }
  static HWY_INLINE V Get(const T* from) { return hn::LoadU(D(), from); }

  // It may read on up to `end`.
  static HWY_INLINE V GetShortRow(const T* from, int64_t width, const T* end) {
    if (kHasMaskedLoad<T> || end - from < kN) {
      return LoadSome(D(), from, width, kNeutral);
    }
    return hn::IfThenElse(hn::FirstN(D(), width), Get(from), Neutral());
  }

  static HWY_INLINE void Deliver(V x, int64_t count, bool starts, T* totals) {
    if (count == kN) {
      return hn::StoreU(starts ? x : Combine(Get(totals), x), D(), totals);
    }
    if (!starts) x = Combine(LoadSome(D(), totals, count, kNeutral), x);
    StoreSome(x, D(), totals, count);
  }

  // Folds a row that is longer than a vector into one vector.
  static HWY_INLINE V FoldRow(const T* x, int64_t width) {
    const int64_t whole = (width - 1) / kN * kN;
    V total = hn::IfThenElse(hn::FirstN(D(), whole + kN - width), Neutral(),
                             Get(x + width - kN));
    int64_t i = 0;
    for (; i + 4 * kN <= whole; i += 4 * kN) {
      total = Combine(total, FoldFour(x + i, kN));
    }
    for (; i < whole; i += kN) total = Combine(total, Get(x + i));
    return total;
  }

  static HWY_INLINE V FoldFour(const T* x, int64_t stride) {
    return Combine(Combine(Get(x), Get(x + stride)),
                   Combine(Get(x + 2 * stride), Get(x + 3 * stride)));
  }

  // Combines each run of `run` lanes in `count` vectors, and leaves the results
  // side by side in the first vector. `run` is a power of two.
  static HWY_INLINE void FoldNeighbours(V* parts, int64_t count, int64_t run) {
    for (; run > 1; run /= 2, count = (count + 1) / 2) {
      for (int64_t i = 0; i < count; i += 2) {
        const V low = parts[i];
        const V high = i + 1 < count ? parts[i + 1] : Neutral();
        parts[i / 2] = Combine(hn::ConcatEven(D(), high, low),
                               hn::ConcatOdd(D(), high, low));
      }
    }
  }

  static HWY_NOINLINE void FoldColumns(const T* x, int64_t rows, int64_t width,
                                       bool starts, T* totals) {
    int64_t column = 0;
    for (; rows == 1 && column + kN <= width; column += kN) {
      Deliver(Get(x + column), kN, starts, totals + column);
    }
    for (; column + kN <= width; column += kN) {
      V total = Neutral();
      const T* from = x + column;
      int64_t left = rows;
      for (; left >= 4; left -= 4, from += 4 * width) {
        total = Combine(total, FoldFour(from, width));
      }
      for (; left > 0; --left, from += width) total = Combine(total, Get(from));
      Deliver(total, kN, starts, totals + column);
    }
    if (column == width) return;
    V total = Neutral();
    for (int64_t at = column; at < rows * width; at += width) {
      total =
          Combine(total, GetShortRow(x + at, width - column, x + rows * width));
    }
    Deliver(total, width - column, starts, totals + column);
  }
};

template <typename T>
void Divide(int64_t terms, int64_t count, void* totals) {
  auto* x = static_cast<T*>(totals);
  if constexpr (std::is_floating_point_v<T>) {
    const auto divisor = hn::Set(TagOf<T>(), static_cast<T>(terms));
    MapAs<T>([&](VectorOf<T> sum) HWY_ATTR { return sum / divisor; }, count, x,
             x);
  } else {
    for (int64_t i = 0; terms > 0 && i < count; ++i)
      x[i] /= static_cast<T>(terms);
  }
}

void ToTruths(int64_t /*terms*/, int64_t count, void* totals) {
  auto* x = static_cast<uint8_t*>(totals);
  const auto one = hn::Set(TagOf<uint8_t>(), 1);
  MapAs<uint8_t>([&](VectorOf<uint8_t> byte)
                     HWY_ATTR { return hn::Min(byte, one); },
                 count, x, x);
}

template <typename T, Accumulation kHow>
// NOLINTNEXTLINE(google-readability-casting): it takes kHow for a cast.
constexpr Reducer kReducer = {Reduce<T, kHow>::Along, Reduce<T, kHow>::Across};

// Signed integers add and multiply as the unsigned `Wrapping` does.
template <typename T, typename Wrapping = T>
std::optional<Reducer> FindForType(Accumulation how) {
  if (how == Accumulation::kMax) return kReducer<T, Accumulation::kMax>;
  if (how == Accumulation::kMin) return kReducer<T, Accumulation::kMin>;
  if constexpr (sizeof(T) >= 4) {
    if (how == Accumulation::kProduct) {
      return kReducer<Wrapping, Accumulation::kProduct>;
    }
    Reducer sum = kReducer<Wrapping, Accumulation::kSum>;
    if (how == Accumulation::kSum) return sum;
    if constexpr (sizeof(T) == 8 || std::is_floating_point_v<T>) {
      sum.finish = Divide<T>;
      return sum;
    }
  }
  return std::nullopt;
}

std::optional<Reducer> FindForBool(Accumulation how) {
  std::optional<Reducer> reducer = FindForType<uint8_t>(how);
  if (reducer) reducer->finish = ToTruths;
  return reducer;
}

std::optional<Reducer> Find(Accumulation how, DataType type) {
  // clang-format off
  switch (type) {
    case DT_BOOL: return FindForBool(how);
    case DT_INT8: return FindForType<int8_t>(how);
    case DT_INT16: return FindForType<int16_t>(how);
    case DT_INT32: return FindForType<int32_t, uint32_t>(how);
    case DT_INT64: return FindForType<int64_t, uint64_t>(how);
    case DT_UINT8: return FindForType<uint8_t>(how);
    case DT_UINT16: return FindForType<uint16_t>(how);
    case DT_UINT32: return FindForType<uint32_t>(how);
    case DT_UINT64: return FindForType<uint64_t>(how);
    case DT_FLOAT: return FindForType<float>(how);
    case DT_DOUBLE: return FindForType<double>(how);
    default: return std::nullopt;
  }
  // clang-format on
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

std::optional<Reducer> FindReducer(Isa isa, Accumulation how, DataType type) {
  return GE_SIMD_SELECT(isa, Find)(how, type);
}

}  // namespace ge::cpu
#endif
