// Vectors of bytes, and of their sums. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_BYTES_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_BYTES_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_BYTES_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_BYTES_INL_H_
#endif

#include <cstdint>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

using IntegerTag = hn::RebindToSigned<Tag>;
using Integers = hn::Vec<IntegerTag>;
using ByteTag = hn::Repartition<uint8_t, Tag>;
using Bytes = hn::Vec<ByteTag>;
// One byte for each lane, such as a pixel of a channel block.
using LaneByteTag = hn::Rebind<uint8_t, Tag>;

inline constexpr int64_t kVectorBytes = 4 * kLanes;

HWY_INLINE Integers AsIntegers(auto x) { return hn::BitCast(IntegerTag(), x); }
HWY_INLINE Integers SplatInteger(int32_t x) { return hn::Set(IntegerTag(), x); }
HWY_INLINE Integers Load(const int32_t* from) {
  return hn::LoadU(IntegerTag(), from);
}
HWY_INLINE void Store(Integers x, int32_t* to) {
  hn::StoreU(x, IntegerTag(), to);
}
// Reads one byte for each lane.
HWY_INLINE Integers LoadWidened(const uint8_t* from) {
  return hn::PromoteTo(IntegerTag(), hn::LoadU(LaneByteTag(), from));
}

#if HWY_TARGET == HWY_AVX3 || HWY_TARGET == HWY_AVX2

// Adds to each lane the four products of its unsigned bytes in `a` and its
// signed ones in `b`. It needs VNNI, and is written out because the intrinsic
// would need a target of its own.
HWY_INLINE Integers AddByteProducts(Integers sum, Integers a, Integers b) {
#if HWY_TARGET == HWY_AVX3
  asm("vpdpbusd %2, %1, %0" : "+v"(sum.raw) : "v"(a.raw), "v"(b.raw));
#else
  asm("%{vex%} vpdpbusd %2, %1, %0" : "+x"(sum.raw) : "x"(a.raw), "x"(b.raw));
#endif
  return sum;
}

// Adds to each lane the two products of its int16 halves in `a` and `b`. It is
// written out so that the compiler keeps each sum in one register.
HWY_INLINE Integers AddHalfProducts(Integers sum, Integers a, Integers b) {
  Integers products;
  asm("vpmaddwd %3, %2, %1\n\tvpaddd %1, %0, %0"
      : "+v"(sum.raw), "=&v"(products.raw)
      : "v"(a.raw), "v"(b.raw));
  return sum;
}

#elif HWY_TARGET == HWY_NEON

HWY_INLINE Integers AddHalfProducts(Integers sum, Integers a, Integers b) {
  const int16x8_t x = vreinterpretq_s16_s32(a.raw);
  const int16x8_t y = vreinterpretq_s16_s32(b.raw);
  return sum + Integers(vpaddq_s32(vmull_s16(vget_low_s16(x), vget_low_s16(y)),
                                   vmull_high_s16(x, y)));
}

#else

HWY_INLINE Integers AddHalfProducts(Integers sum, Integers a, Integers b) {
  const auto low = [](Integers x) HWY_ATTR {
    return hn::ShiftRight<16>(hn::ShiftLeft<16>(x));
  };
  return sum + low(a) * low(b) + hn::ShiftRight<16>(a) * hn::ShiftRight<16>(b);
}

#endif

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_BYTES_INL_H_
