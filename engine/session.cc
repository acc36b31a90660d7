#include "engine/session.h"

#include <memory>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/input_checker.h"
#include "engine/placement/device_state.h"
#include "engine/placement/placement.h"
#include "engine/program.h"
#include "engine/workspace.h"

namespace ge::engine {
namespace {

ir::Datum DeepCopy(const ir::Datum& datum) {
  if (datum.is_tensor()) return datum.tensor().Clone();
  if (!datum.has_value()) return datum;
  ir::Sequence copy = datum.sequence();
  for (GeTensor& tensor : copy.tensors) tensor = tensor.Clone();
  return copy;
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
    ir::Data outlines;
    for (const ir::ValueType& type : types) {
      const GeTensorDesc desc = ToDesc(type);
      GE_RETURN_IF_ERROR(CountBytes(type.dtype, desc.dims()).status());
      outlines.emplace_back(GeTensor(desc));
    }
    GE_RETURN_IF_ERROR(checker.CheckTypes(outlines));
    return model.program().PlanFor(outlines, program);
  }

  std::unique_ptr<DeviceState> devices;
  InputChecker checker;
  ir::Data inputs;  // Empty between runs; kept for its capacity.
  ProgramState program;
  Workspace workspace;
};

Session::Session(std::shared_ptr<const Model> model)
    : model_(std::move(model)), state_(std::make_unique<State>(*model_)) {}

Session::~Session() = default;

absl::StatusOr<ir::Data> Session::Run(ir::Arguments inputs,
                                      const RunOptions& options,
                                      const StepObserver& observer) {
  if (state_->devices) {
    return state_->devices->RunModel(
        inputs, options,
        [&](ir::Arguments placed) { return RunProgram(placed, observer); });
  }
  if (options.outputs_on_device) {
    return absl::FailedPreconditionError(
        "outputs cannot stay on a device: the model is compiled for the CPU");
  }
  return RunProgram(inputs, observer);
}

absl::StatusOr<ir::Data> Session::RunProgram(ir::Arguments inputs,
                                             const StepObserver& observer) {
  const absl::Cleanup release = [this] { state_->inputs.clear(); };
  GE_RETURN_IF_ERROR(state_->checker.Accept(inputs, state_->inputs));
  const Program& program = model_->program();
  GE_ASSIGN_OR_RETURN(ir::Data outputs,
                      program.Run(state_->inputs,
                                  {model_->pool(), state_->workspace, observer,
                                   state_->devices.get()},
                                  state_->program));
  for (size_t i = 0; i < outputs.size(); ++i) {
    if (!program.OutputIsFresh(i)) outputs[i] = DeepCopy(outputs[i]);
  }
  return outputs;
}

absl::StatusOr<int64_t> Session::ArenaBytes(const ir::Types& inputs) {
  GE_ASSIGN_OR_RETURN(const Plan* plan, state_->PlanFor(*model_, inputs));
  return plan != nullptr ? plan->arena_bytes() : 0;
}

absl::StatusOr<int64_t> Session::PeakLiveBytes(const ir::Types& inputs) {
  GE_ASSIGN_OR_RETURN(const Plan* plan, state_->PlanFor(*model_, inputs));
  return plan != nullptr ? plan->peak_live_bytes() : 0;
}

void Session::Trim() { state_ = std::make_unique<State>(*model_); }

}  // namespace ge::engine
