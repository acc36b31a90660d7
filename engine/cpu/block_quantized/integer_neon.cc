// Products of int8 inputs with narrow weights on Arm: with smmla, with sdot,
// and with neither. A vector of columns has its whole group unpacked in
// registers, and meets one row after another.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/block_quantized/integer_neon.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/block_quantized/integer_loop-inl.h"
#include "engine/cpu/simd/neon-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_NEON

constexpr int kGroupWords = kGroupLength / 4;
using GroupDigits = Integers[kGroupWords];

// Adding an integer below 2^22 to the bits of this float adds it to its value.
// Subtracting it then converts a sum, faster than scvtf would.
constexpr float kBias = 0x1.8p23F;

// The bytes that hold digit `index` of each byte of `words`. Only digits of 8
// bits need their midpoint taken off to be signed.
template <int kBits>
HWY_INLINE Integers DigitsOf(Integers words, int index) {
  Bytes bytes = hn::BitCast(ByteTag(), words);
  if (kBits == 8) return AsIntegers(bytes ^ hn::Set(ByteTag(), 0x80));
  if (index > 0) bytes = Bytes(bytes.raw >> index * kBits);
  if ((index + 1) * kBits < 8) bytes &= hn::Set(ByteTag(), (1 << kBits) - 1);
  return AsIntegers(bytes);
}

// Loads `start` anew, which unlike a copy takes no vector unit.
HWY_INLINE Integers LoadStart(const std::array<int32_t, kLanes>& start) {
  Integers x;
  asm volatile("ldr %q0, %1" : "=w"(x.raw) : "m"(start));
  return x;
}

HWY_INLINE Integers LoadSteps(const int8_t* steps) {
  return AsIntegers(hn::LoadU(hn::RebindToSigned<ByteTag>(), steps));
}

// Adds the products of a group of each column with that of one row.
struct LaneDot {
  static constexpr int kRows = 6;

  template <int kBits>
  static HWY_INLINE void Add(const GroupDigits& digits, const int8_t* steps,
                             Integers& sum) {
    const Integers x[] = {LoadSteps(steps), LoadSteps(steps + kVectorBytes)};
    GE_UNROLL for (int i = 0; i < kGroupWords; ++i) {
      AddLaneDot(x[i / kLanes], i % kLanes, digits[i], sum);
    }
  }
};

struct LongDot {
  static constexpr int kRows = 4;

  template <int kBits>
  static HWY_INLINE void Add(const GroupDigits& digits, const int8_t* steps,
                             Integers& sum) {
    const auto word = [&](int i) HWY_ATTR {
      int32_t bytes = 0;
      std::memcpy(&bytes, steps + 4 * i, sizeof(bytes));
      return SplatInteger(bytes);
    };
    if constexpr (kBits == 8) {
      Integers pairs[2] = {SplatInteger(0), SplatInteger(0)};
      GE_UNROLL for (int i = 0; i < kGroupWords; ++i) {
        AddLongProducts(word(i), digits[i], pairs);
      }
      sum += JoinPairs(pairs);
    } else {
      // 16 products of at most 15 * 127 fit in int16.
      int16x8_t low;
      int16x8_t high;
      asm volatile("smull %0.8h, %2.8b, %3.8b\n\tsmull2 %1.8h, %2.16b, %3.16b"
                   : "=&w"(low), "=&w"(high)
                   : "w"(word(0).raw), "w"(digits[0].raw));
      GE_UNROLL for (int i = 1; i < kGroupWords; ++i) {
        asm volatile("smlal %0.8h, %2.8b, %3.8b\n\tsmlal2 %1.8h, %2.16b, %3.16b"
                     : "+&w"(low), "+&w"(high)
                     : "w"(word(i).raw), "w"(digits[i].raw));
      }
      sum = Integers(vpadalq_s16(sum.raw, vpaddq_s16(low, high)));
    }
  }
};

