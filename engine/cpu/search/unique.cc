// Unique, which sorts the slices so that equal ones become neighbours.
#include <algorithm>
#include <limits>
#include <numeric>
#include <span>

#include "base/interruption.h"
#include "engine/cpu/search/kernels.h"
#include "engine/cpu/search/ranking.h"
#include "ir/ops/searching.h"

namespace ge::cpu {
namespace {

// Writes the positions of the slices of `width` keys to `order`, best first. A
// stable sort by each column, from the last to the first, orders whole slices.
template <typename Key>
absl::Status SortSlices(const Ranking<Key>& ranking, const Key* keys,
                        int64_t width, std::span<Key> order) {
  const int64_t count = std::ssize(order);
  GE_ASSIGN_OR_RETURN(const auto room,
                      AllocateAligned(2 * BytesOfEntries<Key>(count)));
  uint8_t* memory = room.get();
  Entries<Key> entries = TakeEntries<Key>(memory, count);
  const Entries<Key> spare = TakeEntries<Key>(memory, count);
  entries.count = count;
  std::iota(order.begin(), order.end(), 0);
  for (int64_t column = width - 1; column >= 0 && !Interruption::IsDue(count);
       --column) {
    for (int64_t i = 0; i < count; ++i) {
      entries.keys[i] = keys[order[i] * width + column];
      entries.positions[i] = order[i];
    }
    std::copy_n(ranking.Sort(entries, spare), count, order.begin());
  }
  return Interruption::Check();
}

// Numbers the groups in ascending order, and returns how many there are.
template <typename Key>
absl::StatusOr<int64_t> GroupSlices(const ir::Datum& x, Isa isa,
                                    std::span<int64_t> group_of) {
  const int64_t count = std::ssize(group_of);
  if (count == 0) return 0;
  GE_RETURN_IF_ERROR(CheckPositionsFit<Key>(count));
  const int64_t width = x.count() / count;
  GE_ASSIGN_OR_RETURN(
      const auto room,
      AllocateAligned((count + x.count() + kKeyPadding) * sizeof(Key)));
  const std::span order(reinterpret_cast<Key*>(room.get()), count);
  Key* const keys = order.data() + count;
  const Ranking<Key> ranking(
      x.dtype(), {.smallest = true, .nan = std::numeric_limits<Key>::min()},
      isa);
  if (width > 0) ranking.MakeKeys(x.bytes(), 0, x.count(), keys);
  GE_RETURN_IF_ERROR(SortSlices(ranking, keys, width, order));

  int64_t group = 0;
  const Key* previous = keys + order[0] * width;
  for (const Key position : order) {
    const Key* slice = keys + position * width;
    group +=
        std::mismatch(slice, slice + width, previous).first != slice + width;
    group_of[position] = group;
    previous = slice;
  }
  return group + 1;
}

// Numbers the groups in order of first appearance. `numbers` has room for all.
void NumberByAppearance(std::span<int64_t> group_of,
                        std::span<int64_t> numbers) {
  std::ranges::fill(numbers, -1);
  int64_t next = 0;
  for (int64_t& group : group_of) {
    if (numbers[group] < 0) numbers[group] = next++;
    group = numbers[group];
  }
}

absl::Status FindUnique(const ir::Datum& x, bool sorted, Isa isa,
                        ir::Results results) {
  GE_ASSIGN_OR_RETURN(results[1], AllocateTensor(DT_INT64, {x.dims()[0]}));
  const std::span group_of = MutableElementsOf<int64_t>(results[1].tensor());
  const auto group = [&]<typename Key>(Key) {
    return GroupSlices<Key>(x, isa, group_of);
  };
  GE_ASSIGN_OR_RETURN(const int64_t groups, WithKey(x.dtype(), group));
  GE_ASSIGN_OR_RETURN(results[0], AllocateTensor(DT_INT64, {groups}));
  GE_ASSIGN_OR_RETURN(results[2], AllocateTensor(DT_INT64, {groups}));
  const std::span firsts = MutableElementsOf<int64_t>(results[0].tensor());
  const std::span sizes = MutableElementsOf<int64_t>(results[2].tensor());
  if (!sorted) NumberByAppearance(group_of, sizes);
  std::ranges::fill(sizes, 0);
  for (int64_t i = std::ssize(group_of) - 1; i >= 0; --i) {
    firsts[group_of[i]] = i;
    ++sizes[group_of[i]];
  }
  return absl::OkStatus();
}

engine::Evaluator CreateUnique(const ir::Node& node,
                               const KernelContext& context) {
  return [sorted = node.As<ir::Unique>()->sorted, isa = context.isa()](
             ir::OwnedArguments operands, ir::Results results, ThreadPool&) {
    return FindUnique(operands[0], sorted, isa, results);
  };
}

}  // namespace

void AddUniqueKernel(KernelRegistry& registry) {
  registry.Add({.key = KeyOf("Unique", DT_UNDEFINED, FORMAT_ND, "keys"),
                .check = CheckHasKeys,
                .create_evaluator = CreateUnique});
}

}  // namespace ge::cpu
