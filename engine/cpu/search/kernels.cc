#include "engine/cpu/search/kernels.h"

namespace ge::cpu {

void AddSearchKernels(KernelRegistry& registry) {
  AddFourierKernel(registry);
  AddNonZeroKernel(registry);
  AddRandomKernel(registry);
  AddScanKernel(registry);
  AddSequenceKernels(registry);
  AddSuppressionKernel(registry);
  AddTopKernels(registry);
  AddUniqueKernel(registry);
}

}  // namespace ge::cpu
