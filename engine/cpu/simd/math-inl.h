// Transcendental functions of vectors, right for infinities and NaN. The
// polynomials are minimax fits. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_MATH_INL_H_) == defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_MATH_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_MATH_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_MATH_INL_H_
#endif

#include <numbers>

#include "engine/cpu/simd/vectors-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

// c0 + c1 x + c2 x^2 + ...
template <typename... Floats>
HWY_INLINE Vector Polynomial(Vector x, float c0, Floats... higher) {
  if constexpr (sizeof...(higher) == 0) {
    return Splat(c0);
  } else {
    return hn::MulAdd(Polynomial(x, higher...), x, Splat(c0));
  }
}

// x 2^n, for whole n from -126 to 128.
HWY_INLINE Vector ScaleByPowerOfTwo(Vector x, Vector n) {
#if HWY_TARGET == HWY_AVX3
  return Vector{_mm512_scalef_ps(x.raw, n.raw)};
#else
  const hn::RebindToSigned<Tag> integers;
  // Adding 2^23 leaves the integer in the low bits. Unlike a conversion, that
  // is defined for NaN too.
  const auto half =
      hn::ShiftLeft<23>(hn::BitCast(integers, n + Splat(0x1p23F + 126)));
  return (x + x) * hn::BitCast(Tag(), half);
#endif
}

// e^x 2^shift, which must be a normal number.
HWY_INLINE Vector ScaledExp(Vector x, auto... shift) {
  const Vector n = hn::Round(x * Splat(std::numbers::log2e_v<float>));
  // ln 2 in two parts, the first short enough for its multiples to be exact.
  Vector r = hn::MulAdd(n, Splat(-0.693359375F), x);
  r = hn::MulAdd(n, Splat(2.12194440e-4F), r);
  const Vector power = Polynomial(r, 1.0F, 0.999999707F, 0.499991493F,
                                  0.166676363F, 0.0418979638F, 0.00829032885F);
  return ScaleByPowerOfTwo(power, (n + ... + shift));
}

// Below this, e^x is under 3e-38, close to the subnormal numbers.
inline constexpr float kSmallExponent = -86.5F;

// For x up to 88.7, and a result that is added to 1 or more: it is 0 below
// kSmallExponent.
HWY_INLINE Vector QuickExp(Vector x) {
  return hn::IfThenZeroElse(x < Splat(kSmallExponent), ScaledExp(x));
}

// For x up to 88.7. A small result is computed 2^64 times too large, and
// rounded by the last product. One that vanishes gets a factor of 0, since some
// processors are slow to underflow.
HWY_INLINE Vector ExpBelowOverflow(Vector x) {
  const auto is_small = x < Splat(kSmallExponent);
  if (hn::AllFalse(Tag(), is_small)) return ScaledExp(x);
  const Vector vanishing = Splat(-104);
  const Vector factor = hn::IfThenElse(
      is_small, hn::IfThenZeroElse(x < vanishing, Splat(0x1p-64F)), Splat(1));
  return factor * ScaledExp(AtLeast(x, vanishing),
                            hn::IfThenElseZero(is_small, Splat(64)));
}

// `power` is e^x where that is finite.
HWY_INLINE Vector OrInfinity(Vector x, Vector power) {
  return hn::IfThenElse(Splat(88.72283F) < x, Splat(kInfinity), power);
}

HWY_INLINE Vector Exp(Vector x) { return OrInfinity(x, ExpBelowOverflow(x)); }

HWY_INLINE Vector OnePlusExp(Vector x) {
  return Splat(1) + OrInfinity(x, QuickExp(x));
}

HWY_INLINE Vector Sigmoid(Vector x) {
  const Vector power = ExpBelowOverflow(hn::Neg(hn::Abs(x)));
  return hn::IfThenElse(x < Splat(0), power, Splat(1)) / (Splat(1) + power);
}

// A lane's result does not depend on the others.
HWY_INLINE Vector Silu(Vector x) {
  const auto is_moderate = hn::Abs(x) < Splat(-kSmallExponent);
  const Vector quotient = x / (Splat(1) + ScaledExp(hn::Neg(x)));
  if (hn::AllTrue(Tag(), is_moderate)) return quotient;
  return hn::IfThenElse(is_moderate, quotient, x * Sigmoid(x));
}

HWY_INLINE Vector Tanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector far = Splat(1) - Splat(2) / OnePlusExp(size + size);
  const Vector near =
      size * Polynomial(x * x, 1.0F, -0.333329574F, 0.133209403F,
                        -0.0526840348F, 0.0164585421F);
  return hn::CopySign(hn::IfThenElse(size < Splat(0.55F), near, far), x);
}

// The chance that a standard normal variable exceeds t >= 0, within 2e-7.
HWY_INLINE Vector NormalTail(Vector t) {
  const Vector log2 = Polynomial(
      t, -1.0F, -1.15111739F, -0.459081961F, -0.0529132166F, 0.00768295152F,
      -0.000606243069F, 7.10168756e-07F, 2.42592309e-06F);
  const Vector n = hn::Round(log2);
  const Vector power = Polynomial(log2 - n, 1.0F, 0.693146978F, 0.24022242F,
                                  0.0555073376F, 0.0096715206F, 0.00132647498F);
  return hn::IfThenZeroElse(Splat(6) < t, ScaleByPowerOfTwo(power, n));
}

HWY_INLINE Vector Gelu(Vector x) {
  const Vector tail = NormalTail(hn::Abs(x));
  return x * hn::IfThenElse(x < Splat(0), tail, Splat(1) - tail);
}

HWY_INLINE Vector Erf(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector tail = NormalTail(size * Splat(std::numbers::sqrt2_v<float>));
  const Vector far = hn::NegMulAdd(Splat(2), tail, Splat(1));
  const Vector near =
      size * Polynomial(x * x, 1.12837916F, -0.376125171F, 0.11281053F,
                        -0.0266496959F, 0.00451610455F);
  return hn::CopySign(hn::IfThenElse(size < Splat(0.6F), near, far), x);
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_MATH_INL_H_
