// Logarithms, and circular and hyperbolic functions, with a relative error
// below 1e-6. The polynomials are minimax fits. Included once per target.
#if defined(GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTARY_INL_H_) == \
    defined(HWY_TARGET_TOGGLE)
#ifdef GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTARY_INL_H_
#undef GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTARY_INL_H_
#else
#define GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTARY_INL_H_
#endif

#include <cmath>
#include <limits>
#include <numbers>

#include "engine/cpu/simd/math-inl.h"
#include "engine/cpu/simd/typed-inl.h"

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {

inline constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();
inline constexpr float kHalfPi = std::numbers::pi_v<float> / 2;

// log(x 2^shift), for a positive normal x. It splits x into a power of two and
// a factor between 2/3 and 4/3.
HWY_INLINE Vector ScaledLog(Vector x, auto... shift) {
  const hn::RebindToSigned<Tag> integers;
  const auto bits = hn::BitCast(integers, x);
  const auto exponent =
      hn::ShiftRight<23>(bits - hn::BitCast(integers, Splat(2.0F / 3)));
  const Vector f =
      hn::BitCast(Tag(), bits - hn::ShiftLeft<23>(exponent)) - Splat(1);
  const Vector higher =
      Polynomial(f, -0.499999361F, 0.333331982F, -0.250078191F, 0.200111675F,
                 -0.164159571F, 0.139958281F, -0.153885585F, 0.140262509F);
  return hn::MulAdd((hn::ConvertTo(Tag(), exponent) + ... + shift),
                    Splat(std::numbers::ln2_v<float>),
                    hn::MulAdd(higher, f * f, f));
}

HWY_INLINE Vector Log(Vector x) {
  const auto is_tiny = x < Splat(std::numeric_limits<float>::min());
  const auto is_finite = x < Splat(kInfinity);
  if (hn::AllTrue(Tag(), hn::AndNot(is_tiny, is_finite))) return ScaledLog(x);
  Vector y = ScaledLog(hn::IfThenElse(is_tiny, x * Splat(0x1p23F), x),
                       hn::IfThenElseZero(is_tiny, Splat(-23)));
  y = hn::IfThenElse(is_finite, y, x);
  y = hn::IfThenElse(x == Splat(0), Splat(-kInfinity), y);
  return hn::IfThenElse(x < Splat(0), Splat(kNaN), y);
}

// log(1 + x), for x >= 0. The quotient puts back what the sum rounds away.
HWY_INLINE Vector LogOfOnePlus(Vector x) {
  const Vector sum = x + Splat(1);
  const Vector y = ScaledLog(sum) + (x - (sum - Splat(1))) / sum;
  return hn::IfThenElse(x < Splat(kInfinity), y, x);
}

HWY_INLINE Vector Softplus(Vector x) {
  const Vector t = ExpBelowOverflow(hn::Neg(hn::Abs(x)));
  const Vector ratio = Polynomial(
      t, 1.0F, -0.499996479F, 0.33321322F, -0.248571582F, 0.191536332F,
      -0.137537556F, 0.0792039822F, -0.0300654513F, 0.00536473906F);
  return hn::MulAdd(t, ratio, AtLeast(x, Splat(0)));
}

// Up to here, three parts of pi reduce an angle without a loss of precision.
// That takes fused multiplications.
inline constexpr float kLargestAngle = HWY_NATIVE_FMA ? 0x1p22F : 1;

// Adding this leaves the nearest whole number in the low bits.
inline constexpr float kRounder = 0x1.8p23F;

// sin(x - turns * pi), negated where the lowest bit of `parity` is set. The
// difference must be below 1.8.
HWY_INLINE Vector ReducedSin(Vector x, Vector turns, Vector parity) {
  Vector r = hn::NegMulAdd(turns, Splat(0x1.921fb6p+1F), x);
  r = hn::NegMulAdd(turns, Splat(-0x1.777a5cp-24F), r);
  r = hn::NegMulAdd(turns, Splat(-0x1.ee59dap-49F), r);
  const Vector y = r * Polynomial(r * r, 1.0F, -0.166666448F, 0.00833271813F,
                                  -0.00019786339F, 2.5589776e-06F);
  const auto sign =
      hn::ShiftLeft<31>(hn::BitCast(hn::RebindToUnsigned<Tag>(), parity));
  return hn::Xor(y, hn::BitCast(Tag(), sign));
}

// These two are right up to kLargestAngle.
HWY_INLINE Vector QuickSin(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector n =
      hn::MulAdd(size, Splat(std::numbers::inv_pi_v<float>), Splat(kRounder));
  return hn::Xor(ReducedSin(size, n - Splat(kRounder), n), hn::Xor(x, size));
}
HWY_INLINE Vector QuickCos(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector n =
      hn::MulAdd(size, Splat(std::numbers::inv_pi_v<float>), Splat(0.5F)) +
      Splat(kRounder);
  return ReducedSin(size, n - Splat(kRounder) - Splat(0.5F), n);
}

HWY_INLINE hn::Mask<Tag> IsReducible(Vector x) {
  return hn::Not(Splat(kLargestAngle) < hn::Abs(x));
}
HWY_INLINE Vector Sin(Vector x) {
  return OrElse<sinf>(IsReducible(x), QuickSin(x), x);
}
HWY_INLINE Vector Cos(Vector x) {
  return OrElse<cosf>(IsReducible(x), QuickCos(x), x);
}
HWY_INLINE Vector Tan(Vector x) {
  return OrElse<tanf>(IsReducible(x), QuickSin(x) / QuickCos(x), x);
}

HWY_INLINE Vector Atan(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector t = AtMost(size, Splat(1)) / AtLeast(size, Splat(1));
  const Vector y = t * Polynomial(t * t, 1.0F, -0.333323915F, 0.199742128F,
                                  -0.140413195F, 0.0996844883F, -0.0602027697F,
                                  0.0247337992F, -0.00482245839F);
  return hn::CopySign(hn::IfThenElse(Splat(1) < size, Splat(kHalfPi) - y, y),
                      x);
}

// asin(size) up to 1/2, and acos(size) / 2 above.
HWY_INLINE Vector ReducedAsin(Vector size) {
  const auto is_far = Splat(0.5F) < size;
  const Vector square = hn::IfThenElse(
      is_far, hn::NegMulAdd(size, Splat(0.5F), Splat(0.5F)), size * size);
  return hn::IfThenElse(is_far, hn::Sqrt(square), size) *
         Polynomial(square, 1.0F, 0.166655632F, 0.0754093573F, 0.0400071788F,
                    0.0500108595F);
}
HWY_INLINE Vector Asin(Vector x) {
  const Vector y = ReducedAsin(hn::Abs(x));
  const Vector far = hn::NegMulAdd(Splat(2), y, Splat(kHalfPi));
  return hn::CopySign(hn::IfThenElse(Splat(0.5F) < hn::Abs(x), far, y), x);
}
HWY_INLINE Vector Acos(Vector x) {
  const Vector y = hn::CopySign(ReducedAsin(hn::Abs(x)), x);
  const Vector far =
      y + y + hn::IfThenElseZero(x < Splat(0), Splat(2 * kHalfPi));
  return hn::IfThenElse(Splat(0.5F) < hn::Abs(x), far, Splat(kHalfPi) - y);
}

// (e^size + sign * e^-size) / 2
HWY_INLINE Vector MeanOfPowers(Vector size, float sign) {
  const Vector half = ScaledExp(size, Splat(-1));
  const Vector y = half + Splat(sign / 4) / AtMost(half, Splat(1e30F));
  return hn::IfThenElse(Splat(89.415985F) < size, Splat(kInfinity), y);
}
HWY_INLINE Vector Cosh(Vector x) { return MeanOfPowers(hn::Abs(x), 1); }
HWY_INLINE Vector Sinh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector near = size * Polynomial(x * x, 1.0F, 0.166667182F,
                                        0.0083302114F, 0.00020377406F);
  return hn::CopySign(
      hn::IfThenElse(size < Splat(1), near, MeanOfPowers(size, -1)), x);
}

