#include "engine/cpu/attention/rotary_simd.h"

#include <array>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/attention/rotary_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

template <bool kInterleaved>
void RotatePairs(const float* in, const float* cos, const float* sin,
                 int64_t pairs, float* out) {
  int64_t i = 0;
  for (; i + kLanes <= pairs; i += kLanes) {
    Vector a;
    Vector b;
    if (kInterleaved) {
      hn::LoadInterleaved2(Tag(), in + 2 * i, a, b);
    } else {
      a = Load(in + i);
      b = Load(in + pairs + i);
    }
    const Vector real = hn::NegMulAdd(b, Load(sin + i), a * Load(cos + i));
    const Vector imaginary = hn::MulAdd(b, Load(cos + i), a * Load(sin + i));
    if (kInterleaved) {
      hn::StoreInterleaved2(real, imaginary, Tag(), out + 2 * i);
    } else {
      Store(real, out + i);
      Store(imaginary, out + pairs + i);
    }
  }
  for (; i < pairs; ++i) {
    const int64_t first = kInterleaved ? 2 * i : i;
    const int64_t second = first + (kInterleaved ? 1 : pairs);
    const float a = in[first];
    const float b = in[second];
    out[first] = a * cos[i] - b * sin[i];
    out[second] = a * sin[i] + b * cos[i];
  }
}

constexpr std::array<RotateRow, 2> kRotations = {RotatePairs<false>,
                                                 RotatePairs<true>};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

RotateRow RotateRowFor(Isa isa, bool interleaved) {
  return (*GE_SIMD_SELECT(isa, kRotations))[interleaved ? 1 : 0];
}

}  // namespace ge::cpu
#endif
