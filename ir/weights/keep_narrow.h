#ifndef GEARSHIFT_IR_WEIGHTS_KEEP_NARROW_H_
#define GEARSHIFT_IR_WEIGHTS_KEEP_NARROW_H_

#include "ir/passes/pass.h"

// Keeps constant folding from widening the weights of products to float32, by
// handing them to the block-quantised ops. No value changes, and no weight is
// read. Both functions descend into subgraphs.
namespace ge::ir {

// For a device that has kernels for those ops. It takes dequantised integers,
// and unless `halves` is false, large float16 and bfloat16 matrices.
Pass KeepWeightsNarrowPass(bool halves = true);

// For a bridge. It takes only integers that are narrower than a byte, which as
// constants of their own would take a byte each.
absl::Status PackSubByteWeights(Graph& graph);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_WEIGHTS_KEEP_NARROW_H_
