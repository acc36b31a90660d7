#include "engine/cpu/sweep/sweep.h"

#include <algorithm>
#include <array>
#include <limits>
#include <utility>
#include <vector>

#include "engine/cpu/rows/rows_simd.h"
#include "engine/cpu/sweep/tile_grid.h"
#include "engine/kernel/strided_view.h"
#include "formats/cast.h"
#include "formats/strided_copy.h"
#include "ir/evaluate.h"

namespace ge::cpu {
namespace {

constexpr int64_t kTileSize = TileGrid::kTileSize;
// An estimate: enough to even out a slow thread, and cheap to hand out.
constexpr int64_t kTasksPerThread = 4;
// The floats in a cache line of 64 bytes.
constexpr int64_t kLineFloats = 16;

// How a reduction starts, proceeds and ends.
struct Accumulator {
  Accumulation how = Accumulation::kSum;
  float start = 0;
  float divisor = 1;
};

Accumulator AccumulatorFor(ir::Combiner combiner, int64_t count) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  switch (combiner) {
    case ir::Combiner::kMean:
      return {.divisor = static_cast<float>(count)};
    case ir::Combiner::kMax:
      return {Accumulation::kMax, -kInfinity};
    case ir::Combiner::kMin:
      return {Accumulation::kMin, kInfinity};
    case ir::Combiner::kProduct:
      return {Accumulation::kProduct, 1};
    default:
      return {};
  }
}

// A SweepCode bound to exact shapes. The grid's arrays are the loads, then the
// results.
struct BoundSweep {
  const SweepCode& code;
  const RowRoutines& rows;
  TileGrid grid;
  Extents load_offsets;
  std::vector<DataType> result_types;
  int64_t result_count;
  int64_t work;
  Accumulator accumulator;
  // Whether the arrays are too large for the cache. Inputs are then prefetched,
  // and results bypass the cache.
  bool streams;
  // The number of channel blocks, if the threads share a blocked image in
  // slabs. Otherwise it is 0.
  int64_t planes;
};

// Moves the sums of a tile to float64 every few hundred terms, so that rounding
// errors do not grow with their length. Shorter sums stay as they are.
class LongSums {
 public:
  // Call this before adding `terms` more terms to each of `sums`.
  void Prepare(std::span<float> sums, int64_t terms) {
    if (sums.data() != sums_.data()) Finish();
    sums_ = sums;
    if (terms_ >= kMaxFloatSumDepth) {
      for (size_t i = 0; i < sums.size(); ++i) {
        carried_[i] = (carries_ ? carried_[i] : 0) + std::exchange(sums[i], 0);
      }
      carries_ = true;
      terms_ = 0;
    }
    terms_ += terms;
  }

  void Finish() {
    for (size_t i = 0; carries_ && i < sums_.size(); ++i) {
      sums_[i] = static_cast<float>(carried_[i] + sums_[i]);
    }
    carries_ = false;
    terms_ = 0;
  }

 private:
  std::span<float> sums_;
  int64_t terms_ = 0;
  bool carries_ = false;
  std::array<double, kTileSize> carried_;
};

// Runs a sweep's code on one thread, whose registers it holds.
class Machine {
 public:
  Machine(const BoundSweep& sweep, const Frame& frame, int worker)
      : sweep_(sweep),
        code_(sweep.code),
        frame_(frame),
        buffers_(reinterpret_cast<float*>(frame.scratch) +
                 worker * code_.registers * kTileSize) {
    std::fill_n(held_.begin(), code_.loads.size(), Held());
  }

  // Runs `count` tiles. A reduction accumulates into `totals`.
  void Run(int64_t first_tile, int64_t count, float* totals) {
    TileGrid::Cursor tile(sweep_.grid, first_tile);
    for (int64_t i = 0; i < count; ++i, tile.Advance()) {
      rows_ = tile.rows();
      width_ = tile.width();
      for (size_t r = 0; r < code_.loads.size(); ++r) {
        registers_[r] = Load(r, sweep_.load_offsets[r] + tile.offset(r));
      }
      const int64_t at = tile.offset(code_.loads.size());
      for (size_t n = 0; n < code_.instructions.size(); ++n) {
        if (sweep_.streams && !is_one_chain_) PrefetchShare(n);
        Execute(code_.instructions[n], at);
      }
      if (code_.reduction) Accumulate(totals + at);
    }
    long_sums_.Finish();
    if (sweep_.streams) sweep_.rows.fence();
  }

