#ifndef GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_SIMD_H_

#include <cstdint>

#include "base/isa.h"
#include "engine/cpu/gemm/microkernel.h"

// Winograd's inner product, which trades multiplications for additions:
//
//   x0 w0 + x1 w1 = (x0 + w1) (x1 + w0) - x0 x1 - w0 w1
//
// The last two terms are *corrections*. One is summed once for a row of A, and
// the other once for a column of B. Two thirds of the terms are paired like
// this, which gives the adders and the multipliers equal work.
//
// The inner dimension is cut into *bundles* of three vectors. Lane i of the
// first is paired with lane i ^ 1 of the second, since lane i may be the same
// channel of the next pixel, which is large whenever this one is. The third
// vector is multiplied as usual, as is whatever follows the last bundle. Odd
// lanes subtract instead of adding, so that the corrections of positive numbers
// do not pile up.
//
// The sums x + w would round the smaller number away. So rows and columns are
// scaled by powers of two until their elements are near 1.
namespace ge::cpu {

// These floats come before the first element of a packed row of A.
inline constexpr int64_t kRowFactor = -1;  // Undoes the scaling.
// NaN if the row must not be paired.
inline constexpr int64_t kRowCorrection = -2;

// One panel of B, and the input factors that are moved from B to A.
struct PanelToBalance {
  const float* plain;
  int64_t depth;
  const float* input_factors;  // Powers of two, or 0 for a row of zeros.
  float* balanced;
  // A row of factors that undo the scaling of the columns, and a row of
  // corrections. The first of those is NaN if the panel must not be paired.
  float* column_terms;
};

struct PairedRoutines {
  // It reads packed rows and a balanced panel. It takes one segment, which
  // starts at a bundle.
  Microkernel microkernel;
  // Packs the rows of A that `source` describes, `stride` floats apart.
  void (*pack_rows)(const GemmPanel& source, const float* input_factors,
                    int64_t depth, float* out, int64_t stride);
  // Sums the magnitudes in each row of a panel, after scaling its columns.
  void (*weigh_inputs)(const float* panel, int64_t depth, float* sums);
  // Returns whether the panel may be paired.
  bool (*balance)(const PanelToBalance& panel);
};

const PairedRoutines& PairedRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_PAIRED_SIMD_H_
