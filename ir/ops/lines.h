#ifndef GEARSHIFT_IR_OPS_LINES_H_
#define GEARSHIFT_IR_OPS_LINES_H_

#include <cstdint>

#include "ir/ops/reference_utils.h"

namespace ge::ir {

// The offset of element `i` of one of the outer * inner lines that run along
// the axis.
inline int64_t LineOffset(const AroundAxis& shape, int64_t line, int64_t i) {
  return (line / shape.inner * shape.extent + i) * shape.inner +
         line % shape.inner;
}

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_LINES_H_
