// NonZero. One pass keeps a bit for each element and counts those that are set,
// and a second one turns the bits into coordinates.
#include <algorithm>
#include <array>
#include <numeric>

#include "base/interruption.h"
#include "base/memory.h"
#include "engine/cpu/search/detection_simd.h"
#include "engine/cpu/search/kernels.h"
#include "formats/cast.h"

namespace ge::cpu {
namespace {

constexpr int64_t kWordBits = 64;
constexpr int64_t kFlagChunk = 1 << 12;
constexpr int64_t kNonZeroTask = 1 << 15;

// Writes the bits of the elements in `range`, and returns how many are set.
int64_t MarkNonZero(const ir::Datum& x, Range range, Isa isa, uint64_t* words) {
  const int64_t size = ElementSize(x.dtype());
  const bool is_flag =
      x.dtype() == DT_BOOL || x.dtype() == DT_UINT8 || x.dtype() == DT_INT8;
  std::array<uint8_t, kFlagChunk> cast;
  int64_t total = 0;
  for (int64_t i = range.begin; i < range.end; i += kFlagChunk) {
    const int64_t count = std::min(kFlagChunk, range.end - i);
    const int64_t padded = RoundUp(count, kWordBits);
    const uint8_t* flags = x.bytes() + i * size;
    if (!is_flag || count < padded) {
      CastElements(x.dtype(), flags, DT_BOOL, cast.data(), count, isa);
      std::fill(cast.data() + count, cast.data() + padded, 0);
      flags = cast.data();
    }
    total += DetectionRoutinesFor(isa).pack_flags(flags, padded,
                                                  words + i / kWordBits);
  }
  return total;
}

// The result has a row of `total` coordinates for each axis. This takes the
// flat positions in `columns` of its first row apart, from the last axis on.
void SplitPositions(const Extents& dims, Range columns, int64_t total,
                    int64_t* result) {
  int64_t* flat = result + columns.begin;
  for (int64_t axis = std::ssize(dims) - 1; axis > 0; --axis) {
    const int64_t extent = dims[axis];
    // The half keeps each quotient clear of whole numbers, which makes the
    // product exact for any position that a tensor may have.
    const double inverse = 1 / static_cast<double>(extent);
    int64_t* coordinates = flat + axis * total;
    for (int64_t i = 0; i < columns.size(); ++i) {
      const auto quotient =
          static_cast<int64_t>((static_cast<double>(flat[i]) + 0.5) * inverse);
      coordinates[i] = flat[i] - quotient * extent;
      flat[i] = quotient;
    }
  }
}

absl::StatusOr<GeTensor> FindNonZero(const ir::Datum& x, Isa isa,
                                     ThreadPool& pool) {
  const int64_t count = x.count();
  const int64_t tasks = CeilDiv(count, kNonZeroTask);
  const auto share = [&](int64_t task) {
    return Range{task * kNonZeroTask,
                 std::min((task + 1) * kNonZeroTask, count)};
  };
  GE_ASSIGN_OR_RETURN(
      const auto room,
      AllocateAligned((tasks + 1 + CeilDiv(count, kWordBits)) * 8));
  auto* const starts = reinterpret_cast<int64_t*>(room.get());
  auto* const words = reinterpret_cast<uint64_t*>(starts + tasks + 1);
  starts[0] = 0;
  ForTasks(pool, tasks, count, [&](int64_t task, int) {
    starts[task + 1] = MarkNonZero(x, share(task), isa, words);
  });
  GE_RETURN_IF_ERROR(Interruption::Check());
  std::partial_sum(starts, starts + tasks + 1, starts);

  const int64_t total = starts[tasks];
  GE_ASSIGN_OR_RETURN(GeTensor result,
                      AllocateTensor(DT_INT64, {x.rank(), total}));
  if (x.rank() == 0) return result;
  int64_t* const coordinates = MutableElementsOf<int64_t>(result).data();
  ForTasks(pool, tasks, count / kWordBits + total * x.rank(),
           [&](int64_t task, int) {
             const Range range = share(task);
             DetectionRoutinesFor(isa).list_bits(
                 words + range.begin / kWordBits,
                 CeilDiv(range.size(), kWordBits), range.begin,
                 coordinates + starts[task]);
             SplitPositions(x.dims(), {starts[task], starts[task + 1]}, total,
                            coordinates);
           });
  return result;
}

engine::Evaluator CreateNonZero(const ir::Node& /*node*/,
                                const KernelContext& context) {
  return [isa = context.isa()](ir::OwnedArguments operands, ir::Results results,
                               ThreadPool& pool) -> absl::Status {
    GE_ASSIGN_OR_RETURN(results[0], FindNonZero(operands[0], isa, pool));
    return absl::OkStatus();
  };
}

}  // namespace

void AddNonZeroKernel(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("NonZero", DT_UNDEFINED, FORMAT_ND, "bits"),
                .create_evaluator = CreateNonZero});
}

}  // namespace ge::cpu
