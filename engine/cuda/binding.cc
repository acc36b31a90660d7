#include "engine/cuda/binding.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <utility>

#include "base/logging.h"
#include "engine/cuda/kernels.h"
#include "engine/runtime/lru_cache.h"
#include "engine/runtime/shape_binding.h"
#include "formats/cast.h"

namespace ge::cuda {
namespace {

using engine::Alias;
using engine::kNoSlot;
using engine::Location;
using engine::Slot;
using engine::SlotNeeds;

// How many sets of addresses keep their CUDA graph. It is an estimate, meant
// for a caller who cycles through a few buffers. Others only lose the replay.
constexpr size_t kMaxRecordings = 8;

class Binding final : public engine::Binding {
 public:
  Binding(const LoweredPartition& lowered, Queue& queue)
      : lowered_(lowered),
        stage_(lowered.stage),
        queue_(queue),
        shapes_(stage_),
        bases_(stage_.values.size()) {}

  absl::Status Plan(const ir::Types& inputs);
  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override;

 private:
  struct Task {
    Command command;
    Function function;
    const engine::Stage::Step* step;
    size_t position;  // The step's index among the steps that run.
  };
  // An input or output of the partition.
  struct Port {
    Slot slot = kNoSlot;
    Memory aligned;  // Holds a copy of an input whose address is misaligned.
  };

  Slot SlotOf(const ir::Value* value) const;
  Array ArrayOf(Slot slot) const;
  int64_t BytesOf(Slot slot) const;
  absl::StatusOr<Array> Keep(const GeTensor& tensor);
  absl::StatusOr<Array> Operand(Slot slot);
  absl::Status PlanStep(const engine::Stage::Step& step,
                        const ir::Operands& operands);
  absl::Status WriteStep(const engine::Stage::Step& step,
                         const ir::Operands& operands);
  void AssignMemory();

  absl::Status TakeInput(Port& port, const uint8_t* address);
  uint8_t* Resolve(const Place& place) const;
  absl::Status Enqueue(const Task& task);
  absl::Status EnqueueAll();
  absl::Status EnqueueOrReplay();

  const LoweredPartition& lowered_;
  const engine::Stage& stage_;
  Queue& queue_;

  engine::ShapeBinding shapes_;
  // The addresses of the values outside the arena, indexed by slot.
  std::vector<uint8_t*> bases_;
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Memory> tables_;
  // These hold only aliases and scratch sizes, for the memory planner.
  std::deque<engine::Launch> launches_;
  std::vector<engine::StepNeeds> needs_;
  std::vector<Task> tasks_;
  engine::BufferAssignment buffers_;
  bool reports_faults_ = false;

