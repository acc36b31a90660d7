#ifndef GEARSHIFT_ADAPTERS_ONNX_DYNAMIC_AXES_H_
#define GEARSHIFT_ADAPTERS_ONNX_DYNAMIC_AXES_H_

#include <cstdint>

#include "adapters/onnx/operators.h"

// For operators whose axes are an input. Our ops hold axes as attributes, so
// axes that are known only at run time are turned into a setting for each axis.
namespace ge::onnx {

// The length of `vector`. Refuses the node if that is unknown.
int64_t LengthOf(NodeContext& n, const Value* vector);

// A vector of `rank` entries: values[i] at axes[i], and `fill` elsewhere. An
// axis out of range fails the run.
Value* SpreadOverAxes(NodeContext& n, emit::Term values, Value* axes,
                      int64_t rank, int64_t fill);

}  // namespace ge::onnx

#endif  // GEARSHIFT_ADAPTERS_ONNX_DYNAMIC_AXES_H_
