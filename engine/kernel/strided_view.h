#ifndef GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_
#define GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_

#include <cstdint>

#include "engine/kernel/extents.h"
#include "graph/graph.h"

namespace ge::engine {

// Describes an op's result as a strided read of its first operand. The strides
// and the offset are in elements.
struct StridedView {
  Extents dims;
  Extents strides;
  int64_t offset = 0;
};

// Whether the result of `op` is such a view, as for Transpose, Slice and
// Expand.
bool HasStridedView(const ir::Op& op);

// The types must be exact, and in the plain layout. Only a Slice that keeps the
// channels whole may have blocked images instead.
StridedView ViewOf(const ir::Op& op, const ir::Operands& operands,
                   const ir::ValueType& result);
// The same for an operand that has these strides, with one for each axis of the
// result.
StridedView ViewOf(const ir::Op& op, const ir::Operands& operands,
                   const ir::ValueType& result, const Extents& strides);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_STRIDED_VIEW_H_
