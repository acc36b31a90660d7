#ifndef GEARSHIFT_ENGINE_CPU_GEMM_REQUANTIZE_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_REQUANTIZE_SIMD_H_

#include <array>
#include <cstdint>
#include <optional>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"

// Turns the int32 sums of a product of bytes into its results.
namespace ge::cpu {

using ByteTable = std::array<uint8_t, 256>;

// What becomes of each sum, in the order of the fields.
struct Requantization {
  enum class Type { kInt32, kFloat32, kByte };
  // Replaces x with round(clamp(x, min, max)) * scale.
  struct Rounding {
    float min;
    float max;
    float scale;
  };

  int64_t element_size() const { return type == Type::kByte ? 1 : 4; }

  // With kInt32, sums are stored as they are.
  Type type = Type::kInt32;
  // x = (sum * scale + bias) / unit, with a scale for each column or for all.
  const float* scales = nullptr;
  bool scales_vary = false;
  float unit = 1;
  std::optional<Rounding> rounding;
  // x += (addend - addend_zero) * addend_scale, where the addend is either this
  // or the one of floats in `finish`.
  const uint8_t* byte_addend = nullptr;
  float addend_zero = 0;
  float addend_scale = 1;
  // It has the bias and the clamp. For bytes, its max is at most 255 - zero.
  Finish finish;
  // A byte is round(x) + zero, and 128 less if it is signed. The table may then
  // replace it.
  uint8_t zero = 0;
  bool is_signed = false;
  const ByteTable* table = nullptr;
  uint8_t* result = nullptr;
};

// The sums of up to one vector of columns, in consecutive rows.
struct SumStrip {
  const int32_t* sums;  // A whole vector for each row.
  int64_t rows;
  int64_t column;  // The first, among the scales and the bias.
  int64_t columns;
  // In elements of the result and the addend.
  int64_t offset;
  int64_t row_stride;
};

struct RequantizeRoutines {
  void (*requantize)(const Requantization& how, const SumStrip& strip);
  // `out` may be `in`.
  void (*look_up)(const ByteTable& table, const uint8_t* in, int64_t count,
                  uint8_t* out);
};

const RequantizeRoutines& RequantizeRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_REQUANTIZE_SIMD_H_
