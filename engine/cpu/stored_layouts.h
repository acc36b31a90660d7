#ifndef GEARSHIFT_ENGINE_CPU_STORED_LAYOUTS_H_
#define GEARSHIFT_ENGINE_CPU_STORED_LAYOUTS_H_

#include "engine/cpu/kernel_support.h"

namespace ge::cpu {

// Kernels count on the layouts that AssignLayouts gives their operands and
// results. This refuses a graph, from a file, that has others.
absl::Status CheckStoredLayouts(const ir::Graph& graph,
                                const KernelContext& context);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_STORED_LAYOUTS_H_
