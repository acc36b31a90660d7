// What the library learns from its process, and leaves alone in it.
#include <sched.h>
#include <sys/wait.h>
#include <unistd.h>

#include <climits>
#include <filesystem>
#include <map>
#include <mutex>
#include <string>
#include <thread>

#include "base/cores.h"
#include "base/fork.h"
#include "base/output_file.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

// `files` are those under sys/fs/cgroup.
int QuotaWith(const std::string& groups,
              const std::map<std::string, std::string>& files) {
  const TemporaryFolder root;
  const auto put = [&](const std::string& name, const std::string& content) {
    const std::filesystem::path path = root / name;
    std::filesystem::create_directories(path.parent_path());
    EXPECT_OK(WriteFile(path, content));
  };
  put("proc/self/cgroup", groups);
  for (const auto& [name, content] : files)
    put("sys/fs/cgroup/" + name, content);
  return CgroupQuota(root / "");
}

TEST(CoresTest, FollowsTheTightestQuota) {
  EXPECT_EQ(QuotaWith("0::/\n", {}), INT_MAX);
  EXPECT_EQ(QuotaWith("0::/\n", {{"cpu.max", "max 100000\n"}}), INT_MAX);
  EXPECT_EQ(QuotaWith("0::/\n", {{"cpu.max", "150000 100000\n"}}), 2);
  EXPECT_EQ(QuotaWith("0::/a/b:c\n", {{"a/cpu.max", "300000 100000\n"},
                                      {"a/b:c/cpu.max", "800000 100000\n"}}),
            3);
  EXPECT_EQ(QuotaWith("4:cpuset:/b\n3:cpu,cpuacct:/a\n",
                      {{"cpu/cpu.cfs_quota_us", "-1\n"},
                       {"cpu/a/cpu.cfs_quota_us", "400000\n"},
                       {"cpu/a/cpu.cfs_period_us", "100000\n"},
                       {"cpu/b/cpu.cfs_quota_us", "100000\n"},
                       {"cpu/b/cpu.cfs_period_us", "100000\n"}}),
            4);
}

TEST(CoresTest, FollowsTheAffinityMask) {
  std::jthread([] {
    cpu_set_t one;
    CPU_ZERO(&one);
    CPU_SET(sched_getcpu(), &one);
    ASSERT_EQ(sched_setaffinity(0, sizeof(one), &one), 0);
    EXPECT_EQ(AvailableCores(), 1);
  }).join();
}

TEST(ProcessMutexTest, LetsOneThreadInAtATime) {
  ProcessMutex mutex;
  int count = 0;
  const auto add = [&] {
    for (int i = 0; i < 10000; ++i) {
      const std::scoped_lock lock(mutex);
      ++count;
    }
  };
  {
    const std::jthread a(add);
    const std::jthread b(add);
    add();
  }
  EXPECT_EQ(count, 30000);
}

TEST(ProcessMutexTest, IsUnlockedInAForkedChild) {
  ProcessMutex mutex;
  const std::scoped_lock lock(mutex);
  const pid_t child = fork();
  if (child == 0) {
    alarm(60);
    mutex.lock();
    _exit(0);
  }
  int status = -1;
  waitpid(child, &status, 0);
  EXPECT_EQ(status, 0);
}

}  // namespace
}  // namespace ge
