#include "engine/compile/session.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <map>
#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "base/interruption.h"
#include "base/memory.h"
#include "base/memory_limit.h"
#include "engine/compile/placement/device_state.h"
#include "engine/compile/placement/placement.h"
#include "engine/compile/program.h"
#include "engine/runtime/input_checker.h"
#include "engine/runtime/output_targets.h"
#include "engine/runtime/workspace.h"

namespace ge::engine {
namespace {

absl::StatusOr<GeTensor> DeepCopy(const GeTensor& tensor) {
  const Buffer& data = tensor.GetData();
  if (data.GetDevice().kind != Device::kHost) return tensor.Clone();
  // Unlike Clone(), this counts against the memory limit.
  GE_ASSIGN_OR_RETURN(const auto copy, AllocateAligned(data.size()));
  std::copy_n(data.data(), data.size(), copy.get());
  return GeTensor::FromBuffer(tensor.GetTensorDesc(),
                              Buffer::Share(copy.get(), data.size(), copy));
}

absl::StatusOr<ir::Datum> DeepCopy(const ir::Datum& datum) {
  if (datum.is_tensor()) return DeepCopy(datum.tensor());
  if (!datum.has_value()) return datum;
  ir::Sequence copy = datum.sequence();
  for (GeTensor& tensor : copy.tensors) {
    GE_ASSIGN_OR_RETURN(tensor, DeepCopy(tensor));
  }
  return copy;
}

// Copies `source` over `target` if it has the same type and shape.
bool CopyOver(const ir::Datum& source, ir::Datum& target) {
  if (!source.is_tensor() || !target.is_tensor() ||
      source.dtype() != target.dtype() || source.dims() != target.dims() ||
      source.dtype() == DT_STRING || source.count() == 0) {
    return false;
  }
  std::memmove(target.mutable_bytes(), source.bytes(),
               source.tensor().GetData().size());
  target.tensor().SetTensorDesc(source.tensor().GetTensorDesc());
  return true;
}

absl::Status CheckRunOptions(const RunOptions& options) {
  if (std::isnan(options.timeout_seconds)) {
    return InvalidArgument("expected a timeout in seconds, got NaN");
  }
  if (options.memory_limit >= 0) return absl::OkStatus();
  return InvalidArgument(
      "expected a memory limit in bytes, or 0 for none, got ",
      options.memory_limit);
}

}  // namespace

struct Session::State {
  explicit State(const Model& model)
      : devices(model.placement().uses_accelerators()
                    ? std::make_unique<DeviceState>(model)
                    : nullptr),
        checker(model.graph(), /*allows_device_memory=*/devices != nullptr) {}

  absl::StatusOr<const Plan*> PlanFor(const Model& model,
                                      const ir::Types& types) {
    ir::Data placeholders;
    for (const ir::ValueType& type : types) {
      const GeTensorDesc desc = ToDesc(type);
      GE_RETURN_IF_ERROR(type.dtype == DT_STRING
                             ? CountElements(desc.dims()).status()
                             : CountBytes(type.dtype, desc.dims()).status());
      placeholders.emplace_back(GeTensor(desc));
    }
    GE_RETURN_IF_ERROR(checker.CheckTypes(placeholders));
    return model.program().PlanFor(placeholders, program);
  }

  std::unique_ptr<DeviceState> devices;
  InputChecker checker;
  // These two are empty between runs, and are kept for their capacity.
  ir::Data inputs;
  ir::Data earlier_outputs;
  OutputTargets targets;
  ProgramState program;
  Workspace workspace;
  std::map<const Model*, Session> variants;
};

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)), state_(std::make_unique<State>(*model_)) {}

Session::~Session() = default;

absl::StatusOr<ir::Data> Session::Run(ir::Arguments inputs,
                                      const RunOptions& options,
                                      const StepObserver& observer) {
  ir::Data outputs;
  GE_RETURN_IF_ERROR(RunInto(inputs, options, outputs, observer));
  return outputs;
}

