// Ops on integers and bool, comparisons and Where. They are plain functions of
// scalars without branches, in loops that the compiler vectorises for each
// target. Highway lacks several of them for bytes and for 64 bits.
#include <algorithm>
#include <array>
#include <concepts>
#include <cstdint>
#include <cstring>
#include <string_view>
#include <type_traits>
#include <utility>

#include "engine/cpu/sweep/vector_function.h"
#include "graph/data_type.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sweep/exact_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include <hwy/highway.h>
// clang-format on

// A sanitizer's checks keep the loops from being vectorised.
#if defined(__clang__)
#pragma clang diagnostic ignored "-Wpass-failed"
#endif

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// The bytes in the widest vector. A loop of this fixed length needs no scalar
// remainder, without which GCC does not vectorise it at -O2.
constexpr int64_t kBlock = 64;

template <auto kFunction, typename Out, typename... In>
HWY_NOINLINE void MapBlocks(int64_t blocks, Out* out, const In*... in) {
  for (int64_t at = 0; at < blocks * kBlock; at += kBlock) {
#if defined(__clang__)
#pragma clang loop vectorize(assume_safety)
#else
#pragma GCC ivdep
#endif
    for (int64_t i = 0; i < kBlock; ++i) out[at + i] = kFunction(in[at + i]...);
  }
}

template <auto kFunction, typename Out, typename... In>
HWY_INLINE void MapElements(int64_t count, Out* out, const In*... in) {
  if (count < kBlock) {
    for (int64_t i = 0; i < count; ++i) out[i] = kFunction(in[i]...);
    return;
  }
  if (count % kBlock == 0)
    return MapBlocks<kFunction>(count / kBlock, out, in...);
  // The last block overlaps the one before. It goes first, since `out` may be
  // an operand.
  std::array<Out, kBlock> last;
  MapBlocks<kFunction>(1, last.data(), (in + count - kBlock)...);
  MapBlocks<kFunction>(count / kBlock, out, in...);
  std::memcpy(out + count - kBlock, last.data(), sizeof(last));
}

template <auto kFunction, typename Out, typename... In, size_t... kIndex>
HWY_INLINE void MapOperands(Out (* /*signature*/)(In...),
                            std::index_sequence<kIndex...> /*indices*/,
                            const VectorOperands& in, int64_t count,
                            void* out) {
  MapElements<kFunction>(count, static_cast<Out*>(out),
                         static_cast<const In*>(in[kIndex])...);
}

// The VectorFunction for a function of `kOperands` scalars.
template <auto kFunction, size_t kOperands = 2>
void Each(const VectorOperands& in, const VectorParameters& /*parameters*/,
          int64_t count, void* out) {
  MapOperands<kFunction>(kFunction, std::make_index_sequence<kOperands>(), in,
                         count, out);
}

using Bool = uint8_t;

// Arithmetic on this wraps, where a narrow type would be promoted to int.
template <typename T>
using Wrapping = std::conditional_t<sizeof(T) == 8, uint64_t, uint32_t>;

// clang-format off
template <typename T> T Add(T a, T b) { return Wrapping<T>(a) + Wrapping<T>(b); }
template <typename T> T Sub(T a, T b) { return Wrapping<T>(a) - Wrapping<T>(b); }
template <typename T> T Mul(T a, T b) { return Wrapping<T>(a) * Wrapping<T>(b); }
template <typename T> T Neg(T x) { return Sub<T>(0, x); }
template <typename T> T And(T a, T b) { return a & b; }
template <typename T> T Or(T a, T b) { return a | b; }
template <typename T> T Xor(T a, T b) { return a ^ b; }
template <typename T> T Not(T x) { return ~x; }
template <typename T> T Min(T a, T b) { return b < a ? b : a; }
template <typename T> T Max(T a, T b) { return a < b ? b : a; }
template <typename T> T Relu(T x) { return Max<T>(x, 0); }
template <typename T> T Abs(T x) { return std::is_signed_v<T> ? Max(x, Neg(x)) : x; }
template <typename T> T Sign(T x) { return Max<T>(Min<T>(x, 1), std::is_signed_v<T> ? -1 : 0); }
template <typename T> Bool Equal(T a, T b) { return a == b; }
template <typename T> Bool Less(T a, T b) { return a < b; }
template <typename T> Bool LessOrEqual(T a, T b) { return a <= b; }
template <typename T> Bool IsNaN(T x) { return __builtin_isunordered(x, x); }
// clang-format on

