#include "base/memory_limit.h"

#include <memory>
#include <utility>

namespace ge {
namespace {

thread_local MemoryLimit* innermost_limit = nullptr;

}  // namespace

MemoryLimit::MemoryLimit(int64_t bytes, const char* owner)
    : bytes_(bytes),
      owner_(owner),
      used_(bytes > 0 ? std::make_shared<std::atomic<int64_t>>(0) : nullptr),
      outer_(std::exchange(innermost_limit, this)) {}

MemoryLimit::~MemoryLimit() { innermost_limit = outer_; }

bool MemoryLimit::IsInForce() {
  return innermost_limit != nullptr && innermost_limit->used_;
}

absl::StatusOr<MemoryLimit::Reservation> MemoryLimit::Reserve(uint64_t bytes) {
  if (!IsInForce()) return Reservation();
  const MemoryLimit& limit = *innermost_limit;
  const int64_t used = *limit.used_;
  if (std::cmp_greater(bytes, limit.bytes_ - used)) {
    return ResourceExhausted(limit.owner_, " needs ", bytes,
                             " bytes beside the ", used,
                             " in use; its memory limit is ", limit.bytes_);
  }
  const auto size = static_cast<int64_t>(bytes);
  *limit.used_ += size;
  return Reservation(limit.used_.get(), [counter = limit.used_, size](
                                            const void*) { *counter -= size; });
}

}  // namespace ge
