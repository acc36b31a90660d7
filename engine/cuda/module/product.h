#ifndef GEARSHIFT_ENGINE_CUDA_MODULE_PRODUCT_H_
#define GEARSHIFT_ENGINE_CUDA_MODULE_PRODUCT_H_

#include <cublasLt.h>

#include <memory>

#include "engine/cuda/libraries.h"

namespace ge::cuda {

absl::Status Check(cublasStatus_t result, const char* call);

// The handle must outlive the call, and its GPU be current throughout.
absl::StatusOr<std::unique_ptr<LibraryCall>> PrepareProduct(
    cublasLtHandle_t handle, const Product& product);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_MODULE_PRODUCT_H_
