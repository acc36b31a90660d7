#ifndef GEARSHIFT_ENGINE_CPU_ROWS_SOFTMAX_H_
#define GEARSHIFT_ENGINE_CPU_ROWS_SOFTMAX_H_

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

void AddSoftmaxKernels(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_ROWS_SOFTMAX_H_
