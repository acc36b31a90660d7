#include "engine/cpu/recurrent/row_simd.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/recurrent/row_simd.cc"
#include <hwy/foreach_target.h>
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

void AddRowProduct(const float* row, int64_t depth, const float* panels,
                   int64_t panel_width, int64_t column, float* sums) {
  const float* weights[kRowVectors];
  Vector totals[kRowVectors];
  int64_t within = column % panel_width;
  GE_UNROLL for (int v = 0; v < kRowVectors; ++v, column += kLanes) {
    weights[v] = panels + (column - within) * depth + within;
    within = within + kLanes == panel_width ? 0 : within + kLanes;
    totals[v] = Splat(0);
  }
  for (int64_t k = 0; k < depth; ++k) {
    const Vector x = Splat(row[k]);
    GE_UNROLL for (int v = 0; v < kRowVectors; ++v) {
      totals[v] = hn::MulAdd(x, Load(weights[v] + k * panel_width), totals[v]);
    }
  }
  GE_UNROLL for (int v = 0; v < kRowVectors; ++v) {
    Store(totals[v] + Load(sums + v * kLanes), sums + v * kLanes);
  }
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

RowProduct RowProductFor(Isa isa) { return GE_SIMD_SELECT(isa, AddRowProduct); }

}  // namespace ge::cpu
#endif
