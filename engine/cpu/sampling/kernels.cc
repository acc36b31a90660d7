#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddSamplingKernels(KernelRegistry& /*registry*/) {}

}  // namespace ge::cpu
