#ifndef GEARSHIFT_ENGINE_CUDA_SWEEP_H_
#define GEARSHIFT_ENGINE_CUDA_SWEEP_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "engine/cuda/kernel_writer.h"
#include "ir/ops/reductions.h"

namespace ge::cuda {

// How a sweep walks through an array. The strides and the offset are in
// elements.
struct Access {
  Array array;
  Extents strides;  // For each axis of the sweep.
  int64_t offset = 0;
};
// Accesses `array` as if it were broadcast to `rank` axes.
Access Broadcast(const Array& array, size_t rank);

// One pass over a space of `dims`. At each position `code` reads the inputs as
// x0, x1, ... and defines the outputs y0, y1, ...
struct Sweep {
  Extents dims;
  std::vector<Access> inputs;
  std::vector<Access> outputs;
  std::string code;
  // If this is set, the only output combines the values along the reduction's
  // axes, and is written in row-major order.
  std::optional<ir::Reduction> reduction;
};

// Drops the axes of extent 1, and merges neighbouring axes that are contiguous
// in every one of `walks`, which are lists of strides. At least one axis is
// left.
void MergeAxes(Extents& dims, std::span<Extents* const> walks);

void WriteSweep(Sweep sweep, BoundNode& step);
void WriteCopy(const Extents& dims, Access from, Access to, BoundNode& step);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_SWEEP_H_
