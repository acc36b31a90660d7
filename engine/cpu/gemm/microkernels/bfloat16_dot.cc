// Products of bfloat16, with the dot product instruction of AVX-512.
#include <algorithm>
#include <array>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/bfloat16_dot.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/float_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_AVX3

// The bfloat16 instructions are written out, since their intrinsics would need
// a target of their own for all the code around them.
struct Bfloat16Dot : FullTile {
  static HWY_INLINE Vector Add(Vector sum, Vector a, Vector b) {
    asm("vdpbf16ps %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
    return sum;
  }
};

// The elements of `low` and then those of `high`.
HWY_INLINE __m512i ToBfloat16(Vector low, Vector high) {
  __m512i halves;
  asm("vcvtne2ps2bf16 %1, %2, %0" : "=v"(halves) : "v"(low.raw), "v"(high.raw));
  return halves;
}

void NarrowRows(const Packing& given) {
  const Packing n = given;  // A copy, which stores cannot change.
  const int64_t whole = n.count / (2 * kLanes) * kLanes;
  const int64_t rest = n.count - 2 * whole;
  const auto low = hn::FirstN(Tag(), rest);
  const auto high = hn::FirstN(Tag(), std::max<int64_t>(rest - kLanes, 0));
  const auto words = hn::FirstN(Tag(), CeilDiv(rest, int64_t{2}));
  for (int64_t row = 0; row < n.rows; ++row) {
    const float* in = n.in + row * n.in_stride;
    float* out = n.out + row * n.out_stride;
    for (int64_t i = 0; i < whole; i += kLanes, in += 2 * kLanes) {
      _mm512_storeu_si512(out + i, ToBfloat16(Load(in), Load(in + kLanes)));
    }
    if (rest == 0) continue;
    _mm512_mask_storeu_epi32(
        out + whole, words.raw,
        ToBfloat16(hn::MaskedLoad(low, Tag(), in),
                   hn::MaskedLoad(high, Tag(), in + kLanes)));
  }
}

void NarrowPairsOfRows(const Packing& given) {
  const Packing n = given;
  std::array<uint16_t, 2 * kLanes> order;
  for (size_t i = 0; i < order.size(); ++i) order[i] = i / 2 + i % 2 * kLanes;
  const __m512i interleave = _mm512_loadu_si512(order.data());
  for (int64_t row = 0; row < n.rows; row += 2) {
    const float* in = n.in + row * n.in_stride;
    for (int64_t i = 0; i < n.count; i += kLanes) {
      const Vector next =
          row + 1 < n.rows ? Load(in + n.in_stride + i) : Splat(0);
      _mm512_storeu_si512(
          n.out + row / 2 * n.out_stride + i,
          _mm512_permutexvar_epi16(interleave, ToBfloat16(Load(in + i), next)));
    }
  }
}

constexpr Microkernel kMicrokernel =
    WithTileOf<Bfloat16Dot>({.name = "bfloat16_dot",
                             .arithmetic = Arithmetic::kBfloat16,
                             .needs = {Feature::kAvx512Bf16},
                             .elements_per_word = 2,
                             .pack_a = NarrowRows,
                             .pack_b = NarrowPairsOfRows,
                             .multiply = MultiplyFloats<Bfloat16Dot>});
constexpr const Microkernel* kOffered = &kMicrokernel;

#else
constexpr const Microkernel* kOffered = nullptr;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Bfloat16DotMicrokernel(Isa isa) {
  return *GE_SIMD_SELECT(isa, kOffered);
}

}  // namespace ge::cpu
#endif
