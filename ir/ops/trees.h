#ifndef GEARSHIFT_IR_OPS_TREES_H_
#define GEARSHIFT_IR_OPS_TREES_H_

#include <array>
#include <cstdint>
#include <vector>

#include "graph/op.h"
#include "ir/ops/attribute_visitor.h"

namespace ge::ir {

struct TreeEnsemble {
  static constexpr OpTraits kTraits = {
      .name = "TreeEnsemble",
      .operands =
          "x, roots, branches, thresholds, vote_starts, vote_targets, votes",
      .meaning =
          "Takes each row of the float32 or float64 matrix `x` from every one "
          "of the `roots` to a leaf, and combines the leaves' votes into a row "
          "with an entry for each target. A node is the number of a branch, or "
          "-1 - L for leaf L, whose `votes` and `vote_targets` are those from "
          "entry L of `vote_starts` up to the next. Each row of `branches` "
          "holds "
          "a column of `x`, a test against its entry of `thresholds` (0 to 5 "
          "for "
          "`<=`, `<`, `>=`, `>`, `==` and `!=`, plus 8 if NaN passes), and the "
          "nodes for passing and failing, which are leaves or earlier "
          "branches; all such numbers are int32.",
      .folding = Folding::kNever,
  };
  enum class Combine { kSum, kMin, kMax };
  int64_t targets = 1;
  Combine combine = Combine::kSum;

  void Fields(AttributeVisitor& visit) {
    visit("targets", targets, "The number of targets.");
    visit(
        "combine", combine, {"sum", "min", "max"},
        "How the votes for one target combine. Without any, the result is 0.");
  }
  absl::StatusOr<ValueType> Infer(const Operands& in) const;
  absl::Status Reference(Arguments in, Results out) const;
};

// The trees of a TreeEnsemble, once they have been checked.
struct Forest {
  // Of branches, leaves, votes and targets, each.
  static constexpr int64_t kMaxCount = int64_t{1} << 27;
  // Of the depths of all trees together, which bounds the work for one row.
  static constexpr int64_t kMaxTotalDepth = int64_t{1} << 24;

  enum Test : int32_t {
    kLessOrEqual,
    kLess,
    kGreaterOrEqual,
    kGreater,
    kEqual,
    kNotEqual,
    kNanPasses = 8,  // Is added to one of the others.
  };
  struct Branch {
    int32_t column;
    int32_t test;
    std::array<int32_t, 2> next;  // For passing, and for failing.
  };

  // `table` is the operands after `x`, which the shape rule has accepted.
  static absl::StatusOr<Forest> Read(const TreeEnsemble& op, Arguments table);

  // Fails unless rows of `count` entries have every column that is tested.
  static absl::Status CheckColumns(int64_t needed, int64_t count);

  std::vector<int32_t> roots;
  std::vector<int32_t> depths;  // The most branches on a path, for each root.
  std::vector<Branch> branches;
  std::vector<double> thresholds;
  std::vector<int32_t> vote_starts;
  std::vector<int32_t> vote_targets;
  std::vector<double> votes;
  int64_t columns = 0;  // The fewest that a row must have.
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_TREES_H_
