#ifndef GEARSHIFT_API_CPP_EXTENSION_KERNELS_H_
#define GEARSHIFT_API_CPP_EXTENSION_KERNELS_H_

#include <memory>

#include "engine/kernel/options.h"

namespace ge::inline v2::ext {

// The built-in kernels with those that are registered. It stays valid.
const engine::KernelRegistry& AllKernels();

// Makes `options` use the ops and kernels that are registered, if there are
// any.
void UseRegisteredKernels(engine::CompileOptions& options);

}  // namespace ge::inline v2::ext

#endif  // GEARSHIFT_API_CPP_EXTENSION_KERNELS_H_
