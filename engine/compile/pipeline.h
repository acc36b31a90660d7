#ifndef GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_
#define GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_

#include <optional>

#include "engine/kernel/registry.h"
#include "graph/graph.h"

namespace ge::engine {

class Placement;

// Rewrites `graph` until each node is one step of a run.
// Unless `unplaced` is null, it gets the graph as it was before placement.
absl::Status RunPipeline(ir::Graph& graph, KernelContext& context,
                         Placement& placement,
                         std::optional<ir::Graph>* unplaced = nullptr);

// The rest of that pipeline, for a graph that was made from such a one.
absl::Status PlaceAndLower(ir::Graph& graph, KernelContext& context,
                           Placement& placement);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PIPELINE_H_
