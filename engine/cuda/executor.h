#ifndef GEARSHIFT_ENGINE_CUDA_EXECUTOR_H_
#define GEARSHIFT_ENGINE_CUDA_EXECUTOR_H_

#include <memory>
#include <string>

#include "engine/cuda/commands.h"
#include "engine/kernel/executor.h"

namespace ge::cuda {

// Loads libgearshift_cuda.so on first use. The error says what is missing.
absl::StatusOr<const Module*> LoadModule();

// The executor of the device "cuda".
absl::StatusOr<std::shared_ptr<engine::Executor>> OpenExecutor(
    const engine::ExecutorOptions& options);

// What the options mean for lowering and for the generated kernels.
Settings SettingsFor(const engine::CompileOptions& options);

// Makes a CUDA executor on any runtime. If `runtime` is null, the executor can
// plan a model but not run it.
std::shared_ptr<engine::Executor> MakeExecutor(std::shared_ptr<Runtime> runtime,
                                               int index, Settings settings,
                                               std::string cache_folder);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_EXECUTOR_H_
