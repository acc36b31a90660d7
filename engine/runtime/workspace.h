#ifndef GEARSHIFT_ENGINE_RUNTIME_WORKSPACE_H_
#define GEARSHIFT_ENGINE_RUNTIME_WORKSPACE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "base/memory_limit.h"
#include "base/status.h"
#include "graph/buffer.h"

namespace ge::engine {

// The memory of one session, kept from run to run. What a run asks for counts
// against its MemoryLimit, whether or not it is new.
class Workspace {
 public:
  // Returns an arena of at least `bytes`. Earlier results become invalid.
  absl::StatusOr<uint8_t*> Arena(int64_t bytes);

  // Memory for a result that leaves its stage. A large block is used again once
  // the caller has let go of it, since fresh pages cost more than most ops.
  absl::StatusOr<Buffer> Output(int64_t bytes);

  void EndRun() {
    reservation_.reset();
    reserved_bytes_ = 0;
  }

 private:
  struct Block {
    std::shared_ptr<uint8_t> memory;
    int64_t bytes = 0;
  };

  absl::StatusOr<std::shared_ptr<uint8_t>> FindOrAllocate(int64_t bytes);

  Block arena_;
  MemoryLimit::Reservation reservation_;  // For the arena, in this run.
  int64_t reserved_bytes_ = 0;
  std::vector<Block> outputs_;  // The newest last.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_WORKSPACE_H_
