#include "engine/compile/session.h"

#include <map>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "adapters/tensor/tensor_adapter.h"
#include "api/core/inputs.h"
#include "api/core/session_state.h"
#include "api/cpp/border.h"
#include "api/cpp/model.h"
#include "gearshift/gearshift.h"

namespace ge {
namespace {

absl::Status MovedFrom() {
  return absl::FailedPreconditionError("the session was moved from");
}

// Leaves out what has no value.
template <typename NameOf>
absl::StatusOr<NamedTensors> NameTensors(const ir::Data& data, const char* kind,
                                         const NameOf& name_of) {
  NamedTensors named;
  for (size_t i = 0; i < data.size(); ++i) {
    if (data[i].is_sequence()) {
      return Unimplemented(kind, " ", Quoted(name_of(i)),
                           " is a sequence; C and C++ take only tensors");
    }
    if (!data[i].has_value()) continue;
    named.emplace(name_of(i), TensorAdapter::AsTensor(data[i].tensor()));
  }
  return named;
}

}  // namespace

using api::AtBorder;

struct Session::Impl {
  Impl(std::shared_ptr<const Model::Impl> source, api::SessionState start)
      : model(std::move(source)),
        stateless(model->compiled.model()),
        state(std::move(start)) {
    for (const engine::StatePair& pair : state.pairs()) {
      pairs.push_back({pair.input, pair.output});
    }
  }

  std::shared_ptr<const Model::Impl> model;
  engine::Session stateless;
  api::SessionState state;
  std::vector<StatePair> pairs;
};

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
  return AtBorder([&]() -> absl::StatusOr<NamedTensors> {
    if (!impl_) return MovedFrom();
    const api::Compiled& compiled = impl_->model->compiled;
    GE_ASSIGN_OR_RETURN(const ir::Data ordered, impl_->model->Order(inputs));
    GE_ASSIGN_OR_RETURN(const bool uses_state,
                        impl_->state.IsNeededBy(ordered));
    const engine::RunOptions settings = api::ToEngine(options);
    GE_ASSIGN_OR_RETURN(
        const ir::Data outputs,
        uses_state ? impl_->state.Run(ordered, settings)
                   : compiled.Run(impl_->stateless, ordered, settings));
    return NameTensors(outputs, "output", [&](size_t i) {
      return compiled.graph().outputs()[i].name;
    });
  });
}

Result<int64_t> Session::ArenaBytes(
    const std::map<std::string, Shape>& shapes) {
  return AtBorder([&]() -> absl::StatusOr<int64_t> {
    if (!impl_) return MovedFrom();
    GE_RETURN_IF_ERROR(impl_->model->compiled.RequireWhole("the arena's size"));
    api::InputShapes dims;
    for (const auto& [name, shape] : shapes) dims[name] = shape.dims();
    return api::ArenaBytes(impl_->stateless, dims);
  });
}

Status Session::Trim() {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    impl_->state.Trim();
    impl_->stateless.Trim();
    return absl::OkStatus();
  });
}

const std::vector<StatePair>& Session::state_pairs() const {
  static const std::vector<StatePair> kNone;
  return impl_ ? impl_->pairs : kNone;
}

int64_t Session::length() const { return impl_ ? impl_->state.length() : 0; }

Status Session::Reset() {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    impl_->state.Reset();
    return absl::OkStatus();
  });
}

Status Session::Rewind(int64_t length) {
  return AtBorder(
      [&] { return impl_ ? impl_->state.Rewind(length) : MovedFrom(); });
}

Result<Session> Session::Copy() const {
  return AtBorder([&]() -> absl::StatusOr<Session> {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(api::SessionState state, impl_->state.Copy());
    return Session(std::make_unique<Impl>(impl_->model, std::move(state)));
  });
}

Result<NamedTensors> Session::ReadState() {
  return AtBorder([&]() -> absl::StatusOr<NamedTensors> {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(const ir::Data state, impl_->state.Read());
    return NameTensors(state, "state",
                       [&](size_t i) { return impl_->state.pairs()[i].input; });
  });
}

Status Session::WriteState(const NamedTensors& state) {
  return AtBorder([&] {
    if (!impl_) return MovedFrom();
    GE_ASSIGN_OR_RETURN(const ir::Data ordered, impl_->model->Order(state));
    return impl_->state.Write(ordered);
  });
}

}  // namespace ge
