#ifndef GEARSHIFT_ENGINE_CUDA_PLAN_H_
#define GEARSHIFT_ENGINE_CUDA_PLAN_H_

#include <cstdint>
#include <map>
#include <memory>
#include <set>
#include <vector>

#include "engine/cuda/commands.h"
#include "engine/cuda/kernel_cache.h"
#include "engine/cuda/queue.h"
#include "engine/runtime/stage.h"

namespace ge::cuda {

// A lowered partition with its weights on the device.
struct LoweredPartition {
  ir::Graph graph;
  std::vector<bool> on_host;  // As in engine::Partition.
  engine::Stage stage;
  std::vector<DataType> stored_types;  // Indexed by value id.
  // The weights on the device, including those inside Fused nodes.
  std::map<const ir::Value*, Memory> weights;
  Settings settings;
  std::shared_ptr<KernelCache> kernels;
};

// The commands of a partition at exact shapes, and where its values lie.
struct Plan {
  struct Task {
    Command command;
    Function function;
    const ir::Node* node;
    size_t step;  // Its index in BufferAssignment::scratch.
  };
  struct Input {
    engine::Slot slot;  // kNoSlot unless the device reads it.
    int64_t bytes;
  };

  // The nodes in `refused` are offered to no library.
  static absl::StatusOr<Plan> Make(const LoweredPartition& lowered,
                                   const ir::Types& inputs,
                                   const std::set<const ir::Node*>& refused,
                                   Queue& queue);

  std::vector<Task> tasks;
  std::vector<Input> inputs;
  std::vector<engine::Slot> outputs;
  engine::BufferAssignment buffers;
  // The addresses of the values outside the arena, indexed by slot. A run fills
  // in those of its inputs and outputs.
  std::vector<uint8_t*> bases;
  std::vector<Memory> tables;
  bool may_fault = false;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_PLAN_H_
