#include "base/module.h"

#include <dlfcn.h>
#include <link.h>

#include <filesystem>
#include <string>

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

// Loads the library that `error`, from dlerror(), says is missing, if one of
// NVIDIA's wheels has it. Those lie beside the Python package, where the
// dynamic linker does not look.
bool LoadFromWheel(std::string_view error) {
  const std::string name(error.substr(0, error.find(':')));
  if (name.find('/') != std::string::npos) return false;
  std::error_code ignored;
  for (const fs::path& wheel :
       fs::directory_iterator(OwnFolder().parent_path() / "nvidia", ignored)) {
    const fs::path folder = wheel / "lib";
    if (!fs::exists(folder / name, ignored) ||
        dlopen(name.c_str(), RTLD_LAZY | RTLD_NOLOAD) != nullptr) {
      continue;
    }
    // NVRTC opens this one by name when it first compiles.
    for (const fs::path& file : fs::directory_iterator(folder, ignored)) {
      if (name.starts_with("libnvrtc.") &&
          file.filename().string().starts_with("libnvrtc-builtins.so.")) {
        dlopen(file.c_str(), RTLD_LAZY);
      }
    }
    return dlopen((folder / name).c_str(), RTLD_LAZY) != nullptr;
  }
  return false;
}

}  // namespace

absl::StatusOr<void*> LoadModuleSymbol(std::string_view name,
                                       const char* symbol) {
  const fs::path file = StrCat("libgearshift_", name, ".so");
  const fs::path beside = OwnFolder() / file;
  std::error_code error;
  const fs::path& path = fs::exists(beside, error) ? beside : file;
  std::string reason;
  do {
    void* const module = dlopen(path.c_str(), RTLD_NOW | RTLD_LOCAL);
    void* const address = module != nullptr ? dlsym(module, symbol) : nullptr;
    if (address != nullptr) return address;
    const char* said = dlerror();
    reason = said != nullptr ? said : "it is empty";
  } while (LoadFromWheel(reason));
  return absl::FailedPreconditionError(
      StrCat("cannot load the module ", name, ": ", reason));
}

}  // namespace ge
