#include "engine/compile/devices.h"

#include <algorithm>
#include <charconv>
#include <map>
#include <mutex>
#include <utility>

#include "absl/strings/ascii.h"
#include "base/fork.h"
#include "engine/cpu/host.h"
#include "engine/cuda/executor.h"
#include "engine/cuda/kernels.h"
#include "ir/ops/registry.h"

namespace ge::engine {
namespace {

using Factories = std::map<std::string, ExecutorFactory, std::less<>>;

Factories BuiltinExecutors() { return {{"cuda", cuda::OpenExecutor}}; }

struct Registry {
  static Registry& Get() {
    static auto* const kRegistry = new Registry;
    return *kRegistry;
  }

  ProcessMutex mutex;
  Factories factories = BuiltinExecutors();
};

absl::StatusOr<ExecutorFactory> FindFactory(std::string_view name,
                                            std::string_view spelled) {
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  const auto found = registry.factories.find(name);
  if (found != registry.factories.end()) return found->second;
  const auto spell = [](const auto& entry) {
    return StrCat(entry.first, ", ", entry.first, ":N");
  };
  return InvalidArgument("unknown device ", Quoted(spelled), "; expected cpu, ",
                         StrJoin(registry.factories, ", ", spell), " or auto");
}

}  // namespace

const Host& BuiltinHost() {
  static const auto* const kHost = new Host(cpu::MakeHost());
  return *kHost;
}

std::vector<KernelKey> AcceleratorKernels(const std::string& op) {
  const absl::StatusOr<ir::OpPtr> plain = ir::MakeOp(op, {});
  if (!plain.ok()) return {};
  std::vector<KernelKey> keys;
  for (const std::string_view name : cuda::KernelNames(**plain)) {
    keys.push_back(
        {.op = op, .target = Target::kCuda, .variant = std::string(name)});
  }
  return keys;
}

absl::Status RegisterExecutor(std::string name, ExecutorFactory factory) {
  const auto is_plain = [](char c) {
    return absl::ascii_isalnum(c) || c == '_' || c == '-';
  };
  if (name.empty() || !std::ranges::all_of(name, is_plain)) {
    return InvalidArgument(
        "an executor's name must be letters, digits, '_' and '-', got ",
        Quoted(name));
  }
  Registry& registry = Registry::Get();
  const std::lock_guard lock(registry.mutex);
  if (name == "cpu" || name == "auto" || registry.factories.contains(name)) {
    return absl::AlreadyExistsError(
        StrCat("the device name ", Quoted(name), " is taken"));
  }
  registry.factories.emplace(std::move(name), std::move(factory));
  return absl::OkStatus();
}

absl::StatusOr<DeviceName> ParseDeviceName(std::string_view text) {
  if (text == "cpu") return DeviceName{"cpu"};
  const size_t colon = text.find(':');
  DeviceName name = {std::string(text.substr(0, colon))};
  GE_RETURN_IF_ERROR(FindFactory(name.executor, text).status());
  if (colon == std::string_view::npos) return name;
  const char* end = text.data() + text.size();
  const auto [stop, error] =
      std::from_chars(text.data() + colon + 1, end, name.index);
  if (error != std::errc() || stop != end || name.index < 0) {
    return InvalidArgument("expected a device number after the colon, got ",
                           Quoted(text));
  }
  return name;
}

std::string ToString(const DeviceName& name) {
  return name.index == 0 ? name.executor
                         : StrCat(name.executor, ":", name.index);
}

std::vector<std::string> AutomaticExecutors() {
  std::vector<std::string> names;
  for (const auto& [name, factory] : BuiltinExecutors()) names.push_back(name);
  return names;
}

absl::StatusOr<std::shared_ptr<Executor>> OpenExecutor(
    const std::string& name, const ExecutorOptions& options) {
  GE_ASSIGN_OR_RETURN(const ExecutorFactory open, FindFactory(name, name));
  return open(options);
}

}  // namespace ge::engine
