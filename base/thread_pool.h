#ifndef GEARSHIFT_BASE_THREAD_POOL_H_
#define GEARSHIFT_BASE_THREAD_POOL_H_

#include <cstdint>
#include <memory>

#include "absl/functional/function_ref.h"

namespace ge {

// Runs loops on the calling thread and `threads - 1` workers. Workers start on
// first use, spin briefly after a loop and then sleep. Any number of threads
// may share a pool: a caller that finds it busy runs its loop alone. It keeps
// working in a forked child.
class ThreadPool {
 public:
  // `worker` is below threads(), and no two tasks of one loop run with the same
  // value at once, so it can index scratch memory. Tasks must not throw.
  using Task = absl::FunctionRef<void(int64_t index, int worker)>;
  using RangeTask = absl::FunctionRef<void(int64_t begin, int64_t end)>;

  // 0 means AvailableCores(). It has no more threads than the process has
  // logical processors, since further ones would only take turns on them.
  explicit ThreadPool(int threads);
  // Lets a test divide work as a machine with `processors` would.
  ThreadPool(int threads, int processors);
  ThreadPool(const ThreadPool&) = delete;
  ThreadPool& operator=(const ThreadPool&) = delete;
  ~ThreadPool();

  int threads() const { return threads_; }
  int requested_threads() const { return requested_threads_; }

  // Calls `task` for each index below `count`. Each thread starts on its own
  // contiguous share, which keeps data in the same core's cache from one loop
  // to the next, and then helps the others.
  void For(int64_t count, Task task);

  // Covers [0, count) with a few ranges a thread, each starting at a multiple
  // of `grain`.
  void ForRanges(int64_t count, int64_t grain, RangeTask task);

 private:
  class Workers;
  struct State;

  int requested_threads_;
  int threads_;
  std::unique_ptr<State> state_;
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_THREAD_POOL_H_