  uint8_t* arena_ = nullptr;
  // The addresses of the arena, the inputs and the outputs in this run.
  std::vector<uint8_t*> addresses_;
  std::vector<int64_t> arguments_;  // A member so that a run need not allocate.
  // The CUDA graph for each set of addresses. It is null until those addresses
  // are seen a second time.
  engine::LruCache<std::vector<uint8_t*>, Recording, kMaxRecordings>
      recordings_;
  bool can_record_ = true;
};

Slot Binding::SlotOf(const ir::Value* value) const {
  const auto found = std::ranges::find(stage_.values, value);
  return found == stage_.values.end()
             ? kNoSlot
             : static_cast<Slot>(found - stage_.values.begin());
}

Array Binding::ArrayOf(Slot slot) const {
  return {{.slot = slot},
          lowered_.stored_types[stage_.values[slot]->id()],
          *shapes_.type(slot).StaticShape()};
}

int64_t Binding::BytesOf(Slot slot) const {
  const Array array = ArrayOf(slot);
  return array.count() * ElementSize(array.dtype);
}

absl::StatusOr<Array> Binding::Keep(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(tables_.emplace_back(),
                      Upload(*lowered_.runtime, tensor, TypeOf(tensor)));
  return Array{
      {.address = tables_.back().get()}, TypeOf(tensor), DimsOf(tensor)};
}

// The result of shape arithmetic goes to the device if a kernel reads it.
absl::StatusOr<Array> Binding::Operand(Slot slot) {
  Array array = ArrayOf(slot);
  const ir::Datum& contents = shapes_.contents(slot);
  if (!contents.has_value() || bases_[slot] != nullptr) return array;
  GE_ASSIGN_OR_RETURN(const GeTensor tensor,
                      CastTensor(contents.tensor(), array.dtype));
  GE_ASSIGN_OR_RETURN(const Array kept, Keep(tensor));
  bases_[slot] = kept.place.address;
  return array;
}

absl::Status Binding::Plan(const ir::Types& inputs) {
  for (size_t slot = 0; slot < stage_.values.size(); ++slot) {
    const ir::Value* value = stage_.values[slot];
    const auto weight = lowered_.weights.find(value);
    if (weight != lowered_.weights.end()) bases_[slot] = weight->second.get();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Slot slot = SlotOf(lowered_.graph.inputs()[i].value);
    inputs_.push_back({slot});
    if (slot != kNoSlot) shapes_.SetInput(slot, inputs[i]);
  }
  for (const ir::Output& output : lowered_.graph.outputs()) {
    outputs_.push_back({SlotOf(output.value)});
  }
  GE_RETURN_IF_ERROR(shapes_.Propagate(
      [&](const engine::Stage::Step& step, const ir::Operands& operands,
          const ir::Types& /*results*/) { return PlanStep(step, operands); }));
  AssignMemory();
  for (Task& task : tasks_) {
    if (task.command.call) continue;
    if (task.command.blocks > INT32_MAX) {
      return ResourceExhausted(Describe(*task.step->node),
                               ": it is too large for one launch");
    }
    GE_ASSIGN_OR_RETURN(task.function,
                        lowered_.kernels->Get(task.command.kernel));
    task.command.kernel = {};
  }
  return absl::OkStatus();
}

absl::Status Binding::PlanStep(const engine::Stage::Step& step,
                               const ir::Operands& operands) {
  needs_.push_back({step.operands, step.results, &launches_.emplace_back()});
  const bool has_work = std::ranges::any_of(
      step.results, [&](Slot slot) { return BytesOf(slot) > 0; });
  return has_work ? WriteStep(step, operands) : absl::OkStatus();
}

absl::Status Binding::WriteStep(const engine::Stage::Step& step,
                                const ir::Operands& operands) {
  const ir::OpTraits& traits = step.node->op().traits();
  BoundNode written = {
      .node = *step.node,
      .settings = lowered_.settings,
      .stream = queue_.stream(),
      .types = operands,
      .weight =
          [&](const ir::Value& value) {
            const auto found = lowered_.weights.find(&value);
            if (found == lowered_.weights.end()) return Array();
            return Array{{.address = found->second.get()},
                         value.type.dtype,
                         *value.type.StaticShape()};
          },
      .upload = [&](const GeTensor& tensor) { return Keep(tensor); },
      .fault_word =
          [&] {
            reports_faults_ = true;
            return Array{{.address = queue_.fault_word()}, DT_INT32};
          }};
  for (size_t i = 0; i < step.operands.size(); ++i) {
    Array& operand = written.operands.emplace_back();
    if (step.operands[i] == kNoSlot || engine::IsShapeOperand(*step.node, i))
      continue;
    GE_ASSIGN_OR_RETURN(operand, Operand(step.operands[i]));
  }
  for (const Slot slot : step.results) written.results.push_back(ArrayOf(slot));
  GE_ASSIGN_OR_RETURN(const StepKernel kernel, FindKernel(*step.node));
  GE_RETURN_IF_ERROR(kernel.write(written));

  engine::Launch& launch = launches_.back();
  if (traits.kind == ir::OpKind::kView &&
      written.operands[0].dtype == written.results[0].dtype) {
    launch.aliases = {{Alias::Kind::kResultInOperand},
                      {Alias::Kind::kOperandInResult}};
  }
  for (Command& command : written.commands) {
    if (command.call) {
      launch.scratch_bytes =
          RoundUp(command.call->workspace_bytes(), kBlockAlignment);
    }
    tasks_.push_back({std::move(command), nullptr, &step, needs_.size() - 1});
  }
  return absl::OkStatus();
}

void Binding::AssignMemory() {
  using Home = SlotNeeds::Home;
  std::vector<SlotNeeds> slots(bases_.size(), {.home = Home::kGiven});
  for (const engine::StepNeeds& step : needs_) {
    for (const Slot slot : step.results) {
      slots[slot] = {Home::kArena, RoundUp(BytesOf(slot), kBlockAlignment)};
    }
  }
  for (const Port& output : outputs_) slots[output.slot].home = Home::kOutput;
  buffers_ = AssignBuffers(slots, needs_);
  // A view that shares its operand's memory has nothing to copy.
  std::erase_if(tasks_, [&](const Task& task) {
    if (launches_[task.position].aliases.empty()) return false;
    const Location& from = buffers_.slots[task.step->operands[0]];
    const Location& to = buffers_.slots[task.step->results[0]];
    return from.base == to.base && from.offset == to.offset;
  });
}

absl::Status Binding::TakeInput(Port& port, const uint8_t* address) {
  if (port.slot == kNoSlot) return absl::OkStatus();
  bases_[port.slot] = const_cast<uint8_t*>(address);
  if (std::bit_cast<uintptr_t>(address) % kOperandAlignment != 0) {
    const int64_t bytes = BytesOf(port.slot);
    if (!port.aligned) {
      GE_ASSIGN_OR_RETURN(port.aligned, lowered_.runtime->Allocate(bytes));
    }
    bases_[port.slot] = port.aligned.get();
    GE_RETURN_IF_ERROR(
        queue_.stream().Copy(port.aligned.get(), address, bytes));
  }
  addresses_.push_back(bases_[port.slot]);
  return absl::OkStatus();
}

uint8_t* Binding::Resolve(const Place& place) const {
  if (place.slot == kNoSlot) return place.address;
  return buffers_.AddressOf(place.slot, arena_, bases_);
}

absl::Status Binding::Enqueue(const Task& task) {
  const Command& command = task.command;
  if (command.call) {
    const auto at = [&](size_t i) { return Resolve(command.places[i]); };
    return command.call->Run({at(0), at(1), at(2), at(3), at(4),
                              arena_ + buffers_.scratch[task.position]});
  }
  arguments_.clear();
  for (const Place& place : command.places) {
    arguments_.push_back(std::bit_cast<int64_t>(Resolve(place)));
  }
  std::ranges::copy(command.numbers, std::back_inserter(arguments_));
  return queue_.stream().Launch(task.function, command.blocks, command.threads,
                                arguments_);
}

absl::Status Binding::EnqueueAll() {
  for (const Task& task : tasks_) {
    const absl::Status status = Enqueue(task);
    if (!status.ok()) return WithContext(status, Describe(*task.step->node));
  }
  return absl::OkStatus();
}

// A recording holds fixed addresses, so each set of addresses gets its own. The
// first run on a set is not recorded, because the libraries may do lazy set-up
// then, which cannot be recorded.
absl::Status Binding::EnqueueOrReplay() {
  if (!can_record_ || tasks_.size() < 2) return EnqueueAll();
  Recording* const kept = recordings_.Find(addresses_);
  if (kept == nullptr) {
    recordings_.Insert(addresses_, nullptr);
    return EnqueueAll();
  }
  if (*kept == nullptr) {
    const absl::StatusOr<Recording> recording =
        queue_.stream().Record([&] { return EnqueueAll(); });
    if (!recording.ok()) {
      Log(Severity::kWarning, StrCat("running without a CUDA graph: ",
                                     recording.status().message()));
      can_record_ = false;
      return EnqueueAll();
    }
    *kept = *recording;
  }
  return queue_.stream().Replay(*kept);
}

absl::Status Binding::Run(std::span<const uint8_t* const> inputs,
                          std::span<uint8_t* const> outputs) {
  GE_ASSIGN_OR_RETURN(arena_, queue_.Arena(buffers_.arena_bytes));
  addresses_.assign(1, arena_);
  for (size_t i = 0; i < inputs.size(); ++i) {
    GE_RETURN_IF_ERROR(TakeInput(inputs_[i], inputs[i]));
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    addresses_.push_back(bases_[outputs_[i].slot] = outputs[i]);
  }
  absl::Status status = EnqueueOrReplay();
  status.Update(queue_.stream().Mark());
  if (reports_faults_) status.Update(queue_.Synchronize());
  return status;
}

}  // namespace

absl::StatusOr<Memory> Upload(Runtime& runtime, const GeTensor& tensor,
                              DataType dtype) {
  GE_ASSIGN_OR_RETURN(const GeTensor stored, CastTensor(tensor, dtype));
  const int64_t bytes = std::ssize(stored.GetData());
  if (bytes == 0) return Memory();
  GE_ASSIGN_OR_RETURN(Memory memory, runtime.Allocate(bytes));
  GE_RETURN_IF_ERROR(
      runtime.Upload(memory.get(), stored.GetData().data(), bytes));
  return memory;
}

absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(
    const LoweredPartition& lowered, const ir::Types& inputs, Queue& queue) {
  auto binding = std::make_unique<Binding>(lowered, queue);
  GE_RETURN_IF_ERROR(binding->Plan(inputs));
  return binding;
}

}  // namespace ge::cuda
