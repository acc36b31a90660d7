#include "engine/cpu/conv/winograd_guard.h"

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>

namespace ge::cpu {
namespace {

// How many times larger than all the pixels of some window a pixel of the tile
// may be. Just under 16, F(4x4, 3x3) was measured to err by up to 1.3e-4 of the
// largest output that does not read the pixel, with 256 channels. In a trained
// ResNet-50 on two photographs, no tile was over 5.
constexpr float kMaxContrast = 16;
// Within these bounds the transforms, which magnify up to 100 times, cannot
// overflow where the direct sum would not.
constexpr float kMaxMagnitude = 1e30F;
constexpr float kMinGain = 1e-6F;

constexpr int64_t kMaxSide = 6;

// The magnitudes of the pixels under one row of a block's tiles.
using Magnitudes =
    std::array<std::array<int32_t, 4 * Tiling::kMaxBlockTiles + 2>, kMaxSide>;

// Whether a tile is safe for the transforms. It has `height` by `width`
// outputs, and its pixels start at column `left`.
bool IsEven(const Magnitudes& pixels, int64_t left, int64_t height,
            int64_t width) {
  int32_t largest = 0;
  int32_t smallest = INT32_MAX;
  for (int64_t y = 0; y < height; ++y) {
    const auto column = [&](int64_t x) {
      return std::max({pixels[y][x], pixels[y + 1][x], pixels[y + 2][x]});
    };
    int32_t first = column(left);
    int32_t second = column(left + 1);
    for (int64_t x = left + 2; x < left + width + 2; ++x) {
      const int32_t third = column(x);
      const int32_t window = std::max({first, second, third});
      largest = std::max(largest, window);
      smallest = std::min(smallest, window);
      first = second;
      second = third;
    }
  }
  return std::bit_cast<float>(largest) <=
         std::min(kMaxMagnitude, kMaxContrast * std::bit_cast<float>(smallest));
}

// Magnitudes are ordered as their bits are, with NaN last.
int32_t MagnitudeBits(float x) { return std::bit_cast<int32_t>(x) & INT32_MAX; }

// The largest of each nine taps of one output, over the largest of all. A
// weight that is not finite gives NaN, which makes every tile uneven.
std::vector<float> GainsOfOutput(const float* taps, int64_t inputs) {
  std::vector<float> gains(inputs);
  int32_t largest_bits = 0;
  for (float& gain : gains) {
    int32_t bits = 0;
    for (int i = 0; i < 9; ++i) bits = std::max(bits, MagnitudeBits(*taps++));
    gain = std::bit_cast<float>(bits);
    largest_bits = std::max(largest_bits, bits);
  }
  const auto largest = std::bit_cast<float>(largest_bits);
  for (float& gain : gains) {
    if (gain != 0) gain = std::max(gain / largest, kMinGain);
  }
  return gains;
}

// Stores the sets of one group's filter, whose outputs are in `taps`.
void StoreGains(const float* taps, const FilterShape& shape, float* sets) {
  const int64_t stride = RoundUp(shape.inputs, shape.block);
  const auto set = [&](int64_t i) {
    return std::span(sets + i * stride, shape.inputs);
  };
  const auto is_read = [](float gain) { return gain != 0; };
  int64_t count = 0;
  for (int64_t o = 0; o < shape.outputs; ++o, taps += shape.inputs * 9) {
    const std::vector<float> gains = GainsOfOutput(taps, shape.inputs);
    if (std::ranges::none_of(gains, is_read)) continue;
    int64_t i = 0;
    while (i < std::min(count, GuardWeights::kSets - 1) &&
           !std::ranges::equal(set(i), gains, {}, is_read, is_read)) {
      ++i;
    }
    count = std::max(count, i + 1);
    std::ranges::transform(set(i), gains, set(i).begin(), [](float a, float b) {
      return std::bit_cast<float>(std::max(MagnitudeBits(a), MagnitudeBits(b)));
    });
  }
  // Zero weights spread NaN too, so some set must count each channel.
  for (int64_t c = 0; c < shape.inputs; ++c) {
    bool is_counted = false;
    for (int64_t i = 0; i < count; ++i) is_counted |= is_read(set(i)[c]);
    if (!is_counted) set(0)[c] = kMinGain;
  }
}

}  // namespace

absl::StatusOr<GuardWeights> GuardWeights::Create(const ir::Node& anchor,
                                                  const FilterShape& shape,
                                                  KernelContext& context) {
  const int64_t groups = ConvOf(anchor).groups;
  const int64_t size = kSets * RoundUp(shape.inputs, shape.block);
  const auto measure = [&](const GeTensor& plain) -> absl::StatusOr<GeTensor> {
    GE_ASSIGN_OR_RETURN(const GeTensor merged,
                        MergeGroups(plain, groups, shape));
    std::vector<float> gains(shape.groups * size);
    for (int64_t group = 0; group < shape.groups; ++group) {
      StoreGains(Floats(merged) + group * shape.outputs * shape.inputs * 9,
                 shape, &gains[group * size]);
    }
    return MakeTensor({std::ssize(gains)}, gains);
  };
  GuardWeights weights = {&MicrokernelFor(
      context, shape.groups == groups ? Arithmetic::kFloat32
                                      : Arithmetic::kSparseFloat32)};
  GE_ASSIGN_OR_RETURN(
      weights.taps,
      PackDirect(anchor, shape, MicrokernelFor(context, Arithmetic::kFloat32),
                 context));
  GE_ASSIGN_OR_RETURN(
      weights.gains,
      context.weights.Get(*anchor.operand(1), StrCat("gains ", groups),
                          shape.groups * size * kFloatBytes, measure));
  return weights;
}

WinogradGuard::WinogradGuard(const Convolution& conv, const FilterShape& shape,
                             const GuardWeights& weights,
                             const WindowGeometry& window, Tiling tiling)
    : conv_(conv),
      shape_(shape),
      weights_(weights),
      window_(window),
      tiling_(tiling),
      inputs_(RoundUp(shape.inputs, conv.lanes)),
      outputs_(RoundUp(shape.outputs, conv.lanes)) {
  const PaddedCopy pixels = {.plane_height = tiling.m + 2,
                             .plane_width = tiling.m + 2,
                             .pixel_size = conv.lanes};
  segments_ = PaddedInput(pixels, 1, inputs_ / conv.lanes, *weights.microkernel,
                          conv.isa)
                  .Segments(shape.inputs, {3, 3});
}

const float* WinogradGuard::InputOf(const Frame& frame, int64_t image) const {
  return conv_.input.floats(frame) + image * inputs_ * window_.input_pixels();
}

uint32_t WinogradGuard::FindUneven(const Frame& frame, int64_t image,
                                   Range tiles) const {
  const int64_t first_set = image % shape_.groups * GuardWeights::kSets;
  uint32_t uneven = 0;
  for (int64_t set = first_set; set < first_set + GuardWeights::kSets; ++set) {
    const std::span gains =
        ElementsOf<float>(weights_.gains).subspan(set * inputs_, inputs_);
    if (std::ranges::all_of(gains, [](float gain) { return gain == 0; })) break;
    uneven |= FindUneven(InputOf(frame, image), gains, tiles);
  }
  return uneven;
}

uint32_t WinogradGuard::FindUneven(const float* input,
                                   std::span<const float> gains,
                                   Range tiles) const {
  const ir::WindowAxis& y = window_.y;
  const ir::WindowAxis& x = window_.x;
  const int64_t m = tiling_.m;
  const auto measure = WinogradRoutinesFor(conv_.isa, m).magnitudes;
  uint32_t uneven = 0;
  uint32_t bit = 1;
  tiling_.ForEachRun(tiles, [&](int64_t top, int64_t left, int64_t count) {
    const int64_t origin = left - x.pad_before;
    const int64_t begin = std::max<int64_t>(origin, 0);
    const int64_t end = std::min(origin + count * m + 2, x.input);
    Magnitudes pixels;
    for (int64_t i = 0; i < m + 2; ++i) {
      std::fill_n(pixels[i].begin(), count * m + 2, 0);
      const int64_t row = top - y.pad_before + i;
      if (row < 0 || row >= y.input || begin >= end) continue;
      measure(input + (row * x.input + begin) * conv_.lanes,
              window_.input_pixels() * conv_.lanes, gains, end - begin,
              &pixels[i][begin - origin]);
    }
    for (int64_t at = 0; at < count * m; at += m, bit <<= 1) {
      if (!IsEven(pixels, at, std::min(m, y.output - top),
                  std::min(m, x.output - left - at))) {
        uneven |= bit;
      }
    }
  });
  return uneven;
}

void WinogradGuard::Convolve(const Frame& frame, int64_t image, int64_t tile,
                             Range panels, float* scratch) const {
  const int64_t lanes = conv_.lanes;
  const int64_t m = tiling_.m;
  const int64_t side = m + 2;
  const int64_t top = tile / tiling_.tiles_per_row * m;
  const int64_t left = tile % tiling_.tiles_per_row * m;
  for (int64_t channel = 0; channel < inputs_; channel += lanes) {
    WindowRoutinesFor(conv_.isa).copy(
        {.plane = InputOf(frame, image) + channel * window_.input_pixels(),
         .plane_height = window_.y.input,
         .plane_width = window_.x.input,
         .top = top - window_.y.pad_before,
         .left = left - window_.x.pad_before,
         .rows = side,
         .width = side,
         .pixel_size = lanes,
         .out = scratch + channel * side * side});
  }

  const int64_t width = weights_.microkernel->panel_width;
  const int64_t group = image % shape_.groups;
  const float* taps =
      Floats(weights_.taps) + group * RoundUp(outputs_, width) * inputs_ * 9;
  for (int64_t first = panels.begin * width; first < panels.end * width;
       first += width) {
    for (int64_t y = top; y < std::min(top + m, window_.y.output); ++y) {
      const int64_t at = (image * outputs_ + first) * window_.output_pixels() +
                         (y * window_.x.output + left) * lanes;
      weights_.microkernel->multiply(
          {.rows = std::min(m, window_.x.output - left),
           .columns = std::min(width, outputs_ - first),
           .segments = segments_,
           .a = scratch + (y - top) * side * lanes,
           .a_stride = lanes,
           .b = taps + first * inputs_ * 9,
           .b_stride = width,
           .c = frame.result<float>() + at,
           .c_row_stride = lanes,
           .c_vector_stride = window_.output_pixels() * lanes,
           .finish =
               conv_.epilogue.FinishAt(frame, group * outputs_ + first, at)});
    }
  }
}

}  // namespace ge::cpu
