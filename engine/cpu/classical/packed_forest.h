#ifndef GEARSHIFT_ENGINE_CPU_CLASSICAL_PACKED_FOREST_H_
#define GEARSHIFT_ENGINE_CPU_CLASSICAL_PACKED_FOREST_H_

#include <bit>
#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "ir/ops/trees.h"

namespace ge::cpu {

// Trees in a form that is walked without a jump, since the way that a row takes
// cannot be predicted. Real is float or double.
//
// Numbers become *keys*, which are unsigned integers in the same order. NaN is
// the key 0. Keys wrap around, so that is both below and above all the others,
// and every test asks whether a key lies in one range.
template <typename Real>
struct PackedForest {
  using Key = std::conditional_t<sizeof(Real) == 4, uint32_t, uint64_t>;
  static constexpr Key kEveryKey = std::numeric_limits<Key>::max();

  struct Node {
    // The range is from `low` to `low + span`. That of a leaf has every key, so
    // its `low` is free to hold the leaf's votes: see Votes.
    Key low;
    Key span;
    uint32_t column;  // Into `columns`.
    // The node for a key in the range; the one after it is for other keys. A
    // leaf names itself.
    uint32_t next;
  };

  // What the `low` of a tree's leaves is.
  enum class Votes : uint8_t {
    kOne,     // The bits of the only vote, which is for the tree's `target`.
    kDense,   // Where `dense_votes` has one for each target.
    kSparse,  // The number of the leaf in the Forest.
  };

  struct Tree {
    uint32_t root;
    int32_t depth;
    int32_t target;
  };

  static PackedForest Of(const ir::TreeEnsemble& op, const ir::Forest& forest);

  static Key KeyOf(Real x) {
    constexpr Key kSign = kEveryKey - kEveryKey / 2;
    constexpr Key kInfinity =
        std::bit_cast<Key>(std::numeric_limits<Real>::infinity());
    const Key bits = std::bit_cast<Key>(x);
    const Key size = bits & ~kSign;
    const Key negative = Key{0} - (bits >> (8 * sizeof(Key) - 1));
    return (kSign + ((size ^ negative) - negative)) &
           (Key{0} - Key{size <= kInfinity});
  }

  std::vector<Node> nodes;
  std::vector<Tree> trees;
  std::vector<int32_t> columns;  // Those of the input that are tested.
  int64_t total_depth = 0;
  Votes votes = Votes::kSparse;
  std::vector<Real> dense_votes;
};

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CLASSICAL_PACKED_FOREST_H_
