#ifndef GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_

#include <cstdint>
#include <limits>
#include <optional>

namespace ge::cpu {

// What convolutions and products do to a sum while it is in a register:
// clamp(sum + bias + addend, min, max).
struct Finish {
  const float* bias = nullptr;    // For each column, in whole vectors.
  const float* addend = nullptr;  // Laid out as the result, which it may be.
  float min = -std::numeric_limits<float>::infinity();
  float max = std::numeric_limits<float>::infinity();

  bool clamps() const { return min != Finish().min || max != Finish().max; }
};

// Unsigned bytes q that stand for (q - zero) * scale.
struct ByteGrid {
  float scale = 1;
  float zero = 0;
};

// What a product of bytes does besides its Finish, in this order.
struct Requantization {
  // The zero points leave the sum: `zero` times the column's sum of weights,
  // and the column's own zero point times the sum of the row. Both arrays have
  // whole vectors.
  int32_t zero = 0;
  const int32_t* column_sums = nullptr;
  const int32_t* column_zeros = nullptr;  // Null if they are all 0.
  // With `column_zeros`: a panel, one vector wide, that sums a row.
  const float* ones = nullptr;

  // Null stores the sums as they are, in int32, and skips all that follows.
  const float* scales = nullptr;
  // Whether each column has a scale of its own, or all share the first.
  bool scales_vary = false;
  // After the bias, the value goes to the nearest point of this grid.
  std::optional<ByteGrid> fake_quantization;
  // An addend in bytes.
  const uint8_t* addend = nullptr;
  ByteGrid addend_grid;
  // After the clamp, the value is stored here instead of in C.
  uint8_t* bytes = nullptr;
  ByteGrid grid;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_FINISH_H_
