#include "base/fork.h"

#include <pthread.h>

#include <atomic>

namespace ge {

int ForkGeneration() {
  static std::atomic<int> generation = 0;
  [[maybe_unused]] static const int kRegistered =
      pthread_atfork(nullptr, nullptr, [] { ++generation; });
  return generation.load(std::memory_order_relaxed);
}

void ProcessMutex::lock() {
  const int generation = ForkGeneration();
  while (holder_.exchange(generation) == generation) holder_.wait(generation);
}

void ProcessMutex::unlock() {
  holder_ = kUnlocked;
  holder_.notify_one();
}

}  // namespace ge
