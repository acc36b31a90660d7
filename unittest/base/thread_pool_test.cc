#include "base/thread_pool.h"

#include <gtest/gtest.h>
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <thread>
#include <vector>

namespace ge {
namespace {

bool VisitsEachIndexOnce(ThreadPool& pool, int64_t count) {
  std::vector<std::atomic<int>> visits(count);
  pool.For(count, [&](int64_t index, int worker) {
    visits[index] += worker < pool.threads() ? 1 : 2;
  });
  return std::ranges::all_of(visits, [](const auto& n) { return n == 1; });
}

TEST(ThreadPoolTest, VisitsEachIndexOnce) {
  for (const int threads : {1, 2, 5}) {
    ThreadPool pool(threads, threads);
    for (const int64_t count : {0, 1, 2, 3, 1000}) {
      EXPECT_TRUE(VisitsEachIndexOnce(pool, count)) << threads << " " << count;
    }
  }
}

TEST(ThreadPoolTest, RangesCoverTheCountAndStartOnTheGrain) {
  ThreadPool pool(3, 3);
  std::atomic<int64_t> covered = 0;
  pool.ForRanges(1001, 16, [&](int64_t begin, int64_t end) {
    EXPECT_EQ(begin % 16, 0);
    covered += end - begin;
  });
  EXPECT_EQ(covered, 1001);
}

TEST(ThreadPoolTest, HasNoMoreThreadsThanTheProcessHasProcessors) {
  cpu_set_t mask;
  ASSERT_EQ(sched_getaffinity(0, sizeof(mask), &mask), 0);
  ThreadPool pool(CPU_COUNT(&mask) + 62);
  EXPECT_EQ(pool.threads(), CPU_COUNT(&mask));
  EXPECT_TRUE(VisitsEachIndexOnce(pool, 1000));
}

TEST(ThreadPoolTest, ServesSeveralCallersAndNestedLoops) {
  ThreadPool pool(2);
  const auto call = [&] {
    for (int i = 0; i < 100; ++i) {
      pool.For(
          3, [&](int64_t, int) { EXPECT_TRUE(VisitsEachIndexOnce(pool, 9)); });
    }
  };
  const std::jthread other(call);
  call();
}

TEST(ThreadPoolTest, WorksInAForkedChild) {
  ThreadPool pool(2);
  ASSERT_TRUE(VisitsEachIndexOnce(pool, 100));
  const pid_t child = fork();
  if (child == 0) _exit(VisitsEachIndexOnce(pool, 100) ? 0 : 1);
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ge
