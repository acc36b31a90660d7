#ifndef GEARSHIFT_FORMATS_PLANE_KERNELS_H_
#define GEARSHIFT_FORMATS_PLANE_KERNELS_H_

#include <array>
#include <cstdint>

#include "base/isa.h"

// The SIMD code under every copy and conversion.
namespace ge {

inline constexpr int64_t kCacheLine = 64;

// A matrix of cells, each some bytes that stay together. A row is contiguous
// in the target, and ends with `zero_columns` cells of zeros. Sizes and strides
// are in bytes.
struct Plane {
  int64_t cell_size = 1;
  int64_t rows = 1;
  int64_t columns = 1;
  int64_t zero_columns = 0;
  int64_t source_row_stride = 0;
  int64_t source_column_stride = 0;
  int64_t target_row_stride = 0;
  // Transpositions prefetch what lies this far after each read, unless it is 0.
  int64_t lookahead = 0;

  int64_t width() const { return columns + zero_columns; }
};

// The start of a cache line, held back until the bytes that follow it arrive.
// Only whole lines can bypass the cache cheaply.
struct PartialLine {
  alignas(kCacheLine) std::array<uint8_t, kCacheLine> bytes;
  uint8_t* end;  // Where in the target the held bytes end.
  int64_t size;
};

struct PlaneKernels {
  void (*copy)(const Plane& plane, const uint8_t* source, uint8_t* target);

  // Copies with non-temporal stores, carrying on from `line` if `target`
  // follows it. A cache line on each side of the source must be readable.
  void (*stream)(const uint8_t* source, uint8_t* target, int64_t size,
                 PartialLine& line);
  // Writes what the lines hold, and waits for all that was streamed.
  void (*finish_streams)(PartialLine* lines, int64_t count);
};

const PlaneKernels& PlaneKernelsFor(Isa isa);

}  // namespace ge

#endif  // GEARSHIFT_FORMATS_PLANE_KERNELS_H_
