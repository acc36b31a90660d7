#ifndef GEARSHIFT_ENGINE_KERNEL_EPILOGUE_H_
#define GEARSHIFT_ENGINE_KERNEL_EPILOGUE_H_

#include <cstdint>
#include <optional>

#include "graph/graph.h"

// An epilogue is the work that a convolution or product does on its sums before
// it stores them. On every device it has the form
//
//   activation(sum + bias + residual)
//
// where any part may be missing. These functions recognise the parts. In each,
// `node` is the only reader of `sum`, the result of the parts before it.
namespace ge::engine {

// The bias that `node` adds, or null. A bias has one element for each column of
// the sums, and `column_axis` counts from the end.
ir::Value* BiasAddedBy(const ir::Node& node, const ir::Value& sum,
                       int64_t column_axis);

// The residual that `node` adds, or null. A residual has the shape and the
// layout of the sums.
ir::Value* ResidualAddedBy(const ir::Node& node, const ir::Value& sum);

// Whether `node` maps each sum by itself to a value of the same type.
bool IsActivation(const ir::Node& node, const ir::Value& sum);

// The activation that is cheap enough to apply to sums in registers.
struct Clamp {
  double min;
  double max;
};
// Returns nothing unless `op` is a Relu, or a Clip whose bounds are not NaN.
std::optional<Clamp> AsClamp(const ir::Op& op);

// Whether `value` has one element for each column of `sums`.
bool IsPerColumn(const ir::Value& value, const ir::ValueType& sums,
                 int64_t column_axis);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_EPILOGUE_H_
