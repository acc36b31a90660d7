// LoadPlugin.
#include <dlfcn.h>

#include <filesystem>
#include <map>
#include <mutex>
#include <string>

#include "api/cpp/extension/calls.h"

namespace ge {
namespace {

// ext::InitPlugin(). The name holds the inline namespace, so a plug-in that was
// built for other layouts of the classes does not have it.
constexpr char kPluginEntry[] = "_ZN2ge2v23ext10InitPluginEv";

// A plug-in names libgearshift as a dependency. The command and the Python
// module carry that name, so the dynamic linker gives it the copy that is
// running. That fails only where one process has two copies.
absl::Status CheckSameLibrary(void* plugin) {
  void* const version = dlsym(plugin, "GsVersion");
  if (version == nullptr ||
      reinterpret_cast<const char* (*)()>(version)() == Version()) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError(
      "it is linked to another copy of Gearshift in this process");
}

absl::Status StartPlugin(void* plugin) {
  void* const entry = dlsym(plugin, kPluginEntry);
  if (entry == nullptr) {
    return InvalidArgument(
        "it does not define ge::ext::InitPlugin(), or was built for another "
        "release of Gearshift");
  }
  GE_RETURN_IF_ERROR(CheckSameLibrary(plugin));
  return ext::CallOut(reinterpret_cast<Status (*)()>(entry));
}

absl::Status OpenPlugin(const std::string& path) {
  if (path.empty() || path.find('\0') != std::string::npos) {
    return InvalidArgument("expected the path of a shared library");
  }
  // A plug-in may load another.
  static auto* const kMutex = new std::recursive_mutex;
  static auto* const kOutcomes = new std::map<void*, absl::Status>;
  const std::lock_guard lock(*kMutex);
  // A bare name would make dlopen() search the system's folders.
  const std::filesystem::path file = std::filesystem::absolute(path);
  void* const plugin = dlopen(file.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (plugin == nullptr) return absl::FailedPreconditionError(dlerror());
  const auto [outcome, is_new] = kOutcomes->try_emplace(plugin);
  if (is_new) outcome->second = StartPlugin(plugin);
  return outcome->second;
}

}  // namespace

inline namespace v2 {

Status LoadPlugin(const std::string& path) {
  return api::AtBorder([&] {
    return WithContext(OpenPlugin(path),
                       "cannot load the plug-in " + Quoted(path));
  });
}

}  // namespace v2
}  // namespace ge
