// Loads of 16-bit floats. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_HALVES_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_HALVES_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_HALVES_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_HALVES_INL_H_
#endif

#include <algorithm>
#include <array>
#include <cstdint>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

enum class Float16 : uint16_t {};
enum class Bfloat16 : uint16_t {};

HWY_INLINE auto LoadHalfBits(const void* from) {
  return hn::LoadU(hn::Rebind<uint16_t, Tag>(),
                   static_cast<const uint16_t*>(from));
}

HWY_INLINE Vector Load(const Bfloat16* from) {
  const hn::RebindToUnsigned<Tag> words;
  return hn::BitCast(
      Tag(), hn::ShiftLeft<16>(hn::PromoteTo(words, LoadHalfBits(from))));
}

HWY_INLINE Vector Load(const Float16* from) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_cvtph_ps(LoadHalfBits(from).raw)};
#elif HWY_TARGET == HWY_AVX2
  return Vector{_mm256_cvtph_ps(LoadHalfBits(from).raw)};
#elif HWY_TARGET == HWY_NEON
  return Vector(vcvt_f32_f16(vreinterpret_f16_u16(LoadHalfBits(from).raw)));
#else
  // Highway's emulation would turn infinities and NaN into numbers.
  const hn::RebindToSigned<Tag> words;
  const auto bits = hn::PromoteTo(words, LoadHalfBits(from));
  const auto size = hn::And(bits, hn::Set(words, 0x7FFF));
  const auto bias =
      hn::IfThenElse(size < hn::Set(words, 0x7C00), hn::Set(words, 112 << 23),
                     hn::Set(words, 224 << 23));
  const Vector magnitude =
      hn::IfThenElse(hn::RebindMask(Tag(), size < hn::Set(words, 0x400)),
                     hn::ConvertTo(Tag(), size) * Splat(0x1p-24F),
                     hn::BitCast(Tag(), hn::ShiftLeft<13>(size) + bias));
  return hn::CopySign(magnitude, hn::BitCast(Tag(), hn::ShiftLeft<16>(bits)));
#endif
}

// Touches only `count` elements, fewer than a vector has.
HWY_INLINE Vector LoadFirst(const Float16* from, int64_t count) {
  std::array<Float16, kLanes> lanes = {};
  std::copy_n(from, count, lanes.data());
  return Load(lanes.data());
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_HALVES_INL_H_
