#ifndef GEARSHIFT_ENGINE_CUDA_KERNEL_CACHE_H_
#define GEARSHIFT_ENGINE_CUDA_KERNEL_CACHE_H_

#include <map>
#include <memory>
#include <mutex>
#include <string>

#include "engine/cuda/commands.h"

namespace ge::cuda {

// GEARSHIFT_CUDA_CACHE if that is set, or else a folder in the user's cache.
std::string DefaultCacheFolder();

// Compiles each kernel once, and keeps the binary on disk for other processes.
// A folder that cannot be written, or a damaged file, only costs time. Many
// threads may call it at once.
class KernelCache {
 public:
  // With an empty `folder`, nothing is kept on disk.
  KernelCache(std::shared_ptr<Runtime> runtime, std::string folder);

  absl::StatusOr<Function> Get(const KernelSource& kernel);

 private:
  absl::StatusOr<std::string> Binary(const std::string& source) const;

  std::shared_ptr<Runtime> runtime_;
  std::string folder_;
  std::mutex mutex_;
  std::map<std::string, Function> loaded_;  // By name.
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNEL_CACHE_H_
