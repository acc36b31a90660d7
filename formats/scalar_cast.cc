#include "formats/scalar_cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <type_traits>

#include "formats/small_float.h"

// A value is widened without loss to a double, an int64 or a uint64, and then
// narrowed. Each type has a codec for those two steps.
namespace ge {
namespace {

// A double that rounds to any narrower float as `value` itself does: the bits
// that do not fit leave a trace in the last bit that does.
double RoundToOdd(uint64_t value) {
  const int excess = std::max(64 - std::countl_zero(value) - 53, 0);
  const uint64_t unit = uint64_t{1} << excess;
  const uint64_t rest = value % unit;
  return static_cast<double>((value - rest) | (rest != 0 ? unit : 0));
}
double RoundToOdd(int64_t value) {
  const auto bits = static_cast<uint64_t>(value);
  return value < 0 ? -RoundToOdd(0 - bits) : RoundToOdd(bits);
}
double RoundToOdd(double value) { return value; }

struct BoolCodec {
  using Stored = uint8_t;
  static int64_t Widen(Stored value) { return value != 0 ? 1 : 0; }
  static Stored Narrow(auto value) { return value != 0 ? 1 : 0; }
};

template <typename T, int kBits = 8 * sizeof(T)>
struct IntegerCodec {
  using Stored = std::make_unsigned_t<T>;
  using Wide = std::conditional_t<std::same_as<T, uint64_t>, T, int64_t>;
  static constexpr int kUnused = 64 - kBits;
  static constexpr uint64_t kMask = ~uint64_t{0} >> kUnused;
  static constexpr Wide kMax = std::is_signed_v<T> ? kMask / 2 : kMask;
  static constexpr Wide kMin = std::is_signed_v<T> ? -kMax - 1 : 0;

