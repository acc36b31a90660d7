#include "engine/cuda/plan.h"

#include <algorithm>
#include <deque>
#include <utility>

#include "base/logging.h"
#include "engine/cuda/device_weights.h"
#include "engine/cuda/kernels.h"
#include "engine/runtime/shape_binding.h"
#include "formats/cast.h"

namespace ge::cuda {
namespace {

using engine::Alias;
using engine::kNoSlot;
using engine::Slot;
using Step = engine::Stage::Step;
using SharedCall = std::shared_ptr<LibraryCall>;

class Planner {
 public:
  Planner(const LoweredPartition& lowered,
          const std::set<const ir::Node*>& refused, Queue& queue)
      : lowered_(lowered),
        stage_(lowered.stage),
        refused_(refused),
        queue_(queue),
        shapes_(stage_),
        layouts_(stage_.values.size()) {}

  absl::StatusOr<Plan> Make(const ir::Types& inputs) && {
    GE_RETURN_IF_ERROR(AddBorders(inputs));
    GE_RETURN_IF_ERROR(shapes_.Propagate(
        [&](const Step& step, const ir::Operands& operands,
            const ir::Types& /*results*/) { return AddStep(step, operands); }));
    AssignMemory();
    GE_RETURN_IF_ERROR(LoadKernels());
    return std::move(plan_);
  }

 private:
  // How a value lies in the memory of another.
  struct Layout {
    Extents view_strides;
    bool is_part = false;  // Unless it is all of that memory, in order.
  };

  Slot SlotOf(const ir::Value* value) const {
    const auto found = std::ranges::find(stage_.values, value);
    return found == stage_.values.end()
               ? kNoSlot
               : static_cast<Slot>(found - stage_.values.begin());
  }

  Array ArrayOf(Slot slot) const {
    return {{.slot = slot},
            lowered_.stored_types[stage_.values[slot]->id()],
            *shapes_.type(slot).StaticShape(),
            layouts_[slot].view_strides};
  }

  int64_t BytesOf(Slot slot) const {
    const Array array = ArrayOf(slot);
    return array.count() * ElementSize(array.dtype);
  }

  absl::Status AddBorders(const ir::Types& inputs) {
    for (const ir::Value* value : stage_.values) {
      const auto weight = lowered_.weights.find(value);
      plan_.bases.push_back(
          weight != lowered_.weights.end() ? weight->second.get() : nullptr);
    }
    for (size_t i = 0; i < inputs.size(); ++i) {
      const Slot slot = SlotOf(lowered_.graph.inputs()[i].value);
      Plan::Input& input = plan_.inputs.emplace_back(Plan::Input{kNoSlot, 0});
      if (slot == kNoSlot) continue;
      if (lowered_.on_host[i] && inputs[i].StaticElements()) {
        GE_ASSIGN_OR_RETURN(const GeTensor contents,
                            engine::TensorOfElements(inputs[i]));
        shapes_.SetInput(slot, ir::Datum(contents));
      } else {
        shapes_.SetInput(slot, inputs[i]);
      }
      if (!lowered_.on_host[i]) input = {slot, BytesOf(slot)};
    }
    for (const ir::Output& output : lowered_.graph.outputs()) {
      plan_.outputs.push_back(SlotOf(output.value));
    }
    return absl::OkStatus();
  }

  absl::StatusOr<Array> Keep(const GeTensor& tensor) {
    GE_ASSIGN_OR_RETURN(plan_.tables.emplace_back(),
                        Upload(queue_.runtime(), tensor, TypeOf(tensor)));
    return Array{
        {.address = plan_.tables.back().get()}, TypeOf(tensor), DimsOf(tensor)};
  }

  // The result of shape arithmetic goes to the device if a kernel reads it.
  absl::StatusOr<Array> Operand(Slot slot) {
    Array array = ArrayOf(slot);
    const ir::Datum& contents = shapes_.contents(slot);
    if (!contents.has_value() || plan_.bases[slot] != nullptr) return array;
    GE_ASSIGN_OR_RETURN(const GeTensor tensor,
                        CastTensor(contents.tensor(), array.dtype));
    GE_ASSIGN_OR_RETURN(const Array kept, Keep(tensor));
    plan_.bases[slot] = kept.place.address;
    return array;
  }

  Array Weight(const ir::Value& value) const {
    const auto found = lowered_.weights.find(&value);
    if (found == lowered_.weights.end()) return {};
    return {{.address = found->second.get()},
            value.type.dtype,
            *value.type.StaticShape()};
  }

  // Layers repeat, and cuDNN takes milliseconds to plan one.
  absl::StatusOr<SharedCall> Prepare(const ir::Node& node,
                                     const Problem& problem) {
    if (refused_.contains(&node)) return nullptr;
    for (const auto& [known, call] : calls_) {
      if (known == problem) return call;
    }
    absl::StatusOr<SharedCall> call = queue_.libraries().Prepare(problem);
    if (IsRefusal(call.status())) {
      Log(Severity::kInfo,
          StrCat(Describe(node), ": ", call.status().message()));
      call = nullptr;
    }
    if (call.ok()) calls_.emplace_back(problem, *call);
    return call;
  }

