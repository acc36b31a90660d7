#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_MACHINE_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_MACHINE_H_

#include <array>
#include <cstdint>

#include "engine/cpu/kernel_support.h"
#include "engine/cpu/sweep/code.h"
#include "engine/cpu/sweep/tile_grid.h"

namespace ge::cpu {

// A SweepCode bound to exact shapes. The grid's arrays are the loads, then the
// results.
struct BoundSweep {
  const SweepCode& code;
  TileGrid grid;
  Extents load_offsets;
  int64_t buffer_bytes;  // Of each register.
  int64_t terms;         // How many elements a reduction combines into one.
  // Whether the code is one chain, and its arrays are too large for the cache.
  // Inputs are then prefetched, and results bypass the cache.
  bool streams;

  // The scratch memory of one thread: the registers, and a spare one.
  int64_t machine_bytes() const { return (code.registers + 1) * buffer_bytes; }
};

// Runs a sweep's code on one thread, whose registers it holds.
class SweepMachine {
 public:
  SweepMachine(const BoundSweep& sweep, const Frame& frame, int worker);

  // Runs the code on `tiles`. A reduction writes to `totals`, which have the
  // shape of its result. It finishes those of a group that it has seen whole.
  void Run(Range tiles, uint8_t* totals);

 private:
  // Identifies the tile that a load's buffer holds, so that a broadcast operand
  // is gathered only once.
  struct Held {
    int64_t offset;
    TileAxes shape;
    bool operator==(const Held&) const = default;
  };

  uint8_t* buffer(size_t r) const { return buffers_ + r * sweep_.buffer_bytes; }

  const void* Load(size_t r, int64_t offset);
  void Execute(const SweepCode::Instruction& instruction, int64_t at);
  int64_t Accumulate(bool starts, void* totals) const;

  const BoundSweep& sweep_;
  const SweepCode& code_;
  const Frame& frame_;
  const TileRoutines& routines_ = TileRoutinesFor(code_.isa);
  const ChainFunction chain_ = ChainFunctionFor(code_.isa);
  uint8_t* buffers_;
  TileAxes shape_ = {};
  std::array<const void*, SweepCode::kMaxRegisters> registers_;
  std::array<Held, SweepCode::kMaxRegisters> held_;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_MACHINE_H_
