// The loop of a product of int8 inputs with weights of 2, 4 or 8 bits. The sums
// of a group are exact integers, which the two scales then turn into floats.
// Included once per target. It takes a `Groups` type:
//
//   struct Groups {
//     static constexpr int kBits = 4, kRows = 6;
//     using Step = int8_t;  // What an element of A becomes.
//     struct Input;         // One group of a row of A.
//     static void Keep(const RoundedGroup& group, Input& out);
//     // Adds the products of one group, whose first run is at `words`.
//     template <int kRows, bool kHasZeros>
//     static void Add(const NarrowPanel& panel, int64_t block,
//                     const uint8_t* words, const Input* a,
//                     Vector (&sums)[kRows][kNarrowVectors]);
//   };
//
// One that takes two rows at a time also has Join(Input* two) for their inputs,
// and Separate(sums), which leaves each row with its own sums.
#if defined(GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_INTEGER_LOOP_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_INTEGER_LOOP_INL_H_
#undef GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_INTEGER_LOOP_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_INTEGER_LOOP_INL_H_
#endif

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>

#include "engine/cpu/block_quantized/panel-inl.h"
#include "ir/ops/input_range.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// One group of a row of A, rounded to the range of int8.
struct RoundedGroup {
  // In the order in which masks take the digits out of the weights' words.
  std::array<int8_t, kGroupLength> steps;
  float scale;
  int32_t offset;  // The sum of the steps, times minus the digits' midpoint.
};

template <typename Groups>
struct IntegerLoop {
  using Input = typename Groups::Input;
  static constexpr int kBits = Groups::kBits;
  static constexpr int kStepBits = 8 * sizeof(typename Groups::Step);
  static constexpr int kStepsInWord = 32 / kStepBits;
  static constexpr int kDigitsInStep = kStepBits / kBits;
  static constexpr int kStreams = StreamsFor(kBits);
  static constexpr int kMidpoint = 1 << (kBits - 1);
  static constexpr bool kJoinsRows =
      requires(Input* two) { Groups::Join(two); };

  // For each place in RoundedGroup::steps, which of 16 neighbours goes there.
  static constexpr std::array<uint8_t, 16> kOrder = [] {
    constexpr int kDigitsInWord = 32 / kBits;
    std::array<uint8_t, 16> order = {};
    for (int i = 0; i < 16; ++i) {
      order[i] = i / kDigitsInWord * kDigitsInWord +
                 i % kStepsInWord * kDigitsInStep +
                 i / kStepsInWord % kDigitsInStep;
    }
    return order;
  }();

  static HWY_INLINE void QuantizeGroup(const float* in, Input& out) {
    constexpr int kVectors = kGroupLength / kLanes;
    // As integers, magnitudes keep their order, and NaN is the largest.
    Integers largest = AsIntegers(Splat(ir::kLeastInputRange));
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      largest = hn::Max(largest, AsIntegers(hn::Abs(Load(in + v * kLanes))));
    }
    const auto range = std::bit_cast<float>(
        hn::GetLane(hn::MaxOfLanes(IntegerTag(), largest)));
    const Vector factor = Splat(127 / range);
    const hn::Rebind<int8_t, Tag> narrow;
    RoundedGroup group;
    auto& bytes = group.steps;
    Integers sum = SplatInteger(0);
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Integers steps = hn::NearestInt(Load(in + v * kLanes) * factor);
      sum += steps;
      hn::StoreU(hn::DemoteTo(narrow, steps), narrow, &bytes[v * kLanes]);
    }
    if constexpr (kDigitsInStep > 1) {
      const hn::FixedTag<int8_t, 16> tag;
      const auto order = hn::BitCast(
          tag, hn::LoadU(hn::RebindToUnsigned<decltype(tag)>(), kOrder.data()));
      GE_UNROLL for (int at = 0; at < kGroupLength; at += 16) {
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(tag, &bytes[at]), order), tag,
                   &bytes[at]);
      }
    }
    // An infinity has no steps, so it spoils its row as NaN does.
    group.scale = std::isinf(range) ? NAN : range / 127;
    group.offset = hn::GetLane(hn::SumOfLanes(IntegerTag(), sum) *
                               SplatInteger(-kMidpoint));
    Groups::Keep(group, out);
  }

  static void Quantize(const float* a, int64_t rows, int64_t depth,
                       void* groups) {
    auto* out = static_cast<Input*>(groups);
    int64_t k = 0;
    for (; k + kGroupLength <= depth; k += kGroupLength) {
      for (int64_t r = 0; r < rows; ++r)
        QuantizeGroup(a + r * depth + k, *out++);
    }
    for (int64_t r = 0; r < rows && k < depth; ++r) {
      std::array<float, kGroupLength> padded = {};
      std::copy_n(a + r * depth + k, depth - k, padded.data());
      QuantizeGroup(padded.data(), *out++);
    }
    if constexpr (kJoinsRows) {
      for (auto* group = static_cast<Input*>(groups); group < out;
           group += rows) {
        for (int64_t r = 0; r + 2 <= rows; r += 2) Groups::Join(group + r);
      }
    }
  }

  template <int kRows, bool kHasZeros>
  static HWY_NOINLINE void MultiplyTile(const NarrowPanel& panel,
                                        const Input* a,
                                        const NarrowTile& tile) {
    constexpr int64_t kGroupBytes = kBits / kStreams * kWordRowBytes;
    Vector sums[kRows][kNarrowVectors];
    GE_UNROLL for (auto& row : sums) {
      GE_UNROLL for (Vector& sum : row) sum = Splat(0);
    }
    const uint8_t* words = panel.digits;
    int64_t block = 0;
    int64_t block_end = panel.block;
    for (int64_t k = 0; k < panel.depth;
         k += kGroupLength, words += kGroupBytes, a += kRows) {
      if (k == block_end) {
        ++block;
        block_end += panel.block;
      }
      GE_UNROLL for (int stream = 0; stream < kStreams; ++stream) {
        PrefetchBytes<kGroupBytes>(RunAt<kStreams>(panel, words, stream) +
                                   tile.ahead);
      }
      PrefetchScales(panel, block);
      Groups::template Add<kRows, kHasZeros>(panel, block, words, a, sums);
    }
    if constexpr (kJoinsRows) Groups::Separate(sums);
    GE_UNROLL for (int r = 0; r < kRows; ++r) FinishRow(tile, r, sums[r]);
  }

  template <int kRows>
  static void Multiply(const NarrowPanel& panel, const void* groups,
                       const NarrowTile& tile) {
    const auto* a = static_cast<const Input*>(groups);
    if (panel.zeros) return MultiplyTile<kRows, true>(panel, a, tile);
    MultiplyTile<kRows, false>(panel, a, tile);
  }
};

template <typename Groups>
inline constexpr IntegerLoops kIntegerLoopsOf = {
    Groups::kRows, sizeof(typename Groups::Input),
    IntegerLoop<Groups>::Quantize,
    MultiplyRows<IntegerLoop<Groups>, Groups::kRows>};

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_BLOCK_QUANTIZED_INTEGER_LOOP_INL_H_
