#ifndef GEARSHIFT_ENGINE_REFERENCE_KERNEL_H_
#define GEARSHIFT_ENGINE_REFERENCE_KERNEL_H_

#include "engine/kernel_registry.h"

namespace ge::engine {

// The last resort for every op, type and layout: its plain reference, on one
// thread, with the results copied into place.
void AddReferenceKernels(KernelRegistry& registry);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_REFERENCE_KERNEL_H_
