#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddQuantizedKernels(KernelRegistry& /*registry*/) {}

}  // namespace ge::cpu
