#ifndef GEARSHIFT_ENGINE_CPU_HOST_H_
#define GEARSHIFT_ENGINE_CPU_HOST_H_

#include "engine/kernel/host.h"

namespace ge::cpu {

// The CPU's kernels and passes.
engine::Host MakeHost();

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_HOST_H_
