#ifndef GEARSHIFT_ENGINE_EXECUTOR_REGISTRY_H_
#define GEARSHIFT_ENGINE_EXECUTOR_REGISTRY_H_

#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/executor.h"

namespace ge::engine {

// "cuda:1" in its parts.
struct DeviceName {
  std::string executor;
  int index = 0;

  bool operator==(const DeviceName&) const = default;
};

// Refuses a name that no executor has, and lists those that there are. "cpu" is
// among them.
absl::StatusOr<DeviceName> ParseDeviceName(std::string_view text);
// Without an index of 0.
std::string ToString(const DeviceName& name);

// The executors that "auto" tries, the preferred first. One that a user has
// registered is used only when it is named.
std::vector<std::string> AutomaticExecutors();

absl::StatusOr<std::shared_ptr<Executor>> OpenExecutor(
    const std::string& name, const ExecutorOptions& options);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_EXECUTOR_REGISTRY_H_
