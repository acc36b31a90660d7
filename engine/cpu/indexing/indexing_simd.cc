#include "engine/cpu/indexing/indexing_simd.h"

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <type_traits>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/indexing/indexing_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
#include "formats/move_cell-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using ge::HWY_NAMESPACE::WithCellMover;

// Indices ---------------------------------------------------------------------

template <typename Index>
bool Locate(const uint8_t* bytes, int64_t count, IndexedAxis axis,
            const int64_t* from, int64_t* offsets) {
  const auto* indices = reinterpret_cast<const Index*>(bytes);
  const hn::ScalableTag<int64_t> d;
  constexpr int64_t kStep = hn::MaxLanes(d);
  int64_t i = 0;
  // Vectors multiply 32-bit factors much faster than 64-bit ones.
  if (HWY_TARGET != HWY_EMU128 && count >= kStep &&
      std::max(axis.extent, axis.stride) <= INT32_MAX) {
    const hn::Repartition<int32_t, decltype(d)> halves;
    const auto extent = hn::Set(d, axis.extent);
    const auto last = hn::Set(d, axis.extent - 1);
    const auto stride = hn::BitCast(halves, hn::Set(d, axis.stride));
    auto signs = hn::Zero(d);  // Negative once an index is out of range.
    for (; i + kStep <= count; i += kStep) {
      auto index = hn::Zero(d);
      if constexpr (sizeof(Index) == 8) {
        index = hn::LoadU(d, indices + i);
      } else {
        const hn::Rebind<Index, decltype(d)> narrow;
        index = hn::PromoteTo(d, hn::LoadU(narrow, indices + i));
      }
      index += hn::IfThenElseZero(index < hn::Zero(d), extent);
      signs = hn::Or3(signs, index, last - index);
      const auto offset = hn::MulEven(hn::BitCast(halves, index), stride);
      hn::StoreU(hn::LoadU(d, from + i) + offset, d, offsets + i);
    }
    if (!hn::AllFalse(d, signs < hn::Zero(d))) return false;
  }
  for (; i < count; ++i) {
    const int64_t index = indices[i] + (indices[i] < 0 ? axis.extent : 0);
    if (index < 0 || index >= axis.extent) return false;
    offsets[i] = from[i] + index * axis.stride;
  }
  return true;
}

// Moving cells ----------------------------------------------------------------

// The processor cannot guess where a later cell starts, and the instructions
// for a long cell keep it from looking that far ahead.
HWY_INLINE void PrefetchLaterCell(const Cells& cells, int64_t i,
                                  const uint8_t* x) {
  constexpr int64_t kCellsAhead = 4;
  constexpr int64_t kLine = 64;
  if (i + kCellsAhead >= cells.count) return;
  const uint8_t* cell = x + cells.offsets[i + kCellsAhead];
  for (int64_t at = 0; at < std::min(cells.size, 4 * kLine); at += kLine) {
    __builtin_prefetch(cell + at);
  }
}

template <typename Mover>
void TakeWith(const Mover move, const Cells cells, const uint8_t* x,
              uint8_t* out) {
  if constexpr (Mover::kIsLong) {
    for (int64_t i = 0; i < cells.count; ++i) {
      PrefetchLaterCell(cells, i, x);
      move(x + cells.offsets[i], out + i * move.size());
    }
  } else {
#pragma GCC unroll 4
    for (int64_t i = 0; i < cells.count; ++i) {
      move(x + cells.offsets[i], out + i * move.size());
    }
  }
}

void Take(Cells cells, const uint8_t* x, uint8_t* out) {
  WithCellMover(cells.size,
                [&](auto move) HWY_ATTR { TakeWith(move, cells, x, out); });
}

// `apply(update, cell)` replaces a cell or combines it with its update.
template <typename Apply>
void UpdateWith(const Apply apply, const Cells cells, const OwnedOffsets owned,
                const uint8_t* updates, uint8_t* x) {
  for (int64_t i = 0; i < cells.count; ++i) {
    if constexpr (Apply::kIsLong) PrefetchLaterCell(cells, i, x);
    const int64_t offset = cells.offsets[i];
    if (HWY_LIKELY(!Apply::kIsLong || owned.Contains(offset))) {
      apply(updates + i * apply.size(), x + offset);
    }
  }
}

void Put(Cells cells, OwnedOffsets owned, const uint8_t* updates, uint8_t* x) {
  WithCellMover(cells.size, [&](auto move) HWY_ATTR {
    UpdateWith(move, cells, owned, updates, x);
  });
}

// Arithmetic ------------------------------------------------------------------

// Each of these takes two numbers or two vectors. Integers are added and
// multiplied as unsigned ones, which wrap.
struct Sum {
  template <typename V>
  HWY_INLINE V operator()(V old, V value) const {
    return old + value;
  }
};
struct Times {
  template <typename V>
  HWY_INLINE V operator()(V old, V value) const {
    // Narrower integers would be promoted to int, which must not overflow.
    if constexpr (std::is_integral_v<V>) {
      return uint64_t{old} * value;
    } else {
      return old * value;
    }
  }
};
template <bool kLargest>
struct Extreme {
  template <typename V>
  HWY_INLINE V operator()(V old, V value) const {
    const auto wins = kLargest ? old < value : value < old;
    if constexpr (std::is_arithmetic_v<V>) {
      return wins || std::isnan(value) ? value : old;
    } else if constexpr (std::is_integral_v<hn::TFromV<V>>) {
      return hn::IfThenElse(wins, value, old);
    } else {
      return hn::IfThenElse(hn::Or(wins, hn::IsNaN(value)), value, old);
    }
  }
};

