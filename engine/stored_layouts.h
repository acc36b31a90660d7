#ifndef GEARSHIFT_ENGINE_STORED_LAYOUTS_H_
#define GEARSHIFT_ENGINE_STORED_LAYOUTS_H_

#include "engine/kernel_registry.h"

namespace ge::engine {

// Kernels count on the layouts that AssignLayouts gives their operands and
// results. This refuses a graph, from a file, that has others.
absl::Status CheckStoredLayouts(const ir::Graph& graph,
                                const KernelContext& context);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STORED_LAYOUTS_H_
