#include "engine/cpu/search/keys_simd.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numeric>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/search/keys_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <typename Key>
struct Keys {
  static constexpr int64_t kWidth = sizeof(Vector) / sizeof(Key);
  static constexpr Key kLeast = std::numeric_limits<Key>::min();
  static constexpr Key kMost = std::numeric_limits<Key>::max();
  using D = hn::FixedTag<Key, kWidth>;
  using V = hn::Vec<D>;

  static HWY_INLINE V All(int64_t x) {
    return hn::Set(D(), static_cast<Key>(x));
  }
  static HWY_INLINE V Get(const Key* from) { return hn::LoadU(D(), from); }
  static HWY_INLINE void Put(V x, Key* to) { hn::StoreU(x, D(), to); }
  static HWY_INLINE Key Largest(V x) {
    return hn::GetLane(hn::MaxOfLanes(D(), x));
  }
  static HWY_INLINE V CountFrom(int64_t first) {
    static constexpr std::array<Key, 16> kSteps = {
        0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    return Get(kSteps.data()) + All(first);
  }

  template <typename T>
  static HWY_INLINE V KeysOf(const uint8_t* elements, V flip, V nan) {
    if constexpr (sizeof(T) < sizeof(Key)) {
      const auto* narrow = reinterpret_cast<const T*>(elements);
      return hn::PromoteTo(D(), hn::LoadU(hn::Rebind<T, D>(), narrow)) ^ flip;
    } else {
      const V bits =
          hn::BitCast(D(), hn::LoadU(hn::Repartition<uint8_t, D>(), elements));
      if constexpr (std::is_integral_v<T>) {
        return bits ^ flip;
      } else {
        // Negating the magnitude gives both zeros one key.
        const V magnitude = bits & All(kMost);
        const V sign = hn::BroadcastSignBit(bits);
        const V infinity =
            All(std::bit_cast<Key>(std::numeric_limits<T>::infinity()));
        return hn::IfThenElse(magnitude > infinity, nan,
                              ((magnitude ^ sign) - sign) ^ flip);
      }
    }
  }

  template <typename T>
  static void Convert(const uint8_t* elements, int64_t count,
                      KeyOrder<Key> order, Key* keys) {
    const V flip = All(order.smallest ? -1 : 0);
    const V nan = All(order.nan);
    if (count < kWidth) {
      std::array<uint8_t, kWidth * sizeof(T)> padded = {};
      std::memcpy(padded.data(), elements, count * sizeof(T));
      return Put(KeysOf<T>(padded.data(), flip, nan), keys);
    }
    const int64_t last = count - kWidth;
#pragma GCC unroll 2
    for (int64_t i = 0; i < last; i += kWidth) {
      Put(KeysOf<T>(elements + i * sizeof(T), flip, nan), keys + i);
    }
    Put(KeysOf<T>(elements + last * sizeof(T), flip, nan), keys + last);
  }

  static typename KeyRoutines<Key>::Converter ConverterOf(DataType dtype) {
    if constexpr (sizeof(Key) == 8) {
      if (dtype == DT_DOUBLE) return Convert<double>;
      if (dtype == DT_INT64) return Convert<int64_t>;
    } else {
      if (dtype == DT_FLOAT) return Convert<float>;
      if (dtype == DT_INT32) return Convert<int32_t>;
      if (dtype == DT_INT16) return Convert<int16_t>;
      if (dtype == DT_UINT16) return Convert<uint16_t>;
      if (dtype == DT_INT8) return Convert<int8_t>;
      if (dtype == DT_UINT8 || dtype == DT_BOOL) return Convert<uint8_t>;
    }
    return nullptr;
  }

  static HWY_INLINE Key Maximum(const Key* keys, int64_t count) {
    if (count < kWidth) {
      return Largest(
          hn::IfThenElse(CountFrom(0) < All(count), Get(keys), All(kLeast)));
    }
    V even = Get(keys + count - kWidth);
    V odd = Get(keys);
    int64_t i = kWidth;
    for (; i + 2 * kWidth < count; i += 2 * kWidth) {
      even = hn::Max(even, Get(keys + i));
      odd = hn::Max(odd, Get(keys + i + kWidth));
    }
    if (i + kWidth < count) even = hn::Max(even, Get(keys + i));
    return Largest(hn::Max(even, odd));
  }

  static void BlockMaxima(const Key* keys, int64_t count, int64_t block,
                          Key* maxima) {
    for (int64_t i = 0; i < count; i += block) {
      *maxima++ = Maximum(keys + i, std::min(block, count - i));
    }
  }

  // Has no branch that depends on the keys, which short rows would mispredict.
  static void FindBest(const Key* keys, int64_t rows, int64_t length, bool last,
                       int64_t* positions) {
    const Key flip = last ? 0 : -1;
    for (int64_t row = 0; row < rows; ++row, keys += length) {
      const V peak = All(Maximum(keys, length));
      V best = All(kLeast);
      V at = CountFrom(0);
      for (int64_t i = 0; i < length; i += kWidth, at += All(kWidth)) {
        const auto hit = hn::And(Get(keys + i) == peak, at < All(length));
        best = hn::Max(best, hn::IfThenElse(hit, at ^ All(flip), All(kLeast)));
      }
      positions[row] = Largest(best) ^ flip;
    }
  }

  static void UpdateBest(const Key* keys, int64_t rows, int64_t first,
                         const Leaders<Key> leaders) {
    for (int64_t c = 0; c < leaders.width; c += kWidth) {
      V best = first == 0 ? All(kLeast) : Get(leaders.keys + c);
      V where = first == 0 ? All(0) : Get(leaders.positions + c);
      V at = All(first);
      for (int64_t row = 0; row < rows; ++row, at += All(1)) {
        const V key = Get(keys + row * leaders.width + c);
        where = leaders.last ? hn::IfThenElse(key < best, where, at)
                             : hn::IfThenElse(key > best, at, where);
        best = hn::Max(best, key);
      }
      Put(best, leaders.keys + c);
      Put(where, leaders.positions + c);
    }
  }

  // An insertion sort in each lane. A key takes the place of the first that it
  // beats, and all from there on move down.
  static void UpdateLeaders(const Key* keys, int64_t rows, int64_t first,
                            const Leaders<Key>& given) {
    const Leaders<Key> leaders = given;
    if (leaders.depth == 1) return UpdateBest(keys, rows, first, leaders);
    for (int64_t row = first; row < first + rows;
         ++row, keys += leaders.width) {
      const int64_t filled = std::min(row, leaders.depth) * leaders.stride;
      for (int64_t c = 0; c < leaders.width; c += kWidth) {
        const V key = Get(keys + c);
        V moving = key;
        V where = All(row);
        for (int64_t i = c; i < filled; i += leaders.stride) {
          const V held = Get(leaders.keys + i);
          const V held_at = Get(leaders.positions + i);
          const auto beaten = key > held;
          Put(hn::Max(moving, held), leaders.keys + i);
          Put(hn::IfThenElse(beaten, where, held_at), leaders.positions + i);
          moving = hn::Min(moving, held);
          where = hn::IfThenElse(beaten, held_at, where);
        }
        if (row >= leaders.depth) continue;
        Put(moving, leaders.keys + filled + c);
        Put(where, leaders.positions + filled + c);
      }
    }
  }

  // Moves the `kept` lanes to the front. Highway's own builds its table anew in
  // each call.
  static HWY_INLINE V Pack(V x, hn::Mask<D> kept) {
#if HWY_TARGET == HWY_AVX3
    return V{sizeof(Key) == 4 ? _mm512_maskz_compress_epi32(kept.raw, x.raw)
                              : _mm512_maskz_compress_epi64(kept.raw, x.raw)};
#else
    static constexpr auto kSetBits = [] {
      std::array<std::array<Key, kWidth>, 1 << kWidth> table = {};
      for (size_t mask = 0; mask < table.size(); ++mask) {
        for (size_t bits = mask, i = 0; bits != 0; bits &= bits - 1) {
          table[mask][i++] = std::countr_zero(bits);
        }
      }
      return table;
    }();
    std::array<uint8_t, 8> mask;
    hn::StoreMaskBits(D(), kept, mask.data());
    return hn::TableLookupLanes(
        x, hn::SetTableIndices(D(), kSetBits[mask[0]].data()));
#endif
  }

  // Appends the lanes that are at least `least`, of the first `lanes`.
  static HWY_INLINE void AppendLanes(V keys, V positions, int64_t lanes,
                                     V least, Entries<Key>& to) {
    auto kept = hn::Not(keys < least);
    if (lanes < kWidth) kept = hn::And(kept, CountFrom(0) < All(lanes));
    if (hn::AllFalse(D(), kept)) return;
    Put(Pack(keys, kept), to.keys + to.count);
    Put(Pack(positions, kept), to.positions + to.count);
    to.count += hn::CountTrue(D(), kept);
  }

  static void Append(const Key* keys, int64_t count, int64_t first, Key least,
                     Entries<Key>& to) {
    Entries<Key> local = to;
    for (int64_t i = 0; i < count; i += kWidth) {
      AppendLanes(Get(keys + i), CountFrom(first + i), count - i, All(least),
                  local);
    }
    to = local;
  }

  // The padding must be below `bound`, or equal to it.
  static HWY_INLINE int64_t CountAbove(const Entries<Key>& entries, Key bound) {
    int64_t above = 0;
#pragma GCC unroll 2
    for (int64_t i = 0; i < entries.count; i += kWidth) {
      above += hn::CountTrue(D(), Get(entries.keys + i) > All(bound));
    }
    return above;
  }

  // Keeps all keys above `least`, and the first `ties` of those equal to it.
  static void KeepFirstTies(Key least, int64_t ties, Entries<Key>& entries) {
    int64_t kept = 0;
    for (int64_t i = 0; i < entries.count; ++i) {
      const Key key = entries.keys[i];
      if (key == least && --ties < 0) continue;
      entries.keys[kept] = key;
      entries.positions[kept++] = entries.positions[i];
    }
    entries.count = kept;
  }

  // Finds the least key to keep by bisecting the range of keys, which takes no
  // longer for one order of them than for another.
  static void Narrow(int64_t fewest, int64_t most, Entries<Key>& entries) {
    if (entries.count <= most) return;
    const Entries<Key> all = entries;
    V lows = All(all.keys[0]);
    Put(lows, all.keys + all.count);
    for (int64_t i = 0; i < all.count; i += kWidth) {
      lows = hn::Min(lows, Get(all.keys + i));
    }
    Key low = ~Largest(hn::Not(lows));
    Key high = Maximum(all.keys, all.count);
    Put(All(kLeast), all.keys + all.count);
    int64_t from_low = all.count;
    int64_t above_high = 0;
    while (from_low > most && low < high) {
      const Key middle = std::midpoint(low, high);
      const int64_t above = CountAbove(all, middle);
      const bool enough = above >= fewest;
      low = enough ? middle + 1 : low;
      from_low = enough ? above : from_low;
      high = enough ? high : middle;
      above_high = enough ? above_high : above;
    }
    Entries<Key> kept = {all.keys, all.positions};
    for (int64_t i = 0; i < all.count; i += kWidth) {
      AppendLanes(Get(all.keys + i), Get(all.positions + i), all.count - i,
                  All(low), kept);
    }
    entries = kept;
    if (kept.count > most) KeepFirstTies(low, fewest - above_high, entries);
  }

  // An entry's rank is the number of those that beat it. A true mask is -1.
  static void SortFew(const Entries<Key>& entries, Key* positions) {
    const auto [keys, unsorted, count] = entries;
    for (int64_t i = 0; i < count; i += kWidth) {
      const V own = Get(keys + i);
      const int64_t end = std::min(i + kWidth, count);
      V rank = All(i);
      for (int64_t j = 0; j < i; ++j) {
        rank += hn::VecFromMask(D(), All(keys[j]) < own);
      }
      for (int64_t j = i; j < end; ++j) {
        const auto tie = hn::And(All(keys[j]) == own, All(j) < CountFrom(i));
        rank -= hn::VecFromMask(D(), hn::Or(All(keys[j]) > own, tie));
      }
      for (int64_t j = end; j < count; ++j) {
        rank -= hn::VecFromMask(D(), All(keys[j]) > own);
      }
      std::array<Key, kWidth> ranks;
      Put(rank, ranks.data());
      for (int64_t j = i; j < end; ++j) positions[ranks[j - i]] = unsorted[j];
    }
  }

  static constexpr KeyRoutines<Key> kRoutines = {
      ConverterOf, BlockMaxima, FindBest, UpdateLeaders,
      Append,      Narrow,      SortFew};
};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

template <typename Key>
const KeyRoutines<Key>& KeyRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, Keys<Key>::kRoutines);
}
template const KeyRoutines<int32_t>& KeyRoutinesFor(Isa isa);
template const KeyRoutines<int64_t>& KeyRoutinesFor(Isa isa);

}  // namespace ge::cpu
#endif
