#ifndef GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_
#define GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_

#include "engine/cpu/kernel_support.h"
#include "ir/passes/pass.h"

// The passes that depend on what the CPU's kernels can do. Those that take a
// context refer to it. engine/cpu/host.cc puts them in order.
namespace ge::cpu {

// Turns convolutions and products of dequantised bytes into integer ones. It
// must see the weights before they are folded.
ir::Pass RecognizeQuantizedPass();

// Gives integer products the types and the epilogue that their kernels take.
ir::Pass PrepareIntegerProductsPass(const KernelContext& context);

// Computes float16 and bfloat16 in float32, and rounds only at the graph's own
// casts and at its outputs. Unlike other passes, it descends into subgraphs.
ir::Pass KeepFloat32Pass();

// Pools bytes as float32, for which there is a kernel.
ir::Pass WidenPass();

// Keeps lifted sequences as images between their convolutions, and turns
// convolutions of volumes and shuffles of channels into ops on images. Splits
// off groups that do not fill channel blocks.
ir::Pass KeepImagesPass(Isa isa);

// Replaces a float32 composite op that no tuned kernel takes by its parts.
ir::Pass DecomposePass(const KernelContext& context);

// Stores images in channel blocks from the first kernel that needs them for as
// long as the next can keep them so, with TransData where neighbours disagree.
ir::Pass AssignLayoutsPass(const KernelContext& context);

// Joins the steps of a depthwise convolution and of the 1x1 ones around it.
ir::Pass JoinSeparablePass(const ir::FusionRules& rules,
                           const KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PASSES_PASSES_H_
