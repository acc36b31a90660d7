#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddSearchKernels(KernelRegistry& /*registry*/) {}

}  // namespace ge::cpu
