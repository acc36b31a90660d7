#include "base/thread_pool.h"

#include <linux/futex.h>
#include <pthread.h>
#include <sched.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <chrono>
#include <climits>
#include <csignal>
#include <memory>
#include <system_error>
#include <thread>
#include <utility>
#include <vector>

#include "absl/cleanup/cleanup.h"
#include "base/checked_math.h"
#include "base/fork.h"
#include "base/memory.h"
#include "base/processor.h"

namespace ge {
namespace {

// Long enough to bridge the serial steps inside a run.
constexpr auto kSpinTime = std::chrono::microseconds(500);
constexpr int kRangesPerThread = 4;

void Pause() {
#if defined(__x86_64__)
  __builtin_ia32_pause();
#elif defined(__aarch64__)
  // Most cores ignore `yield`, whereas this one waits.
  asm volatile("isb");
#endif
}

// Returns whether `done` came true within kSpinTime.
bool SpinUntil(auto done) {
  if (done()) return true;
  const auto deadline = std::chrono::steady_clock::now() + kSpinTime;
  do {
    for (int i = 0; i < 64; ++i) {
      if (done()) return true;
      Pause();
    }
  } while (std::chrono::steady_clock::now() < deadline);
  return false;
}

void Futex(std::atomic<uint32_t>& word, int operation, uint32_t value) {
  syscall(SYS_futex, &word, operation, value, nullptr, nullptr, 0);
}

// A worker that a pinned thread has started would share that thread's core for
// good, so it takes the cores of the process instead.
void MakeRoomFor(size_t threads) {
  cpu_set_t mask;
  if (sched_getaffinity(0, sizeof(mask), &mask) == 0 &&
      std::cmp_less(CPU_COUNT(&mask), threads) &&
      sched_getaffinity(getpid(), sizeof(mask), &mask) == 0) {
    sched_setaffinity(0, sizeof(mask), &mask);
  }
}

// The most logical processors that workers can have: those of this thread, or
// those that MakeRoomFor() would give them.
int AllowedProcessors() {
  int most = 0;
  for (const pid_t thread : {0, getpid()}) {
    cpu_set_t mask;
    if (sched_getaffinity(thread, sizeof(mask), &mask) != 0) return INT_MAX;
    most = std::max(most, CPU_COUNT(&mask));
  }
  return most;
}

// Threads that start in its lifetime leave signals to the host program's.
class SignalsBlocked {
 public:
  SignalsBlocked() {
    sigset_t blocked;
    sigfillset(&blocked);
    // A fault must still reach the host's crash handler, and a profiler's
    // sample the thread that is at work.
    for (const int own :
         {SIGSEGV, SIGBUS, SIGFPE, SIGILL, SIGSYS, SIGTRAP, SIGPROF}) {
      sigdelset(&blocked, own);
    }
    pthread_sigmask(SIG_BLOCK, &blocked, &before_);
  }
  SignalsBlocked(const SignalsBlocked&) = delete;
  SignalsBlocked& operator=(const SignalsBlocked&) = delete;
  ~SignalsBlocked() { pthread_sigmask(SIG_SETMASK, &before_, nullptr); }

 private:
  sigset_t before_;
};

}  // namespace

// The worker threads of one process. One caller at a time.
class ThreadPool::Workers {
 public:
  explicit Workers(int threads) : shares_(threads) {
    threads_.reserve(threads);
    const SignalsBlocked blocked;
    try {
      for (int worker = 1; worker < threads; ++worker) {
        threads_.emplace_back([this, worker] { Serve(worker); });
      }
    } catch (const std::exception&) {
      return;  // The threads that did start take the missing ones' shares.
    }
  }

  ~Workers() {
    stopping_ = true;
    Announce();
    for (std::thread& thread : threads_) thread.join();
  }

  void Run(int64_t count, Task task) {
    const int64_t threads = std::ssize(shares_);
    for (int64_t i = 0; i < threads; ++i) {
      shares_[i].next.store(count * i / threads, std::memory_order_relaxed);
      shares_[i].end = count * (i + 1) / threads;
    }
    task_ = &task;
    gate_.store(kOpen, std::memory_order_release);
    Announce();
    // A task of the caller may ask the host program whether to stop, and that
    // code may throw.
    const absl::Cleanup join = [this] {
      // A worker that has not come in by now is not waited for.
      gate_.fetch_and(~kOpen);
      while (!SpinUntil([this] { return gate_.load() == 0; })) sched_yield();
    };
    Drain(0);
  }

