#include "base/memory.h"

#include <malloc.h>
#include <sys/mman.h>

#include <memory>
#include <new>
#include <utility>

#include "base/memory_limit.h"

namespace ge {
namespace {

constexpr size_t kHugePage = size_t{2} << 20;
// Below this, malloc can recycle a block, which beats clearing huge pages.
constexpr size_t kLargestRecycled = size_t{32} << 20;

absl::StatusOr<std::shared_ptr<uint8_t>> Allocate(
    size_t bytes, bool huge, MemoryLimit::Reservation reservation = nullptr) {
  // Aligned by hand: glibc's aligned allocations cannot use a freed block of
  // their own size again, so the heap would grow with each temporary.
  const size_t alignment = huge ? kHugePage : kAlignment;
  size_t room = bytes + alignment;
  void* const block = room > bytes ? operator new(room, std::nothrow) : nullptr;
  if (block == nullptr) {
    return ResourceExhausted("cannot allocate ", bytes, " bytes");
  }
  void* memory = block;
  std::align(alignment, bytes, memory, room);
  if (huge) madvise(memory, bytes / kHugePage * kHugePage, MADV_HUGEPAGE);
  return std::shared_ptr<uint8_t>(
      static_cast<uint8_t*>(memory),
      [block, reservation = std::move(reservation)](uint8_t*) mutable {
        operator delete(block);
        reservation.reset();
      });
}

}  // namespace

absl::StatusOr<std::shared_ptr<uint8_t>> AllocateAligned(size_t bytes) {
  GE_ASSIGN_OR_RETURN(auto reservation, MemoryLimit::Reserve(bytes));
  return Allocate(bytes, /*huge=*/bytes > kLargestRecycled,
                  std::move(reservation));
}

absl::StatusOr<std::shared_ptr<uint8_t>> AllocateLasting(size_t bytes) {
  return Allocate(bytes, /*huge=*/bytes >= kHugePage);
}

void ReturnFreedMemory() {
#ifdef __GLIBC__
  malloc_trim(0);
#endif
}

}  // namespace ge
