#include "engine/compile/placement/device_state.h"

#include <algorithm>
#include <chrono>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/logging.h"
#include "engine/kernel/cost.h"
#include "engine/runtime/output_targets.h"
#include "engine/runtime/stage.h"
#include "ir/evaluate.h"

namespace ge::engine {
namespace {

using ir::Datum;
using ir::Node;

bool IsIn(const GeTensor& tensor, const Accelerator& accelerator) {
  const Device held = tensor.GetData().GetDevice();
  const Device wanted = accelerator.executor->device();
  return held.kind == wanted.kind && held.index == wanted.index;
}

// What a target needs for a partition to write to it: the alignment of the
// memory that executors allocate.
constexpr uintptr_t kTargetAlignment = 256;

// The target of output `index`, or null.
const GeTensor* TargetOf(const RunOptions& options, size_t index) {
  const bool is_given =
      index < options.targets.size() && options.targets[index].is_tensor();
  return is_given ? &options.targets[index].tensor() : nullptr;
}

absl::Status CheckDeviceTensor(const GeTensor& tensor) {
  GE_ASSIGN_OR_RETURN(const int64_t needed,
                      CountBytes(TypeOf(tensor), DimsOf(tensor)));
  const Buffer& data = tensor.GetData();
  if (std::cmp_not_equal(data.size(), needed)) {
    return InvalidArgument(TypeOf(tensor), " ", FormatList(DimsOf(tensor)),
                           " needs ", needed, " bytes, got ", data.size());
  }
  return absl::OkStatus();
}

// Whether only `accelerator` reads the data of `input`, so that the host needs
// no copy.
bool IsNeededOnlyOn(const ir::Value& input, const Accelerator& accelerator) {
  return !input.is_output() &&
         std::ranges::all_of(input.uses(), [&](const ir::Use& use) {
           const auto* copy = use.node->As<Copy>();
           return copy ? copy->accelerator == &accelerator
                       : IsShapeQuery(*use.node);
         });
}

}  // namespace

DeviceState::DeviceState(const Model& model) : model_(model) {
  const std::vector<ir::Output>& outputs = model.graph().outputs();
  for (size_t i = 0; i < model.placement().accelerators().size(); ++i) {
    streams_.push_back({nullptr, BlockPool(outputs.size())});
  }
  for (size_t i = 0; i < outputs.size(); ++i) {
    const ir::Value* value = outputs[i].value;
    const Node* node = value->producer();
    if (node != nullptr && node->Is<Copy>() && value->uses().empty() &&
        node->As<Copy>()->accelerator->position == 0 &&
        std::ranges::count(outputs, value, &ir::Output::value) == 1) {
      final_copies_.push_back({node, i});
    }
  }
}

// Waits first, because queued work may still use the memory that is about to be
// freed.
DeviceState::~DeviceState() {
  const absl::Status status = Synchronize();
  if (!status.ok()) {
    Log(Severity::kWarning,
        StrCat("while closing a session: ", status.message()));
  }
}

absl::Status DeviceState::Begin(const RunOptions& options) {
  for (const Accelerator& accelerator : model_.placement().accelerators()) {
    if (!accelerator.absence.empty()) {
      return absl::FailedPreconditionError(
          StrCat("the model is only a plan: ", accelerator.absence));
    }
    std::unique_ptr<Queue>& queue = streams_[accelerator.position].queue;
    if (!queue) {
      GE_ASSIGN_OR_RETURN(queue, accelerator.executor->CreateQueue());
    }
    GE_RETURN_IF_ERROR(
        queue->Begin(accelerator.position == 0 ? options.stream : nullptr));
  }
  return absl::OkStatus();
}

absl::Status DeviceState::End() {
  absl::Status status;
  for (const Stream& stream : streams_) {
    if (stream.queue) status.Update(stream.queue->End());
  }
  return status;
}

// A replay repeats only the device's work, so all that the host contributes
// must follow from the shapes.
absl::Status DeviceState::CheckCapturable(ir::Arguments inputs,
                                          const RunOptions& options) const {
  const auto refuse = [](const std::string& what) {
    return absl::FailedPreconditionError(
        StrCat("the stream is being captured, so ", what));
  };
  if (options.waits) return refuse("a run cannot use its session's state");
  const std::vector<ir::Input>& declared = model_.graph().inputs();
  for (size_t i = 0; i < std::min(inputs.size(), declared.size()); ++i) {
    if (!inputs[i].has_value() || IsOnDevice(inputs[i])) continue;
    return refuse(StrCat("input ", Quoted(declared[i].value->name),
                         " must be on the device"));
  }
  for (const Node& node : model_.graph().nodes()) {
    if (IsDeviceStep(node) ||
        !(node.op().traits().random || IsUnplannable(node)))
      continue;
    return refuse(StrCat(Describe(node), " cannot run on the host"));
  }
  return absl::OkStatus();
}

void DeviceState::AimFinalCopies(ir::Arguments inputs,
                                 const RunOptions& options) {
  for (FinalCopy& copy : final_copies_) {
    const GeTensor* target = TargetOf(options, copy.output);
    copy.stays = target == nullptr &&
                 (options.outputs_on_device ||
                  std::ranges::count(options.kept_outputs, copy.output) > 0);
    if (!target || !IsIn(*target, model_.placement().accelerators()[0])) {
      continue;
    }
    copy.stays = model_.placement().accelerators()[0].executor->KeepsState();
    const GeTensor room = Trimmed(*target);
    const auto address = reinterpret_cast<uintptr_t>(room.GetData().data());
    if (address % kTargetAlignment == 0 &&
        !OverlapsAny(inputs, room.GetData())) {
      copy.target = room;
    }
  }
}

bool DeviceState::Skips(const Node& copy, const GeTensor& source) const {
  const auto last = std::ranges::find(final_copies_, &copy, &FinalCopy::node);
  if (last == final_copies_.end()) return false;
  return last->stays || (last->target.has_value() &&
                         last->target.bytes() == source.GetData().data());
}

// Moves the outputs that are wanted on the device to their place there. One
// that does not fit its target is left for the session to refuse.
absl::Status DeviceState::PlaceOutputs(const RunOptions& options,
                                       ir::Data& outputs) {
  const Accelerator& accelerator = model_.placement().accelerators()[0];
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].is_tensor()) continue;
    const GeTensor output = outputs[i].tensor();
    const GeTensor* target = TargetOf(options, i);
    if (target == nullptr && options.outputs_on_device) {
      GE_ASSIGN_OR_RETURN(outputs[i], Upload(accelerator, output));
    } else if (target != nullptr && IsIn(*target, accelerator) &&
               outputs[i].count() > 0 &&
               outputs[i].bytes() != target->GetData().data() &&
               CheckRoom(output.GetTensorDesc(), target->GetTensorDesc())
                   .ok()) {
      Buffer room = target->GetData().First(output.GetData().size());
      const auto copy =
          IsOnDevice(outputs[i]) ? &Queue::CopyWithin : &Queue::CopyIn;
      GE_RETURN_IF_ERROR(
          (QueueOf(accelerator).*copy)(output.GetData().data(), room.data(),
                                       static_cast<int64_t>(room.size())));
      outputs[i] = GeTensor::FromBuffer(output.GetTensorDesc(), room);
    }
  }
  return absl::OkStatus();
}

