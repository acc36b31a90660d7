#include "engine/cpu/conv/grouped_simd.h"

#include <algorithm>
#include <cstdint>

#include "base/floating_point.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/conv/grouped_simd.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

// A tile has two sums for each pixel, and leaves four registers for the weights
// and the inputs. Image sizes are often multiples of 7.
constexpr int kPixels = std::min(7, kRegisters / 2 - 2);

// A tile at the end repeats the last pixel.
HWY_INLINE void LocateWindows(const GroupedPass& pass, int64_t first,
                              const float* (&windows)[kPixels]) {
  const int64_t last = std::ssize(pass.pixels) - 1;
  GE_UNROLL for (int p = 0; p < kPixels; ++p) {
    windows[p] = pass.in + pass.pixels[std::min(first + p, last)];
  }
}

HWY_INLINE void FinishPixel(const GroupedPass& pass, Vector sum,
                            int64_t pixel) {
  if (pixel >= std::ssize(pass.pixels)) return;
  const Finish& finish = pass.finish;
  const int64_t at = pixel * kLanes;
  if (finish.bias != nullptr) sum += Load(finish.bias);
  if (finish.addend != nullptr) sum += Load(finish.addend + at);
  Store(Clamp(sum, Splat(finish.min), Splat(finish.max)), pass.out + at);
}

// Moves each lane down by `distance` within its group, whose size is a power of
// two.
HWY_INLINE auto Rotation(int64_t group_size, int64_t distance) {
  const hn::RebindToSigned<Tag> integers;
  const auto lanes = hn::Iota(integers, 0);
  const auto inside = hn::Set(integers, static_cast<int32_t>(group_size - 1));
  const auto moved = lanes + hn::Set(integers, static_cast<int32_t>(distance));
  return hn::IndicesFromVec(Tag(),
                            hn::AndNot(inside, lanes) | (moved & inside));
}

HWY_FLATTEN void ConvolveGroups(const GroupedPass& given) {
  const FlushSubnormals flush;
  const GroupedPass pass = given;  // A copy, which stores cannot change.
  const int64_t half = pass.group_size / 2;
  const auto by_one = Rotation(pass.group_size, 1);
  const auto by_half = Rotation(pass.group_size, half);
  for (int64_t first = 0; first < std::ssize(pass.pixels); first += kPixels) {
    const float* windows[kPixels];
    LocateWindows(pass, first, windows);
    Vector near[kPixels];
    Vector far[kPixels];
    GE_UNROLL for (int p = 0; p < kPixels; ++p) near[p] = far[p] = Splat(0);
    const float* weights = pass.weights;
    for (int64_t turn = 0; turn < half; ++turn) {
      GE_UNROLL for (int p = 0; p < kPixels; ++p) {
        near[p] = hn::TableLookupLanes(near[p], by_one);
        far[p] = hn::TableLookupLanes(far[p], by_one);
      }
      for (const int64_t tap : pass.taps) {
        const Vector near_weight = Load(weights);
        const Vector far_weight = Load(weights + kLanes);
        weights += 2 * kLanes;
        GE_UNROLL for (int p = 0; p < kPixels; ++p) {
          const Vector x = Load(windows[p] + tap);
          AddProduct(x, near_weight, near[p]);
          AddProduct(x, far_weight, far[p]);
        }
      }
    }
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      FinishPixel(pass, near[p] + hn::TableLookupLanes(far[p], by_half),
                  first + p);
    }
  }
}

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

GroupedFunction GroupedFunctionFor(Isa isa) {
  return GE_SIMD_SELECT(isa, ConvolveGroups);
}

}  // namespace ge::cpu
#endif
