#include <vector>

#include "engine/cpu/conv/pointwise.h"
#include "engine/cpu/conv/prologue.h"
#include "engine/cpu/passes/passes.h"
#include "ir/passes/fusion_group.h"

namespace ge::cpu {
namespace {

// The step that can become the prologue of `step`, or null.
ir::Node* PrologueOf(const ir::Node& step, const ir::FusionRules& rules) {
  if (!IsPointwise(step) || !rules.takes_epilogue(AnchorOf(step))) {
    return nullptr;
  }
  // A fused group holds its constants inside. If the convolution read one, the
  // group's first operand would not be the convolution's input.
  const ir::Value& input = *AnchorOf(step).operand(0);
  if (input.constant() || !input.sole_consumer()) return nullptr;
  ir::Node* before = step.operand(0)->producer();
  if (before == nullptr || before->results().size() != 1 ||
      before->result()->sole_consumer() != &step) {
    return nullptr;
  }
  const std::vector<const ir::Node*> members = MembersOf(*before);
  return Prologue::Of(members) && rules.fusible(*members.front()) ? before
                                                                  : nullptr;
}

}  // namespace

ir::Pass JoinProloguePass(const ir::FusionRules& rules) {
  const auto join = [rules](ir::Rewriter& rewriter) {
    std::vector<ir::passes::Members> pairs;
    for (const ir::Node& step : rewriter.graph().nodes()) {
      if (ir::Node* before = PrologueOf(step, rules)) {
        pairs.push_back({before, step.result()->producer()});
      }
    }
    for (const ir::passes::Members& pair : pairs) {
      ir::passes::Fuse(pair, *pair.back(), rewriter);
    }
    if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
    return absl::OkStatus();
  };
  return {"JoinPrologue", join};
}

}  // namespace ge::cpu
