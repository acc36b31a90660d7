#ifndef GEARSHIFT_ENGINE_CPU_INDEXING_POSITIONAL_H_
#define GEARSHIFT_ENGINE_CPU_INDEXING_POSITIONAL_H_

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// Iota, Range, Trilu and Col2Im.
void AddPositionalKernels(KernelRegistry& registry);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_INDEXING_POSITIONAL_H_
