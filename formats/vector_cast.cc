#include "formats/vector_cast.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>

#include "base/simd_targets.h"
#include "formats/scalar_cast.h"
#include "formats/small_float.h"
#include "graph/data_type.h"

#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "formats/vector_cast.cc"
#include "hwy/foreach_target.h"  // IWYU pragma: keep
// Must follow foreach_target.h.
#include "hwy/highway.h"

// A cast goes through 32-bit lanes: int32 between integers, float32 otherwise.
// Each type thus needs loops to and from those, not one for every pair. Only
// values that those lanes cannot hold need a direct loop.
HWY_BEFORE_NAMESPACE();
namespace ge::HWY_NAMESPACE {
namespace {

namespace hn = hwy::HWY_NAMESPACE;

// Counts are multiples of this, which no vector exceeds in 32-bit lanes.
constexpr int64_t kBlock = 16;
constexpr int64_t kLanes = HWY_MAX_BYTES / sizeof(float);
constexpr hn::ScalableTag<float> kFloats;
constexpr hn::ScalableTag<int32_t> kIntegers;

using Loop = void (*)(const void* source, void* target, int64_t count);

// A fixed length lets the compiler vectorise `kConvert`.
template <typename From, auto kConvert, int64_t kLength = 4 * kBlock>
void EachElement(const void* __restrict source, void* __restrict target,
                 int64_t count) {
  using To = decltype(kConvert(From()));
  const auto* from = static_cast<const char*>(source);
  auto* to = static_cast<char*>(target);
  for (; count >= kLength; count -= kLength) {
    for (int64_t i = 0; i < kLength; ++i) {
      From value;
      std::memcpy(&value, from + (i * sizeof(From)), sizeof(From));
      const To result = kConvert(value);
      std::memcpy(to + (i * sizeof(To)), &result, sizeof(To));
    }
    from += kLength * sizeof(From);
    to += kLength * sizeof(To);
  }
  if constexpr (kLength > kBlock) {
    EachElement<From, kConvert, kBlock>(from, to, count);
  }
}

template <typename From, typename To>
HWY_INLINE To StaticCast(From value) {
  return static_cast<To>(value);
}
template <typename From, typename To>
constexpr Loop kPlain = EachElement<From, StaticCast<From, To>>;

template <typename From, typename To>
HWY_INLINE To IsNotZero(From value) {
  return value != 0 ? 1 : 0;
}
template <typename From, typename To>
constexpr Loop kTruth = EachElement<From, IsNotZero<From, To>>;

HWY_INLINE uint32_t WidenBFloat16(uint16_t bits) {
  return uint32_t{bits} << 16;
}

HWY_INLINE uint16_t RoundToBFloat16(uint32_t bits) {
  const bool is_nan = (bits & 0x7FFFFFFF) > 0x7F800000;
  const uint32_t rounded = bits + 0x7FFF + ((bits >> 16) & 1);
  return (is_nan ? bits | 0x400000 : rounded) >> 16;
}

template <typename Float, typename Code>
HWY_INLINE Code RoundToSmallFloat(uint32_t bits) {
  return Float::EncodeFloat32(bits);
}
template <typename Float, typename Code = uint8_t>
constexpr Loop kRoundTo = EachElement<uint32_t, RoundToSmallFloat<Float, Code>>;

// A float32 that rounds to any narrower float as `value` itself does.
HWY_INLINE uint32_t RoundToOdd(double value) {
  const auto nearest = static_cast<float>(value);
  const auto magnitude = std::bit_cast<int64_t>(std::abs(value));
  const auto rounded = std::bit_cast<int64_t>(std::abs(double{nearest}));
  return (std::bit_cast<uint32_t>(nearest) - (rounded > magnitude ? 1 : 0)) |
         (rounded != magnitude ? 1 : 0);
}

// Highway's portable float16 neither rounds nor knows infinity.
#if HWY_TARGET == HWY_EMU128
constexpr Loop kWidenFloat16 = nullptr;
constexpr Loop kRoundToFloat16 = kRoundTo<Float16, uint16_t>;
#else
constexpr hn::Rebind<hwy::float16_t, hn::ScalableTag<float>> kHalves;

void WidenFloat16(const void* source, void* target, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto halves =
        hn::LoadU(kHalves, static_cast<const hwy::float16_t*>(source) + i);
    hn::StoreU(hn::PromoteTo(kFloats, halves), kFloats,
               static_cast<float*>(target) + i);
  }
}

void RoundToFloat16(const void* source, void* target, int64_t count) {
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto floats =
        hn::LoadU(kFloats, static_cast<const float*>(source) + i);
    hn::StoreU(hn::DemoteTo(kHalves, floats), kHalves,
               static_cast<hwy::float16_t*>(target) + i);
  }
}

