#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_DEVICE_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_DEVICE_H_

#include <cublasLt.h>
#include <cuda_runtime_api.h>
#include <cudnn.h>

#include <memory>

#include "base/status.h"  // Only for its macros: the module links no core code.
#include "engine/cuda/runtime.h"

// What the files of the module share.
namespace ge::cuda {

// The error names `call`. Lack of memory is ResourceExhausted, and what a
// library does not support is Unimplemented.
absl::Status Check(cudaError_t result, const char* call);
absl::Status Check(cublasStatus_t result, const char* call);
absl::Status Check(cudnnStatus_t result, const char* call);

#define GE_CUDA_CALL(function, ...) \
  GE_RETURN_IF_ERROR(::ge::cuda::Check(function(__VA_ARGS__), #function))

// The handle and the stream must outlive the returned call. The call is queued
// on whichever stream `stream` holds when it runs. Their device must be current
// throughout.
absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareProduct(
    cublasLtHandle_t handle, const cudaStream_t& stream,
    const Product& product);
absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareConvolution(
    cudnnHandle_t handle, const cudaStream_t& stream,
    const Convolution& convolution);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_DEVICE_H_
