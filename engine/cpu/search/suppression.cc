// NonMaxSuppression, with one task for each class of each image.
#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <limits>
#include <numeric>
#include <span>

#include "base/interruption.h"
#include "engine/cpu/search/detection_simd.h"
#include "engine/cpu/search/kernels.h"
#include "engine/cpu/search/ranking.h"
#include "ir/ops/reference_utils.h"

namespace ge::cpu {
namespace {

// Up to this many kept boxes share one cell. It is an estimate of where
// comparing with all of them costs as much as sorting boxes into cells.
constexpr int64_t kMaxSingleCell = 256;

// What all classes share.
struct Suppression {
  Ranking<int32_t> ranking;
  const DetectionRoutines& routines;
  int64_t boxes;  // In one image.
  int64_t limit;  // From 1 to `boxes`.
  float max_overlap;
  int32_t least_key;  // Of a score that takes part.
  std::atomic<bool> interrupted = false;
};

Box BoxFromCorners(const float* corners) {
  const auto [low_x, high_x] = std::minmax(corners[0], corners[2]);
  const auto [low_y, high_y] = std::minmax(corners[1], corners[3]);
  return {low_x, low_y, high_x, high_y,
          std::abs((corners[2] - corners[0]) * (corners[3] - corners[1]))};
}

void ClearBlock(BoxBlock& block) {
  constexpr float kFar = std::numeric_limits<float>::infinity();
  block.low_x.fill(kFar);
  block.low_y.fill(kFar);
  block.high_x.fill(-kFar);
  block.high_y.fill(-kFar);
  block.area.fill(0);
}

// Widens a lane of `block` to take in `box`. It passes over a NaN.
void Enclose(const Box& box, int64_t lane, BoxBlock& block) {
  block.low_x[lane] = std::min(block.low_x[lane], box.low_x);
  block.low_y[lane] = std::min(block.low_y[lane], box.low_y);
  block.high_x[lane] = std::max(block.high_x[lane], box.high_x);
  block.high_y[lane] = std::max(block.high_y[lane], box.high_y);
}

void AddToCell(const Box& box, int64_t cell, const BoxCells& cells) {
  const int64_t index = cells.sizes[cell]++;
  BoxBlock& block =
      cells.blocks[cell * cells.blocks_per_cell + index / kMaxLanes];
  if (index % kMaxLanes == 0) ClearBlock(block);
  Enclose(box, index % kMaxLanes, block);
  block.area[index % kMaxLanes] = box.area;
  Enclose(box, cell % kMaxLanes, cells.hulls[cell / kMaxLanes]);
}

// Selects the boxes of one class.
class ClassSuppressor {
 public:
  static int64_t BytesFor(int64_t boxes) {
    return 4 * BytesOfEntries<int32_t>(boxes) +
           BlocksFor(boxes) * sizeof(BoxBlock);
  }

  ClassSuppressor(Suppression& shared, const float* corners, uint8_t* memory)
      : shared_(shared),
        corners_(corners),
        candidates_(TakeEntries<int32_t>(memory, shared.boxes)),
        sorting_(TakeEntries<int32_t>(memory, shared.boxes)),
        spare_(TakeEntries<int32_t>(memory, shared.boxes)) {
    const Entries<int32_t> tables = TakeEntries<int32_t>(memory, shared.boxes);
    cell_of_ = tables.keys;
    cells_ = {.blocks = reinterpret_cast<BoxBlock*>(memory),
              .sizes = tables.positions};
  }

  // Writes the indices of the kept boxes, and returns how many there are. Only
  // as many candidates are sorted as reaching the limit takes.
  int32_t Select(const float* scores, int32_t* kept) {
    FindCandidates(scores);
    if (candidates_.count == 0) return 0;
    MakeCells();
    int32_t count = 0;
    for (int64_t seen = 0, wanted = 4 * shared_.limit; seen < candidates_.count;
         wanted *= 8) {
      for (const int32_t index : Best(wanted).subspan(seen)) {
        const Box box = BoxFromCorners(corners_ + 4 * int64_t{index});
        if (IsInterrupted(++seen, count)) return count;
        if (shared_.routines.overlaps_any(box, cells_, shared_.max_overlap))
          continue;
        kept[count++] = index;
        if (count == shared_.limit) return count;
        AddToCell(box, cells_.count > 1 ? cell_of_[index] : 0, cells_);
      }
    }
    return count;
  }

