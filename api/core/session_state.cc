#include "api/core/session_state.h"

#include <algorithm>
#include <string>
#include <utility>

#include "api/core/inputs.h"

namespace ge::api {

ir::Datum OwnCopyOf(const ir::Datum& lent) {
  if (lent.is_tensor()) return lent.tensor().Clone();
  if (!lent.has_value()) return lent;
  ir::Sequence copy = lent.sequence();
  for (GeTensor& tensor : copy.tensors) tensor = tensor.Clone();
  return copy;
}

absl::Status CheckStateOptions(const Compiled& model,
                               const engine::StateOptions& options) {
  GE_RETURN_IF_ERROR(model.RequireWhole("state in a session"));
  if (options.capacity < 0) {
    return InvalidArgument(
        "expected a capacity in tokens, or 0 for the model's own, got ",
        options.capacity);
  }
  const DataType type = options.cache_type;
  if (type == DT_UNDEFINED || type == DT_FLOAT16 || type == DT_FLOAT) {
    return absl::OkStatus();
  }
  return InvalidArgument("expected float16 or float32 for the cache, got ",
                         type);
}

absl::StatusOr<SessionState> SessionState::Create(
    Compiled model, engine::StateOptions options) {
  const bool is_asked_for = !options.pairs.empty() || options.capacity != 0 ||
                            options.cache_type != DT_UNDEFINED;
  SessionState state(std::move(model), std::move(options));
  if (is_asked_for) {
    GE_RETURN_IF_ERROR(state.Open());
  } else if (state.model_.RequireWhole("").ok()) {
    GE_RETURN_IF_ERROR(
        state.SetPairs(engine::UsualStatePairs(state.model_.graph())));
  }
  return state;
}

absl::StatusOr<SessionState> SessionState::Copy() const {
  SessionState copy(model_, options_);
  GE_RETURN_IF_ERROR(copy.SetPairs(pairs_));
  if (session_) {
    GE_ASSIGN_OR_RETURN(copy.session_, session_->Copy());
  }
  return copy;
}

void SessionState::Trim() {
  if (session_) session_->Trim();
}

absl::Status SessionState::SetPairs(std::vector<engine::StatePair> pairs) {
  std::vector<size_t> positions;
  for (const engine::StatePair& pair : pairs) {
    GE_ASSIGN_OR_RETURN(positions.emplace_back(),
                        FindInput(model_.graph(), pair.input));
  }
  pairs_ = std::move(pairs);
  positions_ = std::move(positions);
  return absl::OkStatus();
}

absl::Status SessionState::Open() {
  if (session_) return absl::OkStatus();
  GE_RETURN_IF_ERROR(CheckStateOptions(model_, options_));
  GE_ASSIGN_OR_RETURN(
      auto session, engine::StatefulSession::Create(model_.model(), options_));
  GE_RETURN_IF_ERROR(SetPairs(session->pairs()));
  session_ = std::move(session);
  return absl::OkStatus();
}

absl::StatusOr<bool> SessionState::IsNeededBy(ir::Arguments inputs) const {
  const ir::Value* fed = nullptr;
  const ir::Value* missing = nullptr;
  for (const size_t position : positions_) {
    const ir::Input& input = model_.graph().inputs()[position];
    if (inputs[position].has_value()) {
      if (fed == nullptr) fed = input.value;
    } else if (missing == nullptr && IsRequired(input)) {
      missing = input.value;
    }
  }
  // Inputs that may all be left out are state only for a caller who asks.
  if (fed == nullptr) return session_ != nullptr || missing != nullptr;
  if (missing == nullptr) return false;
  return InvalidArgument("input ", Quoted(missing->name),
                         " is missing; expected all inputs that are state, or "
                         "none of them, got ",
                         Quoted(fed->name));
}

absl::Status SessionState::RefuseTargetsForState(ir::Arguments targets) const {
  for (size_t i = 0; i < targets.size(); ++i) {
    const std::string& name = model_.graph().outputs()[i].name;
    if (targets[i].has_value() &&
        std::ranges::count(pairs_, name, &engine::StatePair::output) > 0) {
      return InvalidArgument("output ", Quoted(name),
                             " is state, which stays in the session");
    }
  }
  return absl::OkStatus();
}

absl::StatusOr<ir::Arguments> SessionState::RunAndLend(
    ir::Arguments inputs, const engine::RunOptions& options) {
  if (options.outputs_on_device) {
    return Unimplemented(
        "outputs cannot stay on a device in a run that uses the session's "
        "state; feed the state as inputs");
  }
  GE_RETURN_IF_ERROR(Open());
  GE_RETURN_IF_ERROR(RefuseTargetsForState(options.targets));
  GE_RETURN_IF_ERROR(session_->Run(inputs, options, lent_));
  return ir::Arguments(lent_);
}

absl::StatusOr<ir::Data> SessionState::Run(ir::Arguments inputs,
                                           const engine::RunOptions& options) {
  GE_ASSIGN_OR_RETURN(const ir::Arguments lent, RunAndLend(inputs, options));
  ir::Data outputs;
  outputs.reserve(lent.size());
  for (const ir::Datum& output : lent) outputs.push_back(OwnCopyOf(output));
  return outputs;
}

void SessionState::Reset() {
  if (session_) session_->Reset();
}

absl::Status SessionState::Rewind(int64_t length) {
  GE_RETURN_IF_ERROR(Open());
  return session_->Rewind(length);
}

absl::StatusOr<ir::Data> SessionState::Read() {
  GE_RETURN_IF_ERROR(Open());
  return session_->Read();
}

absl::Status SessionState::Write(ir::Arguments inputs) {
  GE_RETURN_IF_ERROR(Open());
  for (size_t i = 0; i < inputs.size(); ++i) {
    const bool is_state = std::ranges::count(positions_, i) > 0;
    if (is_state == inputs[i].has_value()) continue;
    const std::string name = Quoted(model_.graph().inputs()[i].value->name);
    return is_state
               ? InvalidArgument("expected a tensor for all ", pairs_.size(),
                                 " inputs that are state, got none for ", name)
               : InvalidArgument(
                     "expected only inputs that are state, "
                     "such as ",
                     Quoted(pairs_[0].input), ", got ", name);
  }
  ir::Data state;
  for (const size_t position : positions_) state.push_back(inputs[position]);
  return session_->Write(state);
}

}  // namespace ge::api