  static Wide Widen(Stored value) {
    if constexpr (std::is_signed_v<T>) {
      return static_cast<int64_t>(uint64_t{value} << kUnused) >> kUnused;
    } else {
      return value & kMask;
    }
  }
  static Stored Narrow(std::integral auto value) { return value & kMask; }
  static Stored Narrow(double value) {
    if (std::isnan(value)) return 0;
    if (value <= static_cast<double>(kMin)) return Narrow(kMin);
    if (value >= static_cast<double>(kMax)) return Narrow(kMax);
    return Narrow(static_cast<Wide>(value));
  }
};

template <typename T>
struct FloatCodec {
  using Stored = T;
  static double Widen(T value) { return value; }
  static T Narrow(auto value) { return static_cast<T>(value); }
};

template <typename Float, typename Code = uint8_t>
struct SmallFloatCodec {
  using Stored = Code;
  static double Widen(Code code) { return Float::Decode(code); }
  static Code Narrow(auto value) { return Float::Encode(RoundToOdd(value)); }
};

template <typename T>
struct ComplexCodec {
  using Stored = std::array<T, 2>;
  static double Widen(Stored value) { return value[0]; }
  static Stored Narrow(auto value) { return {static_cast<T>(value), 0}; }
};

using Loop = void (*)(const void* source, void* target, int64_t count);

template <typename From, auto kConvert>
void ConvertEach(const void* source, void* target, int64_t count) {
  for (int64_t i = 0; i < count; ++i) {
    From value;
    std::memcpy(&value, static_cast<const char*>(source) + (i * sizeof(value)),
                sizeof(value));
    const auto result = kConvert(value);
    std::memcpy(static_cast<char*>(target) + (i * sizeof(result)), &result,
                sizeof(result));
  }
}

constexpr std::array kWideTypes = {DT_DOUBLE, DT_INT64, DT_UINT64};

struct Loops {
  int64_t element_size;
  size_t wide;  // Indexes kWideTypes and `narrow`.
  Loop widen;
  std::array<Loop, kWideTypes.size()> narrow;
};

template <typename Codec, typename Wide>
auto Narrow(Wide value) {
  return Codec::Narrow(value);
}

template <typename Codec, typename Wide = decltype(Codec::Widen({}))>
constexpr Loops kLoops = {sizeof(typename Codec::Stored),
                          std::floating_point<Wide> ? 0
                          : std::is_signed_v<Wide>  ? 1
                                                    : 2,
                          ConvertEach<typename Codec::Stored, Codec::Widen>,
                          {ConvertEach<double, Narrow<Codec, double>>,
                           ConvertEach<int64_t, Narrow<Codec, int64_t>>,
                           ConvertEach<uint64_t, Narrow<Codec, uint64_t>>}};

const Loops& LoopsOf(DataType type) {
  // clang-format off
  switch (type) {
    case DT_INT2: return kLoops<IntegerCodec<int8_t, 2>>;
    case DT_INT4: return kLoops<IntegerCodec<int8_t, 4>>;
    case DT_INT8: return kLoops<IntegerCodec<int8_t>>;
    case DT_INT16: return kLoops<IntegerCodec<int16_t>>;
    case DT_INT32: return kLoops<IntegerCodec<int32_t>>;
    case DT_INT64: return kLoops<IntegerCodec<int64_t>>;
    case DT_UINT2: return kLoops<IntegerCodec<uint8_t, 2>>;
    case DT_UINT4: return kLoops<IntegerCodec<uint8_t, 4>>;
    case DT_UINT8: return kLoops<IntegerCodec<uint8_t>>;
    case DT_UINT16: return kLoops<IntegerCodec<uint16_t>>;
    case DT_UINT32: return kLoops<IntegerCodec<uint32_t>>;
    case DT_UINT64: return kLoops<IntegerCodec<uint64_t>>;
    case DT_FLOAT4_E2M1: return kLoops<SmallFloatCodec<Float4E2M1>>;
    case DT_FLOAT8_E4M3FN: return kLoops<SmallFloatCodec<Float8E4M3Fn>>;
    case DT_FLOAT8_E4M3FNUZ: return kLoops<SmallFloatCodec<Float8E4M3Fnuz>>;
    case DT_FLOAT8_E5M2: return kLoops<SmallFloatCodec<Float8E5M2>>;
    case DT_FLOAT8_E5M2FNUZ: return kLoops<SmallFloatCodec<Float8E5M2Fnuz>>;
    case DT_FLOAT8_E8M0: return kLoops<SmallFloatCodec<Float8E8M0>>;
    case DT_FLOAT16: return kLoops<SmallFloatCodec<Float16, uint16_t>>;
    case DT_BF16: return kLoops<SmallFloatCodec<BFloat16, uint16_t>>;
    case DT_FLOAT: return kLoops<FloatCodec<float>>;
    case DT_DOUBLE: return kLoops<FloatCodec<double>>;
    case DT_COMPLEX64: return kLoops<ComplexCodec<float>>;
    case DT_COMPLEX128: return kLoops<ComplexCodec<double>>;
    default: return kLoops<BoolCodec>;
  }
  // clang-format on
}

template <typename T>
uint8_t IsNotZero(std::array<T, 2> complex) {
  return complex[0] != 0 || complex[1] != 0 ? 1 : 0;
}
template <typename From, typename To>
std::array<To, 2> CastParts(std::array<From, 2> complex) {
  return {static_cast<To>(complex[0]), static_cast<To>(complex[1])};
}

// The loop for a pair that needs no wide value in between, or null.
Loop DirectLoop(DataType from, DataType to) {
  using Complex64 = std::array<float, 2>;
  using Complex128 = std::array<double, 2>;
  if (from == DT_COMPLEX64) {
    if (to == DT_BOOL) return ConvertEach<Complex64, IsNotZero<float>>;
    if (to == DT_COMPLEX128) {
      return ConvertEach<Complex64, CastParts<float, double>>;
    }
  } else if (from == DT_COMPLEX128) {
    if (to == DT_BOOL) return ConvertEach<Complex128, IsNotZero<double>>;
    if (to == DT_COMPLEX64) {
      return ConvertEach<Complex128, CastParts<double, float>>;
    }
  }
  const Loops& in = LoopsOf(from);
  if (to == kWideTypes[in.wide]) return in.widen;
  return from == kWideTypes[in.wide] ? LoopsOf(to).narrow[in.wide] : nullptr;
}

}  // namespace

void ScalarCast(DataType from, const void* source, DataType to, void* target,
                int64_t count) {
  if (count <= 0) return;
  const Loops& in = LoopsOf(from);
  if (from == to) {
    std::memcpy(target, source, count * in.element_size);
    return;
  }
  if (const Loop loop = DirectLoop(from, to)) {
    loop(source, target, count);
    return;
  }
  const Loops& out = LoopsOf(to);
  constexpr int64_t kChunk = 256;
  std::array<uint64_t, kChunk> wide;
  for (int64_t done = 0; done < count; done += kChunk) {
    const int64_t length = std::min(kChunk, count - done);
    in.widen(static_cast<const char*>(source) + (done * in.element_size),
             wide.data(), length);
    out.narrow[in.wide](wide.data(),
                        static_cast<char*>(target) + (done * out.element_size),
                        length);
  }
}

}  // namespace ge