absl::Status Session::RunInto(ir::Arguments inputs, const RunOptions& options,
                              ir::Data& outputs, const StepObserver& observer) {
  GE_RETURN_IF_ERROR(CheckRunOptions(options));
  const auto run = [&] {
    return RunFittingModel(inputs, options, outputs, observer);
  };
  if (options.targets.empty()) return run();
  return state_->targets.Run(model_->graph(), inputs, options.targets, outputs,
                             run);
}

absl::Status Session::RunFittingModel(ir::Arguments inputs,
                                      const RunOptions& options,
                                      ir::Data& outputs,
                                      const StepObserver& observer) {
  const auto run_on = [&](const std::shared_ptr<const Model>& variant) {
    return state_->variants.try_emplace(variant.get(), variant)
        .first->second.RunFittingModel(inputs, options, outputs, observer);
  };
  GE_ASSIGN_OR_RETURN(const auto variant, model_->VariantFor(inputs));
  absl::Status status = variant
                            ? run_on(variant)
                            : RunOwnModel(inputs, options, outputs, observer);
  if (!absl::IsInvalidArgument(status)) return status;
  const auto lenient = model_->VariantAfterFailure(inputs);
  return lenient.ok() && *lenient ? run_on(*lenient) : status;
}

absl::Status Session::RunOwnModel(ir::Arguments inputs,
                                  const RunOptions& options, ir::Data& outputs,
                                  const StepObserver& observer) {
  const Interruption interruption(options.timeout_seconds, options.cancelled);
  const MemoryLimit limit(options.memory_limit, "the run");
  GE_RETURN_IF_ERROR(Interruption::Check());
  if (state_->devices) {
    const auto run = [&](ir::Arguments placed) -> absl::StatusOr<ir::Data> {
      ir::Data results;
      GE_RETURN_IF_ERROR(RunProgram(placed, observer, results));
      return results;
    };
    GE_ASSIGN_OR_RETURN(outputs,
                        state_->devices->RunModel(inputs, options, run));
    return absl::OkStatus();
  }
  if (options.outputs_on_device) {
    return absl::FailedPreconditionError(
        "outputs cannot stay on a device: the model is compiled for the CPU");
  }
  return RunProgram(inputs, observer, outputs);
}

absl::Status Session::RunProgram(ir::Arguments inputs,
                                 const StepObserver& observer,
                                 ir::Data& outputs) {
  const absl::Cleanup release = [this] {
    state_->inputs.clear();
    state_->earlier_outputs.clear();
    state_->workspace.EndRun();
  };
  GE_RETURN_IF_ERROR(state_->checker.Accept(inputs, state_->inputs));
  const Program& program = model_->program();
  // The program writes over only those earlier outputs that it computes.
  ir::Data& earlier = state_->earlier_outputs;
  const size_t count = program.graph().outputs().size();
  for (size_t i = 0; i < count; ++i) {
    if (program.OutputIsFresh(i)) continue;
    earlier.resize(count);
    if (i < outputs.size()) earlier[i] = outputs[i];
  }
  GE_RETURN_IF_ERROR(program.Run(
      state_->inputs,
      {model_->pool(), state_->workspace, observer, state_->devices.get()},
      state_->program, outputs));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (program.OutputIsFresh(i)) continue;
    if (CopyOver(outputs[i], earlier[i])) {
      outputs[i] = earlier[i];
    } else {
      GE_ASSIGN_OR_RETURN(outputs[i], DeepCopy(outputs[i]));
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<int64_t> Session::ArenaBytes(const ir::Types& inputs) {
  GE_ASSIGN_OR_RETURN(const Plan* plan, state_->PlanFor(*model_, inputs));
  return plan != nullptr ? plan->arena_bytes() : 0;
}

absl::StatusOr<int64_t> Session::PeakLiveBytes(const ir::Types& inputs) {
  GE_ASSIGN_OR_RETURN(const Plan* plan, state_->PlanFor(*model_, inputs));
  return plan != nullptr ? plan->peak_live_bytes() : 0;
}

void Session::Trim() {
  state_ = std::make_unique<State>(*model_);
  ReturnFreedMemory();
}

}  // namespace ge::engine
