#ifndef GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_
#define GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_

#include "engine/kernel/registry.h"
#include "graph/graph.h"

namespace ge::engine {

class Placement;

// Rewrites `graph` until each node is one step of a run.
absl::Status RunPipeline(ir::Graph& graph, KernelContext& context,
                         Placement& placement);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_
