#ifndef GEARSHIFT_IR_PASSES_REARRANGEMENT_H_
#define GEARSHIFT_IR_PASSES_REARRANGEMENT_H_

#include <cstddef>
#include <optional>
#include <vector>

#include "ir/passes/shape_utils.h"

namespace ge::ir::passes {

// Whether the node is a view or a Transpose.
bool IsRearranging(const Node* node);

// What a chain of views and transposes does to its source, in one normal form:
// cut the axes of the source into factors, reorder these, and group them anew.
class Rearrangement {
 public:
  // Of the `length` nodes that end in `result`. Nothing if an extent is unknown
  // or zero, or if the nodes cut an axis in ways that do not nest.
  static std::optional<Rearrangement> OfChain(Value* result, int length);

  Value* source() const { return source_; }

  // What Emit() adds: 1 for a view, 2 for a transpose.
  int Cost() const;
  // The same result, from at most one transpose between two views.
  Value* Emit(Rewriter& rewriter) const;

  // Whether `axis` of the result is the slowest factor of the source's last
  // axis, so that each index along it stands for one slice of the source.
  bool SlicesLastAxis(int64_t axis) const;
  // The chain that gives one index of such an `axis`, from that `slice`.
  Rearrangement OfSlice(int64_t axis, Value* slice) const;

 private:
  struct Factor {
    Dim extent;
    size_t source_axis;
    size_t place;  // Among the factors, in the order of the source.
  };
  // Reshape to `shape`, transpose by `perm`, and reshape to the result.
  struct Plan {
    Dims shape;
    Axes perm;
  };
  // For each axis, the index of its first factor; then the number of factors.
  using Cuts = std::vector<size_t>;

  explicit Rearrangement(Value* source);

  std::optional<Cuts> Cut();
  std::optional<size_t> CutAxis(size_t first, const Dim& extent);
  bool Permute(const Axes& perm);

  bool IsConsecutive(size_t begin, size_t end) const;
  Plan MakePlan() const;
  std::optional<Plan> PlanEndingInTranspose() const;
  std::optional<Plan> PlanStartingWithTranspose() const;
  Plan PlanOfRuns() const;

  Value* source_;
  std::vector<Factor> factors_;  // In the order of the result. None is 1.
  Dims shape_;                   // Of the result.
};

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_REARRANGEMENT_H_
