#include "engine/cpu/simd/window.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <utility>

#include "base/checked_math.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/simd/window.cc"
#include <hwy/foreach_target.h>  // IWYU pragma: keep
#include "engine/cpu/simd/vectors-inl.h"
// clang-format on

HWY_BEFORE_NAMESPACE();
namespace ge::cpu::HWY_NAMESPACE {
namespace {

void Copy(const PaddedCopy& copy) {
  const int64_t size = copy.pixel_size;
  const int64_t before = std::clamp<int64_t>(-copy.left, 0, copy.width);
  const int64_t inside =
      std::clamp(copy.plane_width - copy.left, before, copy.width) - before;
  const auto fill = [x = Splat(copy.fill)]() HWY_ATTR { return x; };
  for (int64_t row = 0; row < copy.rows; ++row) {
    float* out = copy.out + row * copy.width * size;
    const int64_t y = copy.top + row;
    if (y < 0 || y >= copy.plane_height || inside == 0) {
      Map(fill, copy.width * size, out);
      continue;
    }
    Map(fill, before * size, out);
    Map([](Vector x) HWY_ATTR { return x; }, inside * size, out + before * size,
        copy.plane + (y * copy.plane_width + copy.left + before) * size);
    Map(fill, (copy.width - before - inside) * size,
        out + (before + inside) * size);
  }
}

enum class Mode { kDepthwise, kMax, kAverage };

// Enough independent sums to hide the latency of each.
constexpr int kMaxPixels = 8;

// Computes output pixels `first` to `first + kPixels` from windows at `in`.
template <Mode kMode, int kPixels>
void SlidePixels(const WindowPass& pass, const float* in, int64_t first) {
  const Finish& finish = pass.finish;
  Vector start = Splat(kMode == Mode::kMax ? -kInfinity : 0);
  if (finish.bias != nullptr) start = Load(finish.bias);
  Vector totals[kPixels];
  GE_UNROLL for (Vector& total : totals) total = start;

  const float* weight = pass.weights;
  const int64_t pixel_step = pass.pixel_step;
  for (const int64_t tap : pass.taps) {
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      const Vector x = Load(in + tap + p * pixel_step);
      if constexpr (kMode == Mode::kDepthwise) {
        totals[p] = hn::MulAdd(x, Load(weight), totals[p]);
      } else {
        totals[p] = kMode == Mode::kMax ? Larger(totals[p], x) : totals[p] + x;
      }
    }
    if constexpr (kMode == Mode::kDepthwise) weight += kLanes;
  }

  const Vector min = Splat(finish.min);
  const Vector max = Splat(finish.max);
  const float* const addend = finish.addend;
  float* const out = pass.out;
  GE_UNROLL for (int p = 0; p < kPixels; ++p) {
    const int64_t at = (first + p) * kLanes;
    Vector total = totals[p];
    if constexpr (kMode == Mode::kAverage) total *= Splat(weight[first + p]);
    if constexpr (kMode == Mode::kDepthwise) {
      if (addend != nullptr) total += Load(addend + at);
      total = Clamp(total, min, max);
    }
    Store(total, out + at);
  }
}

template <Mode kMode, size_t... kIndex>
constexpr auto MakePixelFunctions(std::index_sequence<kIndex...>) {
  return std::array{SlidePixels<kMode, kIndex + 1>...};
}

template <Mode kMode>
void Slide(const WindowPass& pass) {
  static constexpr auto kFunctions =
      MakePixelFunctions<kMode>(std::make_index_sequence<kMaxPixels>());
  const int64_t groups = CeilDiv(pass.width, kMaxPixels);
  const int64_t fewest = pass.width / groups;
  const int64_t wider = pass.width % groups;
  for (int64_t row = 0; row < pass.rows; ++row) {
    for (int64_t group = 0, x = 0; group < groups; ++group) {
      const int64_t pixels = fewest + (group < wider ? 1 : 0);
      kFunctions[pixels - 1](
          pass, pass.in + row * pass.row_step + x * pass.pixel_step,
          row * pass.width + x);
      x += pixels;
    }
  }
}

void Resample(const ResampledRow& row) {
  for (size_t x = 0; x + 1 < row.starts.size(); ++x) {
    Vector sum = Splat(-0.0F);  // Adding to it keeps the sign of a zero.
    for (const Tap& y : row.rows) {
      for (int64_t i = row.starts[x]; i < row.starts[x + 1]; ++i) {
        const Tap& tap = row.columns[i];
        sum = hn::MulAdd(Load(row.plane + y.offset + tap.offset),
                         Splat(y.weight * tap.weight), sum);
      }
    }
    Store(sum, row.out + x * kLanes);
  }
}

constexpr WindowRoutines kRoutines = {Copy, Slide<Mode::kDepthwise>,
                                      Slide<Mode::kMax>, Slide<Mode::kAverage>,
                                      Resample};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const WindowRoutines& WindowRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
