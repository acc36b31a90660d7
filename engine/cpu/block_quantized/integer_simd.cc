// Products of int8 inputs with weights of 2, 4 or 8 bits. The sums of a group
// are exact integers, which the two scales then turn into floats.
#include <algorithm>
#include <array>
#include <bit>
#include <cstdint>
#include <cstring>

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
// there. With 16, the float sums wait in memory.
constexpr int kIntegerRows = kRegisters == 32 ? 6 : 4;

// A dot sums the products of unsigned digits of up to kMaxBits with signed
// bytes, four to a lane, over one group.
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

struct VnniDot {
  static constexpr int kMaxBits = 8;
  static HWY_INLINE Integers Start(Integers offset) { return offset; }
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    return AddByteProducts(sum, digits, a);
  }
  static HWY_INLINE Integers End(Integers sum, Integers /*offset*/) {
    return sum;
  }
};

// Sums in int16, which holds the 16 products of up to 15 * 127 in each half of
// a lane.
struct PlainDot {
  static constexpr int kMaxBits = 4;
  static HWY_INLINE Integers Start(Integers /*offset*/) {
    return SplatInteger(0);
  }
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    Integers products;
    asm("vpmaddubsw %3, %2, %1\n\tvpaddw %1, %0, %0"
        : "+v"(sum.raw), "=&v"(products.raw)
        : "v"(digits.raw), "v"(a.raw));
    return sum;
  }
  static HWY_INLINE Integers End(Integers sum, Integers offset) {
    return AddHalfProducts(offset, sum, SplatInteger(0x00010001));
  }
};

#else

struct PlainDot {
  static constexpr int kMaxBits = 8;
  static HWY_INLINE Integers Start(Integers offset) { return offset; }
  static HWY_INLINE Integers Add(Integers sum, Integers digits, Integers a) {
    GE_UNROLL for (int bit = 0; bit < 32; bit += 8) {
      sum += hn::And(hn::ShiftRightSame(digits, bit), SplatInteger(255)) *
             hn::ShiftRight<24>(hn::ShiftLeftSame(a, 24 - bit));
    }
    return sum;
  }
  static HWY_INLINE Integers End(Integers sum, Integers /*offset*/) {
    return sum;
  }
};
using VnniDot = PlainDot;

#endif

template <int kBits, typename Dot>
struct IntegerLoop {
  using Input = InputGroup;
  static constexpr int kDigitsInByte = 8 / kBits;
  static constexpr int kMidpoint = 1 << (kBits - 1);
  // Digits that are too wide for the dot are multiplied a half at a time.
  static constexpr int kPartBits = std::min(kBits, Dot::kMaxBits);

  // For each place in InputGroup::steps, which of 16 neighbours goes there.
  static constexpr std::array<uint8_t, 16> kOrder = [] {
    std::array<uint8_t, 16> order = {};
    for (int i = 0; i < 16; ++i) {
      const int word = i / (4 * kDigitsInByte) * (4 * kDigitsInByte);
      order[i] = word + i % 4 * kDigitsInByte + i / 4 % kDigitsInByte;
    }
    return order;
  }();

