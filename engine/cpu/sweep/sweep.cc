#include "engine/cpu/sweep/sweep.h"

#include <algorithm>
#include <cstring>
#include <utility>
#include <vector>

#include "engine/cpu/rows/row_tasks.h"
#include "engine/cpu/sweep/machine.h"
#include "engine/cpu/sweep/tile_grid.h"
#include "engine/kernel/strided_view.h"
#include "formats/strided_copy.h"
#include "ir/evaluate.h"

namespace ge::cpu {
namespace {

constexpr int64_t kLeastTileSize = 512;

// How tasks share the tiles. These form `lines` runs of equal length, and each
// line is cut into `pieces`. A task takes the same piece of some lines. The
// pieces of a reduction have their own totals, which are combined at the end.
struct Sharing {
  int64_t lines = 1;
  int64_t pieces = 1;
  int64_t work = 0;
  int64_t result_count = 0;
};

// `planes` is the number of channel blocks if the threads should share a
// blocked image in slabs, and otherwise 0.
Sharing ShareTiles(const BoundSweep& sweep, int64_t work, int64_t planes,
                   int threads) {
  const int64_t groups = sweep.grid.groups();
  const int64_t group_size = sweep.grid.group_size();
  if (!sweep.code.reduction) {
    if (planes == 0) return {groups, 1, work};
    return {planes, threads * CeilDiv(work, planes * threads * kTaskElements),
            work};
  }
  // No total takes more terms in a row than a float32 sum should.
  int64_t pieces = CeilDiv(group_size, kMaxFloatSumDepth);
  if (planes > 0) {
    pieces = RoundUp(pieces, threads);
  } else {
    // Few long groups are cut further, in the same way for any thread count.
    constexpr int64_t kWantedTasks = 64;
    constexpr int64_t kLeastTiles = 16;
    pieces = std::max(
        pieces, std::min(kWantedTasks / groups, group_size / kLeastTiles));
  }
  return {groups,
          std::clamp<int64_t>(pieces, 1, std::max<int64_t>(group_size, 1)),
          work};
}

// Combines the totals of the pieces in pairs, so that rounding errors hardly
// grow with their number.
void CombinePieces(const BoundSweep& sweep, const Sharing& sharing,
                   uint8_t* totals, uint8_t* result) {
  const Reducer& reducer = sweep.code.reduction->reducer;
  const int64_t count = sharing.result_count;
  const int64_t bytes = count * sweep.code.reduction->size;
  for (int64_t left = sharing.pieces; left > 1; left -= left / 2) {
    reducer.across(totals + (left - left / 2) * bytes, 1, 1, left / 2 * count,
                   /*starts=*/false, totals);
  }
  std::memcpy(result, totals, bytes);
  if (reducer.finish != nullptr) reducer.finish(sweep.terms, count, result);
}

void RunSweep(const BoundSweep& sweep, const Sharing& sharing,
              const Frame& frame) {
  const auto& [lines, pieces, work, result_count] = sharing;
  const auto& reduction = sweep.code.reduction;
  uint8_t* const result = frame.results[0];
  if (reduction && sweep.terms == 0) {
    const Reducer& reducer = reduction->reducer;
    reducer.across(result, 1, 0, result_count, /*starts=*/true, result);
    if (reducer.finish != nullptr) reducer.finish(0, result_count, result);
    return;
  }
  const int threads = frame.pool.threads();
  const int64_t tiles = sweep.grid.groups() * sweep.grid.group_size();
  if (pieces == 1 && lines == sweep.grid.groups()) {
    return ForRows(frame.pool, lines, work / lines,
                   [&](Range part, int worker) {
                     const int64_t length = sweep.grid.group_size();
                     SweepMachine(sweep, frame, worker)
                         .Run({part.begin * length, part.end * length}, result);
                   });
  }
  uint8_t* const totals = frame.scratch + threads * sweep.machine_bytes();
  const int64_t bytes = reduction ? result_count * reduction->size : 0;
  const int64_t parts = std::min(lines, CeilDiv(work, pieces * kTaskElements));
  ForTasks(frame.pool, pieces * parts, work, [&](int64_t task, int worker) {
    const int64_t piece = task / parts;
    const Range part = PartOf(lines, parts, task % parts);
    SweepMachine machine(sweep, frame, worker);
    for (int64_t line = part.begin; line < part.end; ++line) {
      const Range all = PartOf(tiles, lines, line);
      const Range own = PartOf(all.size(), pieces, piece);
      machine.Run({all.begin + own.begin, all.begin + own.end},
                  totals + piece * bytes);
    }
  });
  if (reduction) CombinePieces(sweep, sharing, totals, result);
}

// The elements in a tile. Long code has registers of 2 KiB, so that 16 fit in
// an L1 cache of 32 KiB. Larger tiles cost less to visit, which matters for
// code that does little with each.
int64_t TileSizeFor(const SweepCode& code, bool streams) {
  const size_t length = code.instructions.size();
  const int64_t bytes = length == 0                     ? 16 << 10
                        : streams || code.registers > 8 ? 2 << 10
                        : length == 1                   ? 8 << 10
                                                        : 4 << 10;
  return std::max<int64_t>(bytes / code.widest, kLeastTileSize);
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
  int64_t terms = 1;
  if (code.reduction) {
    const int64_t rank = results[0].storage ? 4 : std::ssize(space);
    for (const int64_t axis : code.reduction->axes) {
      terms *= std::exchange(kept[FromStart(axis, rank)], 1);
    }
  }
  std::vector<Extents> strides;
  Extents offsets;
  for (engine::StridedView& view : views) {
    strides.push_back(std::move(view.strides));
    offsets.push_back(view.offset);
  }
  strides.push_back(BroadcastStrides(kept, kept.size()));

  // Whether to stream is judged on twice the result's size, since a sweep
  // typically reads as much as it writes. Only a chain can mix its loads and
  // stores finely enough for that to pay.
  const bool streams =
      code.instructions.size() == 1 && !code.instructions[0].chain.empty() &&
      StoresForSize(2 * StoredBytes(results[0])) == Stores::kStreamed;
  const int64_t work = Product(space);
  const bool in_slabs = results[0].storage && space[0] == 1 &&
                        (!code.reduction || kept[2] * kept[3] == 1) &&
                        SplitsIntoSlabs(space[2] * space[3], threads);
  // Slabs are made of whole tiles, so they need small ones.
  const int64_t tile_size = std::clamp<int64_t>(
      work, 1, in_slabs ? kLeastTileSize : TileSizeFor(code, streams));
  BoundSweep sweep = {
      .code = code,
      .grid = TileGrid(space, strides, tile_size),
      .load_offsets = std::move(offsets),
      .buffer_bytes =
          RoundUp(tile_size * code.widest, kTileSlackBytes) + kTileSlackBytes,
      .terms = terms,
      .streams = streams};
  Sharing sharing = ShareTiles(sweep, work, in_slabs ? space[1] : 0, threads);
  sharing.result_count = Product(result_dims);
  const int64_t scratch_bytes = threads * sweep.machine_bytes() +
                                (code.reduction && sharing.pieces > 1
                                     ? sharing.pieces * StoredBytes(results[0])
                                     : 0);
  return Launch{.run =
                    [sweep = std::move(sweep), sharing](const Frame& frame) {
                      RunSweep(sweep, sharing, frame);
                      return absl::OkStatus();
                    },
                .scratch_bytes = scratch_bytes,
                .aliases = Overwrites(code, operands, results)};
}

}  // namespace ge::cpu
