#ifndef GEARSHIFT_BASE_CHECKED_MATH_H_
#define GEARSHIFT_BASE_CHECKED_MATH_H_

#include <cstdint>
#include <optional>

namespace ge {

// These give nothing on overflow.
inline std::optional<int64_t> CheckedAdd(int64_t a, int64_t b) {
  int64_t sum = 0;
  if (__builtin_add_overflow(a, b, &sum)) return std::nullopt;
  return sum;
}
inline std::optional<int64_t> CheckedMul(int64_t a, int64_t b) {
  int64_t product = 0;
  if (__builtin_mul_overflow(a, b, &product)) return std::nullopt;
  return product;
}

// These need a positive `divisor`, and take any `value`.
constexpr int64_t FloorDiv(int64_t value, int64_t divisor) {
  return value / divisor - (value % divisor < 0 ? 1 : 0);
}
constexpr int64_t CeilDiv(int64_t value, int64_t divisor) {
  return value / divisor + (value % divisor > 0 ? 1 : 0);
}
constexpr int64_t RoundUp(int64_t value, int64_t divisor) {
  return CeilDiv(value, divisor) * divisor;
}

}  // namespace ge

#endif  // GEARSHIFT_BASE_CHECKED_MATH_H_
