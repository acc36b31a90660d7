// Compiles generated kernels with NVRTC.

#include <nvrtc.h>

#include <algorithm>
#include <array>
#include <string>
#include <vector>

#include "engine/cuda/module/module.h"

namespace ge::cuda {

static absl::Status Check(nvrtcResult result, const char* call) {
  if (result == NVRTC_SUCCESS) return absl::OkStatus();
  return Failure(result == NVRTC_ERROR_OUT_OF_MEMORY
                     ? absl::StatusCode::kResourceExhausted
                     : absl::StatusCode::kInternal,
                 call, nvrtcGetErrorString(result));
}

std::string DescribeCompiler() {
  int major = 0;
  int minor = 0;
  if (nvrtcVersion(&major, &minor) != NVRTC_SUCCESS) return "no usable NVRTC";
  return absl::StrCat("CUDA ", major, ".", minor);
}

// A GPU that is newer than NVRTC runs the PTX of an older one.
absl::StatusOr<CodeTarget> TargetFor(int architecture) {
  int count = 0;
  GE_CUDA_CALL(nvrtcGetNumSupportedArchs, &count);
  std::vector<int> known(count);
  GE_CUDA_CALL(nvrtcGetSupportedArchs, known.data());
  std::erase_if(known, [&](int other) { return other > architecture; });
  if (known.empty()) {
    return absl::UnimplementedError(absl::StrCat(
        DescribeCompiler(), " cannot compile for sm_", architecture));
  }
  const int nearest = std::ranges::max(known);
  return CodeTarget{nearest, /*ptx=*/nearest != architecture};
}

absl::StatusOr<std::string> CompileFor(const std::string& source,
                                       CodeTarget target) {
  nvrtcProgram program = nullptr;
  GE_CUDA_CALL(nvrtcCreateProgram, &program, source.c_str(), "gearshift.cu", 0,
               nullptr, nullptr);
  const absl::Cleanup destroy = [&] { nvrtcDestroyProgram(&program); };
  const std::string architecture =
      absl::StrCat("--gpu-architecture=", target.ptx ? "compute_" : "sm_",
                   target.architecture);
  // Fusing ops must not change how they round, so a kernel multiplies and adds
  // in one step only where it calls fma().
  const std::array options = {architecture.c_str(), "--fmad=false",
                              "--std=c++17", "-default-device", "-w"};
  const absl::Status compiled =
      Check(nvrtcCompileProgram(program, options.size(), options.data()),
            "nvrtcCompileProgram");
  size_t size = 0;
  if (!compiled.ok()) {
    GE_CUDA_CALL(nvrtcGetProgramLogSize, program, &size);
    std::string log(size, '\0');
    GE_CUDA_CALL(nvrtcGetProgramLog, program, log.data());
    return absl::Status(compiled.code(),
                        absl::StrCat(compiled.message(), "\n", log.c_str()));
  }
  const auto get_size = target.ptx ? nvrtcGetPTXSize : nvrtcGetCUBINSize;
  const auto get_code = target.ptx ? nvrtcGetPTX : nvrtcGetCUBIN;
  GE_CUDA_CALL(get_size, program, &size);
  std::string code(size, '\0');
  GE_CUDA_CALL(get_code, program, code.data());
  return code;
}

}  // namespace ge::cuda
