#ifndef GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_
#define GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_

#include <algorithm>
#include <cstdint>

#include "base/limits.h"
#include "base/status.h"

namespace ge {

// Functions and subgraphs are lowered again at each use, so a small file can
// stand for any number of nodes. This bounds the work of lowering one file.
class ExpansionBudget {
 public:
  // `stored_nodes` is at least the number that the file holds.
  explicit ExpansionBudget(int64_t stored_nodes)
      : nodes_left_(std::min(kMaxNodes, kMaxAddedNodes + stored_nodes)) {}

  // For lowering `nodes`, whose names and attributes take `bytes`.
  absl::Status Spend(int64_t nodes, uint64_t bytes = 0) {
    nodes_left_ -= nodes + static_cast<int64_t>(bytes / kBytesPerNode);
    if (nodes_left_ >= 0) return absl::OkStatus();
    return ResourceExhausted("the model expands to too many nodes");
  }

 private:
  static constexpr int64_t kMaxAddedNodes = 500'000;
  static constexpr uint64_t kBytesPerNode = 1024;

  int64_t nodes_left_;
};

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_
