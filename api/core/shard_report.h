#ifndef GEARSHIFT_API_CORE_SHARD_REPORT_H_
#define GEARSHIFT_API_CORE_SHARD_REPORT_H_

#include <cstdint>
#include <string>
#include <vector>

#include "api/core/inputs.h"
#include "api/core/json.h"
#include "ir/sharding/shares.h"

namespace ge::api {

inline constexpr int64_t kMaxRanks = 1 << 20;

// What one rank of a parallel model holds and receives.
struct Shard {
  struct Node {
    std::string name;
    std::string op;
    std::string sharding;
    ir::Blobs blobs;
  };
  struct Transfer {
    std::string collective;
    std::string value;
    ir::Dim bytes_received;
  };

  ir::Policy policy;
  ir::Rank rank;
  std::vector<Node> nodes;
  std::vector<Transfer> transfers;
  ir::WeightBytes weights;
  ir::Dim bytes_received = 0;
};

// It needs no MPI, and no weight's data. `shapes` are those of inputs, or the
// extents of symbols; the other symbols stay in the sizes.
absl::StatusOr<Shard> DescribeShard(const ir::Graph& graph, ir::Policy policy,
                                    ir::Rank rank, const InputShapes& shapes);
Json ToJson(const Shard& shard);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_SHARD_REPORT_H_
