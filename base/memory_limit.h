#ifndef GEARSHIFT_BASE_MEMORY_LIMIT_H_
#define GEARSHIFT_BASE_MEMORY_LIMIT_H_

#include <atomic>
#include <cstdint>
#include <memory>

#include "base/status.h"

namespace ge {

// While it lives, what this thread reserves counts against a limit.
// AllocateAligned() reserves each block until it is freed. The innermost one
// counts.
class MemoryLimit {
 public:
  // Its bytes count until it is destroyed, on any thread and at any time.
  using Reservation = std::shared_ptr<const void>;

  // 0 bytes is no limit. `owner`, a literal such as "the run", is for messages.
  MemoryLimit(int64_t bytes, const char* owner);
  MemoryLimit(const MemoryLimit&) = delete;
  MemoryLimit& operator=(const MemoryLimit&) = delete;
  ~MemoryLimit();

  // Null where there is no limit.
  static absl::StatusOr<Reservation> Reserve(uint64_t bytes);
  static bool IsInForce();

 private:
  int64_t bytes_;
  const char* owner_;
  std::shared_ptr<std::atomic<int64_t>> used_;  // Null if there is no limit.
  MemoryLimit* outer_;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_MEMORY_LIMIT_H_
