#include <algorithm>
#include <deque>
#include <optional>
#include <utility>
#include <vector>

#include "ir/ops/structural.h"
#include "ir/passes/fusion_group.h"
#include "ir/passes/passes.h"

// Merges sweeps, be they Fused nodes or lone ones, so that memory is read and
// written fewer times. Two merge in the place of one of them, and only if the
// other can move there without passing a node that it depends on or that
// depends on it. So the order of the graph stays valid, and no cycle can arise.
namespace ge::ir::passes {
namespace {

// Bounds on a producer that is computed anew in each of its consumers.
constexpr size_t kMaxRecomputedNodes = 3;
constexpr size_t kMaxRecomputations = 4;
// A value with more readers pins its producer, which bounds the checks.
constexpr size_t kMaxCheckedUses = 64;

struct Sweep {
  Members members;
  Node* place;
  const ValueType* domain;
  size_t size = 0;  // In nodes, counting those inside Fused members.
  bool reduces = false;
  bool is_cheap = true;
  Values reader_operands;  // These must come from memory.
};

// Takes note of the next node of a body. False if a sweep cannot hold it.
bool AddToSweep(const Node& node, const FusionRules& rules, Sweep& sweep) {
  const Role role = RoleOf(node, rules);
  if (role == Role::kNone || role == Role::kAnchor || sweep.reduces)
    return false;
  sweep.reduces = role == Role::kReduction;
  const ValueType& type =
      (sweep.reduces ? node.operand(0) : node.result())->type;
  if (sweep.size++ == 0) sweep.domain = &type;
  sweep.is_cheap &= node.op().traits().cheap;
  if (role == Role::kReader) sweep.reader_operands.push_back(node.operand(0));
  return SameDomain(type, *sweep.domain);
}

std::optional<Sweep> AsSweep(Node& node, const FusionRules& rules) {
  Sweep sweep = {.members = {&node}, .place = &node};
  const Fused* fused = node.As<Fused>();
  if (fused == nullptr) {
    const bool fits = AddToSweep(node, rules, sweep);
    if (!fits || !sweep.reader_operands.empty()) return std::nullopt;
    return sweep;
  }
  const Graph& body = *fused->body;
  if (body.nodes().empty() || node.operands().size() > kMaxFusedOperands) {
    return std::nullopt;
  }
  for (const Node& member : body.nodes()) {
    if (!AddToSweep(member, rules, sweep)) return std::nullopt;
  }
  for (Value*& operand : sweep.reader_operands) {
    const auto input = std::ranges::find(body.inputs(), operand, &Input::value);
    if (input == body.inputs().end()) return std::nullopt;
    operand = node.operand(input - body.inputs().begin());
  }
  return sweep;
}

class Merger {
 public:
  Merger(Rewriter& rewriter, const FusionRules& rules) : rewriter_(rewriter) {
    const Graph& graph = rewriter.graph();
    slots_.resize(graph.id_limit());
    last_readers_.resize(graph.id_limit());
    size_t position = 0;
    for (const Node& node : graph.nodes()) {
      slots_[node.id()].position = position++;
      if (std::ranges::none_of(node.results(), &Value::is_used)) continue;
      if (auto sweep = AsSweep(*node.result()->producer(), rules)) {
        slots_[node.id()].sweep = &sweeps_.emplace_back(*std::move(sweep));
      }
    }
  }

  void Run() {
    for (Sweep& sweep : sweeps_) MergeWithEarlier(*sweep.place);
    for (Sweep& sweep : sweeps_) Recompute(sweep);
    for (const Sweep& sweep : sweeps_) {
      if (sweep.members.size() > 1)
        Fuse(sweep.members, *sweep.place, rewriter_);
    }
  }

 private:
  struct Slot {
    size_t position = 0;
    Sweep* sweep = nullptr;
  };

  Sweep* SweepOf(const Node* node) const {
    return node ? slots_[node->id()].sweep : nullptr;
  }
  // Where the node will run.
  size_t PositionOf(const Node* node) const {
    const Sweep* sweep = SweepOf(node);
    return slots_[(sweep ? sweep->place : node)->id()].position;
  }

  // Tries the producers of the node's operands, and its siblings: the latest
  // other readers of those that are as large as the sweep.
  void MergeWithEarlier(Node& node) {
    for (const Value* operand : node.operands()) {
      if (operand == nullptr || operand->constant()) continue;
      TryMerge(SweepOf(operand->producer()), SweepOf(&node));
      const Sweep& sweep = *SweepOf(&node);
      if (sweep.reduces || !SameDomain(operand->type, *sweep.domain)) continue;
      const Node* sibling = std::exchange(last_readers_[operand->id()], &node);
      TryMerge(SweepOf(sibling), SweepOf(&node));
    }
  }

