#ifndef GEARSHIFT_BASE_FORK_H_
#define GEARSHIFT_BASE_FORK_H_

#include <atomic>

// A forked child has the memory of its parent, but none of its other threads.
namespace ge {

// Differs between a process and its forked children. Never negative.
int ForkGeneration();

// A mutex for short and rare work on what the whole process shares. A forked
// child finds it unlocked, whoever held it in the parent.
class ProcessMutex {
 public:
  void lock();
  void unlock();

 private:
  static constexpr int kUnlocked = -1;

  std::atomic<int> holder_ = kUnlocked;  // Its fork generation.
};

}  // namespace ge

#endif  // GEARSHIFT_BASE_FORK_H_