 private:
  // Identifies the tile that a load's buffer holds, so that a broadcast operand
  // is gathered only once.
  struct Held {
    int64_t offset;
    int64_t rows;
    int64_t width;
    bool operator==(const Held&) const = default;
  };

  float* buffer(size_t r) const { return buffers_ + r * kTileSize; }

  const float* Load(size_t r, int64_t offset) {
    const SweepCode::Load& load = code_.loads[r];
    const auto [row_step, step] = sweep_.grid.steps(r);
    const bool dense =
        (step == 1 || width_ == 1) && (row_step == width_ || rows_ == 1);
    if (load.dtype == DT_FLOAT && dense) {
      return load.source.floats(frame_) + offset;
    }
    float* out = buffer(r);
    const Held wanted = {offset, rows_, width_};
    if (std::exchange(held_[r], wanted) == wanted) return out;
    if (load.dtype == DT_FLOAT) {
      sweep_.rows.gather(load.source.floats(frame_) + offset, row_step, step,
                         rows_, width_, out);
      return out;
    }
    const int64_t size = ElementSize(load.dtype);
    const auto cast = [&](int64_t from, int64_t to, int64_t count) {
      CastElements(load.dtype,
                   load.source.bytes(frame_) + (offset + from) * size, DT_FLOAT,
                   out + to, count, code_.isa);
    };
    const int64_t run = dense ? rows_ * width_ : step == 1 ? width_ : 1;
    const int64_t repeats = dense || step != 0 ? 1 : width_;
    for (int64_t i = 0; i < rows_ * width_; i += run * repeats) {
      cast(i / width_ * row_step + i % width_ * step, i, run);
      std::fill_n(out + i + 1, repeats - 1, out[i]);
    }
    return out;
  }

  // Each instruction prefetches its share of a later tile, so that memory stays
  // busy while long code runs.
  void PrefetchShare(size_t instruction) const {
    // Two tiles are one page of 4 KiB, at whose end the hardware prefetcher
    // stops.
    constexpr int64_t kDistance = 2 * kTileSize;
    const Range lines = PartOf(kTileSize / kLineFloats,
                               std::ssize(code_.instructions), instruction);
    for (size_t r = 0; r < code_.loads.size(); ++r) {
      if (registers_[r] == buffer(r)) continue;
      for (int64_t line = lines.begin; line < lines.end; ++line) {
        __builtin_prefetch(registers_[r] + kDistance + line * kLineFloats);
      }
    }
  }

  void Execute(const SweepCode::Instruction& instruction, int64_t at) {
    const int64_t count = rows_ * width_;
    const std::optional<size_t> result = instruction.result;
    const DataType type = result ? sweep_.result_types[*result] : DT_FLOAT;
    float* target = result && type == DT_FLOAT
                        ? frame_.result<float>(*result) + at
                        : nullptr;
    const bool streams_itself =
        sweep_.streams && is_one_chain_ && target != nullptr &&
        reinterpret_cast<uintptr_t>(target) % (kMaxLanes * kFloatBytes) == 0;
    float* out = target && (!sweep_.streams || streams_itself)
                     ? target
                     : buffer(instruction.out);
    const auto [x, y, z] = instruction.in;
    if (instruction.chain.empty()) {
      instruction.op.function({registers_[x], registers_[y], registers_[z]},
                              instruction.op.parameters, count, out);
    } else {
      chain_(instruction.chain, registers_.data(), registers_[x], count, out,
             streams_itself);
    }
    registers_[instruction.out] = out;
    if (type != DT_FLOAT) {
      CastElements(DT_FLOAT, out, type,
                   frame_.results[*result] + at * ElementSize(type), count,
                   code_.isa);
    } else if (target != nullptr && out != target) {
      sweep_.rows.stream(out, count, target);
    }
  }

