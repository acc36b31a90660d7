// Products of bytes, with the dot product instruction of VNNI.

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/int8_dot.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/int8_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

struct ByteDot : ByteTile {
  static HWY_INLINE Integers Add(Integers sum, Integers a, Integers b) {
    return AddByteProducts(sum, a, b);
  }
};

constexpr Microkernel kMicrokernel = WithTileOf<ByteDot>(
    {.name = "int8_dot",
     .arithmetic = Arithmetic::kInt8,
     .needs = {kIsa == Isa::kAvx512 ? Feature::kAvx512Vnni : Feature::kAvxVnni},
     .elements_per_word = 4,
     .multiply = MultiplyBytes<ByteDot>});
constexpr const Microkernel* kOffered = &kMicrokernel;

#else
constexpr const Microkernel* kOffered = nullptr;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Int8DotMicrokernel(Isa isa) {
  return *GE_SIMD_SELECT(isa, kOffered);
}

}  // namespace ge::cpu
#endif
