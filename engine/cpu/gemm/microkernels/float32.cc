// Products of float32.

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/float32.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/float_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

struct FloatDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    return hn::MulAdd(a, b, sum);
  }
};

struct SparseFloatDot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    const hn::RebindToSigned<Tag> bits;
    const auto is_filler =
        hn::BitCast(bits, b) == hn::BitCast(bits, Splat(kFiller));
    return hn::IfThenElse(hn::RebindMask(Tag(), is_filler), sum,
                          hn::MulAdd(a, b, sum));
  }
};

constexpr Microkernel kFloat32 =
    WithTileOf<FloatDot>({.name = "float32",
                          .arithmetic = Arithmetic::kFloat32,
                          .multiply = MultiplyFloats<FloatDot>});

constexpr Microkernel kSparseFloat32 =
    WithTileOf<SparseFloatDot>({.name = "sparse_float32",
                                .arithmetic = Arithmetic::kSparseFloat32,
                                .multiply = MultiplyFloats<SparseFloatDot>});

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Float32Microkernel(Isa isa) {
  return GE_SIMD_SELECT(isa, kFloat32);
}

const Microkernel* SparseFloat32Microkernel(Isa isa) {
  return GE_SIMD_SELECT(isa, kSparseFloat32);
}

}  // namespace ge::cpu
#endif
