#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_BLOCK_POOL_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_BLOCK_POOL_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "engine/kernel/executor.h"

namespace ge::engine {

// The device memory for the values that enter and leave a session's partitions.
// It reuses blocks, so that runs on the same shapes see the same addresses.
class BlockPool {
 public:
  // A run hands the caller at most so many of its blocks.
  explicit BlockPool(size_t outputs) : outputs_(outputs) {}

  // The memory returns to the pool when the last copy of the buffer goes.
  absl::StatusOr<Buffer> Allocate(Queue& queue, int64_t bytes);
  // Frees the blocks that nobody holds. No work may be queued.
  void FreeUnused();

 private:
  using Block = std::shared_ptr<Buffer>;

  absl::Status MakeRoom(Queue& queue);

  size_t outputs_;
  std::vector<Block> blocks_;     // The newest last.
  std::vector<Buffer> captured_;  // The caller's graphs refer to these.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_BLOCK_POOL_H_
