#ifndef GEARSHIFT_BASE_CGROUP_H_
#define GEARSHIFT_BASE_CGROUP_H_

#include <string>

namespace ge {

// The tightest CPU quota on this process's cgroup and its ancestors, in cores
// and rounded up, or INT_MAX. `root` holds proc/ and sys/.
int CgroupQuota(const std::string& root = "");

}  // namespace ge

#endif  // GEARSHIFT_BASE_CGROUP_H_
