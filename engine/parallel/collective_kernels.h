#ifndef GEARSHIFT_ENGINE_PARALLEL_COLLECTIVE_KERNELS_H_
#define GEARSHIFT_ENGINE_PARALLEL_COLLECTIVE_KERNELS_H_

#include <vector>

#include "engine/kernel/registry.h"
#include "engine/parallel/group.h"

namespace ge::parallel {

// AllGather and AllReduce on host memory. They run while the group's mutex is
// held.
void AddCollectiveKernels(engine::KernelRegistry& registry, Group& group);

// Where the ranks' shares lie in the result of an AllGather: each of its `rows`
// has a run of bytes from every rank.
struct GatherLayout {
  // `sizes` is the op's second operand.
  GatherLayout(int64_t axis, const ir::ValueType& sizes,
               const ir::ValueType& result, int64_t ranks);

  int64_t share_bytes(int64_t rank) const {
    return starts[rank + 1] - starts[rank];
  }
  // Whole shares travel. With several rows they arrive in scratch memory, from
  // where the rows are then put together.
  int64_t scratch_bytes() const { return rows > 1 ? offsets.back() : 0; }

  int64_t rows = 1;
  std::vector<int64_t> starts;   // Within a row: by rank, then the end.
  std::vector<int64_t> offsets;  // The same for the whole shares.
};

// `dtype` is one that the planner lets be a partial sum.
Summand SummandOf(DataType dtype);

}  // namespace ge::parallel

#endif  // GEARSHIFT_ENGINE_PARALLEL_COLLECTIVE_KERNELS_H_
