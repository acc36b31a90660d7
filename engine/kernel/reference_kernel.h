#ifndef GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_
#define GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_

#include "engine/kernel/registry.h"

namespace ge::engine {

// The last resort for every op, type and layout: its plain reference, on one
// thread, with the results copied into place.
void AddReferenceKernels(KernelRegistry& registry);
// The same for one op, which need not be a built-in one.
KernelDefinition ReferenceKernel(std::string_view op);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_