// Any byte but 0 is true.
template <Bool (*kFunction)(Bool, Bool)>
Bool OfTruths(Bool a, Bool b) {
  return kFunction(Min<Bool>(a, 1), Min<Bool>(b, 1));
}
Bool IsFalse(Bool x) { return x == 0 ? 1 : 0; }

template <typename T>
HWY_INLINE T MaskIf(bool condition) {
  return Neg<T>(condition);
}

template <typename T>
T Where(Bool condition, T a, T b) {
  return b ^ ((a ^ b) & MaskIf<T>(condition != 0));
}

template <typename T>
T ShiftLeft(T x, T count) {
  constexpr T kLast = 8 * sizeof(T) - 1;
  return (Wrapping<T>(x) << (count & kLast)) & MaskIf<T>(count <= kLast);
}
template <typename T>
T ShiftRight(T x, T count) {
  using Unsigned = std::make_unsigned_t<T>;
  constexpr Unsigned kLast = 8 * sizeof(T) - 1;
  // AVX2 shifts no lanes under 32 bits, so a narrow number goes to their top.
  using Lane =
      decltype(x + std::conditional_t<std::is_signed_v<T>, int, unsigned>());
  constexpr int kPadding = 8 * (sizeof(Lane) - sizeof(T));
  const T shifted =
      (Lane{x} << kPadding) >> (Min<Unsigned>(count, kLast) + kPadding);
  return std::is_signed_v<T> ? shifted
                             : shifted & MaskIf<T>(Unsigned(count) <= kLast);
}

// Divides in `Via`. A float that holds both numbers with bits to spare gives
// the exact quotient once it is truncated. Division by 0 and by -1 would trap,
// and multiplying by them gives what the op defines.
template <typename T, typename Via>
HWY_INLINE T Div(T a, T b) {
  const T traps =
      MaskIf<T>(std::is_signed_v<T> ? Wrapping<T>(b) + 1 <= 1 : b == 0);
  const T divisor = 1 ^ ((b ^ 1) & ~traps);
  const T factor = 1 ^ ((b ^ 1) & traps);
  if constexpr (sizeof(T) == 8 && std::floating_point<Via>) {
    const Via quotient = Via(int32_t(a)) / Via(int32_t(divisor));
    return Mul<T>(static_cast<int32_t>(quotient), factor);
  } else {
    return Mul(static_cast<T>(Via(a) / Via(divisor)), factor);
  }
}
template <typename T, typename Via>
HWY_INLINE T Remainder(T a, T b) {
  return Sub(a, Mul(Div<T, Via>(a, b), b)) & MaskIf<T>(b != 0);
}
template <typename T, typename Via>
HWY_INLINE T Mod(T a, T b) {
  const T rest = Remainder<T, Via>(a, b);
  return Add<T>(rest, b & MaskIf<T>(rest != 0) & MaskIf<T>((rest ^ b) < 0));
}

// Whether all of `values` are in the range of int32, and not negative if T is
// unsigned.
template <typename T>
bool FitInt32(const void* values, int64_t count) {
  constexpr uint64_t kOffset = std::is_signed_v<T> ? 1U << 31 : 0;
  const auto* x = static_cast<const uint64_t*>(values);
  uint64_t bits = 0;
  for (; count >= kBlock; count -= kBlock, x += kBlock) {
    for (int64_t i = 0; i < kBlock; ++i) bits |= x[i] + kOffset;
  }
  for (int64_t i = 0; i < count; ++i) bits |= x[i] + kOffset;
  return bits >> (std::is_signed_v<T> ? 32 : 31) == 0;
}

// No vector instruction divides 64 bits, but most such numbers are indices.
template <typename T, auto kOfSmall, auto kOfAny>
void EachBySize(const VectorOperands& in, const VectorParameters& parameters,
                int64_t count, void* out) {
  const bool small = FitInt32<T>(in[0], count) && FitInt32<T>(in[1], count);
  (small ? Each<kOfSmall> : Each<kOfAny>)(in, parameters, count, out);
}

template <typename T>
T Pow(T base, T exponent) {
  if (std::cmp_less(exponent, 0)) base = Div<T, T>(1, base);
  T power = 1;
  for (std::make_unsigned_t<T> e = exponent; e != 0; e >>= 1) {
    if ((e & 1) != 0) power = Mul(power, base);
    base = Mul(base, base);
  }
  return power;
}

