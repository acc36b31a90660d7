#include "engine/cpu/conv/window_simd.h"

#include <algorithm>
#include <array>
#include <cstdint>
#include <type_traits>
#include <utility>
#include <variant>

#include "base/checked_math.h"
#include "base/floating_point.h"

// clang-format off
#include "base/simd_targets.h"
#undef HWY_TARGET_INCLUDE
#define HWY_TARGET_INCLUDE "engine/cpu/conv/window_simd.cc"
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

using Mode = WindowMode;

// Convolutions take subnormals for zero, and pools keep them.
template <Mode kMode>
using SubnormalsOf = std::conditional_t<kMode == Mode::kDepthwise,
                                        FlushSubnormals, std::monostate>;

// Enough independent sums to hide the latency of each.
constexpr int kMaxPixels = 8;

template <Mode kMode>
HWY_INLINE Vector StartOf(const WindowPass& pass) {
  if (kMode == Mode::kMax) return Splat(-kInfinity);
  return pass.finish.bias != nullptr ? Load(pass.finish.bias) : Splat(0);
}

template <Mode kMode>
HWY_INLINE Vector Combine(Vector total, Vector x, Vector weight) {
  if (kMode == Mode::kDepthwise) return hn::MulAdd(x, weight, total);
  return kMode == Mode::kMax ? Larger(total, x) : total + x;
}

// Stores the first `count` totals from output pixel `first` on.
template <Mode kMode, int kPixels>
HWY_INLINE void StoreTotals(const WindowPass& pass,
                            const Vector (&totals)[kPixels], int64_t first,
                            int64_t count) {
  const Vector min = Splat(pass.finish.min);
  const Vector max = Splat(pass.finish.max);
  const float* const addend = pass.finish.addend;
  float* const out = pass.out;
  GE_UNROLL for (int p = 0; p < kPixels; ++p) {
    if (p >= count) return;
    const int64_t at = (first + p) * kLanes;
    Vector total = totals[p];
    if (kMode == Mode::kAverage) total *= Splat(pass.weights[first + p]);
    if (kMode == Mode::kDepthwise) {
      if (addend != nullptr) total += Load(addend + at);
      total = Clamp(total, min, max);
    }
    Store(total, out + at);
  }
}

// Computes output pixels `first` to `first + kPixels` from windows at `in`.
template <Mode kMode, int kPixels>
void SlidePixels(const WindowPass& pass, const float* in, int64_t first) {
  Vector totals[kPixels];
  GE_UNROLL for (Vector& total : totals) total = StartOf<kMode>(pass);
  const int64_t pixel_step = pass.pixel_step;
  // A large window is the sum of shorter ones, which round less.
  Vector earlier[kPixels];
  GE_UNROLL for (Vector& sum : earlier) sum = Splat(0);
  for (size_t i = 0; i < pass.taps.size(); ++i) {
    if (kMode != Mode::kMax && (i + 1) % (4 * kMaxFloatSumDepth) == 0) {
      GE_UNROLL for (int p = 0; p < kPixels; ++p) {
        earlier[p] += std::exchange(totals[p], Splat(0));
      }
    }
    const Vector weight =
        kMode == Mode::kDepthwise ? Load(pass.weights + i * kLanes) : Splat(1);
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      totals[p] = Combine<kMode>(
          totals[p], Load(in + pass.taps[i] + p * pixel_step), weight);
    }
  }
  if (kMode != Mode::kMax) {
    GE_UNROLL for (int p = 0; p < kPixels; ++p) totals[p] += earlier[p];
  }
  StoreTotals<kMode>(pass, totals, first, kPixels);
}

// Combines one row of the input into neighbouring windows. Each pixel is loaded
// once for all the windows that hold it. Bit j of `inside` tells whether pixel
// j exists.
template <Mode kMode, int kWidth, int kStride, int kPixels>
HWY_INLINE void CombineRow(const float* in, uint32_t inside,
                           const float* filter, Vector (&totals)[kPixels]) {
  Vector weights[kWidth];
  GE_UNROLL for (int i = 0; i < kWidth; ++i) {
    weights[i] =
        kMode == Mode::kDepthwise ? Load(filter + i * kLanes) : Splat(1);
  }
  GE_UNROLL for (int j = 0; j < (kPixels - 1) * kStride + kWidth; ++j) {
    if (HWY_UNLIKELY((inside >> j & 1) == 0)) continue;
    LoadNoEarlier();
    Vector pixel = Load(in + j * kLanes);
    KeepInRegister(pixel);
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      const int i = j - p * kStride;
      if (i < 0 || i >= kWidth) continue;
      totals[p] = Combine<kMode>(totals[p], pixel, weights[i]);
    }
  }
}

// The last row of a window is new, and in a large image it comes from a distant
// cache. This fetches as much as a step of `kPixels` reads, 4 KiB further on.
template <int kPixels>
HWY_INLINE void PrefetchPixels(const float* in) {
  const char* const ahead = reinterpret_cast<const char*>(in) + (4 << 10);
  GE_UNROLL for (int64_t at = 0; at < kPixels * kLanes * int64_t{sizeof(float)};
                 at += kCacheLine) {
    __builtin_prefetch(ahead + at);
  }
}

