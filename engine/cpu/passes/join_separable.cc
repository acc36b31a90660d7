#include <vector>

#include "engine/cpu/conv/pointwise.h"
#include "engine/cpu/conv/separable.h"
#include "engine/cpu/passes/passes.h"
#include "ir/passes/fusion_group.h"

namespace ge::cpu {
namespace {

using ir::Node;

// Whether the result of `step` is read only by the convolution in `next`.
bool Feeds(const Node* step, const Node* next, const KernelContext& context) {
  if (step->result()->sole_consumer() != next ||
      next->operand(0) != step->result() || !HasLocalEpilogue(*step, context)) {
    return false;
  }
  // A fused group holds its constants inside. If the convolution read one, the
  // group's first operand would not be the convolution's input.
  const ir::Value& input = *AnchorOf(*next).operand(0);
  return !input.constant() && input.sole_consumer() == &AnchorOf(*next);
}

absl::Status Join(ir::Rewriter& rewriter, const ir::FusionRules& rules,
                  const KernelContext& context) {
  std::vector<Node*> filters;
  const auto may_join = [&](const Node& step) {
    return rules.takes_epilogue(AnchorOf(step));
  };
  for (const Node& node : rewriter.graph().nodes()) {
    if (CanLeadSeparable(node, context) && may_join(node)) {
      filters.push_back(node.result()->producer());
    }
  }
  const auto is_pointwise = [&](const Node* step) {
    return step != nullptr && IsPointwise(*step) && may_join(*step);
  };
  for (Node* filter : filters) {
    Node* before = filter->operand(0)->producer();
    Node* after = filter->result()->sole_consumer();
    ir::passes::Members members = {filter};
    if (is_pointwise(before) && Feeds(before, filter, context)) {
      members.insert(members.begin(), before);
    }
    if (is_pointwise(after) && Feeds(filter, after, context)) {
      members.push_back(after);
    }
    if (members.size() > 1)
      ir::passes::Fuse(members, *members.back(), rewriter);
  }
  if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
  return absl::OkStatus();
}

}  // namespace

ir::Pass JoinSeparablePass(const ir::FusionRules& rules,
                           const KernelContext& context) {
  return {"JoinSeparable", [rules, &context](ir::Rewriter& rewriter) {
            return Join(rewriter, rules, context);
          }};
}

}  // namespace ge::cpu
