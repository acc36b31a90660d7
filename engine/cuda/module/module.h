#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_MODULE_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_MODULE_H_

#include <memory>
#include <string>

#include "engine/cuda/module/gpu.h"  // IWYU pragma: export
#include "engine/cuda/runtime.h"     // IWYU pragma: export

// The parts of the module. Module, in runtime.h, says what most of them do.
namespace ge::cuda {

// device.cc, which calls the CUDA runtime.
absl::StatusOr<std::shared_ptr<Runtime>> OpenGpu(int index);

// compiler.cc, which calls NVRTC.
std::string DescribeCompiler();
absl::StatusOr<CodeTarget> TargetFor(int architecture);
absl::StatusOr<std::string> CompileFor(const std::string& source,
                                       CodeTarget target);

// libraries.cc, which calls cuBLASLt and cuDNN.
std::string DescribeCudnn();
std::unique_ptr<Libraries> LibrariesOn(const Gpu& gpu);
absl::StatusOr<std::unique_ptr<Libraries>> PlanFor(const std::string& json);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_MODULE_H_