template <typename T>
VectorFunction FindDivision(std::string_view name) {
  if (std::is_unsigned_v<T> && name == "Mod") name = "Remainder";
  using Via = std::conditional_t<sizeof(T) <= 2, float, double>;
  using Signed = std::make_signed_t<T>;
  if constexpr (sizeof(T) == 8) {
    return FindNamed(
        name,
        {{"Div", EachBySize<T, Div<Signed, Via>, Div<T, T>>},
         {"Mod", EachBySize<Signed, Mod<Signed, Via>, Mod<Signed, Signed>>},
         {"Remainder",
          EachBySize<T, Remainder<Signed, Via>, Remainder<T, T>>}});
  } else {
    return FindNamed(name, {{"Div", Each<Div<T, Via>>},
                            {"Mod", Each<Mod<Signed, Via>>},
                            {"Remainder", Each<Remainder<T, Via>>}});
  }
}

// Ops for which the sign makes no difference share the unsigned function.
template <typename T>
VectorFunction FindForInteger(std::string_view name) {
  using U = std::make_unsigned_t<T>;
  if (const VectorFunction division = FindDivision<T>(name)) return division;
  return FindNamed(name, {{"Abs", Each<Abs<T>, 1>},
                          {"Add", Each<Add<U>>},
                          {"And", Each<And<U>>},
                          {"Equal", Each<Equal<U>>},
                          {"Less", Each<Less<T>>},
                          {"LessOrEqual", Each<LessOrEqual<T>>},
                          {"Max", Each<Max<T>>},
                          {"Min", Each<Min<T>>},
                          {"Mul", Each<Mul<U>>},
                          {"Neg", Each<Neg<U>, 1>},
                          {"Not", Each<Not<U>, 1>},
                          {"Or", Each<Or<U>>},
                          {"Pow", Each<Pow<T>>},
                          {"Relu", Each<Relu<T>, 1>},
                          {"Shift", Each<ShiftRight<T>>},
                          {"ShiftLeft", Each<ShiftLeft<U>>},
                          {"Sign", Each<Sign<T>, 1>},
                          {"Sub", Each<Sub<U>>},
                          {"Xor", Each<Xor<U>>}});
}

template <typename T>
VectorFunction FindForFloat(std::string_view name) {
  return FindNamed(name, {{"Equal", Each<Equal<T>>},
                          {"IsNaN", Each<IsNaN<T>, 1>},
                          {"Less", Each<Less<T>>},
                          {"LessOrEqual", Each<LessOrEqual<T>>}});
}

VectorFunction FindForBool(std::string_view name) {
  return FindNamed(name, {{"And", Each<OfTruths<And<Bool>>>},
                          {"Equal", Each<OfTruths<Equal<Bool>>>},
                          {"Max", Each<OfTruths<Or<Bool>>>},
                          {"Min", Each<OfTruths<And<Bool>>>},
                          {"Not", Each<IsFalse, 1>},
                          {"Or", Each<OfTruths<Or<Bool>>>},
                          {"Xor", Each<OfTruths<Xor<Bool>>>}});
}

VectorFunction FindExact(std::string_view name, DataType type) {
  // clang-format off
  if (name == "Where") {
    switch (ElementSize(type)) {
      case 1: return Each<Where<uint8_t>, 3>;
      case 2: return Each<Where<uint16_t>, 3>;
      case 4: return Each<Where<uint32_t>, 3>;
      case 8: return Each<Where<uint64_t>, 3>;
      default: return nullptr;
    }
  }
  switch (type) {
    case DT_BOOL: return FindForBool(name);
    case DT_INT8: return FindForInteger<int8_t>(name);
    case DT_INT16: return FindForInteger<int16_t>(name);
    case DT_INT32: return FindForInteger<int32_t>(name);
    case DT_INT64: return FindForInteger<int64_t>(name);
    case DT_UINT8: return FindForInteger<uint8_t>(name);
    case DT_UINT16: return FindForInteger<uint16_t>(name);
    case DT_UINT32: return FindForInteger<uint32_t>(name);
    case DT_UINT64: return FindForInteger<uint64_t>(name);
    case DT_FLOAT: return FindForFloat<float>(name);
    case DT_DOUBLE: return FindForFloat<double>(name);
    default: return nullptr;
  }
  // clang-format on
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

VectorFunction FindExactFunction(Isa isa, std::string_view name,
                                 DataType type) {
  return GE_SIMD_SELECT(isa, FindExact)(name, type);
}

}  // namespace ge::cpu
#endif
