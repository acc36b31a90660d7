#include "engine/cpu/sampling/thin_conv_simd.h"

#include <algorithm>
#include <cstdint>

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/sampling/thin_conv_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/sampling/columns-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// Finishes the sums of one output channel from column `x` on.
HWY_INLINE void StoreSums(const ConvRow& row, Vector sums, int64_t output,
                          int64_t x) {
  const Finish& finish = row.finish;
  const int64_t plane = output * row.out_plane_size;
  if (finish.bias != nullptr) {
    sums += row.bias_is_for_columns ? Load(finish.bias + x)
                                    : Splat(finish.bias[output]);
  }
  if (finish.addend != nullptr) {
    sums += PaddedRow{finish.addend + plane, row.count, 0}.From(x);
  }
  StoreUpTo(Clamp(sums, Splat(finish.min), Splat(finish.max)),
            row.out + plane + x, row.count - x);
}

// Computes `kVectors` vectors of outputs from column `x` on. With `kInside`,
// their windows have stride 1 and lie within the row.
template <int kOutputs, int kVectors, bool kInside>
HWY_INLINE void ConvolveTile(const ConvRow& row, int64_t x) {
  Vector sums[kOutputs][kVectors];
  GE_UNROLL for (auto& of_output : sums) {
    GE_UNROLL for (Vector& sum : of_output) sum = Splat(0);
  }
  const float* weights = row.filter;
  for (int64_t y = 0; y < row.rows; ++y) {
    for (int64_t c = 0; c < row.channels; ++c) {
      const PaddedRow in = {row.in + y * row.row_step + c * row.plane_size,
                            row.width, 0};
      int64_t start = row.start + x * row.stride;
      for (int64_t t = 0; t < row.size; ++t) {
        GE_UNROLL for (int v = 0; v < kVectors; ++v) {
          const Vector pixels =
              kInside ? Load(in.data + start + v * kLanes)
                      : in.Every(row.stride, start + v * kLanes * row.stride);
          GE_UNROLL for (int o = 0; o < kOutputs; ++o) {
            sums[o][v] = hn::MulAdd(pixels, Splat(weights[o]), sums[o][v]);
          }
        }
        weights += kOutputs;
        start += row.dilation;
      }
    }
  }
  GE_UNROLL for (int o = 0; o < kOutputs; ++o) {
    GE_UNROLL for (int v = 0; v < kVectors; ++v) {
      StoreSums(row, sums[o][v], o, x + v * kLanes);
    }
  }
}

template <int kOutputs>
void Convolve(const ConvRow& given) {
  // Enough sums to hide their latency, and few enough for any register file.
  constexpr int kVectors = kOutputs <= 2 ? 4 : 2;
  const ConvRow row = given;  // A copy, which stores cannot change.
  const int64_t reach = (row.size - 1) * row.dilation;
  const int64_t inside_end =
      row.stride == 1 ? std::min(row.count, row.width - reach - row.start) : 0;
  for (int64_t x = 0; x < row.count;) {
    if (row.start + x >= 0 && x + kVectors * kLanes <= inside_end) {
      ConvolveTile<kOutputs, kVectors, true>(row, x);
      x += kVectors * kLanes;
    } else {
      ConvolveTile<kOutputs, 1, false>(row, x);
      x += kLanes;
    }
  }
}

void Spread(const TransposedRow& given) {
  const TransposedRow row = given;
  const Finish& finish = row.finish;
  const Vector bias = finish.bias != nullptr ? Load(finish.bias) : Splat(0);
  int64_t at = 0;
  for (const TransposedTerms terms : row.columns) {
    Vector sum = bias;
    const float* in = row.in + terms.input * kLanes;
    const float* filter = row.filter + terms.tap * kLanes;
    for (int64_t y = 0; y < row.rows; ++y) {
      for (int64_t x = 0; x < terms.count; ++x) {
        sum = hn::MulAdd(Load(in + x * row.column_steps.input),
                         Load(filter + x * row.column_steps.tap), sum);
      }
      in += row.row_steps.input;
      filter += row.row_steps.tap;
    }
    if (finish.addend != nullptr) sum += Load(finish.addend + at);
    Store(Clamp(sum, Splat(finish.min), Splat(finish.max)), row.out + at);
    at += kLanes;
  }
}

constexpr ThinConvRoutines kRoutines = {
    {Convolve<1>, Convolve<2>, Convolve<3>, Convolve<4>}, Spread};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const ThinConvRoutines& ThinConvRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