constexpr Loop kWidenFloat16 = WidenFloat16;
constexpr Loop kRoundToFloat16 = RoundToFloat16;
#endif

template <typename To>
void Saturate(const void* source, void* target, int64_t count) {
  const hn::Rebind<To, hn::ScalableTag<float>> d;
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto floats =
        hn::LoadU(kFloats, static_cast<const float*>(source) + i);
    // Both ConvertTo and DemoteTo saturate.
    const auto integers =
        hn::ConvertTo(kIntegers, hn::IfThenZeroElse(hn::IsNaN(floats), floats));
    if constexpr (sizeof(To) == sizeof(int32_t)) {
      hn::StoreU(integers, d, static_cast<To*>(target) + i);
    } else {
      // Some targets narrow to unsigned in two steps that need this bound.
      const auto top = hn::Set(kIntegers, std::numeric_limits<To>::max());
      hn::StoreU(hn::DemoteTo(d, hn::Min(integers, top)), d,
                 static_cast<To*>(target) + i);
    }
  }
}

// Saturate() from float64, or to int64.
template <typename From, typename To>
void SaturateWide(const void* source, void* target, int64_t count) {
  constexpr hn::ScalableTag<double> kDoubles;
  const hn::Rebind<To, hn::ScalableTag<double>> d;
  for (int64_t i = 0; i < count; i += kLanes / 2) {
    const auto given = hn::LoadU(hn::Rebind<From, hn::ScalableTag<double>>(),
                                 static_cast<const From*>(source) + i);
    hn::Vec<hn::ScalableTag<double>> x;
    if constexpr (sizeof(From) == sizeof(double)) {
      x = given;
    } else {
      x = hn::PromoteTo(kDoubles, given);
    }
    x = hn::IfThenZeroElse(hn::IsNaN(x), x);
    if constexpr (sizeof(To) == sizeof(int64_t)) {
      // Highway's portable conversion wraps at exactly 2^63.
      const auto overflows = hn::Set(kDoubles, 0x1p63) <= x;
      hn::StoreU(
          hn::IfThenElse(hn::RebindMask(d, overflows),
                         hn::Set(d, std::numeric_limits<To>::max()),
                         hn::ConvertTo(d, hn::IfThenZeroElse(overflows, x))),
          d, static_cast<To*>(target) + i);
    } else {
      using Limits = std::numeric_limits<To>;
      x = hn::Min(hn::Max(x, hn::Set(kDoubles, Limits::min())),
                  hn::Set(kDoubles, Limits::max()));
      const auto integers =
          hn::DemoteTo(hn::Rebind<int32_t, hn::ScalableTag<double>>(), x);
      if constexpr (sizeof(To) == sizeof(int32_t)) {
        hn::StoreU(integers, d, static_cast<To*>(target) + i);
      } else {
        hn::StoreU(hn::DemoteTo(d, integers), d, static_cast<To*>(target) + i);
      }
    }
  }
}

