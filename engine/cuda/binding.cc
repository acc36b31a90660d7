#include "engine/cuda/binding.h"

#include <algorithm>
#include <bit>
#include <deque>
#include <list>
#include <utility>

#include "base/logging.h"
#include "engine/cuda/kernels.h"
#include "formats/cast.h"
#include "ir/evaluate.h"

namespace ge::cuda {
namespace {

using engine::Alias;
using engine::kNoSlot;
using engine::Location;
using engine::Slot;
using engine::SlotNeeds;

constexpr size_t kMaxRecordings = 8;

class Binding final : public engine::Binding {
 public:
  Binding(const Program& program, Queue& queue)
      : program_(program),
        stage_(program.stage),
        queue_(queue),
        types_(stage_.values.size()),
        bases_(stage_.values.size()),
        planned_(stage_.values.size()) {}

  absl::Status Plan(const ir::Types& inputs);
  absl::Status Run(std::span<const uint8_t* const> inputs,
                   std::span<uint8_t* const> outputs) override;

 private:
  struct Task {
    Command command;
    Function function;
    const engine::Stage::Step* step;
    size_t position;  // Of the step, among those that run.
  };
  // An input or output of the partition.
  struct Port {
    Slot slot = kNoSlot;
    Memory aligned;  // For an input that came at a misaligned address.
  };
  struct Seen {
    std::vector<uint8_t*> addresses;
    Recording recording;
  };

  Slot SlotOf(const ir::Value* value) const;
  Array ArrayOf(Slot slot) const;
  int64_t BytesOf(Slot slot) const;
  absl::StatusOr<Array> Keep(const GeTensor& tensor);
  absl::StatusOr<Array> Operand(Slot slot);
  absl::Status PlanStep(const engine::Stage::Step& step);
  absl::Status WriteStep(const engine::Stage::Step& step,
                         const ir::Operands& operands);
  void AssignMemory();

  absl::Status TakeInput(Port& port, const uint8_t* address);
  uint8_t* Resolve(const Place& place) const;
  absl::Status Enqueue(const Task& task);
  absl::Status EnqueueAll();
  absl::Status EnqueueOrReplay();

  const Program& program_;
  const engine::Stage& stage_;
  Queue& queue_;

  ir::Types types_;  // By slot, as are the next two.
  std::vector<uint8_t*> bases_;
  std::vector<bool> planned_;  // Whether it is shape arithmetic.
  std::vector<Port> inputs_;
  std::vector<Port> outputs_;
  std::vector<Memory> tables_;
  std::deque<engine::Launch> launches_;  // Only their aliases and scratch.
  std::vector<engine::StepNeeds> needs_;
  std::vector<Task> tasks_;
  engine::BufferAssignment buffers_;
  bool reports_faults_ = false;

