#include "base/interruption.h"

#include <limits>
#include <utility>

namespace ge {
namespace {

constexpr double kNoTimeout = std::numeric_limits<double>::max();
constexpr int64_t kWorkBetweenChecks = 1 << 20;

thread_local Interruption* innermost_interruption = nullptr;

}  // namespace

Interruption::Interruption(double timeout_seconds,
                           const std::function<bool()>& cancelled)
    : timeout_seconds_(timeout_seconds),
      cancelled_(cancelled),
      outer_(std::exchange(innermost_interruption, this)) {
  if (timeout_seconds_ < kNoTimeout) start_ = Clock::now();
}

Interruption::~Interruption() { innermost_interruption = outer_; }

absl::Status Interruption::Check() {
  Interruption* const self = innermost_interruption;
  if (self == nullptr) return absl::OkStatus();
  if (self->status_.ok()) self->status_ = self->Ask();
  return self->status_;
}

bool Interruption::IsDue(int64_t work) {
  Interruption* const self = innermost_interruption;
  if (self == nullptr) return false;
  self->work_since_check_ += work;
  if (self->work_since_check_ < kWorkBetweenChecks) return !self->status_.ok();
  self->work_since_check_ = 0;
  return !Check().ok();
}

absl::Status Interruption::Ask() const {
  if (cancelled_ && cancelled_()) {
    return absl::CancelledError("the run was cancelled");
  }
  if (timeout_seconds_ >= kNoTimeout) return absl::OkStatus();
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  if (elapsed.count() < timeout_seconds_) return absl::OkStatus();
  return absl::DeadlineExceededError(
      StrCat("the run passed its timeout of ", timeout_seconds_, " s"));
}

}  // namespace ge
