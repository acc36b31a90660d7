#ifndef GEARSHIFT_ADAPTERS_ONNX_EMPTY_PARTS_H_
#define GEARSHIFT_ADAPTERS_ONNX_EMPTY_PARTS_H_

#include <cstdint>

#include "adapters/onnx/operators.h"

namespace ge::onnx {

// The operands for a Concat of `parts`. One that is empty along `axis` adds
// nothing, so ONNX Runtime lets it have any other extents, and callers feed
// such placeholders. This gives it those of the others, unless it is sure to
// have them.
Values FitEmptyParts(ir::Builder& b, Values parts, int64_t axis);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_EMPTY_PARTS_H_