absl::Status DeviceState::LendOutputs(const RunOptions& options,
                                      ir::Data& outputs) {
  Queue& queue = QueueOf(model_.placement().accelerators()[0]);
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!IsOnDevice(outputs[i]) || outputs[i].count() == 0) continue;
    const GeTensor* target = TargetOf(options, i);
    if (target != nullptr) queue.NoteWrite(target->GetData());
    if (target != nullptr || !options.outputs_on_device) continue;
    const GeTensor& output = outputs[i].tensor();
    GE_ASSIGN_OR_RETURN(Buffer lent, queue.Lend(output.GetData()));
    outputs[i] = GeTensor::FromBuffer(output.GetTensorDesc(), std::move(lent));
  }
  return absl::OkStatus();
}

absl::Status DeviceState::Synchronize() {
  absl::Status status;
  for (const Stream& stream : streams_) {
    if (stream.queue) status.Update(stream.queue->Synchronize());
  }
  return status;
}

absl::StatusOr<GeTensor> DeviceState::PlaceInput(const ir::Value& input,
                                                 const GeTensor& tensor) {
  const auto& accelerators = model_.placement().accelerators();
  const auto owner = std::ranges::find_if(
      accelerators, [&](const Accelerator& a) { return IsIn(tensor, a); });
  if (owner == accelerators.end()) {
    return InvalidArgument(
        "expected memory of the host or of ",
        StrJoin(accelerators, " or ", [](const auto& a) { return a.name; }),
        ", got a tensor on another device");
  }
  GE_RETURN_IF_ERROR(CheckDeviceTensor(tensor));
  const auto address = reinterpret_cast<uintptr_t>(tensor.GetData().data());
  const bool usable = !tensor.GetTensorDesc().IsOriginShapeInitialized() &&
                      address % ElementSize(TypeOf(tensor)) == 0;
  if (usable && IsNeededOnlyOn(input, *owner)) return tensor;
  return Download(*owner, tensor);
}

