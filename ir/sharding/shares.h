#ifndef GEARSHIFT_IR_SHARDING_SHARES_H_
#define GEARSHIFT_IR_SHARDING_SHARES_H_

// What one rank holds: ranges, descriptors and byte counts. Nothing here reads
// a weight's data.

#include <string_view>

#include "graph/graph.h"
#include "ir/sharding/plan.h"

namespace ge::ir {

struct Rank {
  int64_t index = 0;
  int64_t count = 1;
};

struct Range {
  int64_t first = 0;
  int64_t size = 0;
};

// The units that a rank owns. Ranges are contiguous and balanced, and the first
// ranks take the remainder: 10 over 4 is 3, 3, 2, 2.
Range OwnedRange(int64_t units, Rank rank);

// The units that a rank computes. One that owns none repeats the last, and its
// result is dropped: so no op ever sees an empty share.
Range ComputedRange(int64_t units, Rank rank);

// `type` for a rank that has `share` of the `units` of a split.
ValueType TypeOfShare(const ValueType& type, Sharding sharding,
                      const Dim& units, const Dim& share);

// The results, weights and scratch buffers of one op on a rank. Under data
// parallelism nothing is divided, since the operands are the rank's already.
Blobs BlobsOf(const Node& node, Policy policy, Rank rank);

// The same for a node of a planned graph, whose operands are the whole ones.
Blobs BlobsOf(const Node& node, const ShardingPlan& plan, Rank rank);

// The bytes of the constants that a rank owns, and that the graph has.
struct WeightBytes {
  Dim own = 0;
  Dim whole = 0;
};
WeightBytes CountWeights(const Graph& graph, const ShardingPlan& plan,
                         Rank rank);

// How a value that the plan makes whole, or an input, gets to a rank.
struct Transfer {
  // "Scatter", "Broadcast", "AllGather" or "AllReduce".
  std::string_view collective;
  const Value* value;
  // In each run. An AllReduce is counted as the ring algorithm does it.
  Dim bytes_received;
};
std::vector<Transfer> ListTransfers(const Graph& graph,
                                    const ShardingPlan& plan, Rank rank);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_SHARDING_SHARES_H_