// The 256 values of a one-byte type, looked up.
template <DataType kType>
void WidenByTable(const void* source, void* target, int64_t count) {
  static const auto table = [] {
    std::array<float, 256> values = {};
    for (uint32_t code = 0; code < values.size(); ++code) {
      ScalarCast(kType, &code, DT_FLOAT, &values[code], 1);
    }
    return values;
  }();
  const hn::Rebind<uint8_t, hn::ScalableTag<float>> d;
  for (int64_t i = 0; i < count; i += kLanes) {
    const auto codes = hn::LoadU(d, static_cast<const uint8_t*>(source) + i);
    hn::StoreU(
        hn::GatherIndex(kFloats, table.data(), hn::PromoteTo(kIntegers, codes)),
        kFloats, static_cast<float*>(target) + i);
  }
}

// The loops between a type and the lanes of one kind; null where there is none.
struct Loops {
  Loop to_lanes = nullptr;
  Loop from_lanes = nullptr;
  // Whether the lanes hold every value of the type.
  bool fits = true;
};

Loops FloatLoops(DataType type) {
  // clang-format off
  switch (type) {
    case DT_FLOAT16: return {kWidenFloat16, kRoundToFloat16};
    case DT_BF16: return {EachElement<uint16_t, WidenBFloat16>,
                          EachElement<uint32_t, RoundToBFloat16>};
    case DT_DOUBLE: return {kPlain<double, float>, kPlain<float, double>, false};
    case DT_BOOL: return {kTruth<uint8_t, float>, kTruth<float, uint8_t>};
    case DT_INT8: return {kPlain<int8_t, float>, Saturate<int8_t>};
    case DT_UINT8: return {kPlain<uint8_t, float>, Saturate<uint8_t>};
    case DT_INT16: return {kPlain<int16_t, float>, Saturate<int16_t>};
    case DT_UINT16: return {kPlain<uint16_t, float>, Saturate<uint16_t>};
    case DT_INT32: return {kPlain<int32_t, float>, Saturate<int32_t>, false};
    case DT_UINT32: return {kPlain<uint32_t, float>, nullptr, false};
    case DT_INT64: return {kPlain<int64_t, float>, nullptr, false};
    case DT_FLOAT8_E4M3FN:
      return {WidenByTable<DT_FLOAT8_E4M3FN>, kRoundTo<Float8E4M3Fn>};
    case DT_FLOAT8_E4M3FNUZ:
      return {WidenByTable<DT_FLOAT8_E4M3FNUZ>, kRoundTo<Float8E4M3Fnuz>};
    case DT_FLOAT8_E5M2:
      return {WidenByTable<DT_FLOAT8_E5M2>, kRoundTo<Float8E5M2>};
    case DT_FLOAT8_E5M2FNUZ:
      return {WidenByTable<DT_FLOAT8_E5M2FNUZ>, kRoundTo<Float8E5M2Fnuz>};
    case DT_INT2: return {WidenByTable<DT_INT2>};
    case DT_UINT2: return {WidenByTable<DT_UINT2>};
    case DT_INT4: return {WidenByTable<DT_INT4>};
    case DT_UINT4: return {WidenByTable<DT_UINT4>};
    case DT_FLOAT8_E8M0: return {WidenByTable<DT_FLOAT8_E8M0>};
    case DT_FLOAT4_E2M1:
      return {WidenByTable<DT_FLOAT4_E2M1>, kRoundTo<Float4E2M1>};
    default: return {};
  }
  // clang-format on
}

Loops IntegerLoops(DataType type) {
  // clang-format off
  switch (type) {
    case DT_BOOL: return {kTruth<uint8_t, int32_t>, kTruth<int32_t, uint8_t>};
    case DT_INT8: return {kPlain<int8_t, int32_t>, kPlain<int32_t, int8_t>};
    case DT_UINT8: return {kPlain<uint8_t, int32_t>, kPlain<int32_t, int8_t>};
    case DT_INT16: return {kPlain<int16_t, int32_t>, kPlain<int32_t, int16_t>};
    case DT_UINT16: return {kPlain<uint16_t, int32_t>, kPlain<int32_t, int16_t>};
    case DT_UINT32: return {kPlain<int32_t, int32_t>, kPlain<int32_t, int32_t>, false};
    case DT_INT64:
    case DT_UINT64: return {kPlain<int64_t, int32_t>, kPlain<int32_t, int64_t>, false};
    default: return {};
  }
  // clang-format on
}

