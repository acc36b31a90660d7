#ifndef GEARSHIFT_ENGINE_CPU_SEARCH_KEYS_SIMD_H_
#define GEARSHIFT_ENGINE_CPU_SEARCH_KEYS_SIMD_H_

#include <cstdint>

#include "base/isa.h"
#include "graph/types.h"

// Searches work on keys, which are signed integers that are larger for better
// elements. Only making them depends on the data type, the direction of the
// search and the place of NaN. A Key is int64_t for elements of 8 bytes, and
// otherwise int32_t. Positions have the same type, so they fill the same lanes.
namespace ge::cpu {

// Every array of keys or positions needs this much room after its end, which
// the routines may read and overwrite.
inline constexpr int64_t kKeyPadding = 16;

template <typename Key>
struct KeyOrder {
  bool smallest;  // Whether a smaller number is better.
  Key nan;        // The key of every NaN.
};

// Keys with their positions.
template <typename Key>
struct Entries {
  Key* keys;
  Key* positions;
  int64_t count = 0;
};

// The best `depth` keys so far in each of `width` columns, as rows that are
// `stride` apart, best first. The stride is a multiple of kKeyPadding.
template <typename Key>
struct Leaders {
  Key* keys;
  Key* positions;
  int64_t depth;
  int64_t width;
  int64_t stride;
  bool last;  // Whether a later key beats an equal one. Needs a depth of 1.
};

// Among equal keys, the earlier one is better unless something says `last`.
template <typename Key>
struct KeyRoutines {
  using Converter = void (*)(const uint8_t* elements, int64_t count,
                             KeyOrder<Key> order, Key* keys);
  // Null for a type that has no keys of this width.
  Converter (*converter)(DataType dtype);
  // The largest key in each block of `block` keys. The last may be shorter.
  void (*block_maxima)(const Key* keys, int64_t count, int64_t block,
                       Key* maxima);
  // The position of the best key in each row.
  void (*find_best)(const Key* keys, int64_t rows, int64_t length, bool last,
                    int64_t* positions);
  // Updates the leaders with rows of `leaders.width` keys, the first of which
  // is at position `first`. Rows must come in order, from position 0.
  void (*update_leaders)(const Key* keys, int64_t rows, int64_t first,
                         const Leaders<Key>& leaders);
  // Appends the keys that are at least `least`. They start at position `first`.
  void (*append)(const Key* keys, int64_t count, int64_t first, Key least,
                 Entries<Key>& to);
  // Keeps only the best entries, in their order: at most `most` of them, and at
  // least `fewest` if there are as many.
  void (*narrow)(int64_t fewest, int64_t most, Entries<Key>& entries);
  // Writes the positions, best first, in quadratic time.
  void (*sort_few)(const Entries<Key>& entries, Key* positions);
};

template <typename Key>
const KeyRoutines<Key>& KeyRoutinesFor(Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SEARCH_KEYS_SIMD_H_
