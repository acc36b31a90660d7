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
  std::vector<DataType> stored_types;          // By value id.
  std::map<const ir::Value*, Memory> weights;  // Those in Fused nodes too.
  Settings settings;
  std::shared_ptr<Runtime> runtime;
  std::shared_ptr<KernelCache> kernels;
};

// A copy of a host tensor, stored as `dtype`. Null if it has no elements.
absl::StatusOr<Memory> Upload(Runtime& runtime, const GeTensor& tensor,
                              DataType dtype);

// Writes the commands for inputs of these exact types, and plans their memory.
// The second run on the same addresses records them as a CUDA graph, and later
// ones replay that.
absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
    const LoweredPartition& lowered, const ir::Types& inputs, Queue& queue);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_BINDING_H_
