#ifndef GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_
#define GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_

#include <cstdint>

#include "engine/kernel/extents.h"
#include "graph/graph.h"

namespace ge::engine {

// The result of an op as a walk over its first operand, in elements.
struct StridedView {
  Extents dims;
  Extents strides;
  int64_t offset = 0;
};

// Whether `op` has one: Transpose, Slice and Expand.
bool HasStridedView(const ir::Op& op);

// For the exact types of plain values.
StridedView ViewOf(const ir::Op& op, const ir::Operands& operands,
                   const ir::ValueType& result);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_