// What turns the sums of a block of a vector of columns into floats.
template <int kBits, bool kHasZeros>
struct ColumnTerms {
  static HWY_INLINE ColumnTerms Of(const NarrowPanel& panel, int64_t block,
                                   int v) {
    ColumnTerms terms = {LoadScales(panel, block, v), Splat(0)};
    if (kHasZeros) {
      terms.excess =
          hn::MulSub(Load(panel.zeros + block * kNarrowWidth + v * kLanes),
                     Splat(1.0F / (1 << (kBits - 1))), Splat(1));
    }
    return terms;
  }
  // Those of two columns, as a 2 by 2 matrix has them.
  HWY_INLINE ColumnTerms Square(int half) const {
    return {Zip<uint64_t>(scale, scale, half),
            Zip<uint64_t>(excess, excess, half)};
  }

  // The last two are those of the rows.
  HWY_INLINE void AddTo(Vector& sum, Integers biased, Vector row_scale,
                        Vector offset) const {
    Vector dot = hn::BitCast(Tag(), biased) - Splat(kBias);
    if (kHasZeros) dot = hn::MulAdd(excess, offset, dot);
    sum = hn::MulAdd(dot, scale * row_scale, sum);
  }

  Vector scale;
  Vector excess;  // Of the zero point over the midpoint, in midpoints.
};

template <int kDigitBits, typename Dot>
struct RowGroups {
  using Step = int8_t;
  static constexpr int kBits = kDigitBits;
  static constexpr int kRows = Dot::kRows;
  static constexpr int kDigitsInByte = 8 / kBits;

  struct Input {
    std::array<int8_t, kGroupLength> steps;
    std::array<int32_t, kLanes> start;  // All the same.
    float scale;
    float offset;
  };

  static HWY_INLINE void Keep(const RoundedGroup& group, Input& out) {
    out.steps = group.steps;
    out.start.fill(std::bit_cast<int32_t>(kBias) +
                   (kBits == 8 ? 0 : group.offset));
    out.scale = group.scale;
    out.offset = static_cast<float>(group.offset);
  }

  static HWY_INLINE Integers RunOf(const NarrowPanel& panel,
                                   const uint8_t* words, int run, int v) {
    return LoadWords(RunAt<StreamsFor(kBits)>(panel, words, run), v);
  }

  // Adds to the rows from `kFirst` on.
  template <int kRows, bool kHasZeros, int kFirst = 0>
  static HWY_INLINE void Add(const NarrowPanel& panel, int64_t block,
                             const uint8_t* words, const Input* a,
                             Vector (&sums)[kRows][kNarrowVectors]) {
    GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
      const auto terms = ColumnTerms<kBits, kHasZeros>::Of(panel, block, v);
      GroupDigits digits;
      GE_UNROLL for (int i = 0; i < kGroupWords; ++i) {
        digits[i] = DigitsOf<kBits>(RunOf(panel, words, i / kDigitsInByte, v),
                                    i % kDigitsInByte);
      }
      GE_UNROLL for (int r = kFirst; r < kRows; ++r) {
        Integers dot = LoadStart(a[r].start);
        Dot::template Add<kBits>(digits, a[r].steps.data(), dot);
        terms.AddTo(sums[r][v], dot, Splat(a[r].scale), Splat(a[r].offset));
      }
      // No registers are left to keep the rows for the next vector.
      asm volatile("" : "+r"(a));
    }
  }
};

// Takes two rows at a time, whose sums are two 2 by 2 matrices for each vector.
// An odd last row goes alone.
template <int kBits>
struct PairGroups : RowGroups<kBits, LaneDot> {
  using Rows = RowGroups<kBits, LaneDot>;
  using Input = typename Rows::Input;
  using Rows::kDigitsInByte;
  static constexpr int kRows = 6;
  static constexpr int kSteps = kGroupWords / 2;

  // It takes the place of two Inputs. Each vector has two words of each row.
  struct [[gnu::may_alias]] Pair {
    int32_t steps[kSteps][kLanes];
    std::array<int32_t, kLanes> start;
    std::array<float, kLanes> scale;
    std::array<float, kLanes> offset;
  };
  static_assert(sizeof(Pair) == 2 * sizeof(Input));