  void TryMerge(Sweep* first, Sweep* second) {
    if (first == nullptr || first == second) return;
    if (PositionOf(first->place) > PositionOf(second->place)) {
      std::swap(first, second);
    }
    if (!Fits(*first, *second)) return;
    Node* place = nullptr;
    if (CanDelay(*first, *second)) {
      place = second->place;
    } else if (!second->reduces && CanAdvance(*second, *first)) {
      place = first->place;
    } else {
      return;
    }
    Prepend(*first, first->members, *second);
    second->place = place;
    first->members.clear();
  }

  // Whether `first` and then `second` would be a valid body.
  static bool Fits(const Sweep& first, const Sweep& second) {
    const auto is_from_first = [&](const Value* value) {
      return Contains(first.members, value->producer());
    };
    if (first.reduces || first.size + second.size > kMaxFusedNodes ||
        !SameDomain(*first.domain, *second.domain) ||
        std::ranges::any_of(second.reader_operands, is_from_first)) {
      return false;
    }
    Members both = first.members;
    both.insert(both.end(), second.members.begin(), second.members.end());
    return OutsideOperands(both).size() <= kMaxFusedOperands;
  }

  // Whether no other node reads `sweep` before `later` runs, or at all if that
  // is a reduction, which must be the only output.
  bool CanDelay(const Sweep& sweep, const Sweep& later) const {
    const auto can_wait = [&](const Use& use) {
      const Sweep* reader = SweepOf(use.node);
      return reader == &sweep || reader == &later ||
             (!later.reduces && PositionOf(use.node) > PositionOf(later.place));
    };
    for (const Node* member : sweep.members) {
      for (const Value* result : member->results()) {
        if ((later.reduces && result->is_output()) ||
            result->uses().size() > kMaxCheckedUses ||
            !std::ranges::all_of(result->uses(), can_wait)) {
          return false;
        }
      }
    }
    return true;
  }

  // Whether all that `sweep` reads exists once `earlier` has run.
  bool CanAdvance(const Sweep& sweep, const Sweep& earlier) const {
    return std::ranges::all_of(
        OutsideOperands(sweep.members), [&](const Value* operand) {
          return operand->is_input() ||
                 PositionOf(operand->producer()) <= PositionOf(earlier.place);
        });
  }

  // Puts `nodes`, which are those of `sweep` or copies, at the start of `into`.
  void Prepend(const Sweep& sweep, const Members& nodes, Sweep& into) {
    into.members.insert(into.members.begin(), nodes.begin(), nodes.end());
    into.size += sweep.size;
    into.is_cheap &= sweep.is_cheap;
    into.reader_operands.insert(into.reader_operands.end(),
                                sweep.reader_operands.begin(),
                                sweep.reader_operands.end());
    slots_.resize(rewriter_.graph().id_limit());
    for (const Node* node : nodes) slots_[node->id()].sweep = &into;
  }

  // The sweeps that read `sweep`, if each can compute it too at no more traffic
  // than reading its result takes; otherwise none.
  std::vector<Sweep*> RecomputingReaders(const Sweep& sweep) const {
    if (sweep.members.size() != 1 || !sweep.is_cheap ||
        sweep.size > kMaxRecomputedNodes ||
        sweep.place->results().size() != 1) {
      return {};
    }
    const Value& result = *sweep.place->result();
    const auto is_large = [&](const Value* operand) {
      return operand && SameDomain(operand->type, *sweep.domain);
    };
    if (result.is_output() || result.uses().size() > kMaxCheckedUses ||
        std::ranges::count_if(OutsideOperands(sweep.members), is_large) > 1) {
      return {};
    }
    std::vector<Sweep*> readers;
    for (const Use& use : result.uses()) {
      Sweep* reader = SweepOf(use.node);
      if (reader == nullptr || !Fits(sweep, *reader)) return {};
      if (std::ranges::count(readers, reader) == 0) readers.push_back(reader);
    }
    if (readers.size() > kMaxRecomputations) return {};
    return readers;
  }

  void Recompute(Sweep& sweep) {
    const std::vector<Sweep*> readers = RecomputingReaders(sweep);
    if (readers.empty()) return;
    Graph& graph = rewriter_.Edit();
    Node& node = *sweep.place;
    const Value& result = *node.result();
    for (Sweep* reader : readers) {
      Node* copy = graph.AddNode(node.shared_op(), node.operands(),
                                 {result.type}, &node);
      copy->name = node.name;
      copy->sources = node.sources;
      copy->result()->name = result.name;
      Prepend(sweep, {copy}, *reader);
      for (const Use& use : std::vector(result.uses())) {
        if (SweepOf(use.node) != reader) continue;
        graph.SetOperand(*use.node, use.index, copy->result());
      }
    }
    graph.RemoveNode(node);
    sweep.members.clear();
  }

  Rewriter& rewriter_;
  std::deque<Sweep> sweeps_;  // One that was merged away has no members.
  std::vector<Slot> slots_;   // By node id.
  std::vector<const Node*> last_readers_;  // By value id.
};

}  // namespace

absl::Status FusionMerge(Rewriter& rewriter, const FusionRules& rules) {
  Merger(rewriter, rules).Run();
  if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
  return absl::OkStatus();
}

}  // namespace ge::ir::passes
