#include "engine/cpu/sweep/elementwise_simd.h"

#include <algorithm>
#include <array>
#include <cmath>
#include <string_view>

#include "formats/cast.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/elementwise_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/math-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

HWY_INLINE Vector AsNumber(hn::Mask<Tag> truth) {
  return hn::IfThenElseZero(truth, Splat(1));
}
HWY_INLINE Vector HardSigmoid(Vector x, Vector slope, Vector offset) {
  return Clamp(hn::MulAdd(x, slope, offset), Splat(0), Splat(1));
}
// Clamps `x`, and turns NaN into `min`.
HWY_INLINE Vector Saturate(Vector x, Vector min, Vector max) {
  return hn::IfThenElse(min < x, hn::Min(x, max), min) + Splat(0);
}
HWY_INLINE Vector GeluTanh(Vector x) {
  constexpr float kScale = 2 * 0.7978845608F;
  return x / OnePlusExp(x * Polynomial(x * x, -kScale, -kScale * 0.044715F));
}

// Defines the VectorFunction Map<Name> from an expression of the operands x, y
// and z and the parameters p and q.
#define GE_MAP(Name, arguments, expression, ...)                               \
  void Map##Name(const VectorOperands& in, const VectorParameters& parameters, \
                 int64_t count, float* out) {                                  \
    [[maybe_unused]] const Vector p = Splat(parameters[0]);                    \
    [[maybe_unused]] const Vector q = Splat(parameters[1]);                    \
    Map([&] arguments HWY_ATTR { return expression; }, count, out,             \
        __VA_ARGS__);                                                          \
  }
#define GE_UNARY(Name, expression) GE_MAP(Name, (Vector x), expression, in[0])
#define GE_BINARY(Name, expression) \
  GE_MAP(Name, (Vector x, Vector y), expression, in[0], in[1])

// clang-format off
GE_BINARY(Add, x + y)
GE_BINARY(Sub, x - y)
GE_BINARY(Mul, x * y)
GE_BINARY(Div, x / y)
GE_BINARY(Min, Smaller(x, y))
GE_BINARY(Max, Larger(x, y))
GE_BINARY(Equal, AsNumber(x == y))
GE_BINARY(Less, AsNumber(x < y))
GE_BINARY(LessOrEqual, AsNumber(x <= y))
GE_BINARY(Xor, hn::Abs(x - y))
GE_UNARY(Copy, x)
GE_UNARY(Not, AsNumber(x == Splat(0)))
GE_UNARY(ToBool, hn::IfThenZeroElse(x == Splat(0), Splat(1)))
GE_UNARY(IsNaN, AsNumber(hn::IsNaN(x)))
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
GE_MAP(Where, (Vector x, Vector y, Vector z),
       hn::IfThenElse(x == Splat(0), z, y), in[0], in[1], in[2])
GE_UNARY(Ceil, hn::Ceil(x))
GE_UNARY(Floor, hn::Floor(x))
GE_UNARY(Round, hn::Round(x))
GE_BINARY(QuantizeAroundZero, Saturate(hn::Round(x / y), p, q))
GE_MAP(Quantize, (Vector x, Vector y, Vector z),
       Saturate(hn::Round(x / y) + z, p, q), in[0], in[1], in[2])
GE_MAP(Dequantize, (Vector x, Vector y, Vector z), (x - z) * y,
       in[0], in[1], in[2])
// clang-format on
#undef GE_BINARY
#undef GE_UNARY
#undef GE_MAP

// Ops that are rare in hot loops go to the C library one element at a time.
template <float (*kFunction)(float)>
void MapEach(const VectorOperands& in, const VectorParameters& /*parameters*/,
             int64_t count, float* out) {
  std::transform(in[0], in[0] + count, out, kFunction);
}
void MapPow(const VectorOperands& in, const VectorParameters& /*parameters*/,
            int64_t count, float* out) {
  std::transform(in[0], in[0] + count, in[1], out, powf);
}
template <DataType kType>
void MapRoundTo(const VectorOperands& in,
                const VectorParameters& /*parameters*/, int64_t count,
                float* out) {
  // It holds one tile of a sweep. Any length would give the same result.
  std::array<uint16_t, 512> narrow;
  for (int64_t i = 0; i < count; i += std::ssize(narrow)) {
    const int64_t length = std::min(std::ssize(narrow), count - i);
    CastElements(DT_FLOAT, in[0] + i, kType, narrow.data(), length, kIsa);
    CastElements(kType, narrow.data(), DT_FLOAT, out + i, length, kIsa);
  }
}
float Softplus(float x) {
  return std::max(x, 0.0F) + std::log1p(std::exp(-std::abs(x)));
}

// Runs the chain on kVectors vectors, starting at element `at`. `load` is given
// an address, and `store` a vector and its offset.
template <int kVectors>
HWY_INLINE void RunChainOnVectors(std::span<const ChainOp> chain,
                                  const float* const* arrays, const float* in,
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
      const float* y = arrays[chain_op.operand] + at;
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
                          const float* const* arrays, const float* in,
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
  struct Entry {
    std::string_view name;
    VectorFunction function;
  };
  static constexpr auto kTable = std::to_array<Entry>({
      {"Abs", MapAbs},
      {"Add", MapAdd},
      {"And", MapMul},
      {"Atan", MapEach<atanf>},
      {"Ceil", MapCeil},
      {"Clip", MapClip},
      {"Copy", MapCopy},
      {"Cos", MapEach<cosf>},
      {"Dequantize", MapDequantize},
      {"Div", MapDiv},
      {"Equal", MapEqual},
      {"Erf", MapErf},
      {"Exp", MapExp},
      {"Floor", MapFloor},
      {"Gelu", MapGelu},
      {"GeluTanh", MapGeluTanh},
      {"HardSigmoid", MapHardSigmoid},
      {"HardSwish", MapHardSwish},
      {"IsNaN", MapIsNaN},
      {"LeakyRelu", MapLeakyRelu},
      {"Less", MapLess},
      {"LessOrEqual", MapLessOrEqual},
      {"Log", MapEach<logf>},
      {"Max", MapMax},
      {"Min", MapMin},
      {"Mul", MapMul},
      {"Neg", MapNeg},
      {"Not", MapNot},
      {"Or", MapMax},
      {"Pow", MapPow},
      {"Quantize", MapQuantize},
      {"QuantizeAroundZero", MapQuantizeAroundZero},
      {"Relu", MapRelu},
      {"Round", MapRound},
      {"Sigmoid", MapSigmoid},
      {"Silu", MapSilu},
      {"Sin", MapEach<sinf>},
      {"Softplus", MapEach<Softplus>},
      {"Sqrt", MapSqrt},
      {"Sub", MapSub},
      {"Tanh", MapTanh},
      {"ToBfloat16", MapRoundTo<DT_BF16>},
      {"ToBool", MapToBool},
      {"ToFloat16", MapRoundTo<DT_FLOAT16>},
      {"Where", MapWhere},
      {"Xor", MapXor},
  });
  for (const Entry& entry : kTable) {
    if (entry.name == name) return entry.function;
  }
  return nullptr;
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

VectorFunction FindVectorFunction(Isa isa, std::string_view name) {
  return GE_SIMD_SELECT(isa, Find)(name);
}

ChainFunction ChainFunctionFor(Isa isa) {
  return GE_SIMD_SELECT(isa, RunChain);
}

}  // namespace ge::cpu
#endif
