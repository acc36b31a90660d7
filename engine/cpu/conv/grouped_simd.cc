#include "engine/cpu/conv/grouped_simd.h"

#include <algorithm>
#include <cstdint>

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

// The pixels of a tile with `vectors` sums for each. The remaining registers
// hold the weights and as many inputs. Image sizes are often multiples of 7.
constexpr int PixelsFor(int vectors) {
  return std::min(7, (kRegisters - 2 * vectors) / vectors);
}

// A tile at the end repeats the last pixel.
template <int kPixels>
HWY_INLINE void LocateWindows(const GroupedPass& pass, int64_t first,
                              const float* (&windows)[kPixels]) {
  const int64_t last = std::ssize(pass.pixels) - 1;
  GE_UNROLL for (int p = 0; p < kPixels; ++p) {
    windows[p] = pass.in + pass.pixels[std::min(first + p, last)];
  }
}

HWY_INLINE void FinishPixel(const GroupedPass& pass, Vector sum, int64_t block,
                            int64_t pixel) {
  if (pixel >= std::ssize(pass.pixels)) return;
  const Finish& finish = pass.finish;
  const int64_t at = block * pass.out_plane + pixel * kLanes;
  if (finish.bias != nullptr) sum += Load(finish.bias + block * kLanes);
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

void Narrow(const GroupedPass& given) {
  constexpr int kPixels = PixelsFor(2);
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
    for (int64_t left = half;;) {
      for (const int64_t tap : pass.taps) {
        const Vector near_weight = Load(weights);
        const Vector far_weight = Load(weights + kLanes);
        weights += 2 * kLanes;
        GE_UNROLL for (int p = 0; p < kPixels; ++p) {
          const Vector x = Load(windows[p] + tap);
          near[p] = hn::MulAdd(x, near_weight, near[p]);
          far[p] = hn::MulAdd(x, far_weight, far[p]);
        }
      }
      if (--left == 0) break;
      GE_UNROLL for (int p = 0; p < kPixels; ++p) {
        near[p] = hn::TableLookupLanes(near[p], by_one);
        far[p] = hn::TableLookupLanes(far[p], by_one);
      }
    }
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      FinishPixel(pass, near[p] + hn::TableLookupLanes(far[p], by_half), 0,
                  first + p);
    }
  }
}

// With three blocks, it reads two groups.
template <int kBlocks>
void Wide(const GroupedPass& given) {
  constexpr int kPixels = PixelsFor(kBlocks);
  const GroupedPass pass = given;
  const auto offset_of = [&](uint64_t channel) {
    return channel / kLanes * pass.in_plane + channel % kLanes;
  };
  const auto lower_half = hn::FirstN(Tag(), kLanes / 2);
  for (int64_t first = 0; first < std::ssize(pass.pixels); first += kPixels) {
    const float* windows[kPixels];
    LocateWindows(pass, first, windows);
    Vector sums[kPixels][kBlocks];
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      GE_UNROLL for (Vector& sum : sums[p]) sum = Splat(0);
    }
    const float* weights = pass.weights;
    for (int64_t k = 0; k < pass.group_size; ++k) {
      const int64_t own = offset_of(pass.first_channel + k);
      const int64_t next = offset_of(pass.first_channel + pass.group_size + k);
      for (const int64_t tap : pass.taps) {
        Vector w[kBlocks];
        GE_UNROLL for (Vector& weight : w) {
          weight = Load(weights);
          weights += kLanes;
        }
        GE_UNROLL for (int p = 0; p < kPixels; ++p) {
          Vector x[3];
          x[0] = x[1] = Splat(windows[p][own + tap]);
          if constexpr (kBlocks == 3) {
            x[2] = Splat(windows[p][next + tap]);
            x[1] = hn::IfThenElse(lower_half, x[0], x[2]);
          }
          GE_UNROLL for (int b = 0; b < kBlocks; ++b) {
            sums[p][b] = hn::MulAdd(x[b], w[b], sums[p][b]);
          }
        }
      }
    }
    GE_UNROLL for (int p = 0; p < kPixels; ++p) {
      GE_UNROLL for (int b = 0; b < kBlocks; ++b) {
        FinishPixel(pass, sums[p][b], b, first + p);
      }
    }
  }
}

constexpr GroupedRoutines kRoutines = {Narrow, Wide<3>, Wide<1>, Wide<2>};

}  // namespace
}  // namespace ge::cpu::HWY_NAMESPACE
HWY_AFTER_NAMESPACE();

#if HWY_ONCE
namespace ge::cpu {

const GroupedRoutines& GroupedRoutinesFor(Isa isa) {
  return *GE_SIMD_SELECT(isa, kRoutines);
}

}  // namespace ge::cpu
#endif
