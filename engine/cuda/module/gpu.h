#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_GPU_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_GPU_H_

#include <cuda.h>
#include <cuda_runtime_api.h>
#include <unistd.h>

#include <memory>

#include "absl/cleanup/cleanup.h"
#include "engine/cuda/module/check.h"  // IWYU pragma: export

// How the CUDA and NCCL modules call a GPU from the host program's threads.
namespace ge::cuda {

inline absl::Status Check(cudaError_t result, const char* call) {
  if (result == cudaSuccess) return absl::OkStatus();
  cudaGetLastError();  // Clears it, so that the host program does not meet it.
  return Failure(result == cudaErrorMemoryAllocation
                     ? absl::StatusCode::kResourceExhausted
                     : absl::StatusCode::kInternal,
                 call, cudaGetErrorString(result));
}

inline absl::Status Check(CUresult result, const char* call) {
  if (result == CUDA_SUCCESS) return absl::OkStatus();
  return Failure(absl::StatusCode::kInternal, call,
                 absl::StrCat("driver error ", result));
}

// One GPU, as one process sees it.
class Gpu {
 public:
  static absl::StatusOr<Gpu> Open(int index) {
    Gpu gpu(index);
    GE_RETURN_IF_ERROR(FindInDriver("cuCtxGetCurrent", gpu.get_context_));
    GE_RETURN_IF_ERROR(FindInDriver("cuCtxSetCurrent", gpu.set_context_));
    return gpu;
  }

  // Calls `work` with this GPU current, and leaves the thread as it was.
  // Restoring it with cudaSetDevice() would create a context on GPU 0 if the
  // thread had none. Without the relaxed mode, allocating or waiting would ruin
  // a capture that any thread of the program has begun.
  template <typename Work>
  auto With(Work work) const -> decltype(work()) {
    CUcontext before = nullptr;
    GE_CUDA_CALL(get_context_, &before);
    const absl::Cleanup restore_context = [&] { set_context_(before); };
    GE_CUDA_CALL(cudaSetDevice, index_);
    cudaStreamCaptureMode mode = cudaStreamCaptureModeRelaxed;
    GE_CUDA_CALL(cudaThreadExchangeStreamCaptureMode, &mode);
    const absl::Cleanup restore_mode = [&] {
      cudaThreadExchangeStreamCaptureMode(&mode);
    };
    return work();
  }

  // Wraps `object` so that `free` releases it. A failure to free cannot be
  // returned to anyone. A forked child frees nothing.
  template <typename T, typename Free>
  std::shared_ptr<T> Own(T* object, Free free) const {
    return {object, [gpu = *this, free](T* owned) {
              if (gpu.is_forked()) return;
              gpu.With([&] {
                   if (static_cast<int>(free(owned)) != 0) cudaGetLastError();
                   return absl::OkStatus();
                 })
                  .IgnoreError();
            }};
  }

  bool is_forked() const { return getpid() != process_; }

 private:
  explicit Gpu(int index) : index_(index) {}

  // Linking the driver would keep a module from loading on a machine without
  // one.
  template <typename Pointer>
  static absl::Status FindInDriver(const char* name, Pointer& function) {
    void* address = nullptr;
    GE_CUDA_CALL(cudaGetDriverEntryPointByVersion, name, &address, 12000,
                 cudaEnableDefault, nullptr);
    function = reinterpret_cast<Pointer>(address);
    if (address != nullptr) return absl::OkStatus();
    return absl::NotFoundError(absl::StrCat("the driver lacks ", name));
  }

  int index_;
  pid_t process_ = getpid();
  decltype(&cuCtxGetCurrent) get_context_ = nullptr;
  decltype(&cuCtxSetCurrent) set_context_ = nullptr;
};

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_GPU_H_
