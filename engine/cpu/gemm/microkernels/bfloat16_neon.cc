// Products of bfloat16, with Arm's dot product instruction.
#include <algorithm>
#include <array>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/gemm/microkernels/bfloat16_neon.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/gemm/microkernels/float_panel-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

#if HWY_TARGET == HWY_NEON

struct Bfloat16LaneDot : LaneTile {
  static HWY_INLINE void AddLane(Vector a, int lane, Vector b, Vector& sum) {
    AddLaneDot(a, lane, b, sum);
  }
};

// The elements of `low` and then those of `high`, in words.
HWY_INLINE Vector ToBfloat16(Vector low, Vector high) {
  Vector words;
  asm(GE_WITH(bf16) "bfcvtn %0.4h, %1.4s\n\tbfcvtn2 %0.8h, %2.4s"
      : "=&w"(words.raw)
      : "w"(low.raw), "w"(high.raw));
  return words;
}

void NarrowRows(const Packing& given) {
  const Packing n = given;  // A copy, which stores cannot change.
  const int64_t whole = n.count / (2 * kLanes) * kLanes;
  const int64_t rest = n.count - 2 * whole;
  for (int64_t row = 0; row < n.rows; ++row) {
    const float* in = n.in + row * n.in_stride;
    float* out = n.out + row * n.out_stride;
    for (int64_t i = 0; i < whole; i += kLanes, in += 2 * kLanes) {
      Store(ToBfloat16(Load(in), Load(in + kLanes)), out + i);
    }
    if (rest == kLanes) {  // A pixel of a channel block.
      vst1_f32(out + whole, vget_low_f32(ToBfloat16(Load(in), Splat(0)).raw));
    } else if (rest > 0) {
      std::array<float, 2 * kLanes> last = {};
      std::copy_n(in, rest, last.data());
      Store(ToBfloat16(Load(last.data()), Load(&last[kLanes])), last.data());
      std::copy_n(last.data(), CeilDiv(rest, int64_t{2}), out + whole);
    }
  }
}

void NarrowPairsOfRows(const Packing& given) {
  const Packing n = given;
  for (int64_t row = 0; row < n.rows; row += 2) {
    const float* in = n.in + row * n.in_stride;
    for (int64_t i = 0; i < n.count; i += kLanes) {
      const Vector x = Load(in + i);
      const Vector y = row + 1 < n.rows ? Load(in + n.in_stride + i) : Splat(0);
      Store(ToBfloat16(Zip<float>(x, y, 0), Zip<float>(x, y, 1)),
            n.out + row / 2 * n.out_stride + i);
    }
  }
}

constexpr Microkernel kMicrokernel =
    WithTileOf<Bfloat16LaneDot>({.name = "bfloat16_lane_dot",
                                 .arithmetic = Arithmetic::kBfloat16,
                                 .needs = {Feature::kBf16},
                                 .elements_per_word = 2,
                                 .pack_a = NarrowRows,
                                 .pack_b = NarrowPairsOfRows,
                                 .multiply = MultiplyFloats<Bfloat16LaneDot>});
constexpr const Microkernel* kOffered = &kMicrokernel;

#else
constexpr const Microkernel* kOffered = nullptr;
#endif

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const Microkernel* Bfloat16LaneDotMicrokernel(Isa isa) {
  return *GE_SIMD_SELECT(isa, kOffered);
}

}  // namespace ge::cpu
#endif
