#include "engine/cpu/sweep/elementwise_simd.h"

#include <cstdint>
#include <limits>
#include <string_view>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/elementwise_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/elementary-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE const float* AsFloats(const void* operand) {
  return static_cast<const float*>(operand);
}

HWY_INLINE Vector Sign(Vector x) {
  return hn::IfThenElse(Splat(0) < hn::Abs(x), hn::CopySign(Splat(1), x), x);
}
// Pow(x, 0.5), which differs from Sqrt(x) at -0 and at -inf.
HWY_INLINE Vector PowHalf(Vector x) {
  return hn::IfThenElse(x == Splat(-kInfinity), Splat(kInfinity),
                        hn::Abs(hn::Sqrt(x)));
}
HWY_INLINE Vector HardSigmoid(Vector x, Vector slope, Vector offset) {
  return Clamp(hn::MulAdd(x, slope, offset), Splat(0), Splat(1));
}
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr float kScale = 2 * 0.7978845608F;
  return x / OnePlusExp(x * Polynomial(x * x, -kScale, -kScale * 0.044715F));
}

// Defines the VectorFunction Map<Name> from an expression of the operands x and
// y and the parameters p and q.
#define GE_MAP(Name, arguments, expression, ...)                               \
  void Map##Name(const VectorOperands& in, const VectorParameters& parameters, \
                 int64_t count, void* out) {                                   \
    [[maybe_unused]] const Vector p =                                          \
        Splat(static_cast<float>(parameters[0]));                              \
    [[maybe_unused]] const Vector q =                                          \
        Splat(static_cast<float>(parameters[1]));                              \
    Map([&] arguments HWY_ATTR { return expression; }, count,                  \
        static_cast<float*>(out), __VA_ARGS__);                                \
  }
#define GE_UNARY(Name, expression) \
  GE_MAP(Name, (Vector x), expression, AsFloats(in[0]))
#define GE_BINARY(Name, expression)                               \
  GE_MAP(Name, (Vector x, Vector y), expression, AsFloats(in[0]), \
         AsFloats(in[1]))

// clang-format off
GE_BINARY(Add, x + y)
GE_BINARY(Sub, x - y)
GE_BINARY(Mul, x * y)
GE_BINARY(Div, x / y)
GE_BINARY(Min, Smaller(x, y))
GE_BINARY(Max, Larger(x, y))
GE_UNARY(Neg, hn::Neg(x))
GE_UNARY(Abs, hn::Abs(x))
GE_UNARY(Sqrt, hn::Sqrt(x))
GE_UNARY(Exp, Exp(x))
GE_UNARY(Erf, Erf(x))
GE_UNARY(Tanh, Tanh(x))
GE_UNARY(Sigmoid, Sigmoid(x))
GE_UNARY(Silu, Silu(x))
GE_UNARY(Gelu, Gelu(x))
GE_UNARY(GeluTanh, GeluTanh(x))
GE_UNARY(Relu, hn::IfThenZeroElse(x < Splat(0), x))
GE_UNARY(LeakyRelu, hn::IfThenElse(x < Splat(0), x * p, x))
GE_UNARY(Clip, Smaller(Larger(x, p), q))
GE_UNARY(HardSigmoid, HardSigmoid(x, p, q))
GE_UNARY(HardSwish, x * HardSigmoid(x, Splat(1.0F / 6), Splat(0.5F)))
GE_UNARY(Ceil, hn::Ceil(x))
GE_UNARY(Floor, hn::Floor(x))
GE_UNARY(Round, hn::Round(x))
GE_UNARY(Sign, Sign(x))
GE_UNARY(PowHalf, PowHalf(x))
GE_UNARY(Log, Log(x))
GE_UNARY(Softplus, Softplus(x))
GE_UNARY(Sin, Sin(x))
GE_UNARY(Cos, Cos(x))
GE_UNARY(Tan, Tan(x))
GE_UNARY(Asin, Asin(x))
GE_UNARY(Acos, Acos(x))
GE_UNARY(Atan, Atan(x))
GE_UNARY(Sinh, Sinh(x))
GE_UNARY(Cosh, Cosh(x))
GE_UNARY(Asinh, Asinh(x))
GE_UNARY(Acosh, Acosh(x))
GE_UNARY(Atanh, Atanh(x))
GE_UNARY(PowMinusHalf, Splat(1) / PowHalf(x))
// clang-format on
#undef GE_BINARY
#undef GE_UNARY
#undef GE_MAP

