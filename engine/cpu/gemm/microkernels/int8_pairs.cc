// Products of bytes without VNNI, for weights whose pairs are small.
#include <array>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/int8_pairs.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/int8_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// For each of kByteOrders, the bytes of a vector that a shuffle takes.
alignas(kVectorBytes) constexpr auto kShuffles = [] {
  std::array<std::array<uint8_t, kVectorBytes>, kByteOrders.size()> shuffles;
  for (size_t order = 0; order < shuffles.size(); ++order) {
    for (size_t i = 0; i < kVectorBytes; ++i)
      shuffles[order][i] = kByteOrders[order][i % 4];
  }
  return shuffles;
}();

// vpmaddubsw adds each pair of products in 16 bits, where larger weights would
// saturate.
struct PairDot : ByteTile {
  static constexpr bool kTakesCorrections = true;

  // `a` has the same word in each lane.
  static HWY_INLINE Integers Reorder(Integers a, size_t order) {
    asm("vpshufb %1, %0, %0" : "+v"(a.raw) : "m"(kShuffles[order]));
    return a;
  }

  // Written out, so that AVX2 spends none of its registers on the ones.
  static HWY_INLINE Integers Add(Integers sum, Integers a, Integers b) {
    Integers pairs;
    asm("vpmaddubsw %3, %2, %1\n\tvpmaddwd %4, %1, %1\n\tvpaddd %1, %0, %0"
        : "+v"(sum.raw), "=&v"(pairs.raw)
        : "v"(a.raw), "v"(b.raw),
#if HWY_TARGET == HWY_AVX3
          "v"(SplatInteger(0x00010001).raw));
#else
          "m"(kRepeated<0x00010001>));
#endif
    return sum;
  }
};

constexpr Microkernel kMicrokernel =
    WithTileOf<PairDot>({.name = "int8_pairs",
                         .arithmetic = Arithmetic::kInt8SmallPairs,
                         .elements_per_word = 4,
                         .multiply = MultiplyBytes<PairDot>});
constexpr const Microkernel* kOffered = &kMicrokernel;

#else
constexpr const Microkernel* kOffered = nullptr;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Int8PairsMicrokernel(Isa isa) {
  return *GE_SIMD_SELECT(isa, kOffered);
}

}  // namespace ge::cpu
#endif
