#ifndef GEARSHIFT_ADAPTERS_SHARED_LOWERINGS_H_
#define GEARSHIFT_ADAPTERS_SHARED_LOWERINGS_H_

#include <cstdint>
#include <string_view>

#include "adapters/node_context.h"
#include "ir/emit.h"
#include "ir/ops/contractions.h"

// What operators of several front ends are made of.
namespace ge {

// What follows from constants alone becomes one, for shape rules to read.
ir::Value* Folded(ir::Builder& b, ir::Value* value);

// x, where the run fails with `message` unless all of the bool `holds` does.
// Emits nothing if that is certain. Otherwise x is copied, and shape rules lose
// its elements, so choose a small value that the result depends on.
ir::Value* Checked(ir::Builder& b, ir::Value* x, ir::Value* holds,
                   std::string_view message);

// alpha * product(x, y). Narrow floats are multiplied in float32 unless alpha
// is 1, since the product may be out of their range before it is scaled.
ir::Value* ScaledProduct(ir::Builder& b, const ir::MatMul& product,
                         ir::Value* x, ir::Value* y, double alpha);

// floor(extent * scale) in float32, for each of `axes` and its entry of
// `scales`.
ir::Value* ScaledExtents(ir::Builder& b, ir::Value* x,
                         const ir::emit::Axes& axes, ir::Value* scales);

// The axes before `axis` become the rows, and the others the columns.
ir::Value* FoldToMatrix(NodeContext& n, ir::Value* x, int64_t axis);

// Removes the axes whose extent is 1 and whose entry of `candidates`, which
// broadcasts to the shape, is 1. The result's rank is unknown.
ir::Value* SqueezeOnesAtRunTime(ir::Builder& b, ir::Value* x,
                                ir::Value* candidates);

// Repeats x, of `rank`, by a count for each axis.
ir::Value* TileOf(ir::Builder& b, ir::Value* x, ir::Value* repeats,
                  int64_t rank);

// [N, C * size * size, H, W] to [N, C, H * size, W * size], where C is the
// slowest part of the channel index or the fastest.
ir::Value* DepthToSpaceOf(ir::Builder& b, ir::Value* x, int64_t size,
                          bool channels_slowest);

// Each bound has one element, or is null.
ir::Value* ClipBetween(ir::Builder& b, ir::Value* x, ir::Value* low,
                       ir::Value* high);

// x * sigmoid(beta * x)
ir::Value* SwishOf(ir::Builder& b, ir::Value* x, double beta);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_SHARED_LOWERINGS_H_