template <typename Byte>
int32_t ZeroPoint(const VectorOperands& in,
                  const VectorParameters& parameters) {
  return parameters[0] != 0 ? *static_cast<const Byte*>(in[2]) : 0;
}

template <typename Byte>
void Quantize(const VectorOperands& in, const VectorParameters& parameters,
              int64_t count, void* out) {
  using Limits = std::numeric_limits<Byte>;
  const int32_t zero = ZeroPoint<Byte>(in, parameters);
  const Vector scale = Splat(*AsFloats(in[1]));
  const Vector min = Splat(static_cast<float>(Limits::min() - zero));
  const Vector max = Splat(static_cast<float>(Limits::max() - zero));
  const hn::RebindToUnsigned<Tag> words;
  const auto offset = hn::Set(words, zero);
  const auto quantize = [&](Vector x) HWY_ATTR {
    const Vector q = x / scale;
    // NaN gives the least integer. On NaN, x86 gives the second operand.
    const Vector limited = hn::Min(
        kIsX86 ? hn::Max(q, min) : hn::IfThenElse(min < q, q, min), max);
    return hn::TruncateTo(
        hn::Rebind<uint8_t, Tag>(),
        hn::BitCast(words, limited + Splat(kRounder)) + offset);
  };
  MapAs<float>(quantize, count, static_cast<uint8_t*>(out), AsFloats(in[0]));
}

template <typename Byte>
void Dequantize(const VectorOperands& in, const VectorParameters& parameters,
                int64_t count, void* out) {
  const hn::RebindToSigned<Tag> integers;
  const auto zero = hn::Set(integers, ZeroPoint<Byte>(in, parameters));
  const Vector scale = Splat(*AsFloats(in[1]));
  const auto dequantize = [&](hn::Vec<hn::Rebind<Byte, Tag>> q) HWY_ATTR {
    return hn::ConvertTo(Tag(), hn::PromoteTo(integers, q) - zero) * scale;
  };
  MapAs<float>(dequantize, count, static_cast<float*>(out),
               static_cast<const Byte*>(in[0]));
}

// Runs the chain on kVectors vectors, starting at element `at`. `load` is given
// an address, and `store` a vector and its offset.
template <int kVectors>
HWY_INLINE void RunChainOnVectors(std::span<const ChainOp> chain,
                                  const void* const* arrays, const float* in,
                                  int64_t at, auto load, auto store) {
  Vector x[kVectors];
  GE_UNROLL for (int v = 0; v < kVectors; ++v) x[v] =
      load(in + at + v * kLanes);
  for (const ChainOp& chain_op : chain) {
    const auto apply_constant = [&](auto op) HWY_ATTR {
      const Vector y = Splat(chain_op.constant);
      GE_UNROLL for (Vector& each : x) each = op(each, y);
    };
    const auto apply = [&](auto op) HWY_ATTR {
      if (chain_op.operand < 0) return apply_constant(op);
      const float* y = AsFloats(arrays[chain_op.operand]) + at;
      GE_UNROLL for (int v = 0; v < kVectors; ++v) {
        x[v] = op(x[v], load(y + v * kLanes));
      }
    };
    // clang-format off
    switch (chain_op.kind) {
      case ChainOp::Kind::kAdd: apply([](Vector a, Vector b) HWY_ATTR { return a + b; }); break;
      case ChainOp::Kind::kSubtract: apply([](Vector a, Vector b) HWY_ATTR { return a - b; }); break;
      case ChainOp::Kind::kSubtractFrom: apply([](Vector a, Vector b) HWY_ATTR { return b - a; }); break;
      case ChainOp::Kind::kMultiply: apply([](Vector a, Vector b) HWY_ATTR { return a * b; }); break;
      case ChainOp::Kind::kMin: apply([](Vector a, Vector b) HWY_ATTR { return Smaller(a, b); }); break;
      case ChainOp::Kind::kMax: apply([](Vector a, Vector b) HWY_ATTR { return Larger(a, b); }); break;
      case ChainOp::Kind::kAtMost: apply_constant([](Vector a, Vector b) HWY_ATTR { return AtMost(a, b); }); break;
      case ChainOp::Kind::kAtLeast: apply_constant([](Vector a, Vector b) HWY_ATTR { return AtLeast(a, b); }); break;
    }
    // clang-format on
  }
  GE_UNROLL for (int v = 0; v < kVectors; ++v) store(x[v], at + v * kLanes);
}

