#ifndef GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_
#define GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_

#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/simd/finish.h"

namespace ge::cpu {

// A run of the inner dimension that is contiguous in every row of A. A matrix
// has one; a convolution has one for each filter row and channel block.
struct GemmSegment {
  int64_t a_offset;  // From the start of the row.
  int64_t b_row;
  int64_t length;
};

// C = finish(A B) for one panel of B's columns. Strides count floats.
struct GemmPanel {
  int64_t rows = 0;
  int64_t columns = 0;  // At most PanelWidthOf(isa).
  std::span<const GemmSegment> segments;

  // Row r starts at a + a_offsets[r], or without those at a + r * a_stride.
  const float* a = nullptr;
  const int64_t* a_offsets = nullptr;
  int64_t a_stride = 0;
  // Each row is readable in whole vectors.
  const float* b = nullptr;
  int64_t b_stride = 0;
  // Vector v of row r goes to c + r * c_row_stride + v * c_vector_stride.
  float* c = nullptr;
  int64_t c_row_stride = 0;
  int64_t c_vector_stride = 0;
  Finish finish;

  // The weights that come next. They are fetched evenly during this panel, so
  // that memory and arithmetic overlap.
  std::span<const float> upcoming;
};

using GemmFunction = void (*)(const GemmPanel& panel);
GemmFunction GemmFunctionFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SIMD_GEMM_H_
