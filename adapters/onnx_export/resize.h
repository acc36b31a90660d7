#ifndef GEARSHIFT_ADAPTERS_ONNX_EXPORT_RESIZE_H_
#define GEARSHIFT_ADAPTERS_ONNX_EXPORT_RESIZE_H_

#include <cstdint>
#include <string_view>

#include "adapters/onnx_export/context.h"

// The parts of the lowering of Resize. In each, `n` is at such a node.
namespace ge::onnx_export {

enum ResizeOperand { kSizes = 1, kScales, kRegion };

// The extents of `x` along the op's axes.
Value* ResizedExtents(Context& n, Value* x);

// ONNX's name for how `nearest` picks a cell. Empty if it has none.
std::string_view NearestMode(Context& n);

// The result from Gathers along each axis, for any rounding, and for sizes that
// do not follow from the scales.
Value* GatherCells(Context& n);

// Whether the ith size is the extent times the ith scale, rounded down. That is
// what ONNX makes of scales, and how the importers compute sizes from them.
bool IsScaledExtent(Context& n, int64_t i);

}  // namespace ge::onnx_export

#endif  // GEARSHIFT_ADAPTERS_ONNX_EXPORT_RESIZE_H_
