#include "engine/runtime/memory_plan.h"

#include <algorithm>
#include <map>
#include <numeric>
#include <utility>
#include <vector>

#include "base/checked_math.h"
#include "base/memory.h"

namespace ge::engine {
namespace {

// Placing the largest blocks first packs best, but takes quadratic time. This
// limit bounds it at about 8 million pairs of blocks.
constexpr size_t kMaxBlocksForLargestFirst = 4096;

int64_t AlignedSize(const Lifetime& block) {
  return RoundUp(block.bytes, kAlignment);
}

// Each block in turn takes the lowest gap that it fits.
void PlaceLargestFirst(std::span<const Lifetime> blocks, MemoryPlan& plan) {
  std::vector<size_t> order(blocks.size());
  std::iota(order.begin(), order.end(), 0);
  std::ranges::sort(order, {},
                    [&](size_t i) { return std::pair(-blocks[i].bytes, i); });
  std::vector<size_t> placed;  // Sorted by offset.
  const auto offset_of = [&](size_t i) { return plan.offsets[i]; };
  for (const size_t i : order) {
    int64_t offset = 0;
    for (const size_t j : placed) {
      if (blocks[j].last < blocks[i].first ||
          blocks[i].last < blocks[j].first) {
        continue;
      }
      if (offset + blocks[i].bytes <= plan.offsets[j]) break;
      offset = std::max(offset, plan.offsets[j] + AlignedSize(blocks[j]));
    }
    plan.offsets[i] = offset;
    plan.bytes = std::max(plan.bytes, offset + AlignedSize(blocks[i]));
    placed.insert(std::ranges::upper_bound(placed, offset, {}, offset_of), i);
  }
}

struct Event {
  int64_t time;
  bool begins;
  size_t block;
  auto operator<=>(const Event&) const = default;
};

// At each time, ends come before beginnings.
std::vector<Event> Timeline(std::span<const Lifetime> blocks) {
  std::vector<Event> events;
  events.reserve(2 * blocks.size());
  for (size_t i = 0; i < blocks.size(); ++i) {
    events.push_back({blocks[i].first, true, i});
    events.push_back({blocks[i].last + 1, false, i});
  }
  std::ranges::sort(events);
  return events;
}

// When a block's life begins, it takes its memory from the smallest free range
// that is large enough.
void PlaceInTimeOrder(std::span<const Lifetime> blocks,
                      std::span<const Event> events, MemoryPlan& plan) {
  std::multimap<int64_t, int64_t> free_runs;  // Size to offset.
  for (const Event& event : events) {
    const int64_t size = AlignedSize(blocks[event.block]);
    int64_t& offset = plan.offsets[event.block];
    if (!event.begins) {
      free_runs.emplace(size, offset);
    } else if (auto run = free_runs.lower_bound(size); run != free_runs.end()) {
      offset = run->second;
      if (run->first > size)
        free_runs.emplace(run->first - size, offset + size);
      free_runs.erase(run);
    } else {
      offset = plan.bytes;
      plan.bytes += size;
    }
  }
}

}  // namespace

MemoryPlan PlanMemory(std::span<const Lifetime> blocks) {
  MemoryPlan plan = {.offsets = std::vector<int64_t>(blocks.size())};
  const std::vector<Event> events = Timeline(blocks);
  int64_t live = 0;
  for (const Event& event : events) {
    live += (event.begins ? 1 : -1) * blocks[event.block].bytes;
    plan.peak_live_bytes = std::max(plan.peak_live_bytes, live);
  }
  if (blocks.size() <= kMaxBlocksForLargestFirst) {
    PlaceLargestFirst(blocks, plan);
  } else {
    PlaceInTimeOrder(blocks, events, plan);
  }
  return plan;
}

}  // namespace ge::engine
