#include "base/cgroup.h"

#include <algorithm>
#include <climits>
#include <fstream>
#include <string>
#include <vector>

#include "absl/strings/str_split.h"
#include "base/checked_math.h"
#include "base/system_file.h"

namespace ge {
namespace {

int QuotaOf(const std::string& folder) {
  int64_t quota = 0;
  int64_t period = 0;
  if (!(OpenSystemFile(folder + "/cpu.max") >> quota >> period)) {
    OpenSystemFile(folder + "/cpu.cfs_quota_us") >> quota;
    OpenSystemFile(folder + "/cpu.cfs_period_us") >> period;
  }
  if (quota <= 0 || period <= 0) return INT_MAX;
  return static_cast<int>(std::min<int64_t>(CeilDiv(quota, period), INT_MAX));
}

// The tightest quota of `group` and its ancestors.
int QuotaAlong(const std::string& mount, std::string group) {
  int cores = QuotaOf(mount);
  for (; !group.empty(); group.erase(group.rfind('/'))) {
    cores = std::min(cores, QuotaOf(mount + group));
  }
  return cores;
}

}  // namespace

int CgroupQuota(const std::string& root) {
  int cores = INT_MAX;
  std::ifstream groups = OpenSystemFile(root + "/proc/self/cgroup");
  // "0::/path" in version 2, and "3:cpu,cpuacct:/path" in version 1.
  for (std::string line; std::getline(groups, line);) {
    const std::vector<std::string> fields =
        absl::StrSplit(line, absl::MaxSplits(':', 2));
    if (fields.size() != 3 || !fields[2].starts_with('/')) continue;
    const std::string& controllers = fields[1];
    const std::string mounts = root + "/sys/fs/cgroup/";
    if (controllers.empty()) {
      cores = std::min(cores, QuotaAlong(mounts, fields[2]));
    } else if (("," + controllers + ",").find(",cpu,") != std::string::npos) {
      // Systems differ in the name under which they mount this hierarchy.
      for (const char* name : {"cpu", "cpu,cpuacct", "cpuacct,cpu"}) {
        cores = std::min(cores, QuotaAlong(mounts + name, fields[2]));
      }
    }
  }
  return cores;
}

}  // namespace ge
