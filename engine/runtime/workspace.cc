#include "engine/runtime/workspace.h"

#include <algorithm>
#include <atomic>
#include <bit>
#include <memory>
#include <utility>

#include "base/checked_math.h"
#include "base/memory.h"

namespace ge::engine {
namespace {

// Smaller outputs are left to malloc, which recycles them itself. This is half
// of the size from which glibc maps fresh pages by default.
constexpr int64_t kSmallOutput = 64 << 10;
// Bounds the list of blocks, which would otherwise grow while a caller keeps
// outputs. It allows for the old and the new caches of 128 layers. A block
// that drops off is only not reused.
constexpr size_t kMaxKeptOutputs = 512;

// Up to an eighth more, so that the block also serves a cache that grows from
// run to run. The rest takes no memory until it is written.
int64_t WithHeadroom(int64_t bytes) {
  return RoundUp(bytes, std::bit_floor(static_cast<uint64_t>(bytes)) / 8);
}

}  // namespace

absl::StatusOr<uint8_t*> Workspace::Arena(int64_t bytes) {
  if (bytes > reserved_bytes_) {
    reservation_.reset();
    GE_ASSIGN_OR_RETURN(reservation_, MemoryLimit::Reserve(bytes));
    reserved_bytes_ = bytes;
  }
  if (!arena_.memory || arena_.bytes < bytes) {
    arena_ = {};
    GE_ASSIGN_OR_RETURN(arena_.memory, AllocateLasting(bytes));
    arena_.bytes = bytes;
  }
  return arena_.memory.get();
}

absl::StatusOr<Buffer> Workspace::Output(int64_t bytes) {
  GE_ASSIGN_OR_RETURN(auto reservation, MemoryLimit::Reserve(bytes));
  GE_ASSIGN_OR_RETURN(auto memory, FindOrAllocate(bytes));
  uint8_t* const data = memory.get();
  if (!reservation) return Buffer::Share(data, bytes, std::move(memory));
  auto both = std::pair(std::move(memory), std::move(reservation));
  return Buffer::Share(data, bytes,
                       std::make_shared<decltype(both)>(std::move(both)));
}

absl::StatusOr<std::shared_ptr<uint8_t>> Workspace::FindOrAllocate(
    int64_t bytes) {
  const auto is_free = [](const Block& b) { return b.memory.use_count() == 1; };
  if (bytes >= kSmallOutput) {
    for (const Block& block : outputs_) {
      if (is_free(block) && block.bytes >= bytes && block.bytes / 2 <= bytes) {
        // Orders our writes after the last holder's reads.
        std::atomic_thread_fence(std::memory_order_acquire);
        return block.memory;
      }
    }
    // The sizes have changed, so the idle blocks are unlikely to be used again.
    std::erase_if(outputs_, is_free);
    bytes = WithHeadroom(bytes);
  }
  GE_ASSIGN_OR_RETURN(std::shared_ptr<uint8_t> memory, AllocateLasting(bytes));
  if (bytes >= kSmallOutput) {
    if (outputs_.size() == kMaxKeptOutputs) outputs_.erase(outputs_.begin());
    outputs_.push_back({memory, bytes});
  }
  return memory;
}

}  // namespace ge::engine
