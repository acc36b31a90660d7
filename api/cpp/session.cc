#include "engine/compile/session.h"

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/inputs.h"
#include "api/core/runner.h"
#include "api/core/session_state.h"
#include "api/core/tensors.h"
#include "api/cpp/border.h"
#include "api/cpp/model.h"
#include "gearshift/gearshift.h"

namespace ge {
namespace {

absl::Status MovedFrom() {
  return absl::FailedPreconditionError("the session was moved from");
}

// The outputs that have a value and no target.
absl::StatusOr<NamedTensors> TakeOthers(api::Runner::Call& call) {
  NamedTensors named;
  for (size_t i = 0; i < call.graph().outputs().size(); ++i) {
    if (call.HasTarget(i)) continue;
    GE_ASSIGN_OR_RETURN(const ir::Datum output, call.Take(i));
    if (!output.has_value()) continue;
    named.emplace(call.graph().outputs()[i].name,
                  TensorAdapter::AsTensor(output.tensor()));
  }
  return named;
}

}  // namespace

using api::AtBorder;

struct Session::Impl {
  Impl(std::shared_ptr<const Model::Impl> source, api::SessionState start)
      : model(std::move(source)),
        runner(model->compiled, model->input_formats, std::move(start)) {
    for (const engine::StatePair& pair : state().pairs()) {
      pairs.push_back({pair.input, pair.output});
    }
  }

  api::SessionState& state() { return runner.state(); }

  std::shared_ptr<const Model::Impl> model;
  api::Runner runner;
  std::vector<StatePair> pairs;
};

api::Runner& ModelAccess::RunnerOf(Session& session) {
  return session.impl_->runner;
}

Result<Session> Model::CreateSession() const {
  return CreateSession(SessionOptions());
}

Result<Session> Model::CreateSession(const SessionOptions& options) const {
  return AtBorder([&]() -> absl::StatusOr<Session> {
    engine::StateOptions settings = {.capacity = options.capacity,
                                     .cache_type = options.cache_dtype};
    for (const StatePair& pair : options.state) {
      settings.pairs.push_back({pair.input, pair.output});
    }
    GE_ASSIGN_OR_RETURN(
        api::SessionState state,
        api::SessionState::Create(impl_->compiled, std::move(settings)));
    return Session(std::make_unique<Session::Impl>(impl_, std::move(state)));
  });
}

Session::Session(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Session::Session(Session&& other) noexcept = default;
Session& Session::operator=(Session&& other) noexcept = default;
Session::~Session() = default;

Result<NamedTensors> Session::Run(const NamedTensors& inputs,
                                  const RunOptions& options) {
  return RunInto(inputs, {}, options);
}

Result<NamedTensors> Session::RunInto(const NamedTensors& inputs,
                                      const NamedTensors& targets,
                                      const RunOptions& options) {
  return AtBorder([&]() -> absl::StatusOr<NamedTensors> {
    if (!impl_) return MovedFrom();
    api::Runner::Call call(impl_->runner);
    for (const auto& [name, tensor] : inputs) {
      call.AddInput(name, TensorAdapter::AsGeTensor(tensor));
    }
    for (const auto& [name, tensor] : targets) {
      GE_ASSIGN_OR_RETURN(const size_t output,
                          api::FindOutput(call.graph(), name));
      GE_RETURN_IF_ERROR(
          call.AddTarget(output, TensorAdapter::AsGeTensor(tensor)));
    }
    GE_RETURN_IF_ERROR(call.Run(api::ToEngine(options)));
    return TakeOthers(call);
  });
}

Result<int64_t> Session::ArenaBytes(
    const std::map<std::string, Shape>& shapes) {
  return AtBorder([&]() -> absl::StatusOr<int64_t> {
    if (!impl_) return MovedFrom();
    GE_RETURN_IF_ERROR(impl_->model->compiled.RequireWhole("the arena's size"));
    api::InputShapes dims;
    for (const auto& [name, shape] : shapes) dims[name] = shape.dims();
    return api::ArenaBytes(impl_->runner.stateless(), dims);
  });
}

Status Session::Trim() {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    impl_->runner.Trim();
    return absl::OkStatus();
  });
}

const std::vector<StatePair>& Session::state_pairs() const {
  static const std::vector<StatePair> kNone;
  return impl_ ? impl_->pairs : kNone;
}

int64_t Session::length() const { return impl_ ? impl_->state().length() : 0; }

Status Session::Reset() {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    impl_->state().Reset();
    return absl::OkStatus();
  });
}

Status Session::Rewind(int64_t length) {
  return AtBorder(
      [&] { return impl_ ? impl_->state().Rewind(length) : MovedFrom(); });
}

Result<Session> Session::Copy() const {
  return AtBorder([&]() -> absl::StatusOr<Session> {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(api::SessionState state, impl_->state().Copy());
    return Session(std::make_unique<Impl>(impl_->model, std::move(state)));
  });
}

Result<NamedTensors> Session::ReadState() {
  return AtBorder([&]() -> absl::StatusOr<NamedTensors> {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(ir::Data state, impl_->state().Read());
    NamedTensors named;
    for (size_t i = 0; i < state.size(); ++i) {
      api::SetSizeFromData(state[i].tensor());
      named.emplace(impl_->state().pairs()[i].input,
                    TensorAdapter::AsTensor(state[i].tensor()));
    }
    return named;
  });
}

Status Session::WriteState(const NamedTensors& state) {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(const ir::Data ordered, impl_->model->Order(state));
    return impl_->state().Write(ordered);
  });
}

}  // namespace ge
