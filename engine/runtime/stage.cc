#include "engine/runtime/stage.h"

#include <algorithm>
#include <ranges>
#include <utility>
#include <vector>

namespace ge::engine {
namespace {

using ir::Node;
using ir::OpKind;
using ir::Value;

class Splitter {
 public:
  explicit Splitter(const ir::Graph& graph)
      : graph_(graph), facts_(graph.id_limit()) {}

  std::vector<Segment> Split() && {
    for (const Node& node : graph_.nodes()) {
      if (IsUnplannable(node) || NeedsComputedShape(node)) CloseStage();
      if (IsUnplannable(node)) {
        segments_.push_back({.unplanned = &node});
        NoteSegment(node, std::ssize(segments_) - 1);
      } else {
        AddStep(node);
      }
    }
    CloseStage();
    FindOutputs();
    FindReleases();
    return std::move(segments_);
  }

 private:
  struct Facts {
    // The last segment that makes or reads the value.
    int64_t last_segment = -1;
    Slot slot = kNoSlot;  // Its slot in the open stage.
    // Whether the open stage computes it only from what is known while
    // planning.
    bool plannable = false;
  };

  bool MadeInStage(const Value& value) const {
    const Slot slot = facts_[value.id()].slot;
    return slot != kNoSlot && made_[slot];
  }

  bool IsPlannable(const Value* value) const {
    if (value == nullptr || value->constant()) return true;
    if (MadeInStage(*value)) return facts_[value->id()].plannable;
    const int64_t count = value->type.ElementCount().value();
    return count >= 0 && count <= ir::kMaxTrackedElements;
  }

  bool NeedsComputedShape(const Node& node) const {
    for (size_t i = 0; i < node.operands().size(); ++i) {
      if (IsShapeOperand(node, i) && MadeInStage(*node.operand(i)) &&
          !IsPlannable(node.operand(i))) {
        return true;
      }
    }
    return false;
  }

  Slot SlotOf(const Value* value, bool made) {
    if (value == nullptr) return kNoSlot;
    Slot& slot = facts_[value->id()].slot;
    if (slot != kNoSlot) return slot;
    slot = static_cast<Slot>(stage_.values.size());
    stage_.values.push_back(value);
    made_.push_back(made);
    if (!made && !value->constant()) stage_.inputs.push_back(slot);
    return slot;
  }

  void NoteSegment(const Node& node, int64_t segment) {
    for (const ir::Values* values : {&node.operands(), &node.results()}) {
      for (const Value* value : *values) {
        if (value != nullptr) facts_[value->id()].last_segment = segment;
      }
    }
  }

  void AddStep(const Node& node) {
    const bool plannable =
        IsShapeQuery(node) ||
        (!node.op().traits().random &&
         std::ranges::all_of(node.operands(),
                             [&](const Value* v) { return IsPlannable(v); }));
    Stage::Step step = {.node = &node};
    for (const Value* operand : node.operands()) {
      step.operands.push_back(SlotOf(operand, /*made=*/false));
    }
    for (const Value* result : node.results()) {
      step.results.push_back(SlotOf(result, /*made=*/true));
      facts_[result->id()].plannable = plannable;
    }
    stage_.steps.push_back(std::move(step));
    NoteSegment(node, std::ssize(segments_));
  }

  // Walks back from the shape operands to all that they are computed from.
  void MarkShapeArithmetic() {
    std::vector<bool> shaping(stage_.values.size());
    for (Stage::Step& step : std::views::reverse(stage_.steps)) {
      const bool query = IsShapeQuery(*step.node);
      step.while_planning =
          query || std::ranges::any_of(
                       step.results, [&](Slot slot) { return shaping[slot]; });
      for (size_t i = 0; i < step.operands.size() && !query; ++i) {
        if (step.operands[i] == kNoSlot) continue;
        if (step.while_planning || IsShapeOperand(*step.node, i)) {
          shaping[step.operands[i]] = true;
        }
      }
    }
    for (const Slot slot : stage_.inputs) {
      if (shaping[slot]) stage_.shaping_inputs.push_back(slot);
    }
  }

  void CloseStage() {
    if (stage_.steps.empty()) return;
    MarkShapeArithmetic();
    for (const Value* value : stage_.values) facts_[value->id()].slot = kNoSlot;
    made_.clear();
    segments_.push_back({.stage = std::exchange(stage_, {})});
  }

  void FindOutputs() {
    for (int64_t i = 0; i < std::ssize(segments_); ++i) {
      Stage& stage = segments_[i].stage;
      for (const Stage::Step& step : stage.steps) {
        for (const Slot slot : step.results) {
          const Value& value = *stage.values[slot];
          if (value.is_output() || facts_[value.id()].last_segment > i) {
            stage.outputs.push_back(slot);
          }
        }
      }
    }
  }

  void FindReleases() {
    for (int64_t i = 0; i < std::ssize(segments_); ++i) {
      Segment& segment = segments_[i];
      const auto release = [&](const Value* value) {
        if (value != nullptr && !value->constant() && !value->is_output() &&
            facts_[value->id()].last_segment == i) {
          segment.released.push_back(value);
        }
      };
      for (const Slot slot : segment.stage.inputs) {
        release(segment.stage.values[slot]);
      }
      if (segment.unplanned == nullptr) continue;
      std::ranges::for_each(segment.unplanned->operands(), release);
      std::ranges::for_each(segment.unplanned->results(), release);
    }
  }

  const ir::Graph& graph_;
  std::vector<Facts> facts_;  // Indexed by value id.
  std::vector<Segment> segments_;
  Stage stage_;
  // Tells for each slot whether a step of the stage makes it.
  std::vector<bool> made_;
};

}  // namespace

bool IsShapeOperand(const Node& node, size_t index) {
  return index < 32 && (node.op().traits().shape_operands >> index & 1) != 0 &&
         node.operand(index) != nullptr;
}

bool IsShapeQuery(const Node& node) {
  return node.op().traits().kind == OpKind::kShapeQuery;
}

bool IsUnplannable(const Node& node) {
  const ir::OpTraits& traits = node.op().traits();
  return traits.data_dependent || traits.takes_containers ||
         TouchesStrings(node) ||
         std::ranges::any_of(node.results(), [](const Value* result) {
           return !result->type.is_tensor();
         });
}

std::vector<Segment> SplitIntoSegments(const ir::Graph& graph) {
  return Splitter(graph).Split();
}

}  // namespace ge::engine
