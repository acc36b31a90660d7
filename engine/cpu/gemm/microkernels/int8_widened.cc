// Products of any bytes, for processors without a dot product instruction. Arm
// has a better way, in int8_neon.cc.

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
struct WidenedDot : ByteTile {
  static constexpr int kPasses = 2;

  static HWY_INLINE Integers PartOfA(Integers a, int pass) {
    const hn::Repartition<uint16_t, Tag> halves;
    if (pass == 1) return AsIntegers(hn::ShiftRight<8>(hn::BitCast(halves, a)));
#if HWY_TARGET == HWY_AVX3
    return a & SplatInteger(0x00FF00FF);
#else
    asm("vpand %1, %0, %0" : "+x"(a.raw) : "m"(kRepeated<0x00FF00FF>));
    return a;
#endif
  }
  static HWY_INLINE Integers PartOfB(Integers b, int pass) {
    const auto y = hn::BitCast(hn::Repartition<int16_t, Tag>(), b);
    return AsIntegers(hn::ShiftRight<8>(pass == 1 ? y : hn::ShiftLeft<8>(y)));
  }
  static HWY_INLINE Integers Add(Integers sum, Integers a, Integers b) {
    return AddHalfProducts(sum, a, b);
  }
};

#elif HWY_TARGET == HWY_EMU128

struct WidenedDot : ByteTile {
  template <int kByte>
  static HWY_INLINE Integers Term(Integers a, Integers b) {
    return (hn::ShiftRight<8 * kByte>(a) & hn::Set(IntegerTag(), 0xFF)) *
           hn::ShiftRight<24>(hn::ShiftLeft<24 - 8 * kByte>(b));
  }
  // Not inlined: emulated vectors would make each tile enormous.
  static HWY_NOINLINE Integers Add(Integers sum, Integers a, Integers b) {
    return sum + Term<0>(a, b) + Term<1>(a, b) + Term<2>(a, b) + Term<3>(a, b);
  }
};

#endif

#if HWY_TARGET == HWY_NEON
constexpr const Microkernel* kOffered = nullptr;
#else
constexpr Microkernel kMicrokernel =
    WithTileOf<WidenedDot>({.name = "int8_widened",
                            .arithmetic = Arithmetic::kInt8,
                            .elements_per_word = 4,
                            .multiply = MultiplyBytes<WidenedDot>});
constexpr const Microkernel* kOffered = &kMicrokernel;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Int8WidenedMicrokernel(Isa isa) {
  return *GE_SIMD_SELECT(isa, kOffered);
}

}  // namespace ge::cpu
#endif
