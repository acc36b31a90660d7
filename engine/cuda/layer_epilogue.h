#ifndef GEARSHIFT_ENGINE_CUDA_LAYER_EPILOGUE_H_
#define GEARSHIFT_ENGINE_CUDA_LAYER_EPILOGUE_H_

#include "engine/cuda/kernel_writer.h"
#include "engine/cuda/layer.h"

// How the kernels of a Layer apply its bias, residual and activation.
namespace ge::cuda {

inline const Layer& LayerOf(const BoundNode& step) {
  return *Layer::Of(&step.node);
}

// Includes epilogue.cuh, for vectors of `width` sums.
void DeclareEpilogue(BoundNode& step, int width, KernelWriter& out);

// Applies the epilogue, if there is one, to `sums`, or else to those in the
// step's result.
void WriteEpiloguePass(BoundNode& step, const Array& sums = {});

// These offer the layer to a library, first with the epilogue and then without.
// They fill in the problem's types, and return whether the library took it.
absl::StatusOr<bool> OfferLayer(Product product, BoundNode& step);
absl::StatusOr<bool> OfferLayer(const Convolution& convolution,
                                BoundNode& step);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LAYER_EPILOGUE_H_
