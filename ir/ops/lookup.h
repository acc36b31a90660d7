#ifndef GEARSHIFT_IR_OPS_LOOKUP_H_
#define GEARSHIFT_IR_OPS_LOOKUP_H_

#include <cstdint>
#include <span>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

// Ops that look elements up in a vocabulary.
namespace ge::ir {

struct IndexOf {
  static constexpr OpTraits kTraits = {
      .name = "IndexOf",
      .operands = "x, keys",
      .meaning =
          "Gives the int64 position of each number or string of `x` in the "
          "vector `keys`, which has the same data type. The first of equal "
          "keys counts, and NaN equals NaN. An element that is not among the "
          "keys gets their number.",
      .folding = Folding::kNever,
      .strings = Strings::kRead,
  };
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

struct CountNgrams {
  static constexpr OpTraits kTraits = {
      .name = "CountNgrams",
      .operands = "x, members, lengths, columns",
      .meaning =
          "Counts n-grams in each row of the int64 matrix `x`, and gives a "
          "float32 matrix with a row for each. The int64 vectors `members`, "
          "`lengths` and `columns` list the n-grams. N-gram i is the next "
          "`lengths[i]` entries of `members`, "
          "and is counted in column `columns[i]`.",
      .folding = Folding::kNever,
  };
  int64_t width = 1;
  int64_t skips = 0;

  void Fields(AttributeVisitor& visit) {
    visit("width", width, "The number of columns.");
    visit("skips", skips,
          "An n-gram also counts where its members are evenly spaced, with up "
          "to this many elements between two.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;

  static constexpr int64_t kMaxLength = 64;
  static constexpr int64_t kMaxSkips = 1024;
};

// The keys of an IndexOf, for any number of look-ups and threads.
class KeyIndex {
 public:
  explicit KeyIndex(const GeTensor& keys);

  // `x` has the type of the keys. Neither allocates.
  void Find(const Datum& x, int64_t* positions) const;
  void FindNumbers(DataType dtype, const uint8_t* x, int64_t count,
                   int64_t* positions) const;

 private:
  GeTensor keys_;
  int64_t count_ = 0;
  std::unordered_map<std::string_view, int64_t> strings_;
  std::unordered_map<int64_t, int64_t> numbers_;
};

// The same for the n-grams of a CountNgrams.
class NgramIndex {
 public:
  // `table` is the node's operands after `x`.
  static absl::StatusOr<NgramIndex> Create(const CountNgrams& op,
                                           Arguments table);

  // Writes all of `counts`, which is a row of the result.
  void Count(std::span<const int64_t> row, float* counts) const;

 private:
  // The n-grams form a tree, in which an edge adds a member to a prefix.
  using Edge = std::pair<int64_t, int64_t>;
  struct EdgeHash {
    size_t operator()(const Edge& edge) const;
  };

  CountNgrams op_;
  std::unordered_map<Edge, int64_t, EdgeHash> prefixes_;
  std::vector<int64_t> columns_ = {
      -1};  // By prefix; -1 unless it is an n-gram.
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_LOOKUP_H_