absl::StatusOr<ir::Data> DeviceState::RunModel(
    ir::Arguments inputs, const RunOptions& options,
    absl::FunctionRef<absl::StatusOr<ir::Data>(ir::Arguments)> run) {
  const auto queue_all = [&]() -> absl::StatusOr<ir::Data> {
    GE_RETURN_IF_ERROR(Begin(options));
    if (streams_[0].queue->is_captured())
      GE_RETURN_IF_ERROR(CheckCapturable(inputs, options));
    const std::vector<ir::Input>& declared = model_.graph().inputs();
    ir::Data placed(inputs.begin(), inputs.end());
    for (size_t i = 0; i < std::min(placed.size(), declared.size()); ++i) {
      if (!IsOnDevice(placed[i])) continue;
      const ir::Value& input = *declared[i].value;
      const absl::StatusOr<GeTensor> tensor =
          PlaceInput(input, placed[i].tensor());
      if (!tensor.ok()) {
        return WithContext(tensor.status(), "input " + Quoted(input.name));
      }
      placed[i] = *tensor;
    }
    GE_ASSIGN_OR_RETURN(ir::Data outputs, run(placed));
    GE_RETURN_IF_ERROR(PlaceOutputs(options, outputs));
    GE_RETURN_IF_ERROR(LendOutputs(options, outputs));
    return outputs;
  };
  const auto attempt = [&]() -> absl::StatusOr<ir::Data> {
    absl::StatusOr<ir::Data> outputs = queue_all();
    absl::Status ended = End();
    if (outputs.ok() && !ended.ok()) return ended;
    return outputs;
  };
  const absl::Cleanup release = [this] {
    for (FinalCopy& copy : final_copies_) copy.target = {};
  };
  AimFinalCopies(inputs, options);
  const bool had_bindings = !bindings_.empty();
  absl::StatusOr<ir::Data> outputs = attempt();
  // If memory ran out, free what was kept for other shapes and try once more.
  if (absl::IsResourceExhausted(outputs.status()) && Synchronize().ok()) {
    bindings_.clear();
    for (Stream& stream : streams_) stream.blocks.FreeUnused();
    if (had_bindings) outputs = attempt();
  }
  if (outputs.ok() && options.stream != nullptr && !options.waits)
    return outputs;
  absl::Status finished = Synchronize();
  if (outputs.ok() && !finished.ok()) return finished;
  return outputs;
}

absl::StatusOr<Buffer> DeviceState::Allocate(const Accelerator& accelerator,
                                             int64_t bytes) {
  if (bytes == 0)
    return Buffer::Borrow(nullptr, 0, accelerator.executor->device());
  auto& [queue, blocks] = streams_[accelerator.position];
  return blocks.Allocate(*queue, bytes);
}

absl::StatusOr<GeTensor> DeviceState::Upload(const Accelerator& accelerator,
                                             const GeTensor& tensor) {
  if (IsIn(tensor, accelerator)) return tensor;
  const auto bytes = static_cast<int64_t>(tensor.GetData().size());
  GE_ASSIGN_OR_RETURN(Buffer target, Allocate(accelerator, bytes));
  if (bytes > 0) {
    GE_RETURN_IF_ERROR(
        QueueOf(accelerator)
            .CopyIn(tensor.GetData().data(), target.data(), bytes));
  }
  return GeTensor::FromBuffer(tensor.GetTensorDesc(), std::move(target));
}

absl::StatusOr<GeTensor> DeviceState::Download(const Accelerator& accelerator,
                                               const GeTensor& tensor) {
  const auto bytes = static_cast<int64_t>(tensor.GetData().size());
  GE_ASSIGN_OR_RETURN(Buffer target, downloads_.Output(bytes));
  if (bytes > 0) {
    Queue& queue = QueueOf(accelerator);
    absl::Status status =
        queue.CopyOut(tensor.GetData().data(), target.data(), bytes);
    status.Update(queue.Synchronize());
    GE_RETURN_IF_ERROR(status);
  }
  return GeTensor::FromBuffer(tensor.GetTensorDesc(), std::move(target));
}

absl::Status DeviceState::Run(const Node& node, ir::Arguments operands,
                              ir::Results results,
                              const StepObserver& observer) {
  if (!observer) return RunStep(node, operands, results);

  const auto start = std::chrono::steady_clock::now();
  GE_RETURN_IF_ERROR(RunStep(node, operands, results));
  GE_RETURN_IF_ERROR(Synchronize());
  const std::chrono::duration<double> elapsed =
      std::chrono::steady_clock::now() - start;
  // An observer can read only host memory, so download what it will see.
  const auto* copy = node.As<Copy>();
  const Accelerator& accelerator =
      copy ? *copy->accelerator : *node.As<Offload>()->partition->accelerator;
  ir::Data seen(operands.begin(), operands.end());
  seen.insert(seen.end(), results.begin(), results.end());
  for (Datum& datum : seen) {
    if (!IsOnDevice(datum)) continue;
    GE_ASSIGN_OR_RETURN(datum, Download(accelerator, datum.tensor()));
  }
  const ir::Arguments all(seen);
  observer({node, elapsed.count(), all.first(operands.size()),
            all.last(results.size())});
  return absl::OkStatus();
}