  uint8_t* arena_ = nullptr;
  std::vector<uint8_t*> addresses_;  // Of this run's arena and ports.
  std::vector<int64_t> arguments_;   // Kept to save allocating it.
  std::list<Seen> seen_;             // The latest first.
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
          program_.stored_types[stage_.values[slot]->id()],
          *types_[slot].StaticShape()};
}

int64_t Binding::BytesOf(Slot slot) const {
  const Array array = ArrayOf(slot);
  return array.count() * ElementSize(array.dtype);
}

absl::StatusOr<Array> Binding::Keep(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(tables_.emplace_back(),
                      Upload(*program_.runtime, tensor, TypeOf(tensor)));
  return Array{
      {.address = tables_.back().get()}, TypeOf(tensor), DimsOf(tensor)};
}

// The result of shape arithmetic goes to the device if a kernel reads it.
absl::StatusOr<Array> Binding::Operand(Slot slot) {
  Array array = ArrayOf(slot);
  if (!planned_[slot] || bases_[slot] != nullptr) return array;
  const auto elements = types_[slot].StaticElements();
  if (!elements) return Internal("shape arithmetic gave ", types_[slot]);
  GE_ASSIGN_OR_RETURN(
      const GeTensor tensor,
      CastTensor(MakeTensor(array.dims, *elements), array.dtype));
  GE_ASSIGN_OR_RETURN(const Array kept, Keep(tensor));
  bases_[slot] = kept.place.address;
  return array;
}

absl::Status Binding::Plan(const ir::Types& inputs) {
  for (size_t slot = 0; slot < stage_.values.size(); ++slot) {
    const ir::Value* value = stage_.values[slot];
    if (value->constant()) types_[slot] = value->type;
    const auto weight = program_.weights.find(value);
    if (weight != program_.weights.end()) bases_[slot] = weight->second.get();
  }
  for (size_t i = 0; i < inputs.size(); ++i) {
    const Slot slot = SlotOf(program_.graph.inputs()[i].value);
    inputs_.push_back({slot});
    if (slot != kNoSlot) types_[slot] = inputs[i];
  }
  for (const ir::Output& output : program_.graph.outputs()) {
    outputs_.push_back({SlotOf(output.value)});
  }
  for (const engine::Stage::Step& step : stage_.steps) {
    const absl::Status status = PlanStep(step);
    if (!status.ok()) return WithContext(status, Describe(*step.node));
  }
  AssignMemory();
  for (Task& task : tasks_) {
    if (task.command.call) continue;
    if (task.command.blocks > INT32_MAX) {
      return ResourceExhausted(Describe(*task.step->node),
                               ": it is too large for one launch");
    }
    GE_ASSIGN_OR_RETURN(task.function,
                        program_.kernels->Get(task.command.kernel));
    task.command.kernel = {};
  }
  return absl::OkStatus();
}

absl::Status Binding::PlanStep(const engine::Stage::Step& step) {
  std::vector<const ir::ValueType*> types;
  for (const Slot slot : step.operands) {
    types.push_back(slot == kNoSlot ? nullptr : &types_[slot]);
  }
  const ir::Operands operands(types);
  GE_ASSIGN_OR_RETURN(const ir::Types results,
                      engine::InferExact(*step.node, operands));
  for (size_t i = 0; i < results.size(); ++i) {
    types_[step.results[i]] = results[i];
    planned_[step.results[i]] = step.while_planning;
  }
  if (step.while_planning) return absl::OkStatus();
  needs_.push_back({step.operands, step.results, &launches_.emplace_back()});
  const bool has_work = std::ranges::any_of(
      step.results, [&](Slot slot) { return BytesOf(slot) > 0; });
  return has_work ? WriteStep(step, operands) : absl::OkStatus();
}

absl::Status Binding::WriteStep(const engine::Stage::Step& step,
                                const ir::Operands& operands) {
  const ir::OpTraits& traits = step.node->op().traits();
  Step written = {
      .node = *step.node,
      .settings = program_.settings,
      .stream = queue_.stream(),
      .types = operands,
      .weight =
          [&](const ir::Value& value) {
            const auto found = program_.weights.find(&value);
            if (found == program_.weights.end()) return Array();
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
  std::vector<SlotNeeds> slots(types_.size(), {.home = Home::kGiven});
  for (const engine::StepNeeds& step : needs_) {
    for (const Slot slot : step.results) {
      slots[slot] = {Home::kArena, RoundUp(BytesOf(slot), kBlockAlignment)};
    }
  }
  for (const Port& output : outputs_) slots[output.slot].home = Home::kOutput;
  buffers_ = AssignBuffers(slots, needs_);
  // A view that lies on its operand has nothing to copy.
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
      GE_ASSIGN_OR_RETURN(port.aligned, program_.runtime->Allocate(bytes));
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
  const auto [base, offset] = buffers_.slots[place.slot];
  return (base == Location::kArena ? arena_ : bases_[base]) + offset;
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

// A recording holds addresses. The plain run before it lets the libraries do
// their lazy set-up, which cannot be recorded.
absl::Status Binding::EnqueueOrReplay() {
  if (!can_record_ || tasks_.size() < 2) return EnqueueAll();
  const auto found = std::ranges::find(seen_, addresses_, &Seen::addresses);
  if (found == seen_.end()) {
    if (seen_.size() == kMaxRecordings) seen_.pop_back();
    seen_.push_front({addresses_});
    return EnqueueAll();
  }
  seen_.splice(seen_.begin(), seen_, found);
  if (!found->recording) {
    const absl::StatusOr<Recording> recording =
        queue_.stream().Record([&] { return EnqueueAll(); });
    if (!recording.ok()) {
      Log(Severity::kWarning, StrCat("running without a CUDA graph: ",
                                     recording.status().message()));
      can_record_ = false;
      return EnqueueAll();
    }
    found->recording = *recording;
  }
  return queue_.stream().Replay(found->recording);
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

absl::StatusOr<std::unique_ptr<engine::Binding>> Bind(const Program& program,
                                                      const ir::Types& inputs,
                                                      Queue& queue) {
  auto binding = std::make_unique<Binding>(program, queue);
  GE_RETURN_IF_ERROR(binding->Plan(inputs));
  return binding;
}

}  // namespace ge::cuda
