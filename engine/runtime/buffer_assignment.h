#ifndef GEARSHIFT_ENGINE_RUNTIME_BUFFER_ASSIGNMENT_H_
#define GEARSHIFT_ENGINE_RUNTIME_BUFFER_ASSIGNMENT_H_

#include <cstdint>
#include <span>
#include <vector>

#include "engine/kernel/kernel.h"

namespace ge::engine {

// Numbers the values of one stage.
using Slot = int32_t;
inline constexpr Slot kNoSlot = -1;

struct SlotNeeds {
  enum class Home { kArena, kGiven, kOutput };
  // Given memory (inputs and constants) is read-only. An output has memory of
  // its own.
  Home home = Home::kArena;
  int64_t bytes = 0;
};

struct StepNeeds {
  std::span<const Slot> operands;
  std::span<const Slot> results;
  const Launch* launch;
};

// A position `offset` bytes into the memory of slot `base`, or into the arena.
struct Location {
  static constexpr Slot kArena = kNoSlot;
  Slot base = kArena;
  int64_t offset = 0;
};

struct BufferAssignment {
  // `bases` has the address of each slot that is given or an output.
  uint8_t* AddressOf(Slot slot, uint8_t* arena,
                     std::span<uint8_t* const> bases) const {
    if (slot == kNoSlot) return nullptr;
    const auto [base, offset] = slots[slot];
    return (base == Location::kArena ? arena : bases[base]) + offset;
  }

  std::vector<Location> slots;
  std::vector<int64_t> scratch;  // Each step's offset in the arena.
  int64_t arena_bytes = 0;
  int64_t peak_live_bytes = 0;
};

// Lets operands and results share memory where a kernel offers that and it is
// safe. Then plans the arena for the remaining blocks.
BufferAssignment AssignBuffers(std::span<const SlotNeeds> slots,
                               std::span<const StepNeeds> steps);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_BUFFER_ASSIGNMENT_H_
