#ifndef GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_
#define GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_

#include "engine/kernel/registry.h"

namespace ge::engine {

// Adds the fallback kernel of every built-in op, for any type and layout. It
// runs the op's reference on one thread, and copies the results into place.
void AddReferenceKernels(KernelRegistry& registry);
// Makes the fallback kernel of one op, which need not be a built-in one.
KernelDefinition ReferenceKernel(std::string_view op);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_REFERENCE_KERNEL_H_
