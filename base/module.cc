#include "base/module.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>

#include "base/strings.h"

namespace ge {
namespace {

namespace fs = std::filesystem;

// Empty if it cannot be told.
fs::path OwnFolder() {
  Dl_info info = {};
  void* object = nullptr;
  if (dladdr1(reinterpret_cast<void*>(&OwnFolder), &info, &object,
              RTLD_DL_LINKMAP) == 0) {
    return {};
  }
  // The program's own entry has no name.
  const char* file = static_cast<link_map*>(object)->l_name;
  std::error_code error;
  return fs::canonical(*file != '\0' ? file : "/proc/self/exe", error)
      .parent_path();
}

}  // namespace

absl::StatusOr<void*> LoadModuleSymbol(std::string_view name,
                                       const char* symbol) {
  const fs::path file = StrCat("libgearshift_", name, ".so");
  const fs::path beside = OwnFolder() / file;
  std::error_code error;
  const fs::path& path = fs::exists(beside, error) ? beside : file;
  void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
  void* const address = module != nullptr ? dlsym(module, symbol) : nullptr;
  if (address != nullptr) return address;
  const char* reason = dlerror();
  return absl::FailedPreconditionError(StrCat(
      "cannot load the module ", name, ": ", reason ? reason : "it is empty"));
}

}  // namespace ge
