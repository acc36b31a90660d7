#ifndef GEARSHIFT_IR_PASSES_LOWER_CONV_TRANSPOSE_H_
#define GEARSHIFT_IR_PASSES_LOWER_CONV_TRANSPOSE_H_

#include <functional>

#include "ir/passes/pass.h"

namespace ge::ir {

// Turns each transposed convolution into plain ones and a shuffle, or into a
// product and Col2Im, except those for which `keeps` is true. One in three
// dimensions first becomes ones in two.
Pass LowerConvTransposePass(std::function<bool(const Node&)> keeps = nullptr);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_LOWER_CONV_TRANSPOSE_H_
