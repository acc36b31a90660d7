#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddProductKernels(KernelRegistry& /*registry*/) {}

}  // namespace ge::cpu
