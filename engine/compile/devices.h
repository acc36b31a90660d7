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
// includes a device's header.
namespace ge::engine {

const Host& BuiltinHost();
inline const KernelRegistry& BuiltinKernels() { return BuiltinHost().kernels; }

// The kernels that the built-in accelerators have for an op.
std::vector<KernelKey> AcceleratorKernels(const std::string& op);

// Opens an executor. On failure, the error names what is missing, such as a
// driver, a library or the device.
using ExecutorFactory = std::function<absl::StatusOr<std::shared_ptr<Executor>>(
    const ExecutorOptions& options)>;

// Makes `name` a device that models can be compiled for, for the life of the
// process. Refuses a name that is taken.
absl::Status RegisterExecutor(std::string name, ExecutorFactory factory);

// A device's name such as "cuda:1", split into its parts.
struct DeviceName {
  std::string executor;
  int index = 0;

  bool operator==(const DeviceName&) const = default;
};

// Accepts "cpu" and the names of executors. For any other name, the error lists
// the valid ones.
absl::StatusOr<DeviceName> ParseDeviceName(std::string_view text);
// Leaves out an index of 0, so "cuda:0" prints as "cuda".
std::string ToString(const DeviceName& name);

// The executors that "auto" tries, in order of preference. An executor that a
// user has registered is used only when it is asked for by name.
std::vector<std::string> AutomaticExecutors();

absl::StatusOr<std::shared_ptr<Executor>> OpenExecutor(
    const std::string& name, const ExecutorOptions& options);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_DEVICES_H_
