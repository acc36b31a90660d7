#ifndef GEARSHIFT_ENGINE_CPU_ROWS_ROW_TASKS_H_
#define GEARSHIFT_ENGINE_CPU_ROWS_ROW_TASKS_H_

#include <algorithm>
#include <cstdint>

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// The elements in a task, for which the slowest functions take a millisecond.
inline constexpr int64_t kTaskElements = 1 << 16;

// How many tasks should share `items` items that have `elements` in all.
inline int64_t CountTasks(int64_t items, int64_t elements, int threads) {
  // An estimate: enough to even out a slow thread, and cheap to hand out.
  constexpr int64_t kTasksPerThread = 4;
  const int64_t least = threads > 1 ? kTasksPerThread * threads : 1;
  return std::min(
      items,
      RoundUp(std::max(least, CeilDiv(elements, kTaskElements)), threads));
}

// Calls task(range, worker) on ranges that cover `rows` rows of `length`.
void ForRows(ThreadPool& pool, int64_t rows, int64_t length, auto task) {
  const int64_t tasks = CountTasks(rows, rows * length, pool.threads());
  ForTasks(pool, tasks, rows * length, [&](int64_t index, int worker) {
    task(PartOf(rows, tasks, index), worker);
  });
}

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ROWS_ROW_TASKS_H_
