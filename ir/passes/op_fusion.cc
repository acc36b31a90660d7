#include <algorithm>
#include <utility>
#include <vector>

#include "ir/ops/quantization.h"
#include "ir/passes/fusion_group.h"
#include "ir/passes/passes.h"

// Groups producers with their consumers. Only the last node of a group is read
// from outside it, so no path can leave a group and come back: putting it in
// the place of that node makes no cycle.
namespace ge::ir::passes {
namespace {

class Grouper {
 public:
  Grouper(const Graph& graph, const FusionRules& rules)
      : roles_(graph.id_limit()), positions_(graph.id_limit()) {
    size_t position = 0;
    for (const Node& node : graph.nodes()) {
      roles_[node.id()] = RoleOf(node, rules);
      positions_[node.id()] = position++;
      if (roles_[node.id()] != Role::kNone) {
        nodes_.push_back(node.result()->producer());
      }
    }
  }

  // Works backwards, so that the later of two anchors gets a residual sum.
  std::vector<Members> FindGroups() {
    for (size_t i = nodes_.size(); i-- > 0;) {
      if (RoleNow(nodes_[i]) == Role::kAnchor) Claim(GrowEpilogue(*nodes_[i]));
    }
    for (size_t i = nodes_.size(); i-- > 0;) {
      const Role role = RoleNow(nodes_[i]);
      if (role == Role::kElementwise || role == Role::kReduction) {
        Claim(GrowSweep(*nodes_[i]));
      }
    }
    return std::move(groups_);
  }

 private:
  // A node has no role left once it is in a group.
  Role RoleNow(const Node* node) const {
    return node ? roles_[node->id()] : Role::kNone;
  }
  size_t PositionOf(const Node* node) const { return positions_[node->id()]; }

  void Claim(Members members) {
    if (members.size() < 2) return;
    for (const Node* member : members) roles_[member->id()] = Role::kNone;
    groups_.push_back(std::move(members));
  }

  // Takes the readers of the group in order for as long as they can join, and
  // keeps the longest start of that list which only its last node leads out of.
  Members GrowEpilogue(Node& anchor) const {
    const auto position = [&](const Node* node) { return PositionOf(node); };
    Members members = {&anchor};
    Members readers;
    size_t closed = 1;
    while (members.size() < kMaxFusedNodes) {
      const Value& last = *members.back()->result();
      if (last.is_output() || last.uses().size() > 3 * kMaxFusedNodes) break;
      for (const Use& use : last.uses()) readers.push_back(use.node);
      Node* next = std::ranges::min(readers, {}, position);
      if (RoleNow(next) != Role::kElementwise ||
          !SameDomain(next->result()->type, anchor.result()->type)) {
        break;
      }
      members.push_back(next);
      if (OutsideOperands(members).size() > kMaxFusedOperands) break;
      std::erase(readers, next);
      if (readers.empty()) closed = members.size();
    }
    members.resize(closed);
    AddDequantizedOperands(members);
    return members;
  }

  // So that a quantised residual is read in bytes.
  void AddDequantizedOperands(Members& members) const {
    for (size_t i = members.size(); i-- > 1;) {
      for (Node* producer : ProducersOf(*members[i])) {
        const Value& result = *producer->result();
        if (producer->Is<Dequantize>() && !Contains(members, producer) &&
            result.sole_consumer() && members.size() < kMaxFusedNodes &&
            SameDomain(result.type, members[0]->result()->type)) {
          members.insert(members.begin() + static_cast<int64_t>(i), producer);
        }
      }
    }
  }

  // Takes producers, the latest first, whose results only the group reads.
  Members GrowSweep(Node& last) const {
    const auto position = [&](const Node* node) { return PositionOf(node); };
    const bool reduces = RoleNow(&last) == Role::kReduction;
    const ValueType& domain = (reduces ? last.operand(0) : last.result())->type;
    Members members = {&last};
    Members candidates = ProducersOf(last);
    while (!candidates.empty() && members.size() < kMaxFusedNodes) {
      Node* next = std::ranges::max(candidates, {}, position);
      std::erase(candidates, next);
      if (!CanJoinSweep(*next, members, domain)) continue;
      members.insert(members.begin(), next);
      if (OutsideOperands(members).size() > kMaxFusedOperands) {
        members.erase(members.begin());
      } else if (RoleNow(next) == Role::kElementwise) {
        for (Node* node : ProducersOf(*next)) candidates.push_back(node);
      }
    }
    return members;
  }

  Members ProducersOf(const Node& node) const {
    Members producers;
    for (const Value* operand : node.operands()) {
      const Role role = RoleNow(operand ? operand->producer() : nullptr);
      if (role == Role::kElementwise || role == Role::kReader) {
        producers.push_back(operand->producer());
      }
    }
    return producers;
  }

  bool CanJoinSweep(const Node& node, const Members& members,
                    const ValueType& domain) const {
    const Value& result = *node.result();
    // A reader takes its operand from memory, and only serves arithmetic.
    const auto is_inside = [&](const Use& use) {
      const Role role = RoleNow(use.node);
      return Contains(members, use.node) &&
             (role == Role::kElementwise ||
              (role == Role::kReduction && RoleNow(&node) != Role::kReader));
    };
    return !result.is_output() && SameDomain(result.type, domain) &&
           std::ranges::all_of(result.uses(), is_inside);
  }

  std::vector<Role> roles_;        // By node id.
  std::vector<size_t> positions_;  // By node id.
  std::vector<Node*> nodes_;       // Those with a role, in order.
  std::vector<Members> groups_;
};

}  // namespace

absl::Status OpFusion(Rewriter& rewriter, const FusionRules& rules) {
  const std::vector<Members> groups =
      Grouper(rewriter.graph(), rules).FindGroups();
  for (const Members& group : groups) Fuse(group, *group.back(), rewriter);
  if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
  return absl::OkStatus();
}

}  // namespace ge::ir::passes
