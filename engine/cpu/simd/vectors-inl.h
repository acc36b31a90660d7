// The vector type, and what all SIMD files share. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_VECTORS_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_VECTORS_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_VECTORS_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_VECTORS_INL_H_
#endif

#include <hwy/highway.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <limits>

#include "engine/cpu/simd/lanes.h"

// Unrolls a loop over an array of vectors, so that they stay in registers.
#define GE_UNROLL _Pragma("GCC unroll 24")

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

namespace hn = hwy::HWY_NAMESPACE;

inline constexpr Isa kIsa = HWY_TARGET == HWY_AVX3   ? Isa::kAvx512
                            : HWY_TARGET == HWY_AVX2 ? Isa::kAvx2
                            : HWY_TARGET == HWY_NEON ? Isa::kNeon
                                                     : Isa::kPortable;
inline constexpr int64_t kLanes = LanesOf(kIsa);
inline constexpr int64_t kCacheLine = 64;
inline constexpr int kRegisters =
    kIsa == Isa::kAvx512 || kIsa == Isa::kNeon ? 32 : 16;
inline constexpr float kInfinity = std::numeric_limits<float>::infinity();

using Tag = hn::FixedTag<float, kLanes>;
using Vector = hn::Vec<Tag>;

HWY_INLINE Vector Splat(float x) { return hn::Set(Tag(), x); }
HWY_INLINE Vector Load(const float* from) { return hn::LoadU(Tag(), from); }
HWY_INLINE void Store(Vector x, float* to) { hn::StoreU(x, Tag(), to); }

// Stops the compiler from loading `x` again for each use.
HWY_INLINE void KeepInRegister([[maybe_unused]] Vector& x) {
#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2
  asm("" : "+v"(x.raw));
#elif HWY_TARGET == HWY_NEON
  asm("" : "+w"(x.raw));
#endif
}

// Stops the compiler from doing later loads before this point. For Arm, GCC
// would load every factor of a tile first, and spill sums to make room.
HWY_INLINE void LoadNoEarlier() {
#if HWY_TARGET == HWY_NEON
  asm volatile("");
#endif
}

// These keep a sum in its register, and their factors in theirs. Given
// intrinsics and a tile that takes most registers, GCC would move and spill
// them.
HWY_INLINE void AddProduct(Vector x, Vector y, Vector& sum) {
#if HWY_TARGET == HWY_AVX3
  asm volatile("vfmadd231ps %2, %1, %0"
               : "+v"(sum.raw)
               : "v"(x.raw), "v"(y.raw));
#else
  sum = hn::MulAdd(x, y, sum);
#endif
}
HWY_INLINE void SubtractProduct(Vector x, Vector y, Vector& sum) {
#if HWY_TARGET == HWY_AVX3
  asm volatile("vfnmadd231ps %2, %1, %0"
               : "+v"(sum.raw)
               : "v"(x.raw), "v"(y.raw));
#else
  sum = hn::NegMulAdd(x, y, sum);
#endif
}

// These touch only `count` floats, fewer than a vector has.
HWY_INLINE Vector LoadFirst(const float* from, int64_t count, float rest = 0) {
#if HWY_TARGET == HWY_AVX3
  const auto mask = hn::FirstN(Tag(), count);
  return hn::IfThenElse(mask, hn::MaskedLoad(mask, Tag(), from), Splat(rest));
#else
  std::array<float, kLanes> lanes;
  for (int64_t i = 0; i < kLanes; ++i) lanes[i] = i < count ? from[i] : rest;
  return Load(lanes.data());
#endif
}
HWY_INLINE void StoreFirst(Vector x, float* to, int64_t count) {
#if HWY_TARGET == HWY_AVX3
  hn::BlendedStore(x, hn::FirstN(Tag(), count), Tag(), to);
#else
  std::array<float, kLanes> lanes;
  Store(x, lanes.data());
  std::copy_n(lanes.data(), count, to);
#endif
}

// out[i] = function(in[i]...). `out` may be one of `in`.
template <typename Function, typename... Floats>
HWY_INLINE void Map(Function function, int64_t count, float* out,
                    const Floats*... in) {
  int64_t i = 0;
#pragma GCC unroll 2
  for (; i + kLanes <= count; i += kLanes) {
    Store(function(Load(in + i)...), out + i);
  }
  if (i < count) {
    StoreFirst(function(LoadFirst(in + i, count - i)...), out + i, count - i);
  }
}

// Folds `in` into one vector with step(state, x). `neutral` is an x that leaves
// the state alone, and merge(a, b) joins two states.
template <typename Step, typename Merge>
HWY_INLINE Vector Fold(const float* in, int64_t count, Vector start,
                       float neutral, Step step, Merge merge) {
  Vector even = start;
  Vector odd = start;
  int64_t i = 0;
  for (; i + 2 * kLanes <= count; i += 2 * kLanes) {
    even = step(even, Load(in + i));
    odd = step(odd, Load(in + i + kLanes));
  }
  if (i + kLanes <= count) {
    even = step(even, Load(in + i));
    i += kLanes;
  }
  if (i < count) odd = step(odd, LoadFirst(in + i, count - i, neutral));
  return merge(even, odd);
}

HWY_INLINE float SumOf(Vector x) {
  return hn::GetLane(hn::SumOfLanes(Tag(), x));
}

// No lane may be NaN.
HWY_INLINE float LargestOf(Vector x) {
  // Highway's emulation would give the lowest finite number.
  if (kIsa == Isa::kPortable && hn::AllTrue(Tag(), x == Splat(-kInfinity))) {
    return -kInfinity;
  }
  return hn::GetLane(hn::MaxOfLanes(Tag(), x));
}

// Unlike Highway's, these give NaN if either operand is NaN.
HWY_INLINE Vector Larger(Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_mask_max_ps(b.raw, (b == b).raw, b.raw, a.raw)};
#elif HWY_TARGET == HWY_NEON
  return Vector(vmaxq_f32(a.raw, b.raw));
#else
  return hn::IfThenElse(hn::Or(a < b, hn::IsNaN(b)), b, a);
#endif
}
HWY_INLINE Vector Smaller(Vector a, Vector b) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_mask_min_ps(b.raw, (b == b).raw, b.raw, a.raw)};
#elif HWY_TARGET == HWY_NEON
  return Vector(vminq_f32(a.raw, b.raw));
#else
  return hn::IfThenElse(hn::Or(b < a, hn::IsNaN(b)), b, a);
#endif
}

// These keep a NaN in `x`. The bounds are numbers. On NaN, x86 gives the second
// operand.
inline constexpr bool kIsX86 = kIsa == Isa::kAvx512 || kIsa == Isa::kAvx2;
HWY_INLINE Vector AtLeast(Vector x, Vector min) {
  return kIsX86 ? hn::Max(min, x) : Larger(x, min);
}
HWY_INLINE Vector AtMost(Vector x, Vector max) {
  return kIsX86 ? hn::Min(max, x) : Smaller(x, max);
}
HWY_INLINE Vector Clamp(Vector x, Vector min, Vector max) {
  return AtMost(AtLeast(x, min), max);
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_VECTORS_INL_H_
