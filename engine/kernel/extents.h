#ifndef GEARSHIFT_ENGINE_KERNEL_EXTENTS_H_
#define GEARSHIFT_ENGINE_KERNEL_EXTENTS_H_

#include <cstdint>
#include <span>
#include <vector>

// Arithmetic on exact shapes.
namespace ge::engine {

using Extents = std::vector<int64_t>;

inline int64_t Product(std::span<const int64_t> extents) {
  int64_t product = 1;
  for (const int64_t extent : extents) product *= extent;
  return product;
}

// The element strides that read a row-major array of `dims` as if it were
// broadcast to `rank` axes.
inline Extents BroadcastStrides(std::span<const int64_t> dims, size_t rank) {
  Extents strides(rank);
  int64_t stride = 1;
  for (size_t i = 1; i <= dims.size(); ++i) {
    const int64_t extent = dims[dims.size() - i];
    strides[rank - i] = extent == 1 ? 0 : stride;
    stride *= extent;
  }
  return strides;
}

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_EXTENTS_H_