// log(1 + excess), where that sum tends to 2 x. For a large x, the square in
// `excess` may have overflowed.
HWY_INLINE Vector InverseHyperbolic(Vector x, Vector excess) {
  const auto is_large = Splat(1e9F) < x;
  return LogOfOnePlus(hn::IfThenElse(is_large, x, excess)) +
         hn::IfThenElseZero(is_large, Splat(std::numbers::ln2_v<float>));
}
HWY_INLINE Vector Asinh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector root = hn::Sqrt(hn::MulAdd(x, x, Splat(1)));
  return hn::CopySign(InverseHyperbolic(size, size + x * x / (root + Splat(1))),
                      x);
}
HWY_INLINE Vector Acosh(Vector x) {
  const Vector t = x - Splat(1);
  const Vector y = InverseHyperbolic(x, t + hn::Sqrt(t * (x + Splat(1))));
  return hn::IfThenElse(x < Splat(1), Splat(kNaN), y);
}
HWY_INLINE Vector Atanh(Vector x) {
  const Vector size = hn::Abs(x);
  const Vector y =
      Splat(0.5F) * LogOfOnePlus((size + size) / (Splat(1) - size));
  return hn::IfThenElse(Splat(1) < size, Splat(kNaN), hn::CopySign(y, x));
}

}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_ELEMENTARY_INL_H_
