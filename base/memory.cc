#include "base/memory.h"

#include <sys/mman.h>

#include <cstdlib>
#include <memory>

namespace ge {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// Below this, malloc can recycle a block, which beats clearing huge pages.
constexpr size_t kLargestRecycled = size_t{32} << 20;

absl::StatusOr<std::shared_ptr<uint8_t>> Allocate(size_t bytes, bool huge) {
  // Aligned by hand: glibc's aligned allocations cannot use a freed block of
  // their own size again, so the heap would grow with each temporary.
  const size_t alignment = huge ? kHugePage : kAlignment;
  size_t room = bytes + alignment;
  void* const block = room > bytes ? std::malloc(room) : nullptr;
  if (block == nullptr) {
    return ResourceExhausted("cannot allocate ", bytes, " bytes");
  }
  void* memory = block;
  std::align(alignment, bytes, memory, room);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return std::shared_ptr<uint8_t>(static_cast<uint8_t*>(memory),
                                  [block](uint8_t*) { std::free(block); });
}

}  // namespace

absl::StatusOr<std::shared_ptr<uint8_t>> AllocateAligned(size_t bytes) {
  return Allocate(bytes, /*huge=*/bytes > kLargestRecycled);
}

absl::StatusOr<std::shared_ptr<uint8_t>> AllocateLasting(size_t bytes) {
  return Allocate(bytes, /*huge=*/bytes >= kHugePage);
}

}  // namespace ge
