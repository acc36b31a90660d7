#include "engine/cpu/search/ranking.h"

#include <algorithm>
#include <array>
#include <bit>
#include <limits>
#include <numeric>
#include <type_traits>
#include <utility>

namespace ge::cpu {
namespace {

// Sorts by one digit at a time, the least significant first.
template <typename Key>
const Key* RadixSort(Entries<Key> from, Entries<Key> to) {
  using Bits = std::make_unsigned_t<Key>;
  constexpr int kWideDigit = 11;
  const int64_t count = from.count;
  // A wide digit saves passes, but has more counters to clear and add up.
  const int width = count >= 2 << kWideDigit ? kWideDigit : 8;
  const Bits mask = (1 << width) - 1;
  Bits varying = 0;
  for (int64_t i = 0; i < count; ++i) varying |= from.keys[i] ^ from.keys[0];

  std::array<Key, 1 << kWideDigit> next;
  while (varying != 0) {
    const int shift = std::countr_zero(varying);
    varying &= ~(mask << shift);
    // The better the key, the smaller its digits.
    const auto digit = [=](Key key) {
      return static_cast<Bits>(key ^ std::numeric_limits<Key>::max()) >> shift &
             mask;
    };
    std::fill_n(next.begin(), mask + 1, 0);
    for (int64_t i = 0; i < count; ++i) ++next[digit(from.keys[i])];
    std::exclusive_scan(next.begin(), next.begin() + mask + 1, next.begin(),
                        Key{0});
    for (int64_t i = 0; i < count; ++i) {
      const Key key = from.keys[i];
      const Key place = next[digit(key)]++;
      to.keys[place] = key;
      to.positions[place] = from.positions[i];
    }
    std::swap(from, to);
  }
  return from.positions;
}

}  // namespace

absl::Status CheckHasKeys(const ir::Node& node, const KernelContext& context) {
  const DataType dtype = node.operand(0)->type.dtype;
  const auto has_keys = [&]<typename Key>(Key) {
    return KeyRoutinesFor<Key>(context.isa()).converter(dtype) != nullptr;
  };
  return Needs(WithKey(dtype, has_keys),
               "float32, float64, int32, int64, or integers of 8 or 16 bits");
}

template <typename Key>
void Ranking<Key>::MakeKeys(const void* x, int64_t first, int64_t step,
                            int64_t count, Key* keys) const {
  if (step == 1) return MakeKeys(x, first, count, keys);
  WithUnsignedOfSize(element_size_, [&]<typename Element>(Element) {
    constexpr int64_t kPicked = 512;
    std::array<Element, kPicked> picked;
    for (int64_t done = 0; done < count; done += kPicked) {
      const int64_t size = std::min(kPicked, count - done);
      const Element* from =
          static_cast<const Element*>(x) + first + done * step;
      for (int64_t i = 0; i < size; ++i) picked[i] = from[i * step];
      MakeKeys(picked.data(), 0, size, keys + done);
    }
  });
}

template <typename Key>
const Key* Ranking<Key>::Sort(Entries<Key> entries, Entries<Key> spare) const {
  // An estimate of where comparing all pairs takes as long as the radix sort.
  if (entries.count > 5 * int64_t{sizeof(Key)} * lanes_)
    return RadixSort(entries, spare);
  routines_->sort_few(entries, spare.positions);
  return spare.positions;
}

template class Ranking<int32_t>;
template class Ranking<int64_t>;

}  // namespace ge::cpu
