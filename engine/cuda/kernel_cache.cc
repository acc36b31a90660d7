#include "engine/cuda/kernel_cache.h"

#include <xxhash.h>

#include <cstdlib>
#include <filesystem>
#include <utility>

#include "absl/strings/str_format.h"
#include "base/file_bytes.h"
#include "base/logging.h"
#include "base/output_file.h"
#include "engine/cuda/kernel_files.h"

namespace ge::cuda {
namespace {

// A hash of 128 bits, in hexadecimal digits.
constexpr size_t kDigestSize = 32;

std::string Digest(std::string_view bytes) {
  const XXH128_hash_t hash = XXH3_128bits(bytes.data(), bytes.size());
  return absl::StrFormat("%016x%016x", hash.high64, hash.low64);
}

// A cache file holds the digest of a binary, and then the binary. Returns
// nothing if the file is missing or damaged.
std::optional<std::string> ReadIntact(const std::string& path) {
  const absl::StatusOr<FileBytes> file = FileBytes::Open(path);
  if (!file.ok()) return std::nullopt;
  const absl::StatusOr<std::string> contents = file->ReadString();
  if (!contents.ok() || contents->size() < kDigestSize) return std::nullopt;
  std::string binary = contents->substr(kDigestSize);
  if (!contents->starts_with(Digest(binary))) return std::nullopt;
  return binary;
}

}  // namespace

std::string DefaultCacheFolder() {
  if (const char* folder = std::getenv("GEARSHIFT_CUDA_CACHE")) return folder;
  const char* cache = std::getenv("XDG_CACHE_HOME");
  if (cache != nullptr && *cache == '/')
    return StrCat(cache, "/gearshift/cuda");
  const char* home = std::getenv("HOME");
  return home != nullptr ? StrCat(home, "/.cache/gearshift/cuda") : "";
}

KernelCache::KernelCache(std::shared_ptr<Runtime> runtime, std::string folder)
    : runtime_(std::move(runtime)), folder_(std::move(folder)) {}

absl::StatusOr<Function> KernelCache::Get(const KernelSource& kernel) {
  {
    const std::lock_guard lock(mutex_);
    const auto found = loaded_.find(kernel.name);
    if (found != loaded_.end()) return found->second;
  }
  // The lock is not held here, so that no session waits while another compiles.
  GE_ASSIGN_OR_RETURN(const std::string binary,
                      Binary(StrCat(Prelude(), kernel.text)));
  GE_ASSIGN_OR_RETURN(const Function function,
                      runtime_->Load(binary, kernel.name));
  const std::lock_guard lock(mutex_);
  return loaded_.emplace(kernel.name, function).first->second;
}

absl::StatusOr<std::string> KernelCache::Binary(
    const std::string& source) const {
  if (folder_.empty()) return runtime_->Compile(source);
  const std::string path = StrCat(
      folder_, "/", Digest(StrCat(runtime_->compiler(), "\n", source)), ".bin");
  if (std::optional<std::string> kept = ReadIntact(path)) {
    return *std::move(kept);
  }
  GE_ASSIGN_OR_RETURN(std::string binary, runtime_->Compile(source));
  std::error_code ignored;  // WriteFile() below reports any failure.
  std::filesystem::create_directories(folder_, ignored);
  const absl::Status written = WriteFile(path, Digest(binary) + binary);
  if (!written.ok()) {
    Log(Severity::kWarning,
        StrCat("a CUDA kernel is not cached: ", written.message()));
  }
  return binary;
}

}  // namespace ge::cuda