template <typename T, typename Combine>
HWY_INLINE void CombineRun(const uint8_t* source, uint8_t* target,
                           int64_t count) {
  const auto* values = reinterpret_cast<const T*>(source);
  auto* old = reinterpret_cast<T*>(target);
  int64_t i = 0;
  // Vectors cannot multiply bytes.
  if constexpr (HWY_TARGET != HWY_EMU128 &&
                (sizeof(T) > 1 || !std::is_same_v<Combine, Times>)) {
    const auto combine_vectors = [&](auto d) HWY_ATTR {
      constexpr int64_t kStep = hn::MaxLanes(decltype(d)());
      for (; i + kStep <= count; i += kStep) {
        hn::StoreU(Combine()(hn::LoadU(d, old + i), hn::LoadU(d, values + i)),
                   d, old + i);
      }
    };
    combine_vectors(hn::ScalableTag<T>());
    combine_vectors(hn::Full128<T>());
  }
  for (; i < count; ++i) old[i] = Combine()(old[i], values[i]);
}

// Like CellMover, but it combines. Cells that are not long are one element.
template <typename T, typename Combine, bool kLong>
struct CellCombiner {
  static constexpr bool kIsLong = kLong;

  int64_t size() const { return kLong ? given_size : int64_t{sizeof(T)}; }
  HWY_INLINE void operator()(const uint8_t* source, uint8_t* target) const {
    CombineRun<T, Combine>(source, target, size() / int64_t{sizeof(T)});
  }

  int64_t given_size;
};

template <typename T, typename Combine>
void Update(Cells cells, OwnedOffsets owned, const uint8_t* updates,
            uint8_t* x) {
  if (cells.size == sizeof(T)) {
    UpdateWith(CellCombiner<T, Combine, false>{}, cells, owned, updates, x);
  } else {
    UpdateWith(CellCombiner<T, Combine, true>{cells.size}, cells, owned,
               updates, x);
  }
}

template <typename T>
void AddRows(AddedRows matrix, const uint8_t* source, uint8_t* target) {
  for (int64_t row = 0; row < matrix.rows; ++row) {
    const uint8_t* from = source + row * matrix.source_row_stride;
    uint8_t* to = target + row * matrix.target_row_stride;
    if (matrix.target_column_stride == sizeof(T)) {
      CombineRun<T, Sum>(from, to, matrix.columns);
      continue;
    }
#pragma GCC unroll 2
    for (int64_t i = 0; i < matrix.columns; ++i) {
      CombineRun<T, Sum>(from + i * sizeof(T),
                         to + i * matrix.target_column_stride, 1);
    }
  }
}

template <typename T>
void WriteRange(const uint8_t* start_bytes, const uint8_t* step_bytes,
                int64_t begin, int64_t end, uint8_t* out_bytes) {
  const T start = *reinterpret_cast<const T*>(start_bytes);
  const T step = *reinterpret_cast<const T*>(step_bytes);
  auto* out = reinterpret_cast<T*>(out_bytes);
  int64_t i = begin;
  if constexpr (HWY_TARGET != HWY_EMU128 && sizeof(T) >= 4) {
    const hn::ScalableTag<T> d;
    constexpr int64_t kStep = hn::MaxLanes(d);
    // Beyond this, a float cannot count without rounding.
    constexpr int64_t kMaxExact =
        int64_t{1} << std::min(std::numeric_limits<T>::digits, 62);
    auto counts = hn::Iota(d, static_cast<T>(begin));
    if constexpr (std::is_integral_v<T>) {
      auto values = counts * hn::Set(d, step) + hn::Set(d, start);
      for (; i + kStep <= end; i += kStep) {
        hn::StoreU(values, d, out + i);
        values += hn::Set(d, static_cast<T>(kStep * step));
      }
    } else {
      for (; i + kStep <= std::min(end, kMaxExact); i += kStep) {
        hn::StoreU(counts * hn::Set(d, step) + hn::Set(d, start), d, out + i);
        counts += hn::Set(d, kStep);
      }
    }
  }
  for (; i < end; ++i) out[i] = Sum()(Times()(static_cast<T>(i), step), start);
}

// Signed integers use the unsigned type `Wrapping`, except to compare.
template <typename T, typename Wrapping = T>
constexpr NumberRoutines kNumbers = {
    Update<Wrapping, Sum>,    Update<Wrapping, Times>,
    Update<T, Extreme<true>>, Update<T, Extreme<false>>,
    AddRows<Wrapping>,        WriteRange<Wrapping>};

const NumberRoutines* NumbersOf(DataType type) {
  switch (type) {
    case DT_FLOAT:
      return &kNumbers<float>;
    case DT_DOUBLE:
      return &kNumbers<double>;
    case DT_INT8:
      return &kNumbers<int8_t, uint8_t>;
    case DT_INT16:
      return &kNumbers<int16_t, uint16_t>;
    case DT_INT32:
      return &kNumbers<int32_t, uint32_t>;
    case DT_INT64:
      return &kNumbers<int64_t, uint64_t>;
    case DT_UINT8:
      return &kNumbers<uint8_t>;
    case DT_UINT16:
      return &kNumbers<uint16_t>;
    case DT_UINT32:
      return &kNumbers<uint32_t>;
    case DT_UINT64:
      return &kNumbers<uint64_t>;
    default:
      return nullptr;
  }
}

constexpr IndexingRoutines kRoutines = {Locate<int32_t>, Locate<int64_t>, Take,
                                        Put, NumbersOf};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const IndexingRoutines& IndexingRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
