#ifndef GEARSHIFT_FORMATS_SMALL_FLOAT_H_
#define GEARSHIFT_FORMATS_SMALL_FLOAT_H_

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstdint>
#include <limits>

// Floating-point types narrower than float32, bit by bit.
namespace ge {

// Which codes of a type are not numbers.
enum class Specials {
  kIeee,            // The top exponent holds infinity and the NaNs.
  kNanAtTop,        // The top code of each sign is NaN. No infinity.
  kNanAtMinusZero,  // One NaN and one zero. No infinity.
  kNone,
};

namespace float64 {
inline constexpr int kFractionBits = 52;
inline constexpr int kBias = 1023;
inline constexpr uint64_t kOne = uint64_t{1} << kFractionBits;
inline constexpr uint64_t kSign = uint64_t{1} << 63;
inline constexpr uint64_t kInfinity = kSign - kOne;

constexpr double PowerOfTwo(int exponent) {
  return std::bit_cast<double>(static_cast<uint64_t>(exponent + kBias) * kOne);
}
}  // namespace float64

template <int kExponentBits, int kFractionBits, int kBias, Specials kSpecials>
class SmallFloat {
 public:
  static double Decode(uint32_t code) {
    const uint32_t magnitude = code & (kSign - 1);
    const uint64_t sign = (code & kSign) != 0 ? float64::kSign : 0;
    if (kSpecials == Specials::kNanAtMinusZero && code == kSign) {
      return std::numeric_limits<double>::quiet_NaN();
    }
    if (magnitude > kLargest) {
      const uint64_t payload = magnitude % kOne;
      return std::bit_cast<double>(sign | float64::kInfinity |
                                   (payload << kDroppedBits));
    }
    const int exponent = std::max<int>(magnitude / kOne, 1);
    const uint32_t significand = magnitude - ((exponent - 1) * kOne);
    const double value =
        significand * float64::PowerOfTwo(exponent - kBias - kFractionBits);
    return sign != 0 ? -value : value;
  }

  static uint32_t Encode(double value) {
    const uint32_t sign = std::signbit(value) ? kSign : 0;
    const uint64_t bits = std::bit_cast<uint64_t>(value) & ~float64::kSign;
    if (std::isnan(value)) return EncodeNan(sign, bits);
    const uint64_t magnitude = Round(bits);
    if constexpr (kSpecials == Specials::kNanAtMinusZero) {
      if (magnitude == 0) return 0;
    }
    return sign | std::min<uint64_t>(magnitude, kOverflow);
  }

  // Encode for a float32, without branches, so that a loop of it vectorises.
  [[gnu::always_inline]] static uint32_t EncodeFloat32(uint32_t bits) {
    constexpr int kDropped = 23 - kFractionBits;
    constexpr uint32_t kSmallestNormal = (128 - kBias) << 23;
    // Adding this float leaves a subnormal's rounded code in the low bits.
    constexpr uint32_t kAligner = kSmallestNormal + (kDropped << 23);
    const uint32_t sign = (bits >> 31) * kSign;
    bits &= 0x7FFFFFFF;
    // The magnitude up to the smallest normal number, and the codes beyond it.
    const uint32_t small = bits < kSmallestNormal ? bits : kSmallestNormal;
    const float aligned =
        std::bit_cast<float>(small) + std::bit_cast<float>(kAligner);
    const uint32_t rest = bits - small;
    const uint32_t odd = (rest >> kDropped) & 1;
    uint32_t code = std::bit_cast<uint32_t>(aligned) - kAligner +
                    ((rest + (1U << (kDropped - 1)) - 1 + odd) >> kDropped);
    code = code < kOverflow ? code : kOverflow;
    code |= kSpecials == Specials::kNanAtMinusZero && code == 0 ? 0 : sign;
    const uint32_t is_nan = bits > 0x7F800000 ? ~0U : 0;
    return (EncodeNan(sign, 0) & is_nan) | (code & ~is_nan);
  }

 private:
  static constexpr int kDroppedBits = float64::kFractionBits - kFractionBits;
  static constexpr uint32_t kOne = 1U << kFractionBits;
  static constexpr uint32_t kSign = kOne << kExponentBits;
  static constexpr uint32_t kLargest = kSign - 1 -
                                       (kSpecials == Specials::kIeee ? kOne
                                        : kSpecials == Specials::kNanAtTop ? 1
                                                                           : 0);
  // The code after the largest number is infinity, or else NaN.
  static constexpr uint32_t kOverflow =
      kSpecials == Specials::kNone ? kLargest : kLargest + 1;

  // The nearest code, if the exponent had no upper bound.
  static uint64_t Round(uint64_t bits) {
    const int exponent =
        static_cast<int>(bits / float64::kOne) - float64::kBias + kBias;
    const int shift = kDroppedBits + std::max(1 - exponent, 0);
    if (shift > float64::kFractionBits + 1) return 0;
    const uint64_t significand = (bits % float64::kOne) + float64::kOne;
    const uint64_t below_half = (uint64_t{1} << (shift - 1)) - 1;
    const uint64_t odd = (significand >> shift) & 1;
    return (std::max(exponent - 1, 0) * uint64_t{kOne}) +
           ((significand + below_half + odd) >> shift);
  }

  static uint32_t EncodeNan(uint32_t sign, uint64_t bits) {
    switch (kSpecials) {
      case Specials::kIeee: {
        // As the hardware does for 16 bits, which keeps what fits of a payload.
        const uint32_t payload =
            kSign > 0x80 ? (bits >> kDroppedBits) % kOne : 0;
        return sign | (kLargest + 1) | (kOne / 2) | payload;
      }
      case Specials::kNanAtTop:
        return sign | (kLargest + 1);
      case Specials::kNanAtMinusZero:
        return kSign;
      case Specials::kNone:
        break;
    }
    return sign ^ kSign;  // The zero that ml_dtypes picks.
  }
};

using Float16 = SmallFloat<5, 10, 15, Specials::kIeee>;
using BFloat16 = SmallFloat<8, 7, 127, Specials::kIeee>;
using Float8E5M2 = SmallFloat<5, 2, 15, Specials::kIeee>;
using Float8E4M3Fn = SmallFloat<4, 3, 7, Specials::kNanAtTop>;
using Float8E5M2Fnuz = SmallFloat<5, 2, 16, Specials::kNanAtMinusZero>;
using Float8E4M3Fnuz = SmallFloat<4, 3, 8, Specials::kNanAtMinusZero>;
using Float4E2M1 = SmallFloat<2, 1, 1, Specials::kNone>;

// The powers of two from 2^-127 to 2^127, and NaN. No sign and no zero.
class Float8E8M0 {
 public:
  static double Decode(uint32_t code) {
    return code == kNan ? std::numeric_limits<double>::quiet_NaN()
                        : float64::PowerOfTwo(static_cast<int>(code) - kBias);
  }

  // Ties go up.
  static uint32_t Encode(double value) {
    if (std::isnan(value) || value <= 0) return kNan;
    const auto exponent = static_cast<int>(
        (std::bit_cast<uint64_t>(value) + (float64::kOne / 2)) / float64::kOne);
    return std::clamp<int>(exponent - float64::kBias + kBias, 0, kNan);
  }

 private:
  static constexpr int kBias = 127;
  static constexpr uint32_t kNan = 0xFF;
};

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_SMALL_FLOAT_H_
