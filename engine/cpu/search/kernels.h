#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_KERNELS_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_KERNELS_H_

#include "engine/cpu/kernel_support.h"

// The parts of AddSearchKernels().
namespace ge::cpu {

void AddFourierKernel(KernelRegistry& registry);
void AddNonZeroKernel(KernelRegistry& registry);
void AddRandomKernel(KernelRegistry& registry);
void AddScanKernel(KernelRegistry& registry);
void AddSequenceKernels(KernelRegistry& registry);
void AddSuppressionKernel(KernelRegistry& registry);
void AddTopKernels(KernelRegistry& registry);
void AddUniqueKernel(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_KERNELS_H_