 private:
  // With cells of this size, a box meets about as many hulls as boxes.
  static int64_t BlocksPerCell(int64_t boxes) {
    return CeilDiv(static_cast<int64_t>(std::sqrt(boxes)), kMaxLanes);
  }
  // Enough for the boxes, the unused end of the last cell, and the hulls.
  static int64_t BlocksFor(int64_t boxes) {
    return CeilDiv(boxes, kMaxLanes) + 2 * BlocksPerCell(boxes) + 1;
  }

  void FindCandidates(const float* scores) {
    KeyChunk<int32_t> keys;
    for (int64_t i = 0; i < shared_.boxes; i += kKeyChunk) {
      const int64_t count = std::min(kKeyChunk, shared_.boxes - i);
      shared_.ranking.MakeKeys(scores, i, count, keys.data());
      shared_.ranking.routines().append(keys.data(), count, i,
                                        shared_.least_key, candidates_);
    }
  }

  // Where many boxes may be kept, each cell is a strip of the image that holds
  // the centres of equally many candidates. A box then meets only the kept
  // boxes of the strips that it touches.
  void MakeCells() {
    const int64_t count = candidates_.count;
    const int64_t most_kept = std::min(shared_.limit, count);
    cells_.count = 1;
    cells_.blocks_per_cell = CeilDiv(most_kept, kMaxLanes);
    if (most_kept > kMaxSingleCell) {
      cells_.blocks_per_cell = BlocksPerCell(count);
      const int64_t size = cells_.blocks_per_cell * kMaxLanes;
      cells_.count = CeilDiv(count, size);
      const int32_t* by_centre = SortByCentre();
      for (int32_t cell = 0; cell < cells_.count; ++cell) {
        for (int64_t i = cell * size; i < std::min(count, (cell + 1) * size);
             ++i)
          cell_of_[by_centre[i]] = cell;
      }
    }
    cells_.hulls = cells_.blocks + cells_.count * cells_.blocks_per_cell;
    std::for_each_n(cells_.hulls, CeilDiv(cells_.count, kMaxLanes), ClearBlock);
    std::fill_n(cells_.sizes, cells_.count, 0);
  }

  const int32_t* SortByCentre() {
    sorting_.count = candidates_.count;
    std::copy_n(candidates_.positions, sorting_.count, sorting_.positions);
    std::array<float, kKeyChunk> centres;
    for (int64_t done = 0; done < sorting_.count; done += kKeyChunk) {
      const int64_t count = std::min(kKeyChunk, sorting_.count - done);
      for (int64_t i = 0; i < count; ++i) {
        const float* corners =
            corners_ + 4 * int64_t{sorting_.positions[done + i]};
        centres[i] = corners[0] + corners[2];
      }
      shared_.ranking.MakeKeys(centres.data(), 0, count, sorting_.keys + done);
    }
    return shared_.ranking.Sort(sorting_, spare_);
  }

  // The best `wanted` candidates or up to twice as many, in order.
  std::span<const int32_t> Best(int64_t wanted) {
    sorting_.count = candidates_.count;
    std::copy_n(candidates_.keys, sorting_.count, sorting_.keys);
    std::copy_n(candidates_.positions, sorting_.count, sorting_.positions);
    shared_.ranking.routines().narrow(wanted, 2 * wanted, sorting_);
    return {shared_.ranking.Sort(sorting_, spare_),
            static_cast<size_t>(sorting_.count)};
  }

  // Only the calling thread can ask, so it tells the others.
  bool IsInterrupted(int64_t seen, int64_t kept) {
    constexpr int64_t kBetweenChecks = 256;
    if (seen % kBetweenChecks != 0) return false;
    if (Interruption::IsDue(kBetweenChecks * kept)) shared_.interrupted = true;
    return shared_.interrupted;
  }