  static HWY_INLINE void QuantizeGroup(const float* in, InputGroup& out) {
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
    Integers sum = SplatInteger(0);
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      const Integers steps = hn::NearestInt(Load(in + v * kLanes) * factor);
      sum += steps;
      hn::StoreU(hn::DemoteTo(narrow, steps), narrow, &out.steps[v * kLanes]);
    }
    if constexpr (kDigitsInByte > 1) {
      const hn::FixedTag<int8_t, 16> bytes;
      const auto order =
          hn::LoadU(hn::RebindToUnsigned<decltype(bytes)>(), kOrder.data());
      GE_UNROLL for (int at = 0; at < kGroupLength; at += 16) {
        int8_t* const steps = &out.steps[at];
        hn::StoreU(hn::TableLookupBytes(hn::LoadU(bytes, steps),
                                        hn::BitCast(bytes, order)),
                   bytes, steps);
      }
    }
    out.scale = range / 127;
    out.offset = hn::GetLane(hn::SumOfLanes(IntegerTag(), sum) *
                             SplatInteger(-kMidpoint));
  }

  static void Quantize(const float* a, int64_t rows, int64_t depth,
                       InputGroup* out) {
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

  // Adds one group's products with the bits from `low_bit` on of each digit.
  template <int kRows, bool kHasZeros>
  static HWY_INLINE void AddGroup(const NarrowPanel& panel, int64_t block,
                                  const uint8_t* words, int low_bit,
                                  const InputGroup* a,
                                  Vector (&sums)[kRows][kNarrowVectors]) {
    const auto offset = [&](int r) HWY_ATTR {
      return SplatInteger(low_bit == 0 ? a[r].offset : 0);
    };
    Integers dots[kRows][kNarrowVectors];
    GE_UNROLL for (int r = 0; r < kRows; ++r) {
      GE_UNROLL for (Integers& dot : dots[r]) dot = Dot::Start(offset(r));
    }
    const Integers mask = AsIntegers(hn::Set(ByteTag(), (1 << kPartBits) - 1));
    GE_UNROLL for (int step = 0; step < kGroupLength / 4; ++step) {
      Integers digits[kNarrowVectors];
      GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
        digits[v] = LoadWords(words + step / kDigitsInByte * kWordRowBytes, v);
        const int shift = step % kDigitsInByte * kBits + low_bit;
        if (shift > 0) digits[v] = hn::ShiftRightSame(digits[v], shift);
        if (kPartBits < 8) digits[v] = hn::And(digits[v], mask);
      }
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        int32_t four = 0;
        std::memcpy(&four, &a[r].steps[4 * step], sizeof(four));
        GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
          dots[r][v] = Dot::Add(dots[r][v], digits[v], SplatInteger(four));
        }
      }
    }
    GE_UNROLL for (int v = 0; v < kNarrowVectors; ++v) {
      Vector scale = LoadScales(panel, block, v);
      if (low_bit > 0) scale *= Splat(static_cast<float>(1 << low_bit));
      GE_UNROLL for (int r = 0; r < kRows; ++r) {
        Vector dot = hn::ConvertTo(Tag(), Dot::End(dots[r][v], offset(r)));
        if (kHasZeros && low_bit == 0) {
          // The offset has taken off the midpoint, and this the rest.
          const Vector zero =
              Load(panel.zeros + block * kNarrowWidth + v * kLanes);
          dot = hn::MulAdd(hn::MulSub(zero, Splat(1.0F / kMidpoint), Splat(1)),
                           hn::ConvertTo(Tag(), offset(r)), dot);
        }
        sums[r][v] = hn::MulAdd(dot, scale * Splat(a[r].scale), sums[r][v]);
      }
    }
  }

  template <int kRows, bool kHasZeros>
  static HWY_NOINLINE void MultiplyTile(const NarrowPanel& panel,
                                        const InputGroup* a,
                                        const NarrowTile& tile) {
    constexpr int64_t kGroupBytes = kBits * kWordRowBytes;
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
      PrefetchBytes<kGroupBytes>(words + tile.ahead);
      GE_UNROLL for (int low_bit = 0; low_bit < kBits; low_bit += kPartBits) {
        AddGroup<kRows, kHasZeros>(panel, block, words, low_bit, a, sums);
      }
    }
    GE_UNROLL for (int r = 0; r < kRows; ++r) FinishRow(tile, r, sums[r]);
  }

  template <int kRows>
  static void Multiply(const NarrowPanel& panel, const InputGroup* a,
                       const NarrowTile& tile) {
    if (panel.zeros) return MultiplyTile<kRows, true>(panel, a, tile);
    MultiplyTile<kRows, false>(panel, a, tile);
  }
};

template <int kBits, typename Dot>
constexpr IntegerLoops kLoopsOf = {
    kIntegerRows, IntegerLoop<kBits, PlainDot>::Quantize,
    MultiplyRows<IntegerLoop<kBits, Dot>, kIntegerRows>};

// In the order of Digit.
template <typename Dot>
constexpr std::array kLoopsWith = {kLoopsOf<2, Dot>, kLoopsOf<4, Dot>,
                                   kLoopsOf<8, Dot>};

constexpr std::array kIntegerLoops = {kLoopsWith<PlainDot>,
                                      kLoopsWith<VnniDot>};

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
