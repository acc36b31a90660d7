// Functions of float64, and those of float32 that share their code.
#include <algorithm>
#include <cmath>
#include <cstdint>
#include <limits>
#include <numbers>
#include <string_view>

#include "engine/cpu/sweep/vector_function.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/wide_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/contrib/math/math-inl.h>
#include "engine/cpu/simd/typed-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

using WideTag = TagOf<double>;
using Wide = VectorOf<double>;
using Limits = std::numeric_limits<double>;

HWY_INLINE Wide SplatWide(double x) { return hn::Set(WideTag(), x); }
HWY_INLINE hn::Mask<WideTag> IsWithin(Wide x, double min, double max) {
  return hn::And(SplatWide(min) <= x, x <= SplatWide(max));
}

// Picks the overload of a function of the C library.
using Scalar = double (*)(double);

// Highway's functions have limited ranges. The C library does the rest.
Wide Exp(Wide x) {
  const auto vanishes = x < SplatWide(-746);
  const auto is_moderate = IsWithin(x, -700, 700);
  const Wide y = hn::Exp(WideTag(), hn::IfThenElseZero(is_moderate, x));
  return OrElse<Scalar{std::exp}>(hn::Or(vanishes, is_moderate),
                                  hn::IfThenZeroElse(vanishes, y), x);
}
Wide Log(Wide x) {
  return OrElse<Scalar{std::log}>(IsWithin(x, Limits::min(), Limits::max()),
                                  hn::Log(WideTag(), x), x);
}
Wide Tanh(Wide x) {
  const Wide limited = hn::Min(hn::Abs(x), SplatWide(20));
  const Wide y = hn::CopySign(hn::Tanh(WideTag(), limited), x);
  return hn::IfThenElse(hn::IsNaN(x), x, y);
}
Wide Sin(Wide x) {
  const auto valid = IsWithin(x, -39000, 39000);
  return OrElse<Scalar{std::sin}>(
      valid, hn::Sin(WideTag(), hn::IfThenElseZero(valid, x)), x);
}
Wide Cos(Wide x) {
  const auto valid = IsWithin(x, -39000, 39000);
  return OrElse<Scalar{std::cos}>(
      valid, hn::Cos(WideTag(), hn::IfThenElseZero(valid, x)), x);
}

HWY_INLINE Wide Sigmoid(Wide x) {
  return SplatWide(1) / (SplatWide(1) + Exp(hn::Neg(x)));
}
HWY_INLINE Wide Clip(Wide x, Wide min, Wide max) {
  return SmallerOf(LargerOf(x, min), max);
}
HWY_INLINE Wide HardSigmoid(Wide x, Wide slope, Wide offset) {
  return Clip(hn::MulAdd(x, slope, offset), SplatWide(0), SplatWide(1));
}
HWY_INLINE Wide GeluTanh(Wide x) {
  constexpr double kScale = 2 * 0.7978845608028654;
  return x * Sigmoid(SplatWide(kScale) * (x + SplatWide(0.044715) * x * x * x));
}
HWY_INLINE Wide Sign(Wide x) {
  return hn::IfThenElse(SplatWide(0) < hn::Abs(x),
                        hn::CopySign(SplatWide(1), x), x);
}

// Defines the VectorFunction Map<Name> from an expression of the operands x and
// y and the parameters p and q.
#define GE_MAP(Name, arguments, expression, ...)                               \
  void Map##Name(const VectorOperands& in, const VectorParameters& parameters, \
                 int64_t count, void* out) {                                   \
    [[maybe_unused]] const Wide p = SplatWide(parameters[0]);                  \
    [[maybe_unused]] const Wide q = SplatWide(parameters[1]);                  \
    MapAs<double>([&] arguments HWY_ATTR { return expression; }, count,        \
                  static_cast<double*>(out), __VA_ARGS__);                     \
  }
#define GE_OPERAND(index) static_cast<const double*>(in[index])
#define GE_UNARY(Name, expression) \
  GE_MAP(Name, (Wide x), expression, GE_OPERAND(0))
#define GE_BINARY(Name, expression) \
  GE_MAP(Name, (Wide x, Wide y), expression, GE_OPERAND(0), GE_OPERAND(1))