template <Mode kMode, int kWidth, int kStride, int kPixels>
HWY_FLATTEN void SlideInPlace(const PaddedCopy& given_region, int64_t y_stride,
                              const WindowPass& given_pass) {
  [[maybe_unused]] const SubnormalsOf<kMode> subnormals;
  constexpr int kSpan = (kPixels - 1) * kStride + kWidth;
  // Copies, which stores cannot change.
  const PaddedCopy region = given_region;
  const WindowPass pass = given_pass;
  const int64_t height = std::ssize(pass.taps) / kWidth;
  const int64_t row_size = region.plane_width * kLanes;
  const Vector start = StartOf<kMode>(pass);
  for (int64_t row = 0; row < pass.rows; ++row) {
    const int64_t top = region.top + row * y_stride;
    const int64_t begin = std::max<int64_t>(-top, 0);
    const int64_t end = std::min(height, region.plane_height - top);
    for (int64_t x = 0; x < pass.width; x += kPixels) {
      const int64_t left = region.left + x * kStride;
      const auto compute = [&](uint32_t inside, int64_t count) HWY_ATTR {
        Vector totals[kPixels];
        GE_UNROLL for (Vector& total : totals) total = start;
        for (int64_t y = begin; y < end; ++y) {
          CombineRow<kMode, kWidth, kStride>(
              region.plane + (top + y) * row_size + left * kLanes, inside,
              kMode == Mode::kDepthwise ? pass.weights + y * kWidth * kLanes
                                        : nullptr,
              totals);
        }
        PrefetchPixels<kPixels * kStride>(
            region.plane + (top + height - 1) * row_size + left * kLanes);
        StoreTotals<kMode>(pass, totals, row * pass.width + x, count);
      };
      if (left >= 0 && left + kSpan <= region.plane_width &&
          x + kPixels <= pass.width) {
        compute(~0U, kPixels);
        continue;
      }
      const auto bits_below = [](int64_t j) {
        return (1U << std::clamp<int64_t>(j, 0, kSpan)) - 1;
      };
      compute(bits_below(region.plane_width - left) & ~bits_below(-left),
              pass.width - x);
    }
  }
}

template <Mode kMode, int kWidth>
InPlaceWindowFunction InPlaceFunction(int64_t stride, int64_t output_width) {
  static constexpr std::array kFunctions = {
      SlideInPlace<kMode, kWidth, 1, 8>, SlideInPlace<kMode, kWidth, 1, 7>,
      SlideInPlace<kMode, kWidth, 2, 8>, SlideInPlace<kMode, kWidth, 2, 7>};
  const bool sevens = RoundUp(output_width, 7) < RoundUp(output_width, 8);
  // Eight sums only just hide the latency of their terms.
  if constexpr (kMode == Mode::kDepthwise && kRegisters == 32 && kWidth < 7) {
    const int64_t pixels = sevens ? 7 : 8;
    if (stride == 1 && output_width % 14 == 0)
      return SlideInPlace<kMode, kWidth, 1, 14>;
    if (stride == 1 &&
        RoundUp(output_width, 16) == RoundUp(output_width, pixels))
      return SlideInPlace<kMode, kWidth, 1, 16>;
  }
  return kFunctions[2 * (stride - 1) + (sevens ? 1 : 0)];
}

InPlaceWindowFunction FindInPlace(Mode mode, int64_t width, int64_t stride,
                                  int64_t output_width) {
  // Emulated vectors gain nothing from it.
  if (kIsa != Isa::kPortable && stride <= 2) {
    if (mode == Mode::kMax && width == 2) {
      return InPlaceFunction<Mode::kMax, 2>(stride, output_width);
    }
    if (mode == Mode::kMax && width == 3) {
      return InPlaceFunction<Mode::kMax, 3>(stride, output_width);
    }
    if (mode != Mode::kDepthwise) return nullptr;
    if (width == 3)
      return InPlaceFunction<Mode::kDepthwise, 3>(stride, output_width);
    if (width == 5)
      return InPlaceFunction<Mode::kDepthwise, 5>(stride, output_width);
    if (width == 7)
      return InPlaceFunction<Mode::kDepthwise, 7>(stride, output_width);
  }
  return nullptr;
}

template <Mode kMode, size_t... kIndex>
constexpr auto MakePixelFunctions(std::index_sequence<kIndex...>) {
  return std::array{SlidePixels<kMode, kIndex + 1>...};
}

template <Mode kMode>
void Slide(const WindowPass& pass) {
  static constexpr auto kFunctions =
      MakePixelFunctions<kMode>(std::make_index_sequence<kMaxPixels>());
  [[maybe_unused]] const SubnormalsOf<kMode> subnormals;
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

void Scale(const float* in, const float* factors, const Finish& finish,
           int64_t pixels, float* out) {
  const Vector factor = Load(factors);
  const Vector bias = finish.bias ? Load(finish.bias) : Splat(0);
  const Vector min = Splat(finish.min);
  const Vector max = Splat(finish.max);
  Map([&](Vector x)
          HWY_ATTR { return Clamp(hn::MulAdd(x, factor, bias), min, max); },
      pixels * kLanes, out, in);
}

void PickLanes(const float* in, const LanePicks& picks, bool keep,
               int64_t pixels, float* out) {
  const hn::RebindToSigned<Tag> integers;
  const auto given = hn::LoadU(integers, picks.data());
  const auto lanes =
      hn::IndicesFromVec(Tag(), hn::Max(given, hn::Zero(integers)));
  const auto left = hn::RebindMask(Tag(), given < hn::Zero(integers));
  for (int64_t i = 0; i < pixels * kLanes; i += kLanes) {
    const Vector picked = hn::TableLookupLanes(Load(in + i), lanes);
    Store(keep ? hn::IfThenElse(left, Load(out + i), picked) : picked, out + i);
  }
}

constexpr WindowRoutines kRoutines = {
    Copy,
    {Slide<Mode::kDepthwise>, Slide<Mode::kMax>, Slide<Mode::kAverage>},
    FindInPlace,
    Scale,
    PickLanes};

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
