#ifndef GEARSHIFT_IR_PASSES_CONSTANT_FOLDING_H_
#define GEARSHIFT_IR_PASSES_CONSTANT_FOLDING_H_

#include "ir/passes/pass.h"

namespace ge::ir {

// Returns `passes` with a ConstantFolding that leaves every Dequantize in
// place. It suits a graph that is yet to be saved or compiled, where the
// integers and their scales tell the reader to multiply in integers. Given
// floats, ONNX Runtime quantises them anew, and with coarser scales.
Passes KeepingWeightsQuantized(Passes passes);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_CONSTANT_FOLDING_H_
