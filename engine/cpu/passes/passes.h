#ifndef GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_
#define GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_

#include "engine/cpu/kernel_support.h"
#include "ir/passes/pass.h"

// The passes that depend on what the CPU's kernels can do. A context that is
// given to one must outlive it. engine/cpu/host.cc puts them in order.
namespace ge::cpu {

// Turns convolutions and products of dequantised bytes into integer ones, and
// lets the ops between them work on bytes. It must see the weights before they
// are folded.
ir::Pass RecognizeQuantizedPass();

// Gives integer products the types and the epilogue that their kernels take.
ir::Pass PrepareIntegerProductsPass(const KernelContext& context);

// Computes float16 and bfloat16 in float32, and rounds only at the graph's own
// casts and at its outputs. Unlike other passes, it descends into subgraphs.
ir::Pass KeepFloat32Pass();

// Runs a MaxPool of 8-bit integers in float32, unless it is of an image.
ir::Pass WidenPass();

// Keeps the sequences that LiftWindows turned into images in that shape between
// their convolutions. Turns 3-D convolutions and channel shuffles into ops on
// images. Splits off the groups of a convolution that do not fill a channel
// block. Transposes an image of bytes before it is widened, not after.
ir::Pass KeepImagesPass(Isa isa);

// Replaces a float32 composite op that no tuned kernel takes by its parts.
ir::Pass DecomposePass(const KernelContext& context);

// Stores an image in channel blocks from the first kernel that needs them, and
// for as long as the following kernels can keep that layout. Inserts TransData
// where neighbours disagree.
ir::Pass AssignLayoutsPass(const KernelContext& context);

// Lets the mean of each plane of a blocked, dequantised image read its bytes.
ir::Pass FuseByteMeansPass(const ir::FusionRules& rules);

// Joins a depthwise convolution and the 1x1 convolutions around it into one
// step.
ir::Pass JoinSeparablePass(const ir::FusionRules& rules,
                           const KernelContext& context);

// Joins a 1x1 convolution and the scale, shift and clamp before it into one
// step.
ir::Pass JoinProloguePass(const ir::FusionRules& rules);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_
