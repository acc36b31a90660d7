// The instructions that kernels for Arm are built on. Included once per target.
//
// They are written out for two reasons. Intrinsics of an extension would need a
// target of their own for all the code around them. And GCC, which does not
// move loads across `asm volatile`, would otherwise load so early that it has
// to spill a tile.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_NEON_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_NEON_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_NEON_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_NEON_INL_H_
#endif

#include <cstdint>

#include "engine/cpu/simd/bytes-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

#if HWY_TARGET == HWY_NEON

// Lets the assembler take the instructions of an extension. GNU's wants a newer
// architecture for them. That holds for the rest of the file, so it must also
// cover all that an older -march lets the compiler use.
#if defined(__ARM_FEATURE_DOTPROD) || HWY_COMPILER_CLANG
#define GE_WITH(extension) ".arch_extension " #extension "\n\t"
#else
#define GE_WITH(extension) ".arch armv8.6-a+crypto+fp16+sve\n\t"
#endif

// Loads one word into the first lane, which takes no vector unit.
HWY_INLINE Vector LoadLane(const float* from) {
  Vector x;
  asm volatile("ldr %s0, %1" : "=w"(x.raw) : "m"(*from));
  return x;
}

// An instruction names its lane. Once the caller's loop is unrolled, only one
// branch is left. (A template would need a lambda for a loop, and GCC keeps
// the sums that one captures in memory.)
#define GE_IF_LANE(index, instruction)      \
  if (lane == (index)) {                    \
    asm volatile(instruction "[" #index "]" \
                 : "+w"(raw)                \
                 : "w"(a.raw), "w"(b.raw)); \
  }
#define GE_BY_LANE(instruction) \
  auto raw = sum.raw;           \
  GE_IF_LANE(0, instruction)    \
  GE_IF_LANE(1, instruction)    \
  GE_IF_LANE(2, instruction) GE_IF_LANE(3, instruction) sum.raw = raw

// Adds `b` times one lane of `a`.
HWY_INLINE void AddLaneProduct(Vector a, int lane, Vector b, Vector& sum) {
  GE_BY_LANE("fmla %0.4s, %2.4s, %1.s");
}

// Adds the dot product of each word of `b` with one word of `a`. Words hold two
// bfloat16 here, and four signed bytes in the next function.
HWY_INLINE void AddLaneDot(Vector a, int lane, Vector b, Vector& sum) {
  GE_BY_LANE(GE_WITH(bf16) "bfdot %0.4s, %2.8h, %1.2h");
}
HWY_INLINE void AddLaneDot(Integers a, int lane, Integers b, Integers& sum) {
  GE_BY_LANE(GE_WITH(dotprod) "sdot %0.4s, %2.16b, %1.4b");
}

#undef GE_BY_LANE
#undef GE_IF_LANE

// Adds to each lane the four products of its signed bytes in `a` and `b`.
HWY_INLINE Integers AddSignedByteProducts(Integers sum, Integers a,
                                          Integers b) {
  asm(GE_WITH(dotprod) "sdot %0.4s, %1.16b, %2.16b"
      : "+w"(sum.raw)
      : "w"(a.raw), "w"(b.raw));
  return sum;
}

// `a` has two rows of eight signed bytes, and `b` two such columns. Their
// product is added to the 2 by 2 matrix `sum`.
HWY_INLINE void AddMatrixProduct(Integers a, Integers b, Integers& sum) {
  asm volatile(GE_WITH(i8mm) "smmla %0.4s, %1.16b, %2.16b"
               : "+w"(sum.raw)
               : "w"(a.raw), "w"(b.raw));
}

// Does without any extension. The products of the signed bytes of each word are
// added to two neighbouring lanes of `sums`, which JoinPairs() then adds up.
HWY_INLINE void AddLongProducts(Integers a, Integers b, Integers (&sums)[2]) {
  int32x4_t low = sums[0].raw;
  int32x4_t high = sums[1].raw;
  int16x8_t products;
  asm volatile(
      "smull %2.8h, %3.8b, %4.8b\n\tsadalp %0.4s, %2.8h\n\t"
      "smull2 %2.8h, %3.16b, %4.16b\n\tsadalp %1.4s, %2.8h"
      : "+&w"(low), "+&w"(high), "=&w"(products)
      : "w"(a.raw), "w"(b.raw));
  sums[0].raw = low;
  sums[1].raw = high;
}
HWY_INLINE Integers JoinPairs(const Integers (&sums)[2]) {
  return Integers(vpaddq_s32(sums[0].raw, sums[1].raw));
}

// Alternates between the lanes of `x` and `y`, each as wide as `Lane`. It gives
// the first half of them, or else the second.
template <typename Lane, typename V>
HWY_INLINE V Zip(V x, V y, int half) {
  const hn::Repartition<Lane, Tag> d;
  const auto first = hn::BitCast(d, x);
  const auto second = hn::BitCast(d, y);
  return hn::BitCast(hn::DFromV<V>(),
                     half == 0 ? hn::InterleaveLower(d, first, second)
                               : hn::InterleaveUpper(d, first, second));
}

// Turns two rows of four numbers into two 2 by 2 matrices, and back.
template <typename V>
HWY_INLINE void SwapRowsAndSquares(V& first, V& second) {
  const V left = Zip<uint64_t>(first, second, 0);
  second = Zip<uint64_t>(first, second, 1);
  first = left;
}

#endif

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_NEON_INL_H_