  void Accumulate(float* totals) {
    const Accumulation how = sweep_.accumulator.how;
    const float* in = registers_[code_.reduced];
    const auto [row_step, step] = sweep_.grid.steps(code_.loads.size());
    if (how == Accumulation::kSum) {
      const int64_t count = (rows_ - 1) * row_step + (width_ - 1) * step + 1;
      long_sums_.Prepare(std::span(totals, count), row_step == 0 ? rows_ : 1);
    }
    if (step != 0 && row_step == 0) {
      return sweep_.rows.reduce_across(how, in, rows_, width_, totals);
    }
    for (int64_t row = 0; row < rows_;
         ++row, in += width_, totals += row_step) {
      if (step == 0) {
        sweep_.rows.reduce_along(how, in, width_, totals);
      } else {
        sweep_.rows.reduce_across(how, in, 1, width_, totals);
      }
    }
  }

  const BoundSweep& sweep_;
  const SweepCode& code_;
  const Frame& frame_;
  const ChainFunction chain_ = ChainFunctionFor(code_.isa);
  const bool is_one_chain_ =
      code_.instructions.size() == 1 && !code_.instructions[0].chain.empty();
  float* buffers_;
  int64_t rows_ = 0;
  int64_t width_ = 0;
  std::array<const float*, SweepCode::kMaxRegisters> registers_;
  std::array<Held, SweepCode::kMaxRegisters> held_;
  LongSums long_sums_;
};

// Each thread takes its slab of every plane. In a reduction, each slab first
// accumulates its own totals, which lie after the registers in scratch memory.
void RunInSlabs(const BoundSweep& sweep, const Frame& frame) {
  const int threads = frame.pool.threads();
  const int64_t tiles = sweep.grid.groups() * sweep.grid.group_size();
  const int64_t count = sweep.code.reduction ? sweep.result_count : 0;
  float* const partial = reinterpret_cast<float*>(frame.scratch) +
                         threads * sweep.code.registers * kTileSize;
  ForTasks(frame.pool, threads, sweep.work, [&](int64_t slab, int worker) {
    float* const totals = partial + slab * count;
    std::fill_n(totals, count, sweep.accumulator.start);
    Machine machine(sweep, frame, worker);
    for (int64_t plane = 0; plane < sweep.planes; ++plane) {
      const Range part =
          PartOf(tiles, sweep.planes * threads, plane * threads + slab);
      machine.Run(part.begin, part.size(), totals);
    }
  });
  sweep.rows.reduce_across(sweep.accumulator.how, partial, threads, count,
                           frame.result<float>());
}

void RunInGroups(const BoundSweep& sweep, const Frame& frame) {
  const int64_t group_size = sweep.grid.group_size();
  const int64_t tasks = group_size == 0
                            ? 0
                            : std::min(sweep.grid.groups(),
                                       frame.pool.threads() * kTasksPerThread);
  ForTasks(frame.pool, tasks, sweep.work, [&](int64_t task, int worker) {
    const Range groups = PartOf(sweep.grid.groups(), tasks, task);
    Machine(sweep, frame, worker)
        .Run(groups.begin * group_size, groups.size() * group_size,
             frame.result<float>());
  });
}

void RunSweep(const BoundSweep& sweep, const Frame& frame) {
  const std::span totals(frame.result<float>(),
                         sweep.code.reduction ? sweep.result_count : 0);
  std::ranges::fill(totals, sweep.accumulator.start);
  sweep.planes > 0 ? RunInSlabs(sweep, frame) : RunInGroups(sweep, frame);
  if (sweep.accumulator.divisor == 1) return;
  for (float& total : totals) total /= sweep.accumulator.divisor;
}

// A blocked sweep has the five axes of NC1HWC0. Its plain sources have one
// channel, which is broadcast over both C1 and C0.
absl::StatusOr<engine::StridedView> ViewOfLoad(const SweepCode::Load& load,
                                               const ir::Operands& operands,
                                               const ir::Types& results) {
  const ir::ValueType& type = load.source.type(operands, results);
  engine::StridedView view = {.dims = StoredDims(type)};
  view.strides = BroadcastStrides(view.dims, view.dims.size());
  if (load.view) {
    std::vector<const ir::ValueType*> types = {&type};
    for (const ir::ValueType& other : load.view_operands)
      types.push_back(&other);
    GE_ASSIGN_OR_RETURN(const ir::Types viewed,
                        InferOp(*load.view, ir::Operands(types)));
    view = engine::ViewOf(*load.view, ir::Operands(types), viewed[0]);
  }
  if (results[0].storage && !type.storage) {
    view.dims.push_back(1);
    view.strides.push_back(0);
  }
  return view;
}

// Returns the shape that `space` and all `views` broadcast to, and extends the
// strides of each view to its rank.
Extents BroadcastTogether(std::vector<engine::StridedView>& views,
                          Extents space) {
  for (const engine::StridedView& view : views) {
    if (view.dims.size() <= space.size()) continue;
    space.insert(space.begin(), view.dims.size() - space.size(), 1);
  }
  for (engine::StridedView& view : views) {
    const size_t missing = space.size() - view.dims.size();
    view.strides.insert(view.strides.begin(), missing, 0);
    for (size_t i = 0; i < view.dims.size(); ++i) {
      if (view.dims[i] == 1) {
        view.strides[missing + i] = 0;
      } else {
        space[missing + i] = view.dims[i];
      }
    }
  }
  return space;
}

// Lists the operands that the sweep's only result may overwrite. That is safe
// if each element is read only at the position where it is written.
std::vector<Alias> Overwrites(const SweepCode& code,
                              const ir::Operands& operands,
                              const ir::Types& results) {
  std::vector<Alias> aliases;
  if (results.size() != 1 || code.reduction) return aliases;
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool viewed = std::ranges::any_of(code.loads, [&](const auto& load) {
      return load.view && load.source.operand() == i;
    });
    if (!viewed && operands.has(i) && operands[i].dtype == results[0].dtype &&
        operands[i].shape == results[0].shape) {
      aliases.push_back({.kind = Alias::Kind::kOverwrite, .operand = i});
    }
  }
  return aliases;
}

}  // namespace