  Suppression& shared_;
  const float* corners_;
  Entries<int32_t> candidates_;  // In the order of the boxes.
  Entries<int32_t> sorting_;
  Entries<int32_t> spare_;
  int32_t* cell_of_;  // Indexed by box.
  BoxCells cells_;
};

float ScalarOf(const ir::Datum& datum) { return Floats(datum.tensor())[0]; }

// NaN has the least key, so it never takes part, and no score is above it.
int32_t LeastKey(const Ranking<int32_t>& ranking, ir::Arguments operands) {
  constexpr int32_t kNan = std::numeric_limits<int32_t>::min();
  if (operands.size() < 5 || !operands[4].has_value()) return kNan + 1;
  std::array<int32_t, kKeyPadding> key;
  ranking.MakeKeys(operands[4].bytes(), 0, 1, key.data());
  return key[0] == kNan ? std::numeric_limits<int32_t>::max() : key[0] + 1;
}

// Each class has `limit` places in `kept`, of which it uses its entry in
// `counts`.
absl::StatusOr<GeTensor> ListKeptBoxes(std::span<const int32_t> counts,
                                       const int32_t* kept, int64_t classes,
                                       int64_t limit) {
  const int64_t total = std::reduce(counts.begin(), counts.end(), int64_t{0});
  GE_ASSIGN_OR_RETURN(GeTensor result, AllocateTensor(DT_INT64, {total, 3}));
  int64_t* row = MutableElementsOf<int64_t>(result).data();
  for (int64_t task = 0; task < std::ssize(counts); ++task) {
    const int64_t image = task / classes;
    for (const int32_t index : std::span(kept + task * limit, counts[task])) {
      row =
          std::ranges::copy(
              std::array<int64_t, 3>{image, task - image * classes, index}, row)
              .out;
    }
  }
  return result;
}

absl::StatusOr<GeTensor> Suppress(ir::Arguments operands, Isa isa,
                                  ThreadPool& pool) {
  const ir::Datum& scores = operands[1];
  const int64_t classes = scores.dims()[1];
  const int64_t boxes = scores.dims()[2];
  const int64_t limit = std::min(ir::ReadAs<int64_t>(operands[2])[0], boxes);
  if (limit <= 0 || scores.count() == 0)
    return AllocateTensor(DT_INT64, {0, 3});
  GE_RETURN_IF_ERROR(CheckPositionsFit<int32_t>(boxes));
  const Ranking<int32_t> ranking(
      DT_FLOAT, {.nan = std::numeric_limits<int32_t>::min()}, isa);
  Suppression shared = {
      ranking, DetectionRoutinesFor(isa), boxes,
      limit,   ScalarOf(operands[3]),     LeastKey(ranking, operands)};

  const int64_t tasks = scores.count() / boxes;
  const int64_t slots = std::min<int64_t>(tasks, pool.threads());
  const int64_t slot_bytes = ClassSuppressor::BytesFor(boxes);
  GE_ASSIGN_OR_RETURN(const auto room,
                      AllocateAligned(slots * slot_bytes +
                                      tasks * (1 + limit) * sizeof(int32_t)));
  const std::span counts(
      reinterpret_cast<int32_t*>(room.get() + slots * slot_bytes), tasks);
  int32_t* const kept = counts.data() + tasks;
  ForTasks(pool, tasks, scores.count(), [&](int64_t task, int worker) {
    ClassSuppressor suppressor(
        shared, Floats(operands[0].tensor()) + task / classes * boxes * 4,
        room.get() + (tasks == slots ? task : worker) * slot_bytes);
    counts[task] = suppressor.Select(Floats(scores.tensor()) + task * boxes,
                                     kept + task * limit);
  });
  GE_RETURN_IF_ERROR(Interruption::Check());
  return ListKeptBoxes(counts, kept, classes, limit);
}

absl::Status CheckSuppression(const ir::Node& node,
                              const KernelContext& /*context*/) {
  const auto is_float32 = [&](size_t i) {
    return node.operand(i) == nullptr ||
           node.operand(i)->type.dtype == DT_FLOAT;
  };
  return Needs(std::ranges::all_of(std::array{0, 1, 3, 4}, is_float32),
               "float32 boxes, scores and thresholds");
}

engine::Evaluator CreateSuppression(const ir::Node& /*node*/,
                                    const KernelContext& context) {
  return [isa = context.isa()](ir::OwnedArguments operands, ir::Results results,
                               ThreadPool& pool) -> absl::Status {
    GE_ASSIGN_OR_RETURN(results[0], Suppress(operands, isa, pool));
    return absl::OkStatus();
  };
}

}  // namespace

void AddSuppressionKernel(KernelRegistry& registry) {
  registry.Add({.key = Float32Key("NonMaxSuppression", FORMAT_ND, "cells"),
                .check = CheckSuppression,
                .create_evaluator = CreateSuppression});
}

}  // namespace ge::cpu
