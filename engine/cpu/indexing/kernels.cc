#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddIndexingKernels(KernelRegistry& /*registry*/) {}

}  // namespace ge::cpu
