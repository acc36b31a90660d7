#ifndef GEARSHIFT_ENGINE_PIPELINE_H_
#define GEARSHIFT_ENGINE_PIPELINE_H_

#include "engine/compile_options.h"
#include "engine/kernel_registry.h"
#include "graph/graph.h"

namespace ge::engine {

class Placement;

// Rewrites `graph` until each node is one step of a run.
absl::Status RunPipeline(ir::Graph& graph, const CompileOptions& options,
                         KernelContext& context, Placement& placement);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_PIPELINE_H_
