// Products of int8 inputs with narrow weights, by instructions that take the
// same word of A in every lane. Arm has its own, in integer_neon.cc.
#include <algorithm>
#include <array>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "engine/cpu/gemm/microkernel.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/block_quantized/integer_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/block_quantized/integer_loop-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET != HWY_NEON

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

template <int kDigitBits, typename Dot>
struct BroadcastGroups {
  using Step = typename Dot::Step;
  static constexpr int kBits = kDigitBits;
  static constexpr int kRows = kIntegerRows;
  static constexpr int kStepBits = 8 * sizeof(Step);
  static constexpr int kStepsInWord = 32 / kStepBits;
  static constexpr int kDigitsInStep = kStepBits / kBits;
  static constexpr int kStreams = StreamsFor(kBits);
  static constexpr int kMidpoint = 1 << (kBits - 1);

  struct Input {
    std::array<Step, kGroupLength> steps;
    float scale;
    int32_t start;  // The word that stands for the offset.
  };

  static HWY_INLINE void Keep(const RoundedGroup& group, Input& out) {
    std::ranges::copy(group.steps, out.steps.begin());
    out.scale = group.scale;
    out.start = Dot::Start(group.offset);
  }

  template <int kRows, bool kHasZeros>
  static HWY_INLINE void Add(const NarrowPanel& panel, int64_t block,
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
};

template <int kBits, typename Dot>
constexpr IntegerLoops kLoopsOf = kIntegerLoopsOf<BroadcastGroups<kBits, Dot>>;

// Without VNNI and with it, each in the order of Digit.
constexpr std::array kIntegerLoops = {
    std::array{kLoopsOf<2, ByteDot>, kLoopsOf<4, ByteDot>,
               kLoopsOf<8, HalfDot>},
    std::array{kLoopsOf<2, VnniDot>, kLoopsOf<4, VnniDot>,
               kLoopsOf<8, VnniDot>}};

const IntegerLoops& FindLoops(const Processor& processor, Digit digit) {
  return kIntegerLoops[HasByteDots(processor) ? 1 : 0]
                      [static_cast<size_t>(digit)];
}

#else
constexpr auto& FindLoops = NeonIntegerLoopsFor;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const IntegerLoops& IntegerLoopsFor(const Processor& processor, Digit digit) {
  return GE_SIMD_SELECT(processor.isa, FindLoops)(processor, digit);
}

}  // namespace ge::cpu
#endif
