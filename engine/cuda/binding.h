#ifndef GEARSHIFT_ENGINE_CUDA_BINDING_H_
#define GEARSHIFT_ENGINE_CUDA_BINDING_H_

#include <memory>

#include "engine/cuda/plan.h"

namespace ge::cuda {

// Plans the partition for inputs of these exact types. The second run on the
// same addresses records its commands as a CUDA graph, and later ones replay
// that.
absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
    const LoweredPartition& lowered, const ir::Types& inputs, Queue& queue);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_BINDING_H_
