#ifndef GEARSHIFT_IR_SHARDING_SHARD_H_
#define GEARSHIFT_IR_SHARDING_SHARD_H_

// Writes the graph that one rank runs.

#include "base/status.h"
#include "graph/graph.h"
#include "ir/sharding/plan.h"
#include "ir/sharding/shares.h"

namespace ge::ir {

// The result has the inputs of `graph`, those that the plan splits cut down to
// the rank's ComputedRange(), and its outputs, whole. Split weights are copied.
//
// It has one more output, the last collective's token, and where the batch is
// symbolic the further inputs that BatchShareInputs() gives.
absl::StatusOr<Graph> Shard(const Graph& graph, const ShardingPlan& plan,
                            Rank rank);

// Empty tensors whose extents tell a rank where it stands in a batch of `rows`.
// Being shapes, they are known when a run is planned.
std::vector<GeTensor> BatchShareInputs(int64_t rows, Rank rank);

// Calls `visit` with `graph`, and with the bodies of its nodes at any depth.
void ForEachGraph(const Graph& graph,
                  absl::FunctionRef<void(const Graph&)> visit);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_SHARDING_SHARD_H_
