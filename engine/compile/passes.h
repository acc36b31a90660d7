#ifndef GEARSHIFT_ENGINE_COMPILE_PASSES_H_
#define GEARSHIFT_ENGINE_COMPILE_PASSES_H_

#include "ir/passes/pass.h"

// The passes that open the pipeline, whatever the devices are.
namespace ge::engine {

// Undoes the fused groups and layouts that an earlier compilation chose,
// because this machine's kernels may need different ones.
ir::Pass ForgetChoicesPass();

// Gives one-dimensional convolutions and pools a second axis of extent 1.
ir::Pass LiftWindowsPass();

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PASSES_H_
