// Products of int8 inputs with weights of 2, 4 or 8 bits. The sums of a group
// are exact integers, which the two scales then turn into floats.
#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "ir/ops/input_range.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/block_quantized/integer_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/block_quantized/panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// With 32 registers, these rows keep both their integer and their float sums
// there. With 16, the float sums wait in memory. Portable vectors take minutes
// to compile for several rows.
constexpr int kIntegerRows = kIsa == Isa::kPortable ? 1
                             : kRegisters == 32     ? 6
                                                    : 4;

// A dot sums the products of unsigned digits with the steps of one group. Each
// lane has as many digits as a word has Steps. Start() gives the word that
// stands for a sum, and End() turns such words back into sums.
struct HalfDot {
  using Step = int16_t;
  static int32_t Start(int32_t sum) { return sum; }
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    return AddHalfProducts(sum, digits, a);
  }
  static HWY_INLINE Integers End(Integers sum) { return sum; }
};

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

struct VnniDot : HalfDot {
  using Step = int8_t;
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    return AddByteProducts(sum, digits, a);
  }
};

// For digits of at most 4 bits. It sums in the two int16 halves of a lane. With
// half of the start, neither can pass 16 products of 15 * 127.
struct ByteDot {
  using Step = int8_t;
  static int32_t Start(int32_t sum) {
    return static_cast<int32_t>(static_cast<uint16_t>(sum / 2) * 0x00010001U);
  }
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    Integers products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(digits.raw), "v"(a.raw));
    return sum;
  }
  static HWY_INLINE Integers End(Integers sum) {
    asm("vpmaddwd %1, %0, %0"
        : "+v"(sum.raw)
        : "v"(SplatInteger(0x00010001).raw));
    return sum;
  }
};

#else

using VnniDot = HalfDot;
using ByteDot = HalfDot;

#endif

template <int kBits, typename Dot>
struct IntegerLoop {
  using Step = typename Dot::Step;
  static constexpr int kStepBits = 8 * sizeof(Step);
  static constexpr int kStepsInWord = 32 / kStepBits;
  static constexpr int kDigitsInStep = kStepBits / kBits;
  static constexpr int kStreams = StreamsFor(kBits);
  static constexpr int kMidpoint = 1 << (kBits - 1);

  // One group of a row of A, rounded to the range of int8.
  struct Input {
    // In the order in which masks take the digits out of the weights' words.
    std::array<Step, kGroupLength> steps;
    float scale;
    int32_t start;  // For the sum of the steps, times minus the midpoint.
  };

  // For each place in Input::steps, which of 16 neighbours goes there.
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
    std::array<int8_t, kGroupLength> bytes;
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
    std::ranges::copy(bytes, out.steps.begin());
    // An infinity has no steps, so it spoils its row as NaN does.
    out.scale = std::isinf(range) ? NAN : range / 127;
    out.start = Dot::Start(hn::GetLane(hn::SumOfLanes(IntegerTag(), sum) *
                                       SplatInteger(-kMidpoint)));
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
  }

  template <int kRows, bool kHasZeros>
  static HWY_INLINE void AddGroup(const NarrowPanel& panel, int64_t block,
                                  const uint8_t* words, const Input* a,
                                  Vector (&sums)[kRows][kNarrowVectors]) {
    Integers dots[kRows][kNarrowVectors];
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (Integers& dot : dots[r]) dot = SplatInteger(a[r].start);
    }
    const Integers mask = AsIntegers(hn::Set(
        hn::Repartition<std::make_unsigned_t<Step>, Tag>(), (1 << kBits) - 1));
    GE_UNROLL for (int i = 0; i < kGroupLength / kStepsInWord; ++i) {
      Integers digits[kNarrowVectors];
      GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
        digits[v] =
            LoadWords(RunAt<kStreams>(panel, words, i / kDigitsInStep), v);
        const int shift = i % kDigitsInStep * kBits;
        if (shift > 0) digits[v] = hn::ShiftRightSame(digits[v], shift);
        if (kDigitsInStep > 1) digits[v] = hn::And(digits[v], mask);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        int32_t word = 0;
        std::memcpy(&word, &a[r].steps[i * kStepsInWord], sizeof(word));
        GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
          dots[r][v] = Dot::Add(dots[r][v], digits[v], SplatInteger(word));
        }
      }
    }
    const Vector scales[kNarrowVectors] = {LoadScales(panel, block, 0),
                                           LoadScales(panel, block, 1)};
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
        Vector dot = hn::ConvertTo(Tag(), Dot::End(dots[r][v]));
        if (kHasZeros) {
          // The start has taken off the midpoint, and this the rest.
          const Vector zero =
              Load(panel.zeros + block * kNarrowWidth + v * kLanes);
          dot = hn::MulAdd(
              hn::MulSub(zero, Splat(1.0F / kMidpoint), Splat(1)),
              hn::ConvertTo(Tag(), Dot::End(SplatInteger(a[r].start))), dot);
        }
        sums[r][v] = hn::MulAdd(dot, scales[v] * Splat(a[r].scale), sums[r][v]);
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
      AddGroup<kRows, kHasZeros>(panel, block, words, a, sums);
    }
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

template <int kBits, typename Dot, typename Loop = IntegerLoop<kBits, Dot>>
constexpr IntegerLoops kLoopsOf = {kIntegerRows, sizeof(typename Loop::Input),
                                   Loop::Quantize,
                                   MultiplyRows<Loop, kIntegerRows>};

// Without VNNI and with it, each in the order of Digit.
constexpr std::array kIntegerLoops = {
    std::array{kLoopsOf<2, ByteDot>, kLoopsOf<4, ByteDot>,
               kLoopsOf<8, HalfDot>},
    std::array{kLoopsOf<2, VnniDot>, kLoopsOf<4, VnniDot>,
               kLoopsOf<8, VnniDot>}};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const IntegerLoops& IntegerLoopsFor(const Processor& processor, Digit digit) {
  const bool has_vnni = processor.features.Contain(
      {processor.isa == Isa::kAvx512 ? Feature::kAvx512Vnni
                                     : Feature::kAvxVnni});
  const auto& loops = *GE_SIMD_SELECT(processor.isa, kIntegerLoops);
  return loops[has_vnni ? 1 : 0][static_cast<size_t>(digit)];
}

}  // namespace ge::cpu
#endif
