#include "engine/cpu/search/random_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <limits>
#include <numbers>

#include "ir/ops/threefry.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/search/random_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
#include <hwy/contrib/math/math-inl.h>
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using WordTag = hn::RebindToUnsigned<Tag>;
using Words = hn::Vec<WordTag>;

// The state of ir::Threefry() for a counter in each lane. Two of them advance
// together, since each step waits for the one before.
struct State {
  Words low;
  Words high;
};
using States = std::array<State, 2>;

HWY_INLINE void AddSubkey(uint64_t key, uint32_t step, States& states) {
  const std::array<uint32_t, 2> subkey = ir::ThreefrySubkey(key, step);
  GE_UNROLL
  for (State& state : states) {
    state.low += hn::Set(WordTag(), subkey[0]);
    state.high += hn::Set(WordTag(), subkey[1]);
  }
}

template <int kRound>
HWY_INLINE void RunRoundsFrom(uint64_t key, States& states) {
  if constexpr (kRound % 4 == 0) AddSubkey(key, kRound / 4, states);
  if constexpr (kRound < ir::kThreefryRounds) {
    constexpr int kRight = 32 - ir::kThreefryRotations[kRound % 8];
    GE_UNROLL
    for (State& state : states) {
      state.low += state.high;
      state.high = hn::RotateRight<kRight>(state.high) ^ state.low;
    }
    RunRoundsFrom<kRound + 1>(key, states);
  }
}

// Writes two words for each of `count` counters, which share their upper half.
void MakeWords(uint64_t key, uint64_t counter, int64_t count, uint32_t* words) {
  const Words upper = hn::Set(WordTag(), static_cast<uint32_t>(counter >> 32));
  const Words step = hn::Set(WordTag(), kLanes);
  Words lower = hn::Iota(WordTag(), static_cast<uint32_t>(counter));
  for (int64_t i = 0; i < count; i += 2 * kLanes, lower += step + step) {
    States states = {{{lower, upper}, {lower + step, upper}}};
    RunRoundsFrom<0>(key, states);
    GE_UNROLL
    for (const State& state : states) {
      hn::StoreInterleaved2(state.low, state.high, WordTag(), words);
      words += 2 * kLanes;
    }
  }
}

template <typename T>
void MakeUniform(const uint32_t* words, int64_t count, T* values) {
  constexpr int kDigits = std::numeric_limits<T>::digits;
  const hn::Repartition<T, Tag> d;
  const hn::RebindToUnsigned<decltype(d)> bits;
  const auto unit = hn::Set(d, T{1} / (uint64_t{1} << kDigits));
  for (int64_t i = 0; i < count; i += hn::Lanes(d), words += kLanes) {
    const auto digits = hn::ShiftRight<8 * sizeof(T) - kDigits>(
        hn::BitCast(bits, hn::LoadU(WordTag(), words)));
    const auto whole = hn::BitCast(hn::RebindToSigned<decltype(d)>(), digits);
    hn::StoreU(hn::ConvertTo(d, whole) * unit, d, values + i);
  }
}

// Box and Muller's transform, on pairs of neighbours.
template <typename T>
void MakeNormal(int64_t count, T* values) {
  const hn::Repartition<T, Tag> d;
  for (int64_t i = 0; i < count; i += 2 * hn::Lanes(d)) {
    auto even = hn::Zero(d);
    auto odd = hn::Zero(d);
    hn::LoadInterleaved2(d, values + i, even, odd);
    const auto radius =
        hn::Sqrt(hn::Set(d, -2) * hn::Log(d, hn::Set(d, 1) - even));
    const auto angle =
        hn::Set(d, 2 * std::numbers::pi_v<T>) * (odd - hn::Set(d, 0.5));
    hn::StoreInterleaved2(radius * hn::Cos(d, angle),
                          radius * hn::Sin(d, angle), d, values + i);
  }
}

template <typename T>
void Draw(uint64_t key, bool normal, int64_t first, int64_t count,
          uint8_t* out) {
  constexpr int64_t kPerCounter = sizeof(uint64_t) / sizeof(T);
  std::array<uint32_t, 2 * kRandomChunk> words;
  std::array<T, kRandomChunk> values;
  for (int64_t at = first; at < first + count; at += kRandomChunk) {
    const int64_t size = std::min(kRandomChunk, first + count - at);
    const int64_t padded = hwy::RoundUpTo(size, 4 * kLanes);
    MakeWords(key, at / kPerCounter, padded / kPerCounter, words.data());
    MakeUniform(words.data(), padded, values.data());
    if (normal) MakeNormal(size, values.data());
    std::memcpy(out + at * sizeof(T), values.data(), size * sizeof(T));
  }
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

RandomRoutine RandomRoutineFor(DataType dtype, Isa isa) {
  return dtype == DT_FLOAT ? GE_SIMD_SELECT(isa, Draw<float>)
                           : GE_SIMD_SELECT(isa, Draw<double>);
}

}  // namespace ge::cpu
#endif