  absl::Status AddStep(const Step& step, const ir::Operands& operands) {
    needs_.push_back({step.operands, step.results, &launches_.emplace_back()});
    const auto is_empty = [&](Slot slot) { return BytesOf(slot) == 0; };
    if (std::ranges::all_of(step.results, is_empty)) return absl::OkStatus();
    const ir::Node& node = *step.node;
    BoundNode bound = {
        .node = node,
        .settings = lowered_.settings,
        .types = operands,
        .weight = [&](const ir::Value& value) { return Weight(value); },
        .upload = [&](const GeTensor& tensor) { return Keep(tensor); },
        .fault =
            [&](std::string_view message) {
              plan_.may_fault = true;
              return Fault{
                  {{.address = queue_.fault_word()}, DT_INT32},
                  queue_.FaultCode(StrCat(Describe(node), ": ", message))};
            },
        .prepare = [&](const Problem& asked) { return Prepare(node, asked); }};
    for (size_t i = 0; i < step.operands.size(); ++i) {
      Array& operand = bound.operands.emplace_back();
      if (step.operands[i] == kNoSlot || engine::IsShapeOperand(node, i))
        continue;
      GE_ASSIGN_OR_RETURN(operand, Operand(step.operands[i]));
    }
    for (const Slot slot : step.results) bound.results.push_back(ArrayOf(slot));
    GE_ASSIGN_OR_RETURN(const StepKernel kernel, FindKernel(node));
    GE_RETURN_IF_ERROR(kernel.write(bound));
    AddAliases(step, bound);
    AddTasks(bound);
    return absl::OkStatus();
  }

  void AddAliases(const Step& step, const BoundNode& bound) {
    std::vector<Alias>& aliases = launches_.back().aliases;
    if (bound.operands.empty() || !bound.operands[0]) return;
    const Array& x = bound.operands[0];
    const bool is_part = layouts_[step.operands[0]].is_part;
    // The memory planner always grants these.
    for (const auto& [result, offset, strides] : bound.shared_results) {
      aliases.push_back({Alias::Kind::kResultInOperand, /*operand=*/0, result,
                         offset * ElementSize(x.dtype)});
      layouts_[step.results[result]] = {
          strides, is_part || !strides.empty() ||
                       bound.results[result].count() != x.count()};
    }
    // A value that is reshaped into an output may be computed there.
    if (aliases.empty() && step.node->op().traits().kind == ir::OpKind::kView &&
        !is_part && x.dtype == bound.results[0].dtype) {
      aliases.push_back({Alias::Kind::kOperandInResult});
    }
  }

  void AddTasks(BoundNode& bound) {
    int64_t workspace_bytes = 0;
    for (Command& command : bound.commands) {
      if (command.call) {
        command.places.push_back(
            {.in_scratch = true, .offset = bound.scratch_bytes});
        workspace_bytes =
            std::max(workspace_bytes, command.call->workspace_bytes());
      }
      plan_.tasks.push_back(
          {std::move(command), nullptr, &bound.node, needs_.size() - 1});
    }
    launches_.back().scratch_bytes =
        bound.scratch_bytes + RoundUp(workspace_bytes, kBlockAlignment);
  }

  void AssignMemory() {
    using Home = engine::SlotNeeds::Home;
    std::vector<engine::SlotNeeds> slots(plan_.bases.size(),
                                         {.home = Home::kGiven});
    for (const engine::StepNeeds& step : needs_) {
      for (const Slot slot : step.results) {
        slots[slot] = {Home::kArena, RoundUp(BytesOf(slot), kBlockAlignment)};
      }
    }
    for (const Slot slot : plan_.outputs) slots[slot].home = Home::kOutput;
    plan_.buffers = AssignBuffers(slots, needs_);
    // What was computed in its output need not be copied there.
    std::erase_if(plan_.tasks, [&](const Plan::Task& task) {
      const engine::StepNeeds& step = needs_[task.step];
      const std::vector<Alias>& aliases = step.launch->aliases;
      if (aliases.empty() || aliases[0].kind != Alias::Kind::kOperandInResult) {
        return false;
      }
      const engine::Location& from = plan_.buffers.slots[step.operands[0]];
      const engine::Location& to = plan_.buffers.slots[step.results[0]];
      return from.base == to.base && from.offset == to.offset;
    });
  }

  absl::Status LoadKernels() {
    for (Plan::Task& task : plan_.tasks) {
      if (task.command.call) continue;
      if (task.command.blocks > INT32_MAX) {
        return ResourceExhausted(Describe(*task.node),
                                 ": it is too large for one launch");
      }
      GE_ASSIGN_OR_RETURN(task.function,
                          lowered_.kernels->Get(task.command.kernel));
      task.command.kernel = {};
    }
    return absl::OkStatus();
  }

  const LoweredPartition& lowered_;
  const engine::Stage& stage_;
  const std::set<const ir::Node*>& refused_;
  Queue& queue_;

  Plan plan_;
  engine::ShapeBinding shapes_;
  std::vector<Layout> layouts_;  // Indexed by slot.
  std::vector<std::pair<Problem, SharedCall>> calls_;
  // These hold only aliases and scratch sizes, for the memory planner.
  std::deque<engine::Launch> launches_;
  std::vector<engine::StepNeeds> needs_;
};

}  // namespace

absl::StatusOr<Plan> Plan::Make(const LoweredPartition& lowered,
                                const ir::Types& inputs,
                                const std::set<const ir::Node*>& refused,
                                Queue& queue) {
  return Planner(lowered, refused, queue).Make(inputs);
}

}  // namespace ge::cuda
