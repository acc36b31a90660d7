#ifndef GEARSHIFT_BASE_MEMORY_H_
#define GEARSHIFT_BASE_MEMORY_H_

#include <cstddef>
#include <cstdint>
#include <memory>

#include "base/status.h"

namespace ge {

// A cache line, and the widest vector.
inline constexpr size_t kAlignment = 64;

// Uninitialised memory aligned to kAlignment; never null, even for no bytes.
// Large blocks ask for huge pages, which saves most page faults and TLB misses.
absl::StatusOr<std::shared_ptr<uint8_t>> AllocateAligned(size_t bytes);
// The same for memory that many runs use, where huge pages pay sooner. It is
// for the caller to count it against a MemoryLimit.
absl::StatusOr<std::shared_ptr<uint8_t>> AllocateLasting(size_t bytes);

// Has the heap hand its free pages back to the system.
void ReturnFreedMemory();

}  // namespace ge

#endif  // GEARSHIFT_BASE_MEMORY_H_
