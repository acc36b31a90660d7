#include "engine/cpu/products/kernels.h"

namespace ge::cpu {

void AddProductKernels(KernelRegistry& registry) {
  AddFlatConvKernels(registry);
  AddStridedMatMulKernels(registry);
}

}  // namespace ge::cpu
