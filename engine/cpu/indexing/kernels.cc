// Gathers and scatters.
#include <algorithm>
#include <atomic>
#include <cstdint>
#include <cstring>
#include <utility>

#include "engine/cpu/indexing/indexing_simd.h"
#include "engine/cpu/indexing/picks.h"
#include "engine/cpu/indexing/positional.h"
#include "engine/cpu/movement/movement.h"
#include "formats/strided_copy.h"
#include "ir/ops/indexing.h"

namespace ge::cpu {
namespace {

// What a block of picks costs, in bytes moved. However short a cell is, it has
// an index to read and a cache line to fetch.
int64_t BlockCost(const Picks& picks) {
  constexpr int64_t kBytesPerPick = 16;
  return picks.block_bytes() / picks.cell_bytes() *
         (picks.cell_bytes() + kBytesPerPick);
}

struct Gatherer {
  Picks picks;
  decltype(IndexingRoutines::take) take;

  absl::Status operator()(const Frame& frame) const {
    const uint8_t* x = frame.operands[0];
    const uint8_t* indices = frame.operands[1];
    uint8_t* out = frame.results[0];
    const int64_t size = picks.cell_bytes();
    const auto take_cells = [&](const Picks::Block& block) {
      take(block.cells, x + block.base, out + block.first * size);
    };
    // A block of such a long cell holds no other.
    const auto share_cell = [&](const Picks::Block& block) {
      const uint8_t* from = x + block.base + block.cells.offsets[0];
      uint8_t* to = out + block.first * size;
      ForMovedRanges(frame.pool, size, 1, [&](Range part) {
        std::memcpy(to + part.begin, from + part.begin, part.size());
      });
    };
    std::atomic<bool> failed = false;
    if (size >= kAmpleTasks * kMovedBytesPerTask) {
      failed = !picks.Visit(indices, {0, picks.block_count()}, share_cell);
    } else {
      ForMovedRanges(frame.pool, picks.block_count(), BlockCost(picks),
                     [&](Range blocks) {
                       if (!picks.Visit(indices, blocks, take_cells))
                         failed = true;
                     });
    }
    return failed ? picks.FirstFault(indices) : absl::OkStatus();
  }
};

absl::StatusOr<Launch> BindGather(const ir::Op& op, Isa isa,
                                  const ir::Operands& operands,
                                  const ir::Types& /*results*/) {
  return Launch{
      Gatherer{Picks(op, operands, isa), IndexingRoutinesFor(isa).take}};
}

// One thread applies all the updates of a cell, in their order. So the result
// does not depend on the number of threads.
struct Scatterer {
  Picks picks;
  UpdateCells update;
  int64_t bytes;  // Of x.
  StridedCopy copy;

  absl::Status operator()(const Frame& frame) const {
    if (frame.operands[0] != frame.results[0]) {
      copy.Run(frame.operands[0], frame.results[0], &frame.pool);
    }
    if (picks.block_count() == 0) return absl::OkStatus();
    // Threads take whole groups of blocks if there are enough. Otherwise each
    // reads all the indices, and applies those in its own part of x.
    const int64_t group = picks.blocks_per_group();
    const int64_t groups = picks.block_count() / group;
    const int64_t threads = frame.pool.threads();
    const bool shares_x =
        groups < threads && picks.cell_bytes() >= kMinOwnedCellBytes;
    const int64_t owners = shares_x ? threads : 1;
    const int64_t cost = BlockCost(picks);
    // A group that is too long for a task is taken in several rounds.
    constexpr int64_t kMaxBytesPerTask = 2 << 20;
    const int64_t round = std::min(group, CeilDiv(kMaxBytesPerTask, cost));

    std::atomic<bool> failed = false;
    for (int64_t first = 0; first < group && !failed; first += round) {
      const int64_t count = std::min(round, group - first);
      const int64_t share = count < group || shares_x
                                ? 1
                                : CeilDiv(kMovedBytesPerTask, count * cost);
      const auto task = [&](int64_t index, int) {
        const int64_t begin = index / owners * share;
        const int64_t last = std::min(begin + share, groups) - 1;
        const Range blocks = {begin * group + first,
                              last * group + first + count};
        if (!Apply(frame, blocks, PartOf(bytes, owners, index % owners))) {
          failed = true;
        }
      };
      ForTasks(frame.pool, CeilDiv(groups, share) * owners,
               groups * count * cost / kFloatBytes, task);
    }
    return failed ? picks.FirstFault(frame.operands[1]) : absl::OkStatus();
  }

  // Updates those cells of `blocks` that start in the bytes `owned`.
  bool Apply(const Frame& frame, Range blocks, Range owned) const {
    return picks.Visit(
        frame.operands[1], blocks, [&](const Picks::Block& block) {
          update(block.cells,
                 {owned.begin - block.base, owned.end - block.base},
                 frame.operands[2] + block.first * block.cells.size,
                 frame.results[0] + block.base);
        });
  }
};

// Null if there is no routine for that type.
UpdateCells FindUpdate(const ir::Op& op, DataType type, Isa isa) {
  const auto* elements = op.As<ir::ScatterElements>();
  const ir::Update update =
      elements ? elements->update : op.As<ir::ScatterND>()->update;
  const IndexingRoutines& routines = IndexingRoutinesFor(isa);
  if (update == ir::Update::kReplace) return routines.put;
  if (type == DT_BOOL) {
    const bool is_or = update == ir::Update::kAdd || update == ir::Update::kMax;
    const NumberRoutines* bytes = routines.numbers(DT_UINT8);
    return is_or ? bytes->max : bytes->min;
  }
  const NumberRoutines* numbers = routines.numbers(type);
  if (numbers == nullptr) return nullptr;
  if (update == ir::Update::kAdd) return numbers->add;
  if (update == ir::Update::kMul) return numbers->mul;
  return update == ir::Update::kMax ? numbers->max : numbers->min;
}

absl::Status CheckScatter(const ir::Node& node, const KernelContext& context) {
  return Needs(FindUpdate(node.op(), node.result()->type.dtype,
                          context.isa()) != nullptr,
               "a type that the processor can compute in");
}

absl::StatusOr<Launch> BindScatter(const ir::Op& op, Isa isa,
                                   const ir::Operands& operands,
                                   const ir::Types& results) {
  const int64_t bytes = StoredBytes(results[0]);
  return Launch{
      .run = Scatterer{Picks(op, operands, isa),
                       FindUpdate(op, results[0].dtype, isa), bytes,
                       StridedCopy(CopyAxes{{bytes, 1, 1}}, 1, {.isa = isa})},
      .aliases = {{Alias::Kind::kOverwrite}}};
}

}  // namespace

void AddIndexingKernels(KernelRegistry& registry) {
  for (const char* op : {"Gather", "GatherElements", "GatherND"}) {
    registry.Add(DefineMovement(op, "picks", BindGather));
  }
  for (const char* op : {"ScatterElements", "ScatterND"}) {
    engine::KernelDefinition scatter = DefineMovement(op, "picks", BindScatter);
    scatter.check = CheckScatter;
    registry.Add(std::move(scatter));
  }
  AddPositionalKernels(registry);
}

}  // namespace ge::cpu
