#ifndef GEARSHIFT_ADAPTERS_RANK_DISPATCH_H_
#define GEARSHIFT_ADAPTERS_RANK_DISPATCH_H_

#include <cstddef>

#include "absl/functional/function_ref.h"
#include "adapters/node_context.h"

// Lowers a node that needs a rank which only the run can tell.
namespace ge {

// Where nothing else tells, the ranks up to this one are tried.
inline constexpr int64_t kMaxDispatchedRank = 8;

// Adds a node to a graph, and gives one value, or null, for each output.
using NodeLowering = absl::FunctionRef<absl::StatusOr<ir::Values>(
    const ForeignNode& node, ir::Graph& graph)>;

// Lowers `node` for each rank that its input `index` may have and that `lower`
// accepts, and lets the run choose among them. A failure may leave unused nodes
// in `graph`.
absl::StatusOr<ir::Values> LowerForEachRank(const ForeignNode& node,
                                            size_t index, ir::Graph& graph,
                                            NodeLowering lower);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_RANK_DISPATCH_H_
