#ifndef GEARSHIFT_ENGINE_CPU_ATTENTION_HEADS_H_
#define GEARSHIFT_ENGINE_CPU_ATTENTION_HEADS_H_

#include <algorithm>
#include <cstdint>

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// One of q, k, v and the result, as [batch, heads, rows, width].
struct Heads {
  // `count` is 0 if the type has an axis for the heads.
  Heads(const ir::ValueType& type, int64_t count) {
    const Extents dims = StoredDims(type);
    const bool side_by_side = dims.size() == 3;
    batch = dims[0];
    heads = side_by_side ? count : dims[1];
    rows = dims[dims.size() - 2];
    width = side_by_side ? dims[2] / std::max<int64_t>(count, 1) : dims[3];
    row_stride = dims.back();
    head_stride = side_by_side ? width : rows * width;
  }

  int64_t Offset(int64_t image, int64_t head, int64_t row = 0) const {
    return image * heads * rows * width + head * head_stride + row * row_stride;
  }

  // For heads of one row: makes each `group` of them the rows of one head.
  void Stack(int64_t group) {
    heads /= group;
    rows = group;
    row_stride = width;
    head_stride = group * width;
  }

  int64_t batch;
  int64_t heads;
  int64_t rows;
  int64_t width;
  int64_t row_stride;
  int64_t head_stride;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ATTENTION_HEADS_H_
