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

// Written out, since the intrinsic would need a target of its own.
struct ByteDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3
    asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
    asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
    return sum;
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
