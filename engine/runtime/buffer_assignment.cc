#include "engine/runtime/buffer_assignment.h"

#include <algorithm>
#include <vector>

#include "engine/runtime/memory_plan.h"

namespace ge::engine {
namespace {

using Home = SlotNeeds::Home;

// A forest of slots, in which a child lies inside its parent's memory.
class Buffers {
 public:
  Buffers(std::span<const SlotNeeds> slots, std::span<const StepNeeds> steps)
      : slots_(slots), parents_(slots.size()), lives_(slots.size()) {
    for (Slot slot = 0; slot < std::ssize(slots); ++slot) {
      parents_[slot].base = slot;
      lives_[slot] = {.bytes = slots[slot].bytes, .first = 0, .last = -1};
    }
    for (int64_t time = 0; time < std::ssize(steps); ++time) {
      for (const Slot slot : steps[time].operands) {
        if (slot != kNoSlot) lives_[slot].last = time;
      }
      for (const Slot slot : steps[time].results) {
        lives_[slot].first = lives_[slot].last = time;
      }
    }
  }

  // Returns the outermost slot that holds `slot`, and the offset in it.
  Location Root(Slot slot) {
    Location root = {.base = slot};
    while (parents_[root.base].base != root.base) {
      root.offset += parents_[root.base].offset;
      root.base = parents_[root.base].base;
    }
    return parents_[slot] = root;
  }

  const Lifetime& life(Slot root) const { return lives_[root]; }
  bool InArena(Slot root) const { return slots_[root].home == Home::kArena; }

  // Places `inner` at `offset` in `outer`, provided that `inner` fills a whole
  // block of the arena. Returns whether it did.
  bool TryNest(Slot inner, Slot outer, int64_t offset) {
    const Slot child = Root(inner).base;
    const Location parent = Root(outer);
    if (!IsWholeArenaBlock(inner) || child == parent.base) return false;
    parents_[child] = {parent.base, parent.offset + offset};
    Lifetime& life = lives_[parent.base];
    life.first = std::min(life.first, lives_[child].first);
    life.last = std::max(life.last, lives_[child].last);
    return true;
  }

  bool IsWholeArenaBlock(Slot slot) {
    const Slot root = Root(slot).base;
    return InArena(root) && slots_[root].bytes == slots_[slot].bytes;
  }

 private:
  std::span<const SlotNeeds> slots_;
  std::vector<Location> parents_;
  // The lifetime of a root covers all the slots that it holds.
  std::vector<Lifetime> lives_;
};

// Sharing bytes that never change is always safe.
void GrantViews(const StepNeeds& step, Buffers& buffers) {
  for (const Alias& alias : step.launch->aliases) {
    const Slot operand = step.operands[alias.operand];
    const Slot result = step.results[alias.result];
    if (alias.kind == Alias::Kind::kResultInOperand) {
      buffers.TryNest(result, operand, alias.offset);
    } else if (alias.kind == Alias::Kind::kOperandInResult) {
      buffers.TryNest(operand, result, alias.offset);
    }
  }
}

// A step may overwrite an operand if no later step reads any part of the
// operand's block, and no other operand of the step lies in that block.
void GrantOverwrites(const StepNeeds& step, int64_t time, Buffers& buffers) {
  for (const Alias& alias : step.launch->aliases) {
    if (alias.kind != Alias::Kind::kOverwrite) continue;
    const Slot operand = step.operands[alias.operand];
    const Slot result = step.results[alias.result];
    const Slot root = buffers.Root(operand).base;
    const auto in_root = [&](Slot slot) {
      return slot != kNoSlot && buffers.Root(slot).base == root;
    };
    const Lifetime& target = buffers.life(buffers.Root(result).base);
    if (buffers.life(root).last == time && target.first == time &&
        target.bytes == buffers.life(root).bytes &&
        std::ranges::count_if(step.operands, in_root) == 1 &&
        std::ranges::none_of(step.results, in_root)) {
      buffers.TryNest(operand, result, 0);
    }
  }
}

}  // namespace

BufferAssignment AssignBuffers(std::span<const SlotNeeds> slots,
                               std::span<const StepNeeds> steps) {
  Buffers buffers(slots, steps);
  for (const StepNeeds& step : steps) GrantViews(step, buffers);
  for (int64_t time = 0; time < std::ssize(steps); ++time) {
    GrantOverwrites(steps[time], time, buffers);
  }

  std::vector<Lifetime> blocks;
  std::vector<size_t> block_of_root(slots.size());
  // This goes backwards, because the root of a chain of overwrites is its last
  // slot.
  for (auto slot = static_cast<Slot>(slots.size()); slot-- > 0;) {
    if (buffers.Root(slot).base != slot || !buffers.InArena(slot)) continue;
    block_of_root[slot] = blocks.size();
    blocks.push_back(buffers.life(slot));
  }
  const size_t first_scratch = blocks.size();
  for (int64_t time = 0; time < std::ssize(steps); ++time) {
    const int64_t bytes = steps[time].launch->scratch_bytes;
    if (bytes > 0) blocks.push_back({bytes, time, time});
  }
  const MemoryPlan plan = PlanMemory(blocks);

  BufferAssignment assignment = {.scratch = std::vector<int64_t>(steps.size()),
                                 .arena_bytes = plan.bytes,
                                 .peak_live_bytes = plan.peak_live_bytes};
  for (Slot slot = 0; slot < std::ssize(slots); ++slot) {
    Location at = buffers.Root(slot);
    if (buffers.InArena(at.base)) {
      at = {.offset = plan.offsets[block_of_root[at.base]] + at.offset};
    }
    assignment.slots.push_back(at);
  }
  for (size_t i = first_scratch; i < blocks.size(); ++i) {
    assignment.scratch[blocks[i].first] = plan.offsets[i];
  }
  return assignment;
}

}  // namespace ge::engine
