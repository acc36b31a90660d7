#include "engine/runtime/plan.h"

#include <algorithm>
#include <chrono>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "base/memory_limit.h"
#include "engine/kernel/write_cache.h"

namespace ge::engine {
namespace {

using ir::Datum;
using ir::ValueType;

uint8_t* AddressOf(const Datum& datum) {
  return const_cast<uint8_t*>(datum.bytes());
}

absl::StatusOr<std::shared_ptr<const Launch>> BindStep(
    const Stage::Step& step, const Kernel& kernel, const ir::Operands& operands,
    const ir::Types& results) {
  Launch launch = {.run = [](const Frame&) { return absl::OkStatus(); }};
  const bool has_work = std::ranges::any_of(
      results, [](const ValueType& type) { return StoredBytes(type) > 0; });
  if (has_work) {
    // Binding may build tables as long as the result. So first check that the
    // result itself fits within the memory limit.
    if (step.node->op().traits().kind != ir::OpKind::kView &&
        !step.node->Is<WriteCache>()) {
      GE_RETURN_IF_ERROR(
          MemoryLimit::Reserve(StoredBytes(results.front())).status());
    }
    GE_ASSIGN_OR_RETURN(launch, kernel.Bind(operands, results));
  }
  return std::make_shared<const Launch>(std::move(launch));
}

}  // namespace

Plan::Plan(const Stage& stage)
    : stage_(&stage), shapes_(stage), bases_(stage.values.size()) {
  for (const Stage::Step& step : stage.steps) {
    if (!step.while_planning) steps_.push_back({&step});
  }
}

absl::StatusOr<Plan> Plan::Create(const Stage& stage, const Kernels& kernels,
                                  const ir::Data& data, const Plan* earlier) {
  Plan plan(stage);
  if (earlier != nullptr) {
    plan.shapes_ = earlier->shapes_;
    plan.steps_ = earlier->steps_;
  }
  for (const Slot slot : stage.inputs) {
    const ir::Value& value = *stage.values[slot];
    if (!data[value.id()].is_tensor()) {
      return InvalidArgument("value ", Quoted(value.name), " is not a tensor");
    }
    plan.shapes_.SetInput(
        slot, ir::FromDesc(data[value.id()].tensor().GetTensorDesc()));
  }
  for (const Slot slot : stage.shaping_inputs) {
    plan.shapes_.SetInput(slot,
                          data[stage.values[slot]->id()].tensor().Clone());
  }
  auto bound = plan.steps_.begin();
  GE_RETURN_IF_ERROR(plan.shapes_.Propagate(
      [&](const Stage::Step& step, const ir::Operands& operands,
          const ir::Types& results) -> absl::Status {
        while (bound->step != &step) ++bound;
        GE_ASSIGN_OR_RETURN(
            bound->launch,
            BindStep(step, *kernels[step.node->id()], operands, results));
        return absl::OkStatus();
      }));
  plan.AssignMemory();
  return plan;
}

void Plan::AssignMemory() {
  using Home = SlotNeeds::Home;
  std::vector<SlotNeeds> slots(bases_.size(), {.home = Home::kGiven});
  std::vector<StepNeeds> steps;
  for (const BoundStep& bound : steps_) {
    const Stage::Step& step = *bound.step;
    steps.push_back({step.operands, step.results, bound.launch.get()});
    for (const Slot slot : step.results) slots[slot].home = Home::kArena;
    addresses_.resize(std::max(addresses_.size(),
                               step.operands.size() + step.results.size()));
  }
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    slots[slot].bytes = StoredBytes(shapes_.type(slot));
    if (shapes_.contents(slot).has_value())
      bases_[slot] = AddressOf(shapes_.contents(slot));
  }
  for (const Slot slot : stage_->outputs) {
    slots[slot].home = Home::kOutput;
    output_descs_.push_back(ToDesc(shapes_.type(slot)));
  }
  buffers_ = AssignBuffers(slots, steps);
}