  // The first of the two runs of B that a step takes its digits from.
  static constexpr int RunOfStep(int step) { return step / kDigitsInByte * 2; }

  static HWY_INLINE void Join(Input* two) {
    Pair pair;
    GE_UNROLL for (int lane = 0; lane < kLanes; ++lane) {
      const Input& row = two[lane / 2];
      GE_UNROLL for (int step = 0; step < kSteps; ++step) {
        const int word =
            (RunOfStep(step) + lane % 2) * kDigitsInByte + step % kDigitsInByte;
        std::memcpy(&pair.steps[step][lane], &row.steps[4 * word], 4);
      }
      pair.start[lane] = row.start[0];
      pair.scale[lane] = row.scale;
      pair.offset[lane] = row.offset;
    }
    std::memcpy(static_cast<void*>(two), &pair, sizeof(pair));
  }

  template <int kRows, bool kHasZeros>
  static HWY_INLINE void Add(const NarrowPanel& panel, int64_t block,
                             const uint8_t* words, const Input* a,
                             Vector (&sums)[kRows][kNarrowVectors]) {
    const auto* pairs = reinterpret_cast<const Pair*>(a);
    GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
      const auto terms = ColumnTerms<kBits, kHasZeros>::Of(panel, block, v);
      Integers digits[2][kSteps];
      GE_UNROLL for (int i = 0; i < 2 * kSteps; ++i) {
        const int run = RunOfStep(i / 2);
        digits[i % 2][i / 2] = DigitsOf<kBits>(
            Zip<int32_t>(Rows::RunOf(panel, words, run, v),
                         Rows::RunOf(panel, words, run + 1, v), i % 2),
            i / 2 % kDigitsInByte);
      }
      GE_UNROLL for (int p = 0; p < kRows / 2; ++p) {
        const Pair& pair = pairs[p];
        Integers dots[] = {LoadStart(pair.start), LoadStart(pair.start)};
        GE_UNROLL for (int step = 0; step < kSteps; ++step) {
          const Integers x = Load(pair.steps[step]);
          AddMatrixProduct(x, digits[0][step], dots[0]);
          AddMatrixProduct(x, digits[1][step], dots[1]);
        }
        GE_UNROLL for (int half = 0; half < 2; ++half) {
          terms.Square(half).AddTo(sums[2 * p + half][v], dots[half],
                                   Load(pair.scale.data()),
                                   Load(pair.offset.data()));
        }
      }
      asm volatile("" : "+r"(pairs));
    }
    if constexpr (kRows % 2 == 1) {
      Rows::template Add<kRows, kHasZeros, kRows - 1>(panel, block, words, a,
                                                      sums);
    }
  }

  template <int kRows>
  static HWY_INLINE void Separate(Vector (&sums)[kRows][kNarrowVectors]) {
    GE_UNROLL for (int r = 0; r + 2 <= kRows; r += 2) {
      GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
        SwapRowsAndSquares(sums[r][v], sums[r + 1][v]);
      }
    }
  }
};

template <int kBits>
const IntegerLoops& LoopsFor(Features features) {
  if (features.Contain({Feature::kDotProd, Feature::kI8mm})) {
    return kIntegerLoopsOf<PairGroups<kBits>>;
  }
  return features.Contain({Feature::kDotProd})
             ? kIntegerLoopsOf<RowGroups<kBits, LaneDot>>
             : kIntegerLoopsOf<RowGroups<kBits, LongDot>>;
}

#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE && (HWY_TARGETS & HWY_NEON)
namespace ge::cpu {

const IntegerLoops& NeonIntegerLoopsFor(const Processor& processor,
                                        Digit digit) {
  // In the order of Digit.
  constexpr std::array kFinders = {N_NEON::LoopsFor<2>, N_NEON::LoopsFor<4>,
                                   N_NEON::LoopsFor<8>};
  return kFinders[static_cast<size_t>(digit)](processor.features);
}

}  // namespace ge::cpu
#endif