HWY_FLATTEN void RunChain(std::span<const ChainOp> chain,
                          const void* const* arrays, const float* in,
                          int64_t count, float* out, bool streams) {
  // The distance is in floats, and comes to two pages of 4 KiB. The hardware
  // prefetcher stops at the end of a page, so it does not reach that far.
  constexpr int64_t kPrefetchDistance = 2048;
  // Values take half of the vector registers, which leaves room for operands.
  constexpr int kVectors = kIsa == Isa::kPortable ? 2 : kRegisters / 2;
  const auto load = [](const float* from) HWY_ATTR { return Load(from); };
  const auto store = [&](Vector x, int64_t at) HWY_ATTR { Store(x, out + at); };
  int64_t i = 0;
  for (; streams && i + kVectors / 2 * kLanes <= count;
       i += kVectors / 2 * kLanes) {
    RunChainOnVectors<kVectors / 2>(
        chain, arrays, in, i,
        [&](const float* from) HWY_ATTR {
          __builtin_prefetch(from + kPrefetchDistance);
          return Load(from);
        },
        [&](Vector x, int64_t at) HWY_ATTR { hn::Stream(x, Tag(), out + at); });
  }
  for (; i + kVectors * kLanes <= count; i += kVectors * kLanes) {
    RunChainOnVectors<kVectors>(chain, arrays, in, i, load, store);
  }
  for (; i + kLanes <= count; i += kLanes) {
    RunChainOnVectors<1>(chain, arrays, in, i, load, store);
  }
  if (i == count) return;
  RunChainOnVectors<1>(
      chain, arrays, in, i,
      [&](const float* from) HWY_ATTR { return LoadFirst(from, count - i); },
      [&](Vector x, int64_t at)
          HWY_ATTR { StoreFirst(x, out + at, count - i); });
}

VectorFunction Find(std::string_view name) {
  // clang-format off
  return FindNamed(name, {
      {"Abs", MapAbs}, {"Acos", MapAcos},
      {"Acosh", MapAcosh}, {"Add", MapAdd},
      {"Asin", MapAsin}, {"Asinh", MapAsinh},
      {"Atan", MapAtan}, {"Atanh", MapAtanh},
      {"Ceil", MapCeil}, {"Clip", MapClip},
      {"Cos", MapCos}, {"Cosh", MapCosh},
      {"Div", MapDiv}, {"Erf", MapErf},
      {"Exp", MapExp}, {"Floor", MapFloor},
      {"Gelu", MapGelu}, {"GeluTanh", MapGeluTanh},
      {"HardSigmoid", MapHardSigmoid}, {"HardSwish", MapHardSwish},
      {"LeakyRelu", MapLeakyRelu}, {"Log", MapLog},
      {"Max", MapMax}, {"Min", MapMin},
      {"Mul", MapMul}, {"Neg", MapNeg},
      {"PowHalf", MapPowHalf}, {"PowMinusHalf", MapPowMinusHalf},
      {"Relu", MapRelu}, {"Round", MapRound},
      {"Sigmoid", MapSigmoid}, {"Sign", MapSign},
      {"Silu", MapSilu}, {"Sin", MapSin},
      {"Sinh", MapSinh}, {"Softplus", MapSoftplus},
      {"Sqrt", MapSqrt}, {"Sub", MapSub},
      {"Tan", MapTan}, {"Tanh", MapTanh},
  });
  // clang-format on
}

VectorFunction FindForBytes(std::string_view name, bool is_signed) {
  return FindNamed(
      name,
      {{"Dequantize", is_signed ? Dequantize<int8_t> : Dequantize<uint8_t>},
       {"Quantize", is_signed ? Quantize<int8_t> : Quantize<uint8_t>}});
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

VectorFunction FindVectorFunction(Isa isa, std::string_view name) {
  return GE_SIMD_SELECT(isa, Find)(name);
}

VectorFunction FindQuantizer(Isa isa, std::string_view name, DataType type) {
  if (type != DT_INT8 && type != DT_UINT8) return nullptr;
  return GE_SIMD_SELECT(isa, FindForBytes)(name, type == DT_INT8);
}

ChainFunction ChainFunctionFor(Isa isa) {
  return GE_SIMD_SELECT(isa, RunChain);
}

}  // namespace ge::cpu
#endif
