#include "engine/plan.h"

#include <algorithm>
#include <chrono>
#include <cstring>
#include <utility>
#include <vector>

#include "base/interruption.h"
#include "base/memory_limit.h"
#include "engine/weight_cache.h"
#include "ir/evaluate.h"
#include "ir/ops/structural.h"

namespace ge::engine {
namespace {

using ir::Datum;
using ir::ValueType;

// What a shape query's exact type says that its result is.
absl::StatusOr<GeTensor> FromElements(const ValueType& type) {
  const auto elements = type.StaticElements();
  if (!elements) return InvalidArgument("the extents cannot be computed");
  GE_ASSIGN_OR_RETURN(GeTensor tensor,
                      AllocateTensor(type.dtype, StoredDims(type)));
  const int64_t size = ElementSize(type.dtype);
  for (int64_t i = 0; i < std::ssize(*elements); ++i) {
    std::memcpy(tensor.MutableData().data() + i * size, &(*elements)[i], size);
  }
  return tensor;
}

uint8_t* AddressOf(const Datum& datum) {
  return const_cast<uint8_t*>(datum.bytes());
}

}  // namespace

Plan::Plan(const Stage& stage)
    : stage_(&stage),
      types_(stage.values.size()),
      known_(stage.values.size()),
      bases_(stage.values.size()) {}

absl::StatusOr<Plan> Plan::Create(const Stage& stage, const Kernels& kernels,
                                  const ir::Data& data) {
  Plan plan(stage);
  for (size_t slot = 0; slot < stage.values.size(); ++slot) {
    const ir::Value& value = *stage.values[slot];
    if (!value.constant()) continue;
    plan.types_[slot] = value.type;
    if (!value.constant()->has_data()) continue;
    GE_ASSIGN_OR_RETURN(plan.known_[slot], ReadWeight(value));
  }
  for (const Slot slot : stage.inputs) {
    const ir::Value& value = *stage.values[slot];
    if (!data[value.id()].is_tensor()) {
      return InvalidArgument("value ", Quoted(value.name), " is not a tensor");
    }
    plan.types_[slot] = ir::FromDesc(data[value.id()].tensor().GetTensorDesc());
  }
  for (const Slot slot : stage.shaping_inputs) {
    plan.known_[slot] = data[stage.values[slot]->id()].tensor().Clone();
    plan.types_[slot] = ExactType(plan.known_[slot]);
  }
  for (const Stage::Step& step : stage.steps) {
    GE_RETURN_IF_ERROR(plan.BindStep(step, kernels));
  }
  plan.AssignMemory();
  return plan;
}

absl::Status Plan::BindStep(const Stage::Step& step, const Kernels& kernels) {
  const ir::Node& node = *step.node;
  std::vector<const ValueType*> operand_types;
  operand_types.reserve(step.operands.size());
  for (const Slot slot : step.operands) {
    operand_types.push_back(slot == kNoSlot ? nullptr : &types_[slot]);
  }
  const ir::Operands operands(operand_types);
  const auto located = [&](const absl::Status& status) {
    // The nodes inside a group say where they are themselves.
    if (status.ok() || node.Is<ir::Fused>()) return status;
    return WithContext(status, Describe(node.name, node.op(), operands));
  };

  absl::StatusOr<ir::Types> results = InferExact(node, operands);
  if (!results.ok()) return located(results.status());
  const bool has_work = std::ranges::any_of(
      *results, [](const ValueType& type) { return StoredBytes(type) > 0; });
  if (!step.while_planning) {
    Launch launch = {.run = [](const Frame&) { return absl::OkStatus(); }};
    if (has_work) {
      // Binding may make tables as long as a result that could never be made.
      if (node.op().traits().kind != ir::OpKind::kView) {
        GE_RETURN_IF_ERROR(located(
            MemoryLimit::Reserve(StoredBytes(results->front())).status()));
      }
      absl::StatusOr<Launch> bound =
          kernels[node.id()]->Bind(operands, *results);
      if (!bound.ok()) return located(bound.status());
      launch = *std::move(bound);
    }
    steps_.push_back({&step, std::move(launch)});
  }
  for (size_t i = 0; i < step.results.size(); ++i) {
    types_[step.results[i]] = std::move((*results)[i]);
  }
  return step.while_planning ? located(EvaluateNow(step)) : absl::OkStatus();
}

absl::Status Plan::EvaluateNow(const Stage::Step& step) {
  const ir::Op& op = step.node->op();
  if (op.traits().kind == ir::OpKind::kShapeQuery) {
    const Slot slot = step.results[0];
    GE_ASSIGN_OR_RETURN(known_[slot], FromElements(types_[slot]));
    return absl::OkStatus();
  }
  ir::Data arguments;
  for (const Slot slot : step.operands) {
    arguments.push_back(slot == kNoSlot ? Datum() : known_[slot]);
  }
  GE_ASSIGN_OR_RETURN(const ir::Data results, EvaluateOp(op, arguments));
  for (size_t i = 0; i < results.size(); ++i) {
    const Slot slot = step.results[i];
    GE_ASSIGN_OR_RETURN(known_[slot],
                        StoreAs(results[i].tensor(), types_[slot]));
    types_[slot] = ExactType(known_[slot]);
  }
  return absl::OkStatus();
}

void Plan::AssignMemory() {
  using Home = SlotNeeds::Home;
  std::vector<SlotNeeds> slots(types_.size(), {.home = Home::kGiven});
  std::vector<StepNeeds> steps;
  for (const BoundStep& bound : steps_) {
    const Stage::Step& step = *bound.step;
    steps.push_back({step.operands, step.results, &bound.launch});
    for (const Slot slot : step.results) slots[slot].home = Home::kArena;
    addresses_.resize(std::max(addresses_.size(),
                               step.operands.size() + step.results.size()));
  }
  for (size_t slot = 0; slot < slots.size(); ++slot) {
    slots[slot].bytes = StoredBytes(types_[slot]);
    if (known_[slot].has_value()) bases_[slot] = AddressOf(known_[slot]);
  }
  for (const Slot slot : stage_->outputs) {
    slots[slot].home = Home::kOutput;
    output_descs_.push_back(ToDesc(types_[slot]));
  }
  buffers_ = AssignBuffers(slots, steps);
}

absl::Status Plan::PlaceOutputs(Workspace& workspace, ir::Data& data) {
  for (size_t i = 0; i < output_descs_.size(); ++i) {
    const Slot slot = stage_->outputs[i];
    GE_ASSIGN_OR_RETURN(Buffer buffer,
                        workspace.Output(StoredBytes(types_[slot])));
    if (known_[slot].has_value()) {
      std::copy_n(known_[slot].bytes(), buffer.size(), buffer.data());
    }
    bases_[slot] = buffer.data();
    data[stage_->values[slot]->id()] =
        GeTensor::FromBuffer(output_descs_[i], std::move(buffer));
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
    if (slot == kNoSlot) return nullptr;
    const auto [base, offset] = buffers_.slots[slot];
    return (base == Location::kArena ? arena : bases_[base]) + offset;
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
                         : steps_[i].launch.run(frame);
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
    operand = ViewOfMemory(types_[step.operands[i]], frame.operands[i]);
    // The observer must see an operand as it was before being overwritten.
    const bool overwritten =
        std::ranges::any_of(bound.launch.aliases, [&](const Alias& alias) {
          return alias.kind == Alias::Kind::kOverwrite && alias.operand == i &&
                 frame.operands[i] == frame.results[alias.result];
        });
    if (overwritten) operand = operand.tensor().Clone();
  }

  const auto start = std::chrono::steady_clock::now();
  GE_RETURN_IF_ERROR(bound.launch.run(frame));
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;

  ir::Data results;
  for (size_t i = 0; i < step.results.size(); ++i) {
    results.push_back(ViewOfMemory(types_[step.results[i]], frame.results[i]));
  }
  observer({*step.node, elapsed.count(), operands, results});
  return absl::OkStatus();
}

absl::StatusOr<Plan*> PlanCache::Get(const Stage& stage, const Kernels& kernels,
                                     const ir::Data& data) {
  key_.clear();
  const auto append = [this](const void* start, size_t size) {
    const auto* bytes = static_cast<const uint8_t*>(start);
    key_.insert(key_.end(), bytes, bytes + size);
  };
  for (const Slot slot : stage.inputs) {
    const Datum& input = data[stage.values[slot]->id()];
    if (!input.is_tensor()) continue;  // Planning refuses it.
    const GeTensorDesc& desc = input.tensor().GetTensorDesc();
    key_.push_back(static_cast<uint8_t>(input.rank()));
    append(desc.dims().data(), desc.dims().size() * sizeof(int64_t));
    if (desc.IsOriginShapeInitialized()) {
      const GeShape origin = desc.GetOriginShape();
      append(origin.dims().data(), origin.GetDimNum() * sizeof(int64_t));
    }
  }
  for (const Slot slot : stage.shaping_inputs) {
    const Datum& input = data[stage.values[slot]->id()];
    if (input.is_tensor())
      append(input.bytes(), input.tensor().GetData().size());
  }

  const auto found = std::ranges::find(entries_, key_, &Entry::key);
  if (found != entries_.end()) {
    entries_.splice(entries_.begin(), entries_, found);
  } else {
    GE_ASSIGN_OR_RETURN(Plan plan, Plan::Create(stage, kernels, data));
    if (entries_.size() == kCapacity) entries_.pop_back();
    entries_.push_front({key_, std::move(plan)});
  }
  return &entries_.front().plan;
}

}  // namespace ge::engine
