#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_SWEEP_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_SWEEP_H_

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/code.h"

namespace ge::cpu {

// Makes a launch that runs `code` over its whole index space, tile by tile, on
// up to `threads` threads. Only the results are written to memory. `code` must
// outlive the launch.
absl::StatusOr<Launch> BindSweep(const SweepCode& code, int threads,
                                 const ir::Operands& operands,
                                 const ir::Types& results);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_SWEEP_H_
