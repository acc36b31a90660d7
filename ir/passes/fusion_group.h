#ifndef GEARSHIFT_IR_PASSES_FUSION_GROUP_H_
#define GEARSHIFT_IR_PASSES_FUSION_GROUP_H_

#include <cstddef>
#include <vector>

#include "ir/passes/pass.h"
#include "ir/passes/rewriter.h"

// What the two fusion passes share. The body of a Fused node is one of:
//
//   an epilogue  A convolution or product, first, and elementwise nodes of its
//                shape and storage. One output.
//   a sweep      Elementwise nodes of one shape and storage. Any outputs. In
//                plain storage, an input may be read through a Transpose, Slice
//                or Expand of that shape, and a reduction may come last as the
//                only output.
//
// Operands from outside may broadcast. Constants are inside the body.
namespace ge::ir::passes {

inline constexpr size_t kMaxFusedNodes = 32;
inline constexpr size_t kMaxFusedOperands = 12;

// What a node can be in a group.
enum class Role { kNone, kAnchor, kElementwise, kReader, kReduction };
Role RoleOf(const Node& node, const FusionRules& rules);

// Whether the two are sure to have the same shape and storage.
bool SameDomain(const ValueType& a, const ValueType& b);

// Nodes in an order in which they can run.
using Members = std::vector<Node*>;

bool Contains(const Members& members, const Node* node);
// The distinct values that `members` read from outside, but for constants.
Values OutsideOperands(const Members& members);

// Replaces `members`, which may be Fused nodes themselves, with one Fused node
// just before `place`, where all their operands must exist and none of their
// results be needed yet.
void Fuse(const Members& members, Node& place, Rewriter& rewriter);

}  // namespace ge::ir::passes

#endif  // GEARSHIFT_IR_PASSES_FUSION_GROUP_H_
