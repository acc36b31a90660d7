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
// So many released blocks may wait for other streams to finish reading them.
// It is an estimate, meant for a caller who takes turns with a few streams.
constexpr int64_t kMaxAwaitedBlocks = 16;

bool IsFree(const std::shared_ptr<Buffer>& block) {
  return block.use_count() == 1;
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
    // Orders our writes after the last holder's reads.
    std::atomic_thread_fence(std::memory_order_acquire);
    GE_ASSIGN_OR_RETURN(const bool is_usable, queue.Reclaim(*block));
    if (is_usable) best = &block;
  }
  if (best == nullptr) {
    GE_RETURN_IF_ERROR(MakeRoom(queue, bytes));
    GE_ASSIGN_OR_RETURN(Buffer fresh, queue.Allocate(bytes));
    best = &blocks_.emplace_back(std::make_shared<Buffer>(std::move(fresh)));
  }
  return Buffer::Share((*best)->data(), bytes, *best, (*best)->GetDevice());
}

// Frees the blocks that have become too small. Any that is free and large
// enough is still being read.
absl::Status BlockPool::MakeRoom(Queue& queue, int64_t bytes) {
  const auto is_too_small = [&](const Block& block) {
    return IsFree(block) && std::cmp_less(block->size(), bytes);
  };
  const bool is_crowded =
      blocks_.size() == kMaxKeptBlocks ||
      std::ranges::count_if(blocks_, IsFree) > kMaxAwaitedBlocks;
  if (!is_crowded && std::ranges::none_of(blocks_, is_too_small)) {
    return absl::OkStatus();
  }
  // Queued work may still be using them.
  GE_RETURN_IF_ERROR(queue.Synchronize());
  std::erase_if(blocks_, is_too_small);
  if (is_crowded) FreeUnused();
  if (blocks_.size() == kMaxKeptBlocks) blocks_.erase(blocks_.begin());
  return absl::OkStatus();
}

void BlockPool::FreeUnused() { std::erase_if(blocks_, IsFree); }

}  // namespace ge::engine
