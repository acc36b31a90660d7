// What the library leaves alone in its process.
#include <sys/wait.h>
#include <unistd.h>

#include <mutex>
#include <string>
#include <thread>

#include "base/fork.h"
#include "base/output_file.h"
#include "unittest/status_matchers.h"
#include "unittest/temporary_folder.h"

namespace ge {
namespace {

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
