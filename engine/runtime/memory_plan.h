#ifndef GEARSHIFT_ENGINE_RUNTIME_MEMORY_PLAN_H_
#define GEARSHIFT_ENGINE_RUNTIME_MEMORY_PLAN_H_

#include <cstdint>
#include <span>
#include <vector>

namespace ge::engine {

// Memory that is needed from step `first` to step `last`, both included.
struct Lifetime {
  int64_t bytes;
  int64_t first;
  int64_t last;
};

struct MemoryPlan {
  std::vector<int64_t> offsets;  // One for each lifetime, aligned.
  int64_t bytes = 0;
  // The most bytes alive at one step, which no plan can beat.
  int64_t peak_live_bytes = 0;
};

// Places the blocks in one arena so that those alive together never overlap.
MemoryPlan PlanMemory(std::span<const Lifetime> blocks);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_MEMORY_PLAN_H_
