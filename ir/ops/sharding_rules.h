#ifndef GEARSHIFT_IR_OPS_SHARDING_RULES_H_
#define GEARSHIFT_IR_OPS_SHARDING_RULES_H_

// The parts of sharding rules. An op states the cuts that it accepts in its
// ShardingCuts() member, and ir/sharding/ chooses among them.

#include <functional>
#include <optional>
#include <string>
#include <vector>

#include "absl/functional/function_ref.h"
#include "graph/graph.h"

namespace ge::ir {

// How the ranks hold a value between them.
struct Sharding {
  enum class Kind {
    kReplicated,  // Each has all of it.
    kSplit,       // Each has a range of `axis`.
    kPartial,     // Each has a term of it, of the whole shape.
  };
  Kind kind = Kind::kReplicated;
  int64_t axis = 0;

  static Sharding SplitOn(int64_t axis) { return {Kind::kSplit, axis}; }
  static Sharding Partial() { return {Kind::kPartial}; }

  bool is_replicated() const { return kind == Kind::kReplicated; }
  bool is_split() const { return kind == Kind::kSplit; }
  bool is_partial() const { return kind == Kind::kPartial; }
  bool operator==(const Sharding&) const = default;
};

// "replicated", "split(1)" or "partial".
std::string ToString(const Sharding& sharding);

// One combination of shardings that an op accepts. Its work falls into `units`
// independent pieces, such as rows, channels or heads, and every split axis
// holds the same number of consecutive elements for each.
struct Cut {
  Dim units;
  std::vector<Sharding> operands;  // Those left out are replicated.
  Sharding results;
  // Whether it divides the op's parameters, which is what model parallelism is
  // after.
  bool divides_weights = false;
  // The operand that states the result's shape, and so differs by rank.
  std::optional<size_t> shape_operand;
  // The op for a rank with that many units. Null if it stays the same.
  std::function<OpPtr(int64_t units)> op_for;

  Sharding operand(size_t i) const {
    return i < operands.size() ? operands[i] : Sharding();
  }
};

// A named descriptor of something that an op holds.
struct Blob {
  std::string name;
  ValueType type;
};

// A rule sees only nodes whose operands and results are tensors of known rank.
struct ShardingRule {
  Cuts (*cuts)(const Node& node);
  // Names the op's results, weights and scratch buffers, for operands and
  // results of these types. Null if the op has no names of its own.
  Blobs (*blobs)(const Op& op, const Operands& in, const Types& out) = nullptr;
};

// Returns the op's own rule, or for an elementwise op one that cuts any axis.
// Returns null for other ops, and for a node that no rule may see. Every op
// also accepts having everything replicated, so one without a rule is still
// right.
const ShardingRule* FindShardingRule(const Node& node);

// Returns extent / units, if that is exact whatever the symbols are.
std::optional<Dim> UnitSize(const Dim& extent, const Dim& units);

// How `operand` follows a split of `axis` of `whole`, to which it broadcasts.
// Nothing if that depends on the symbols.
std::optional<Sharding> BroadcastSharding(const ValueType& operand,
                                          const ValueType& whole, int64_t axis);

// A cut for each axis of the result that `is_free`. The first `count` operands
// broadcast to the result; the others are replicated.
Cuts CutFreeAxes(const Node& node, absl::FunctionRef<bool(int64_t)> is_free,
                 size_t count = SIZE_MAX);

// Calls CutFreeAxes() with every axis free except those in `busy`, which may
// count from the end.
Cuts CutOtherAxes(const Node& node, const std::vector<int64_t>& busy,
                  size_t count = SIZE_MAX);

// Makes a cut for each remaining axis, for an op on one tensor whose result
// has, in order, the axes that are not among `removed`.
Cuts CutRemainingAxes(const Node& node, const std::vector<int64_t>& removed);

// Splits `from` of the first operand and `to` of the results.
Cut CutOneAxis(const Node& node, int64_t from, int64_t to);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_SHARDING_RULES_H_