absl::Status DeviceState::RunStep(const Node& node, ir::Arguments operands,
                                  ir::Results results) {
  const auto* copy = node.As<Copy>();
  if (copy == nullptr) return RunPartition(node, operands, results);
  const GeTensor& source = operands[0].tensor();
  if (!copy->to_host) {
    GE_ASSIGN_OR_RETURN(results[0], Upload(*copy->accelerator, source));
  } else if (Skips(node, source)) {
    results[0] = source;
  } else {
    GE_ASSIGN_OR_RETURN(results[0], Download(*copy->accelerator, source));
  }
  return absl::OkStatus();
}

// The caller's target if the result is an output that fits it.
absl::StatusOr<Buffer> DeviceState::MemoryFor(const Node& node, size_t result,
                                              const Bound& bound) {
  for (const FinalCopy& copy : final_copies_) {
    if (copy.target.has_value() &&
        copy.node->operand(0) == node.result(result) &&
        CheckRoom(bound.descs[result], copy.target.tensor().GetTensorDesc())
            .ok()) {
      return copy.target.tensor().GetData();
    }
  }
  return Allocate(*node.As<Offload>()->partition->accelerator,
                  bound.bytes[result]);
}

absl::Status DeviceState::RunPartition(const Node& node, ir::Arguments operands,
                                       ir::Results results) {
  const CompiledPartition& partition = *node.As<Offload>()->partition;
  GE_ASSIGN_OR_RETURN(Bound* const bound, FindBinding(partition, operands));
  if (QueueOf(*partition.accelerator).is_captured()) {
    captured_bindings_.insert(bound->binding);
  }
  sources_.clear();
  for (size_t i = 0; i < operands.size(); ++i) {
    const bool absent = partition.on_host[i] || operands[i].count() == 0;
    sources_.push_back(absent ? nullptr : operands[i].bytes());
  }
  targets_.clear();
  for (size_t i = 0; i < results.size(); ++i) {
    GE_ASSIGN_OR_RETURN(Buffer buffer, MemoryFor(node, i, *bound));
    targets_.push_back(buffer.data());
    results[i] = GeTensor::FromBuffer(bound->descs[i], std::move(buffer));
  }
  return bound->binding ? bound->binding->Run(sources_, targets_)
                        : absl::OkStatus();
}

absl::StatusOr<DeviceState::Bound*> DeviceState::FindBinding(
    const CompiledPartition& partition, ir::Arguments operands) {
  key_.Clear();
  for (size_t i = 0; i < operands.size(); ++i) {
    key_.AddShape(operands[i].tensor());
    if (partition.on_host[i]) key_.AddContents(operands[i].tensor());
  }
  ShapeCache<Bound>& cache = bindings_[&partition];
  if (Bound* known = cache.Find(key_)) return known;
  if (cache.is_full()) {
    // Queued work may still use the binding that is about to be evicted.
    GE_RETURN_IF_ERROR(QueueOf(*partition.accelerator).Synchronize());
    cache.MakeRoom();
  }
  GE_ASSIGN_OR_RETURN(Bound bound, Bind(partition, operands));
  return &cache.Insert(key_, std::move(bound));
}

absl::StatusOr<DeviceState::Bound> DeviceState::Bind(
    const CompiledPartition& partition, ir::Arguments operands) {
  ir::Types given;
  for (size_t i = 0; i < operands.size(); ++i) {
    given.push_back(partition.on_host[i]
                        ? ExactType(operands[i])
                        : ir::FromDesc(operands[i].tensor().GetTensorDesc()));
  }
  const ir::Types inputs =
      partition.DeclaredInputs(ir::Operands(AddressesOf(given)));
  GE_ASSIGN_OR_RETURN(
      const ir::Types outputs,
      InferGraph(*partition.body, ir::Operands(AddressesOf(inputs))));

  Bound bound;
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!outputs[i].StaticShape()) {
      return InvalidArgument("the result's shape ", outputs[i],
                             " cannot be computed");
    }
    ir::ValueType declared = outputs[i];
    declared.format = partition.body->outputs()[i].value->type.format;
    GE_ASSIGN_OR_RETURN(const ir::ValueType held,
                        InForm(declared, partition.OutputForm(i)));
    bound.descs.push_back(ToDesc(held));
    bound.bytes.push_back(StoredBytes(held));
  }
  if (std::ranges::max(bound.bytes) > 0) {
    GE_ASSIGN_OR_RETURN(bound.binding,
                        partition.executable->Bind(
                            inputs, outputs, QueueOf(*partition.accelerator)));
  }
  return bound;
}

}  // namespace ge::engine
