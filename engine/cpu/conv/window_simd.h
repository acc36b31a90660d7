#ifndef GEARSHIFT_ENGINE_CPU_CONV_WINDOW_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_CONV_WINDOW_SIMD_H_

#include <array>
#include <cstdint>
#include <span>

#include "base/isa.h"
#include "engine/cpu/gemm/finish.h"
#include "engine/cpu/simd/lanes.h"

// Routines on one channel block of NC1HWC0: a plane whose pixels are vectors.
namespace ge::cpu {

// Copies the rectangle of `rows` by `width` pixels whose corner is at (top,
// left) of the plane; where it lies outside, it holds `fill`.
struct PaddedCopy {
  const float* plane;
  int64_t plane_height;
  int64_t plane_width;
  int64_t top;
  int64_t left;
  int64_t rows;
  int64_t width;
  int64_t pixel_size;  // In floats: a vector's, or 1 in a plain tensor.
  float fill;
  float* out;
};

enum class WindowMode { kDepthwise, kMax, kAverage };

// Slides a window over a padded plane. Steps and offsets count floats.
struct WindowPass {
  const float* in;
  int64_t row_step;
  int64_t pixel_step;
  std::span<const int64_t> taps;  // Offsets from the window's corner.
  // A vector for each tap of a depthwise filter; for an average, the factor of
  // each output pixel.
  const float* weights;
  int64_t rows;
  int64_t width;
  Finish finish;
  float* out;
};
using WindowFunction = void (*)(const WindowPass& pass);

// Slides one of the common windows without a padded copy. It reads the plane
// itself, and passes over what lies outside. Windows are `y_stride` rows apart.
using InPlaceWindowFunction = void (*)(const PaddedCopy& region,
                                       int64_t y_stride,
                                       const WindowPass& pass);

// One of the inputs that an output is a weighted sum of, along one axis.
struct Tap {
  int64_t offset;
  float weight;
};

// For each lane, the lane that it takes, or -1.
using LanePicks = std::array<int32_t, kMaxLanes>;

struct WindowRoutines {
  void (*copy)(const PaddedCopy& copy);
  std::array<WindowFunction, 3> slide;  // By WindowMode.
  // Finds the function for a window without dilation, or gives null.
  InPlaceWindowFunction (*find_in_place)(WindowMode mode, int64_t window_width,
                                         int64_t x_stride,
                                         int64_t output_width);
  // out = finish(in * factors), with a vector of factors. It adds no addend.
  void (*scale)(const float* in, const float* factors, const Finish& finish,
                int64_t pixels, float* out);
  // Lanes that take none hold anything, unless `keep` leaves them as they are.
  void (*pick_lanes)(const float* in, const LanePicks& picks, bool keep,
                     int64_t pixels, float* out);
};

const WindowRoutines& WindowRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_WINDOW_SIMD_H_
