#ifndef GEARSHIFT_ENGINE_STATE_RELATED_GRAPH_H_
#define GEARSHIFT_ENGINE_STATE_RELATED_GRAPH_H_

#include "engine/compile/model.h"
#include "engine/state/graph_copy.h"
#include "engine/state/state_layout.h"

namespace ge::engine {

// The extents of a run of a decoder. The brackets keep these symbols apart from
// those that exporters choose.
struct Lengths {
  ir::Dim batch = ir::Dim::Symbol("<batch>");
  ir::Dim tokens = ir::Dim::Symbol("<tokens>");
  ir::Dim past = ir::Dim::Symbol("<past>");
  ir::Dim capacity = ir::Dim::Symbol("<capacity>");
  ir::Dim total() const { return past + tokens; }
};

// Copies the steps of a decoder, with input types that say how its lengths are
// related: all caches have one length, and the mask covers them and the tokens.
// In place of an If on use_cache_branch, it copies the cache's branch. For a
// model with partitions, the steps are the nodes of its unplaced graph.
absl::StatusOr<Lengths> CopyRelated(const Model& model,
                                    const StateLayout& layout,
                                    GraphCopy& related);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_RELATED_GRAPH_H_
