#ifndef GEARSHIFT_BASE_INTERRUPTION_H_
#define GEARSHIFT_BASE_INTERRUPTION_H_

#include <chrono>
#include <cstdint>
#include <functional>

#include "base/status.h"

namespace ge {

// While it lives, the work of this thread can be stopped: long work asks
// Check() now and then, and gives up with the error. The innermost one counts.
class Interruption {
 public:
  // Infinity is no timeout, and an empty `cancelled`, which must outlive this,
  // is never true.
  Interruption(double timeout_seconds, const std::function<bool()>& cancelled);
  Interruption(const Interruption&) = delete;
  Interruption& operator=(const Interruption&) = delete;
  ~Interruption();

  // Once it has failed it always does.
  static absl::Status Check();

  // For an inner loop that is about to do `work` operations: whether it should
  // leave its results unfinished. It asks only every few milliseconds' worth,
  // and whoever takes the results must Check().
  static bool IsDue(int64_t work);

 private:
  using Clock = std::chrono::steady_clock;

  absl::Status Ask() const;

  double timeout_seconds_;
  Clock::time_point start_;
  const std::function<bool()>& cancelled_;
  Interruption* outer_;
  int64_t work_since_check_ = 0;
  absl::Status status_;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_INTERRUPTION_H_