absl::Status Plan::PlaceOutputs(Workspace& workspace, ir::Data& data) {
  for (size_t i = 0; i < output_descs_.size(); ++i) {
    const Slot slot = stage_->outputs[i];
    const GeTensorDesc& desc = output_descs_[i];
    const int64_t bytes = StoredBytes(shapes_.type(slot));
    Datum& output = data[stage_->values[slot]->id()];
    if (!output.is_tensor() || output.dims() != desc.dims() ||
        output.dtype() != desc.GetDataType()) {
      output = {};
      GE_ASSIGN_OR_RETURN(Buffer buffer, workspace.Output(bytes));
      output = GeTensor::FromBuffer(desc, std::move(buffer));
    } else {
      output.tensor().SetTensorDesc(desc);
    }
    bases_[slot] = output.mutable_bytes();
    if (shapes_.contents(slot).has_value()) {
      std::copy_n(shapes_.contents(slot).bytes(), bytes, bases_[slot]);
    }
  }
  return absl::OkStatus();
}

absl::Status Plan::Run(const RunContext& context, ir::Data& data) {
  GE_ASSIGN_OR_RETURN(uint8_t* const arena,
                      context.workspace.Arena(arena_bytes()));
  GE_RETURN_IF_ERROR(PlaceOutputs(context.workspace, data));
  for (const Slot slot : stage_->inputs) {
    bases_[slot] = AddressOf(data[stage_->values[slot]->id()]);
  }
  const auto address = [&](Slot slot) -> uint8_t* {
    return buffers_.AddressOf(slot, arena, bases_);
  };

  for (size_t i = 0; i < steps_.size(); ++i) {
    GE_RETURN_IF_ERROR(Interruption::Check());
    const Stage::Step& step = *steps_[i].step;
    const std::span operands(addresses_.data(), step.operands.size());
    const std::span results(operands.end(), step.results.size());
    std::ranges::transform(step.operands, operands.begin(), address);
    std::ranges::transform(step.results, results.begin(), address);
    const Frame frame = {operands, results, arena + buffers_.scratch[i],
                         context.pool};
    const absl::Status status =
        context.observer ? RunObserved(steps_[i], frame, context.observer)
                         : steps_[i].launch->run(frame);
    // A step that was interrupted has left its results unfinished.
    if (Interruption::IsDue(0)) return Interruption::Check();
    if (!status.ok()) return WithContext(status, Describe(*step.node));
  }
  return absl::OkStatus();
}

absl::Status Plan::RunObserved(const BoundStep& bound, const Frame& frame,
                               const StepObserver& observer) const {
  const Stage::Step& step = *bound.step;
  ir::Data operands;
  for (size_t i = 0; i < step.operands.size(); ++i) {
    Datum& operand = operands.emplace_back();
    if (step.operands[i] == kNoSlot) continue;
    operand = ViewOfMemory(shapes_.type(step.operands[i]), frame.operands[i]);
    // The observer must see an operand as it was before being overwritten.
    const bool overwritten =
        std::ranges::any_of(bound.launch->aliases, [&](const Alias& alias) {
          return alias.kind == Alias::Kind::kOverwrite && alias.operand == i &&
                 frame.operands[i] == frame.results[alias.result];
        });
    if (overwritten) operand = operand.tensor().Clone();
  }

  const auto start = std::chrono::steady_clock::now();
  GE_RETURN_IF_ERROR(bound.launch->run(frame));
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;

  ir::Data results;
  for (size_t i = 0; i < step.results.size(); ++i) {
    results.push_back(
        ViewOfMemory(shapes_.type(step.results[i]), frame.results[i]));
  }
  observer({*step.node, elapsed.count(), operands, results});
  return absl::OkStatus();
}

absl::StatusOr<Plan*> PlanCache::Get(const Stage& stage, const Kernels& kernels,
                                     const ir::Data& data) {
  key_.Clear();
  for (const Slot slot : stage.inputs) {
    const Datum& input = data[stage.values[slot]->id()];
    // Plan::Create() refuses an input that is not a tensor.
    if (input.is_tensor()) key_.AddShape(input.tensor());
  }
  for (const Slot slot : stage.shaping_inputs) {
    const Datum& input = data[stage.values[slot]->id()];
    if (input.is_tensor()) key_.AddContents(input.tensor());
  }
  if (Plan* known = plans_.Find(key_)) return known;
  GE_ASSIGN_OR_RETURN(Plan plan,
                      Plan::Create(stage, kernels, data, plans_.newest()));
  return &plans_.Insert(key_, std::move(plan));
}

}  // namespace ge::engine
