#ifndef GEARSHIFT_IR_SHARDING_PLAN_H_
#define GEARSHIFT_IR_SHARDING_PLAN_H_

// Decides how each node of a graph is divided among ranks. Every rank comes to
// the same plan.

#include <optional>
#include <string>
#include <string_view>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"
#include "ir/ops/sharding_rules.h"

namespace ge::ir {

enum class Policy {
  kData,   // Divides the batch, for as long as the ops allow.
  kModel,  // Divides every weight that some rule can.
};

// "data" or "model".
std::string ToString(Policy policy);
absl::StatusOr<Policy> ParsePolicy(std::string_view name);

struct ShardingPlan {
  struct Division {
    std::optional<Cut> cut;  // Nothing for a node that every rank runs whole.
    // How many units the ranks share out; it divides the cut's. Neighbours that
    // agree have the same.
    Dim units;
    // By operand: whether it is used as its producer left it. Any other is made
    // whole, and then sliced as the cut asks.
    std::vector<bool> direct;
    // The results follow from the inputs' shapes, and no operand is read.
    bool from_shapes = false;
  };
  struct Holding {
    Sharding sharding;  // As produced.
    Dim units;          // Of a split.
    // Whether an AllGather or an AllReduce makes it whole.
    bool made_whole = false;
  };

  Policy policy = Policy::kData;
  int64_t ranks = 1;
  // Axis 0 of the first input that has one. Unknown if it is not divided.
  Dim batch;
  std::vector<Division> steps;    // By node id.
  std::vector<Holding> holdings;  // By value id.
};

// Among the choices that the policy leaves, takes those that communicate least.
// Outputs end up whole.
ShardingPlan PlanSharding(const Graph& graph, Policy policy, int64_t ranks);

// A symbol that stands alone as an extent of an input, and so is known before
// a run.
struct InputExtent {
  std::string symbol;
  size_t input;
  int64_t axis;
};
std::vector<InputExtent> InputExtentsOf(const Graph& graph);

// Whether `dims` can be computed from those.
bool FollowFrom(const std::vector<InputExtent>& extents, const Dims& dims);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_SHARDING_PLAN_H_
