#ifndef GEARSHIFT_ENGINE_WORKSPACE_H_
#define GEARSHIFT_ENGINE_WORKSPACE_H_

#include <cstdint>
#include <memory>
#include <vector>

#include "base/status.h"
#include "graph/buffer.h"

namespace ge::engine {

// The memory of one session, kept from run to run.
class Workspace {
 public:
  // At least `bytes`. What an earlier call gave is no longer valid.
  absl::StatusOr<uint8_t*> Arena(int64_t bytes);

  // Memory for a result that leaves its stage. A large block is used again once
  // the caller has let go of it, since fresh pages cost more than most ops.
  absl::StatusOr<Buffer> Output(int64_t bytes);

 private:
  struct Block {
    std::shared_ptr<uint8_t> memory;
    int64_t bytes = 0;
  };

  Block arena_;
  std::vector<Block> outputs_;  // The newest last.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_WORKSPACE_H_