Loop DirectLoop(DataType from, DataType to) {
  const bool to_long = to == DT_INT64 || to == DT_UINT64;
  // clang-format off
  if (from == DT_DOUBLE) {
    switch (to) {
      case DT_BOOL: return kTruth<double, uint8_t>;
      case DT_INT8: return SaturateWide<double, int8_t>;
      case DT_UINT8: return SaturateWide<double, uint8_t>;
      case DT_INT16: return SaturateWide<double, int16_t>;
      case DT_UINT16: return SaturateWide<double, uint16_t>;
      case DT_INT32: return SaturateWide<double, int32_t>;
      case DT_INT64: return SaturateWide<double, int64_t>;
      default: return nullptr;
    }
  }
  switch (from) {
    case DT_FLOAT: return to == DT_INT64 ? SaturateWide<float, int64_t> : nullptr;
    case DT_INT32: return to == DT_DOUBLE ? kPlain<int32_t, double> : nullptr;
    case DT_UINT32:
      return to == DT_DOUBLE ? kPlain<uint32_t, double>
             : to == DT_BOOL ? kTruth<int32_t, uint8_t>
             : to_long       ? kPlain<uint32_t, int64_t> : nullptr;
    case DT_INT64:
      if (to == DT_DOUBLE) return kPlain<int64_t, double>;
      [[fallthrough]];
    case DT_UINT64:
      return to == DT_BOOL ? kTruth<int64_t, uint8_t>
             : to_long     ? kPlain<int64_t, int64_t> : nullptr;
    default: return nullptr;
  }
  // clang-format on
}

// Casts whole blocks, and returns how many elements those have.
int64_t Cast(DataType from, const void* source, DataType to, void* target,
             int64_t count) {
  count -= count % kBlock;
  if (const Loop loop = DirectLoop(from, to)) {
    loop(source, target, count);
    return count;
  }
  const bool integers = !IsFloat(from) && !IsFloat(to);
  const DataType lanes = integers ? DT_INT32 : DT_FLOAT;
  Loops in = integers ? IntegerLoops(from) : FloatLoops(from);
  const Loops out = integers ? IntegerLoops(to) : FloatLoops(to);
  if (from == lanes || to == lanes) {
    const Loop loop = from == lanes ? out.from_lanes : in.to_lanes;
    if (loop == nullptr) return 0;
    loop(source, target, count);
    return count;
  }

  if (from == DT_DOUBLE && IsFloat(to)) in = {EachElement<double, RoundToOdd>};
  // A narrow integer takes only the low bits, which the lanes always keep.
  const bool wraps = integers && to != DT_BOOL && ElementSize(to) <= 4;
  if (in.to_lanes == nullptr || out.from_lanes == nullptr ||
      !(in.fits || wraps)) {
    return 0;
  }
  const int64_t source_size = ElementSize(from);
  const int64_t target_size = ElementSize(to);
  HWY_ALIGN std::array<uint32_t, 16 * kBlock> chunk;
  for (int64_t done = 0; done < count; done += chunk.size()) {
    const int64_t length = std::min<int64_t>(chunk.size(), count - done);
    in.to_lanes(static_cast<const char*>(source) + (done * source_size),
                chunk.data(), length);
    out.from_lanes(chunk.data(),
                   static_cast<char*>(target) + (done * target_size), length);
  }
  return count;
}

}  // namespace
}  // namespace ge::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge {

int64_t VectorCast(DataType from, const void* source, DataType to, void* target,
                   int64_t count, Isa isa) {
  if (count < N_EMU128::kBlock || from == to) return 0;
  return (*GE_SIMD_SELECT(isa, Cast))(from, source, to, target, count);
}

}  // namespace ge
#endif