// clang-format off
GE_BINARY(Add, x + y)
GE_BINARY(Sub, x - y)
GE_BINARY(Mul, x * y)
GE_BINARY(Div, x / y)
GE_BINARY(Min, SmallerOf(x, y))
GE_BINARY(Max, LargerOf(x, y))
GE_UNARY(Neg, hn::Neg(x))
GE_UNARY(Abs, hn::Abs(x))
GE_UNARY(Sign, Sign(x))
GE_UNARY(Sqrt, hn::Sqrt(x))
GE_UNARY(Ceil, hn::Ceil(x))
GE_UNARY(Floor, hn::Floor(x))
GE_UNARY(Round, hn::Round(x))
GE_UNARY(Exp, Exp(x))
GE_UNARY(Log, Log(x))
GE_UNARY(Sin, Sin(x))
GE_UNARY(Cos, Cos(x))
GE_UNARY(Tanh, Tanh(x))
GE_UNARY(Sigmoid, Sigmoid(x))
GE_UNARY(Silu, x * Sigmoid(x))
GE_UNARY(GeluTanh, GeluTanh(x))
GE_UNARY(Relu, hn::IfThenZeroElse(x < SplatWide(0), x))
GE_UNARY(LeakyRelu, hn::IfThenElse(x < SplatWide(0), x * p, x))
GE_UNARY(Clip, Clip(x, p, q))
GE_UNARY(HardSigmoid, HardSigmoid(x, p, q))
GE_UNARY(HardSwish, x * HardSigmoid(x, SplatWide(1.0 / 6), SplatWide(0.5)))
// clang-format on
#undef GE_BINARY
#undef GE_UNARY
#undef GE_OPERAND
#undef GE_MAP

// Ops that are rare in float64 go to the C library one element at a time.
template <Scalar kFunction>
void MapEach(const VectorOperands& in, const VectorParameters& /*parameters*/,
             int64_t count, void* out) {
  const auto* x = static_cast<const double*>(in[0]);
  std::transform(x, x + count, static_cast<double*>(out), kFunction);
}
template <typename T>
void MapPow(const VectorOperands& in, const VectorParameters& /*parameters*/,
            int64_t count, void* out) {
  const auto* x = static_cast<const T*>(in[0]);
  std::transform(x, x + count, static_cast<const T*>(in[1]),
                 static_cast<T*>(out), [](T a, T b) { return std::pow(a, b); });
}
double Softplus(double x) {
  return std::max(x, 0.0) + std::log1p(std::exp(-std::abs(x)));
}
double Gelu(double x) { return 0.5 * x * std::erfc(-x / std::numbers::sqrt2); }

// A power magnifies the error of its logarithm, so float32 takes it in float64.
HWY_INLINE Wide PowOfFloats(Wide x, Wide y) {
  const WideTag d;
  const Wide size = hn::Abs(x);
  const Wide log =
      hn::IfThenElse(x == SplatWide(0), SplatWide(-1e100), hn::Log(d, size));
  // Past these bounds, float32 has only 0 and infinity.
  const Wide power =
      hn::Exp(d, hn::Min(hn::Max(y * log, SplatWide(-200)), SplatWide(200)));
  const Wide half = y * SplatWide(0.5);
  const auto is_whole = hn::Round(y) == y;
  const auto is_odd = hn::AndNot(hn::Round(half) == half, is_whole);
  const Wide result = hn::IfThenElse(
      hn::AndNot(is_whole, x < SplatWide(0)), SplatWide(Limits::quiet_NaN()),
      hn::IfThenElse(is_odd, hn::CopySign(power, x), power));
  return OrElse(size + hn::Abs(y) < SplatWide(Limits::infinity()), result,
                std::pow, x, y);
}
void MapPowOfFloats(const VectorOperands& in,
                    const VectorParameters& /*parameters*/, int64_t count,
                    void* out) {
  using Floats = hn::Rebind<float, WideTag>;
  const auto power = [](hn::Vec<Floats> x, hn::Vec<Floats> y) HWY_ATTR {
    return hn::DemoteTo(Floats(), PowOfFloats(hn::PromoteTo(WideTag(), x),
                                              hn::PromoteTo(WideTag(), y)));
  };
  MapAs<double>(power, count, static_cast<float*>(out),
                static_cast<const float*>(in[0]),
                static_cast<const float*>(in[1]));
}

