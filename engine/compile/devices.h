#ifndef GEARSHIFT_ENGINE_COMPILE_DEVICES_H_
#define GEARSHIFT_ENGINE_COMPILE_DEVICES_H_

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <vector>

#include "engine/kernel/executor.h"
#include "engine/kernel/host.h"

// The devices that a model can be compiled for. No other file of the compiler
// includes the header of one.
namespace ge::engine {

const Host& BuiltinHost();
inline const KernelRegistry& BuiltinKernels() { return BuiltinHost().kernels; }

// The error names what is missing: a driver, a library, the device.
using ExecutorFactory = std::function<absl::StatusOr<std::shared_ptr<Executor>>(
    const ExecutorOptions& options)>;

// Makes `name` a device that models can be compiled for, for the life of the
// process. Refuses a name that is taken.
absl::Status RegisterExecutor(std::string name, ExecutorFactory factory);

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

#endif  // GEARSHIFT_ENGINE_COMPILE_DEVICES_H_
