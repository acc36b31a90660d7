#include "engine/compile/placement/block_pool.h"

#include <algorithm>
#include <atomic>
#include <utility>

namespace ge::engine {
namespace {

// Bounds the list that Allocate() searches, which would otherwise grow while a
// caller keeps outputs on the device. The number is an estimate. Reaching it
// costs only a wait and an allocation.
constexpr size_t kMaxKeptBlocks = 256;
// The released outputs of so many runs may wait for other streams to finish
// reading them. It is an estimate, meant for a caller who takes turns with a
// few streams.
constexpr size_t kMaxAwaitedRuns = 8;

bool IsFree(const std::shared_ptr<Buffer>& block) {
  if (block.use_count() != 1) return false;
  // Orders what we do next after the last holder's reads.
  std::atomic_thread_fence(std::memory_order_acquire);
  return true;
}

}  // namespace

absl::StatusOr<Buffer> BlockPool::Allocate(Queue& queue, int64_t bytes) {
  if (queue.is_captured()) {
    GE_ASSIGN_OR_RETURN(Buffer own, queue.Allocate(bytes));
    return captured_.emplace_back(std::move(own));
  }
  const Block* best = nullptr;  // The smallest that is large enough.
  for (const Block& block : blocks_) {
    if (!IsFree(block) || std::cmp_less(block->size(), bytes) ||
        (best != nullptr && block->size() >= (*best)->size())) {
      continue;
    }
    GE_ASSIGN_OR_RETURN(const bool is_usable, queue.Reclaim(*block));
    if (is_usable) best = &block;
  }
  if (best == nullptr) {
    GE_RETURN_IF_ERROR(MakeRoom(queue));
    GE_ASSIGN_OR_RETURN(Buffer fresh, queue.Allocate(bytes));
    best = &blocks_.emplace_back(std::make_shared<Buffer>(std::move(fresh)));
  }
  return Buffer::Share((*best)->data(), bytes, *best, (*best)->GetDevice());
}

// No free block can be used. If that is because all are too small, they go.
// While other streams are reading some, they go only when there are too many.
absl::Status BlockPool::MakeRoom(Queue& queue) {
  size_t free = 0;
  bool is_any_read = false;
  for (const Block& block : blocks_) {
    if (!IsFree(block)) continue;
    GE_ASSIGN_OR_RETURN(const bool is_usable, queue.Reclaim(*block));
    ++free;
    is_any_read |= !is_usable;
  }
  const size_t tolerated = is_any_read ? kMaxAwaitedRuns * outputs_ : 0;
  if (free <= tolerated && blocks_.size() < kMaxKeptBlocks)
    return absl::OkStatus();
  // Queued work may still be using them.
  GE_RETURN_IF_ERROR(queue.Synchronize());
  FreeUnused();
  if (blocks_.size() == kMaxKeptBlocks) blocks_.erase(blocks_.begin());
  return absl::OkStatus();
}

void BlockPool::FreeUnused() { std::erase_if(blocks_, IsFree); }

}  // namespace ge::engine
