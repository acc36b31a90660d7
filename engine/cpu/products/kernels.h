#ifndef GEARSHIFT_ENGINE_CPU_PRODUCTS_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_PRODUCTS_KERNELS_H_

#include "engine/cpu/kernel_support.h"

// The parts of AddProductKernels().
namespace ge::cpu {

void AddFlatConvKernels(KernelRegistry& registry);
void AddStridedMatMulKernels(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_PRODUCTS_KERNELS_H_
