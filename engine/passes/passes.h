#ifndef GEARSHIFT_ENGINE_PASSES_PASSES_H_
#define GEARSHIFT_ENGINE_PASSES_PASSES_H_

#include "engine/kernel_registry.h"
#include "ir/passes/pass.h"

// The passes that depend on what the kernels can do. Those that take a context
// refer to it.
namespace ge::engine {

// Undoes the groups and layouts of an earlier compilation, which this machine's
// kernels may not share.
ir::Pass ForgetChoicesPass();

// Turns a transposed convolution into a plain one and a shuffle, unless there
// is a context and one of its kernels takes it.
ir::Pass LowerConvTransposePass(const KernelContext* context = nullptr);

// Gives one-dimensional convolutions and pools a second axis of extent 1.
ir::Pass LiftWindowsPass();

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

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_PASSES_PASSES_H_
