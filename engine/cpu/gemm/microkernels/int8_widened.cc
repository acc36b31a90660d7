// Products of bytes, for processors without a dot product instruction.

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/int8_widened.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/int8_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// Even and odd bytes apart, in 16 bits: multiplying bytes would saturate.
struct WidenedDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    const hn::Repartition<int16_t, Tag> halves;
    const auto x = hn::BitCast(hn::Repartition<uint16_t, Tag>(), a);
    const auto y = hn::BitCast(halves, b);
    Integers total = AsIntegers(sum);
    total = hn::ReorderWidenMulAccumulate(
        IntegerTag(), hn::BitCast(halves, x) & hn::Set(halves, 0xFF),
        hn::ShiftRight<8>(hn::ShiftLeft<8>(y)), total, total);
    return AsWords(hn::ReorderWidenMulAccumulate(
        IntegerTag(), hn::BitCast(halves, hn::ShiftRight<8>(x)),
        hn::ShiftRight<8>(y), total, total));
  }
};

#else

struct WidenedDot : FullTile {
  template <int kByte>
  static HWY_INLINE Integers Term(Integers a, Integers b) {
    return (hn::ShiftRight<8 * kByte>(a) & hn::Set(IntegerTag(), 0xFF)) *
           hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(b));
  }
  // Not inlined: emulated vectors would make each tile enormous.
  static HWY_NOINLINE Vector Add(Vector sum, Vector a, Vector b) {
    const Integers x = AsIntegers(a);
    const Integers y = AsIntegers(b);
    return AsWords(AsIntegers(sum) + Term<0>(x, y) + Term<1>(x, y) +
                   Term<2>(x, y) + Term<3>(x, y));
  }
};

#endif

constexpr Microkernel kMicrokernel =
    WithTileOf<WidenedDot>({.name = "int8_widened",
                            .arithmetic = Arithmetic::kInt8,
                            .elements_per_word = 4,
                            .multiply = MultiplyBytes<WidenedDot>});

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Int8WidenedMicrokernel(Isa isa) {
  return GE_SIMD_SELECT(isa, kMicrokernel);
}

}  // namespace ge::cpu
#endif
