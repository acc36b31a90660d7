#ifndef GEARSHIFT_ENGINE_COMPILE_UNPLACED_GRAPH_H_
#define GEARSHIFT_ENGINE_COMPILE_UNPLACED_GRAPH_H_

#include "engine/compile/placement/placement.h"
#include "graph/graph.h"

// A decoder on an accelerator keeps its graph as it was before placement, from
// which a model that writes its caches in place can be derived.
namespace ge::engine {

// Whether the model's device could keep the caches of some graph.
bool DeviceKeepsState(const Placement& placement);

// Whether `graph` has attention, and appends to something like a cache.
bool LooksLikeDecoder(const ir::Graph& graph);

// Lets the host free the large weights that only the model's device needs.
void UseStandIns(ir::Graph& graph, const Placement& placement);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_UNPLACED_GRAPH_H_
