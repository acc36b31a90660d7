#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_RANKING_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_RANKING_H_

#include <array>
#include <cstdint>
#include <limits>

#include "base/memory.h"
#include "engine/cpu/kernel_support.h"
#include "engine/cpu/search/keys_simd.h"

// What the kernels that search and sort share.
namespace ge::cpu {

// Keys are made this many at a time, so that they stay in the L1 cache.
inline constexpr int64_t kKeyChunk = 2048;
// About how many elements a task searches.
inline constexpr int64_t kSearchTask = 1 << 16;

template <typename Key>
struct alignas(kAlignment) KeyChunk : std::array<Key, kKeyChunk + kKeyPadding> {
};

// Succeeds if the first operand of `node` has a type with keys.
absl::Status CheckHasKeys(const ir::Node& node, const KernelContext& context);

// Fails if a position along an axis of `extent` may not fit in a Key.
template <typename Key>
absl::Status CheckPositionsFit(int64_t extent) {
  constexpr int64_t kLongest = std::numeric_limits<Key>::max() - kKeyPadding;
  if (extent <= kLongest) return absl::OkStatus();
  return Unimplemented("expected at most ", kLongest,
                       " elements to search, got ", extent);
}

// Makes the keys of elements of one type.
template <typename Key>
class Ranking {
 public:
  Ranking(DataType dtype, KeyOrder<Key> order, Isa isa)
      : routines_(&KeyRoutinesFor<Key>(isa)),
        convert_(routines_->converter(dtype)),
        order_(order),
        element_size_(ElementSize(dtype)),
        lanes_(LanesOf(isa) * kFloatBytes / sizeof(Key)) {}

  const KeyRoutines<Key>& routines() const { return *routines_; }

  // Writes the keys of x[first], x[first + 1] and so on.
  void MakeKeys(const void* x, int64_t first, int64_t count, Key* keys) const {
    convert_(static_cast<const uint8_t*>(x) + first * element_size_, count,
             order_, keys);
  }
  // The same for elements that are `step` apart.
  void MakeKeys(const void* x, int64_t first, int64_t step, int64_t count,
                Key* keys) const;

  // Returns the positions, best first. Equal keys keep their order. The result
  // lies in `entries` or in `spare`, which is as large, and both are spoiled.
  const Key* Sort(Entries<Key> entries, Entries<Key> spare) const;

 private:
  const KeyRoutines<Key>* routines_;
  typename KeyRoutines<Key>::Converter convert_;
  KeyOrder<Key> order_;
  int64_t element_size_;
  int64_t lanes_;
};

// The memory that TakeEntries() uses, a multiple of kAlignment.
template <typename Key>
int64_t BytesOfEntries(int64_t capacity) {
  return 2 * RoundUp(capacity + kKeyPadding, kKeyPadding) * sizeof(Key);
}

// Makes room for `capacity` entries at `memory`, and moves that past them.
template <typename Key>
Entries<Key> TakeEntries(uint8_t*& memory, int64_t capacity) {
  const int64_t bytes = BytesOfEntries<Key>(capacity);
  memory += bytes;
  return {reinterpret_cast<Key*>(memory - bytes),
          reinterpret_cast<Key*>(memory - bytes / 2)};
}

// Calls `function` with a zero of the Key of `dtype`.
auto WithKey(DataType dtype, auto function) {
  return ElementSize(dtype) == 8 ? function(int64_t{}) : function(int32_t{});
}

// Calls `function` with a zero of the unsigned integer of `size` bytes.
void WithUnsignedOfSize(int64_t size, auto function) {
  if (size == 1) return function(uint8_t{});
  if (size == 2) return function(uint16_t{});
  return size == 4 ? function(uint32_t{}) : function(uint64_t{});
}

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_RANKING_H_