// While the quotient is a small whole number, a fused multiplication gives the
// exact remainder. It is negative if the quotient was rounded up.
template <typename T>
HWY_INLINE VectorOf<T> Remainder(VectorOf<T> a, VectorOf<T> b) {
  const TagOf<T> d;
  const T largest = HWY_NATIVE_FMA ? 1 / std::numeric_limits<T>::epsilon() : 0;
  const auto divisor = hn::Abs(b);
  const auto quotient = hn::Floor(hn::Abs(a) / divisor);
  const auto rest = hn::NegMulAdd(quotient, divisor, hn::Abs(a));
  const auto size = rest + hn::IfThenElseZero(rest < hn::Zero(d), divisor);
  return OrElse(hn::And(quotient < hn::Set(d, largest), hn::IsFinite(b)),
                hn::CopySign(size, a), std::fmod, a, b);
}
template <typename T, bool kTruncates>
void MapMod(const VectorOperands& in, const VectorParameters& /*parameters*/,
            int64_t count, void* out) {
  const auto mod = [](VectorOf<T> a, VectorOf<T> b) HWY_ATTR {
    const auto zero = hn::Zero(TagOf<T>());
    const auto rest = Remainder<T>(a, b);
    const auto moves = hn::AndNot(rest == zero, hn::Xor(zero < rest, zero < b));
    return kTruncates ? rest : hn::IfThenElse(moves, rest + b, rest);
  };
  MapAs<T>(mod, count, static_cast<T*>(out), static_cast<const T*>(in[0]),
           static_cast<const T*>(in[1]));
}

VectorFunction FindWide(std::string_view name, DataType type) {
  if (type == DT_FLOAT) {
    // Highway's portable conversion to float32 never gives infinity.
    return FindNamed(
        name, {{"Mod", MapMod<float, false>},
               {"Pow", kIsa == Isa::kPortable ? MapPow<float> : MapPowOfFloats},
               {"Remainder", MapMod<float, true>}});
  }
  if (type != DT_DOUBLE) return nullptr;
  // clang-format off
  return FindNamed(name, {
      {"Abs", MapAbs}, {"Acos", MapEach<std::acos>},
      {"Acosh", MapEach<std::acosh>}, {"Add", MapAdd},
      {"Asin", MapEach<std::asin>}, {"Asinh", MapEach<std::asinh>},
      {"Atan", MapEach<std::atan>}, {"Atanh", MapEach<std::atanh>},
      {"Ceil", MapCeil}, {"Clip", MapClip},
      {"Cos", MapCos}, {"Cosh", MapEach<std::cosh>},
      {"Div", MapDiv}, {"Erf", MapEach<std::erf>},
      {"Exp", MapExp}, {"Floor", MapFloor},
      {"Gelu", MapEach<Gelu>}, {"GeluTanh", MapGeluTanh},
      {"HardSigmoid", MapHardSigmoid}, {"HardSwish", MapHardSwish},
      {"LeakyRelu", MapLeakyRelu}, {"Log", MapLog},
      {"Max", MapMax}, {"Min", MapMin},
      {"Mod", MapMod<double, false>}, {"Mul", MapMul},
      {"Neg", MapNeg}, {"Pow", MapPow<double>},
      {"Relu", MapRelu}, {"Remainder", MapMod<double, true>},
      {"Round", MapRound}, {"Sigmoid", MapSigmoid},
      {"Sign", MapSign}, {"Silu", MapSilu},
      {"Sin", MapSin}, {"Sinh", MapEach<std::sinh>},
      {"Softplus", MapEach<Softplus>}, {"Sqrt", MapSqrt},
      {"Sub", MapSub}, {"Tan", MapEach<std::tan>},
      {"Tanh", MapTanh},
  });
  // clang-format on
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

VectorFunction FindWideFunction(Isa isa, std::string_view name, DataType type) {
  return GE_SIMD_SELECT(isa, FindWide)(name, type);
}

}  // namespace ge::cpu
#endif