 private:
  struct alignas(kAlignment) Share {
    std::atomic<int64_t> next = 0;
    int64_t end = 0;
  };
  static constexpr uint32_t kOpen = 1U << 31;

  void Announce() {
    ++loop_number_;
    if (sleepers_ > 0) Futex(loop_number_, FUTEX_WAKE_PRIVATE, INT_MAX);
  }

  void Serve(int worker) {
    MakeRoomFor(shares_.size());
    pthread_setname_np(pthread_self(), "gearshift");
    for (uint32_t seen = 0;;) {
      if (!SpinUntil([&] { return loop_number_ != seen; })) {
        ++sleepers_;
        Futex(loop_number_, FUTEX_WAIT_PRIVATE, seen);
        --sleepers_;
      }
      seen = loop_number_;
      if (stopping_) return;
      if (Enter()) {
        Drain(worker);
        --gate_;
      }
    }
  }

  bool Enter() {
    uint32_t gate = gate_.load();
    while ((gate & kOpen) != 0) {
      if (gate_.compare_exchange_weak(gate, gate + 1)) return true;
    }
    return false;
  }

  void Drain(int worker) {
    for (size_t i = 0; i < shares_.size(); ++i) {
      Share& share = shares_[(worker + i) % shares_.size()];
      while (share.next.load(std::memory_order_relaxed) < share.end) {
        const int64_t index =
            share.next.fetch_add(1, std::memory_order_relaxed);
        if (index < share.end) (*task_)(index, worker);
      }
    }
  }

  std::vector<Share> shares_;
  std::vector<std::thread> threads_;
  const Task* task_ = nullptr;
  // kOpen while workers may join the loop, plus the number inside it.
  std::atomic<uint32_t> gate_ = 0;
  std::atomic<uint32_t> loop_number_ = 0;
  std::atomic<int> sleepers_ = 0;
  std::atomic<bool> stopping_ = false;
};

struct ThreadPool::State {
  static constexpr int kIdle = -1;

  // Threads cannot be joined from a forked child, so they are left behind.
  void AbandonInheritedWorkers() {
    if (workers_generation != ForkGeneration()) std::ignore = workers.release();
    workers_generation = ForkGeneration();
  }

  // The fork generation of the caller that holds the pool, so that a child does
  // not inherit the hold.
  std::atomic<int> holder = kIdle;
  std::unique_ptr<Workers> workers;
  int workers_generation = 0;
};

ThreadPool::ThreadPool(int threads)
    : ThreadPool(threads, AllowedProcessors()) {}

ThreadPool::ThreadPool(int threads, int processors)
    : requested_threads_(threads > 0 ? threads : AvailableCores()),
      threads_(std::min(requested_threads_, processors)),
      state_(std::make_unique<State>()) {}

ThreadPool::~ThreadPool() { state_->AbandonInheritedWorkers(); }

void ThreadPool::For(int64_t count, Task task) {
  const int generation = ForkGeneration();
  if (count <= 1 || threads_ == 1 ||
      state_->holder.exchange(generation) == generation) {
    for (int64_t index = 0; index < count; ++index) task(index, 0);
    return;
  }
  const absl::Cleanup release = [this] { state_->holder = State::kIdle; };
  state_->AbandonInheritedWorkers();
  if (!state_->workers) state_->workers = std::make_unique<Workers>(threads_);
  state_->workers->Run(count, task);
}

void ThreadPool::ForRanges(int64_t count, int64_t grain, RangeTask task) {
  if (count <= 0) return;
  const int64_t ranges = threads_ == 1 ? 1 : threads_ * kRangesPerThread;
  const int64_t length =
      RoundUp(CeilDiv(count, ranges), std::max<int64_t>(grain, 1));
  For(CeilDiv(count, length), [&](int64_t index, int /*worker*/) {
    task(index * length, std::min(count, (index + 1) * length));
  });
}

}  // namespace ge
