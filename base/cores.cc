#include "base/cores.h"

#include <sched.h>

#include <algorithm>
#include <climits>
#include <fstream>
#include <locale>
#include <string>
#include <thread>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/checked_math.h"

namespace ge {
namespace {

std::ifstream Open(const std::string& path) {
  std::ifstream file(path);
  file.imbue(std::locale::classic());
  return file;
}

int QuotaOf(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(Open(folder + "/cpu.max") >> quota >> period)) {
    Open(folder + "/cpu.cfs_quota_us") >> quota;
    Open(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>(CeilDiv(quota, period), INT_MAX));
}

}  // namespace

int CgroupQuota(const std::string& root) {
  int cores = INT_MAX;
  std::ifstream groups = Open(root + "/proc/self/cgroup");
  // "0::/path" in version 2, and "3:cpu,cpuacct:/path" in version 1.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || !fields[2].starts_with('/')) continue;
    const bool unified = fields[1].empty();
    if (!unified &&
        ("," + fields[1] + ",").find(",cpu,") == std::string::npos) {
      continue;
    }
    const std::string mount = root + "/sys/fs/cgroup" + (unified ? "" : "/cpu");
    cores = std::min(cores, QuotaOf(mount));
    for (std::string group = fields[2]; !group.empty();
         group.erase(group.rfind('/'))) {
      cores = std::min(cores, QuotaOf(mount + group));
    }
  }
  return cores;
}

int AvailableCores() {
  cpu_set_t mask;
  const int allowed =
      sched_getaffinity(0, sizeof(mask), &mask) == 0
          ? CPU_COUNT(&mask)
          : static_cast<int>(std::thread::hardware_concurrency());
  return std::max(1, std::min(allowed, CgroupQuota()));
}

}  // namespace ge
