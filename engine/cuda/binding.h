#ifndef GEARSHIFT_ENGINE_CUDA_BINDING_H_
#define GEARSHIFT_ENGINE_CUDA_BINDING_H_

#include <map>
#include <memory>
#include <vector>

#include "engine/cuda/commands.h"
#include "engine/cuda/kernel_cache.h"
#include "engine/cuda/queue.h"
#include "engine/runtime/stage.h"

namespace ge::cuda {

// A lowered partition with its weights on the device.
struct LoweredPartition {
  ir::Graph graph;
  engine::Stage stage;
  std::vector<DataType> stored_types;  // Indexed by value id.
  // The weights on the device, including those inside Fused nodes.
  std::map<const ir::Value*, Memory> weights;
  Settings settings;
  std::shared_ptr<Runtime> runtime;
  std::shared_ptr<KernelCache> kernels;
};

// Copies a host tensor to the device, where it is stored as `dtype`. Returns
// null if the tensor has no elements.
absl::StatusOr<Memory> Upload(Runtime& runtime, const GeTensor& tensor,
                              DataType dtype);

// Writes the commands for inputs of these exact types, and plans their memory.
// The second run on the same addresses records them as a CUDA graph, and later
// ones replay that.
absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
    const LoweredPartition& lowered, const ir::Types& inputs, Queue& queue);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_BINDING_H_
