#include "engine/cpu/sweep/machine.h"

#include <algorithm>
#include <cstring>
#include <utility>

#include "formats/cast.h"

namespace ge::cpu {

SweepMachine::SweepMachine(const BoundSweep& sweep, const Frame& frame,
                           int worker)
    : sweep_(sweep),
      code_(sweep.code),
      frame_(frame),
      buffers_(frame.scratch + worker * sweep.machine_bytes()) {
  std::fill_n(held_.begin(), code_.loads.size(), Held());
}

void SweepMachine::Run(Range tiles, uint8_t* totals) {
  const int64_t group_size = sweep_.grid.group_size();
  TileGrid::Cursor tile(sweep_.grid, tiles.begin);
  int64_t seen = 0;  // Tiles of the current group.
  for (int64_t i = 0; i < tiles.size(); ++i, tile.Advance()) {
    shape_ = tile.shape();
    for (size_t r = 0; r < code_.loads.size(); ++r) {
      registers_[r] = Load(r, sweep_.load_offsets[r] + tile.offset(r));
    }
    const int64_t at = tile.offset(code_.loads.size());
    for (const SweepCode::Instruction& instruction : code_.instructions)
      Execute(instruction, at);
    if (!code_.reduction) continue;
    uint8_t* const own = totals + at * code_.reduction->size;
    const int64_t count = Accumulate(seen == 0, own);
    if (++seen < group_size) continue;
    seen = 0;
    if (const auto finish = code_.reduction->reducer.finish) {
      finish(sweep_.terms, count, own);
    }
  }
  if (sweep_.streams) routines_.fence();
}

const void* SweepMachine::Load(size_t r, int64_t offset) {
  const SweepCode::Load& load = code_.loads[r];
  const TileAxes& steps = sweep_.grid.steps(r);
  const uint8_t* first = load.source.bytes(frame_) + offset * load.size;
  if ((shape_.columns == 1 || steps.columns == 1) &&
      (shape_.rows == 1 || steps.rows == shape_.columns) &&
      (shape_.planes == 1 || steps.planes == shape_.rows * shape_.columns)) {
    return first;
  }
  // A row of one repeated element serves for every shorter row too.
  const Held wanted = {offset, shape_};
  const bool is_held =
      held_[r] == wanted || (steps.columns == 0 && held_[r].offset == offset &&
                             shape_.product() == shape_.columns &&
                             shape_.columns <= held_[r].shape.columns);
  if (!is_held) {
    routines_.gather(first, load.size, steps, shape_, buffer(r));
    held_[r] = wanted;
  }
  return buffer(r);
}

void SweepMachine::Execute(const SweepCode::Instruction& instruction,
                           int64_t at) {
  const int64_t count = shape_.product();
  const auto [x, y, z] = instruction.in;
  uint8_t* const target =
      instruction.result
          ? frame_.results[*instruction.result] + at * instruction.size
          : nullptr;
  const bool streams =
      sweep_.streams && target != nullptr &&
      reinterpret_cast<uintptr_t>(target) % (kMaxLanes * kFloatBytes) == 0;
  // A cast cannot work in place.
  const bool is_direct =
      target && !(instruction.cast && target == registers_[x]);
  uint8_t* const out = is_direct ? target : buffer(instruction.out);
  if (instruction.cast) {
    CastElements(instruction.cast->from, registers_[x], instruction.cast->to,
                 out, count, code_.isa);
  } else if (instruction.chain.empty()) {
    instruction.op.function({registers_[x], registers_[y], registers_[z]},
                            instruction.op.parameters, count, out);
  } else {
    chain_(instruction.chain, registers_.data(),
           static_cast<const float*>(registers_[x]), count,
           reinterpret_cast<float*>(out), streams);
  }
  registers_[instruction.out] = out;
  if (target != nullptr && !is_direct)
    std::memcpy(target, out, count * instruction.size);
}

// Adds the tile to its totals, which are contiguous, and returns their number.
int64_t SweepMachine::Accumulate(bool starts, void* totals) const {
  const Reducer& reducer = code_.reduction->reducer;
  const TileAxes& steps = sweep_.grid.steps(code_.loads.size());
  const void* in = registers_[code_.reduction->in];
  auto [planes, rows, width] = shape_;
  if (planes > 1 && steps.planes == 0) {
    uint8_t* const spare = buffer(code_.registers);
    reducer.across(in, 1, planes, rows * width, /*starts=*/true, spare);
    in = spare;
    planes = 1;
  }
  const bool keeps_columns = steps.columns != 0;
  if (keeps_columns == (steps.rows != 0)) width *= std::exchange(rows, 1);
  if (keeps_columns) {
    reducer.across(in, planes, rows, width, starts, totals);
    return planes * width;
  }
  reducer.along(in, planes * rows, width, starts, totals);
  return planes * rows;
}

}  // namespace ge::cpu