absl::StatusOr<Launch> BindSweep(const SweepCode& code, int threads,
                                 const ir::Operands& operands,
                                 const ir::Types& results) {
  std::vector<engine::StridedView> views;
  for (const SweepCode::Load& load : code.loads) {
    GE_ASSIGN_OR_RETURN(views.emplace_back(),
                        ViewOfLoad(load, operands, results));
  }
  const Extents result_dims = StoredDims(results[0]);
  const Extents space =
      BroadcastTogether(views, code.reduction ? Extents() : result_dims);

  Extents kept = space;
  Accumulator accumulator;
  if (code.reduction) {
    const int64_t rank = results[0].storage ? 4 : std::ssize(space);
    int64_t count = 1;
    for (const int64_t axis : code.reduction->axes) {
      count *= std::exchange(kept[FromStart(axis, rank)], 1);
    }
    accumulator = AccumulatorFor(code.reduction->how, count);
  }
  std::vector<Extents> strides;
  Extents offsets;
  for (engine::StridedView& view : views) {
    strides.push_back(std::move(view.strides));
    offsets.push_back(view.offset);
  }
  strides.push_back(BroadcastStrides(kept, kept.size()));

  std::vector<DataType> result_types;
  for (const ir::ValueType& result : results) {
    result_types.push_back(result.dtype);
  }
  const bool in_slabs = results[0].storage && space[0] == 1 &&
                        (!code.reduction || kept[2] * kept[3] == 1) &&
                        SplitsIntoSlabs(space[2] * space[3], threads);
  const int64_t scratch_floats =
      code.registers * kTileSize +
      (in_slabs && code.reduction ? Product(result_dims) : 0);
  // Whether to stream is judged on twice the result's size, since a sweep
  // typically reads as much as it writes.
  BoundSweep sweep = {.code = code,
                      .rows = RowRoutinesFor(code.isa),
                      .grid = TileGrid(space, strides),
                      .load_offsets = std::move(offsets),
                      .result_types = std::move(result_types),
                      .result_count = Product(result_dims),
                      .work = Product(space),
                      .accumulator = accumulator,
                      .streams = StoresForSize(2 * StoredBytes(results[0])) ==
                                 Stores::kStreamed,
                      .planes = in_slabs ? space[1] : 0};
  return Launch{.run =
                    [sweep = std::move(sweep)](const Frame& frame) {
                      RunSweep(sweep, frame);
                      return absl::OkStatus();
                    },
                .scratch_bytes = threads * scratch_floats * kFloatBytes,
                .aliases = Overwrites(code, operands, results)};
}

}  // namespace ge::cpu
