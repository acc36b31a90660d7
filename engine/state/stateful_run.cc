// One run of a StatefulSession: feeding the state in, and taking it back.

#include <algorithm>
#include <optional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "engine/state/state_tensors.h"
#include "engine/state/stateful_session.h"

namespace ge::engine {
namespace {

using Kind = StateSlot::Kind;

// The options of a run that leaves these outputs on the device. It must be
// complete before its state counts, or is read.
RunOptions KeepingOutputs(const RunOptions& options,
                          std::span<const size_t> outputs) {
  RunOptions keeping = options;
  keeping.kept_outputs = outputs;
  keeping.waits = true;
  return keeping;
}

}  // namespace

absl::Status StatefulSession::CheckInputs(ir::Arguments inputs) const {
  const ir::Graph& graph = setup_->model->signature();
  const StateLayout& layout = setup_->layout;
  if (inputs.size() != graph.inputs().size()) {
    return InvalidArgument("the model takes ", graph.inputs().size(),
                           " inputs, got ", inputs.size());
  }
  for (size_t i = 0; i < layout.slots.size(); ++i) {
    if (!inputs[layout.slots[i].input].has_value()) continue;
    return InvalidArgument("input ", Quoted(pairs()[i].input),
                           " is state, which the session supplies");
  }
  if (!layout.tokens) return absl::OkStatus();
  const ir::Datum& tokens = inputs[*layout.tokens];
  if (tokens.is_tensor() && tokens.rank() >= 2 && tokens.count() > 0) {
    return absl::OkStatus();
  }
  const ir::Value& input = *graph.inputs()[*layout.tokens].value;
  return InvalidArgument(
      "input ", Quoted(input.name), ": expected ", input.type,
      " with at least one token, got ",
      tokens.has_value() ? ToString(ExactType(tokens)) : "nothing");
}

absl::Status StatefulSession::CheckStep(const Step& step) const {
  if (step.first < 0 || step.first + step.batch > std::ssize(lengths_)) {
    return InvalidArgument("the state has ", lengths_.size(),
                           " sequences, got a batch of ", step.batch);
  }
  if (has_run_ && step.tokens > 1 && setup_->layout.use_cache_branch) {
    return InvalidArgument(
        "a model with use_cache_branch takes one token in each run after the "
        "first, got ",
        step.tokens);
  }
  for (int64_t i = step.first; i < step.first + step.batch; ++i) {
    if (lengths_[i] + step.tokens <= capacity()) continue;
    return absl::OutOfRangeError(
        StrCat(lengths_[i], " cached tokens and ", step.tokens,
               " new ones exceed the capacity of ", capacity()));
  }
  return absl::OkStatus();
}

absl::Status StatefulSession::Run(ir::Arguments inputs,
                                  const RunOptions& options,
                                  ir::Data& outputs) {
  GE_RETURN_IF_ERROR(CheckInputs(inputs));
  const auto& tokens = setup_->layout.tokens;
  const int64_t batch = tokens ? inputs[*tokens].dims()[0] : 1;
  // Only a cache that is written in place is divided by sequence. For other
  // state, the model's own checks find a wrong batch.
  if (length() == 0 || !in_place_) {
    GE_RETURN_IF_ERROR(RequireEqualLengths());
    GE_RETURN_IF_ERROR(SetSequenceCount(batch));
    std::ranges::fill(lengths_, length());
  }
  if (batch != std::ssize(lengths_)) {
    return InvalidArgument("the state has ", lengths_.size(),
                           " sequences, got a batch of ", batch,
                           "; reset the session to change the batch");
  }
  return RunSequences(0, inputs, options, outputs);
}

absl::Status StatefulSession::RunSequences(int64_t first, ir::Arguments inputs,
                                           const RunOptions& options,
                                           ir::Data& outputs) {
  GE_RETURN_IF_ERROR(CheckInputs(inputs));
  const StateLayout& layout = setup_->layout;
  Step step = {first, 1, 0};
  if (layout.tokens) step.batch = inputs[*layout.tokens].dims()[0];
  if (layout.tokens && layout.CountsTokens()) {
    step.tokens = inputs[*layout.tokens].dims()[1];
  }
  GE_RETURN_IF_ERROR(CheckStep(step));
  const auto lengths = std::span(lengths_).subspan(first, step.batch);
  GE_RETURN_IF_ERROR(step_inputs_.Begin(layout, inputs, lengths, step.tokens));
  token_choice_.tokens = {};
  if (device_) {
    GE_RETURN_IF_ERROR(
        Reserve(std::ssize(lengths_), std::ranges::max(lengths) + step.tokens));
    // The run then gets the same blocks as the last, and can be replayed.
    outputs.clear();
    plain_results_.clear();
    in_place_results_.clear();
  }

  GE_ASSIGN_OR_RETURN(const auto variant, setup_->model->VariantFor(inputs));
  const bool is_in_place = in_place_ && !variant && !step_inputs_.is_padded() &&
                           (has_run_ || !layout.use_cache_branch);
  const absl::Cleanup release = [this] { inputs_.clear(); };
  inputs_.assign(inputs.begin(), inputs.end());
  GE_RETURN_IF_ERROR(
      step_inputs_.Supply(setup_->model->signature(), layout,
                          {.mask = !is_in_place || setup_->in_place->reads_mask,
                           .cache_branch = has_run_,
                           .last_logits_only = setup_->last_logits_only},
                          inputs_));
  GE_RETURN_IF_ERROR(FeedTensors(step));
  const absl::Status status =
      is_in_place ? RunInPlace(step, options) : RunPlain(step, options);
  // A model's table of positions may end before the capacity does.
  if (absl::IsInvalidArgument(status) && step.tokens > 0) {
    return WithContext(
        status, StrCat("at a length of ", lengths[0] + step.tokens, " tokens"));
  }
  GE_RETURN_IF_ERROR(status);

  TakeOutputs(is_in_place ? in_place_results_ : plain_results_, outputs);
  for (int64_t& length : lengths) length += step.tokens;
  step_inputs_.Commit();
  has_run_ = true;
  return absl::OkStatus();
}

absl::Status StatefulSession::FeedTensors(const Step& step) {
  const auto& slots = setup_->layout.slots;
  // Without tokens, the batch is that of the first input that has axes.
  const auto batched =
      std::ranges::find_if(inputs_, [](const ir::Datum& input) {
        return input.is_tensor() && input.rank() > 0;
      });
  const int64_t batch = setup_->layout.tokens || batched == inputs_.end()
                            ? step.batch
                            : batched->dims()[0];
  for (size_t i = 0; i < slots.size(); ++i) {
    if (IsInPlace(slots[i])) continue;
    ir::Datum& input = inputs_[slots[i].input];
    if (tensors_[i].has_value()) {
      input = tensors_[i];
    } else {
      GE_ASSIGN_OR_RETURN(
          input, InitialState(setup_->model->signature(), slots[i], inputs_,
                              batch, capacity()));
    }
  }
  return absl::OkStatus();
}

absl::Status StatefulSession::RunInPlace(const Step& step,
                                         const RunOptions& options) {
  const InPlaceModel& model = *setup_->in_place;
  const StateLayout& layout = setup_->layout;
  const ir::Data& views = caches_.Views(step.first, step.batch);
  for (size_t i = 0; i < layout.slots.size(); ++i) {
    if (!IsInPlace(layout.slots[i])) continue;
    inputs_[layout.slots[i].input] = views[model.cache_of_slot[i]];
  }
  GE_ASSIGN_OR_RETURN(inputs_.emplace_back(), step_inputs_.Starts());
  GE_ASSIGN_OR_RETURN(inputs_.emplace_back(), step_inputs_.Start());
  // A prompt is planned anyway, and its padded mask would be large.
  const int64_t past =
      model.pads && step.tokens == 1 ? caches_.rows() - 1 : length(step.first);
  GE_ASSIGN_OR_RETURN(inputs_.emplace_back(),
                      step_inputs_.Ruler(model.reads_ruler ? past : 0));
  if (!device_) return in_place_->RunInto(inputs_, options, in_place_results_);
  if (ChoosesTokens())
    inputs_.insert(inputs_.end(), {token_choice_.rules, token_choice_.marks});
  GE_RETURN_IF_ERROR(in_place_->RunInto(
      inputs_, KeepingOutputs(options, setup_->kept_by_in_place),
      in_place_results_));
  if (ChoosesTokens()) {
    token_choice_.tokens = in_place_results_.back();
    in_place_results_.pop_back();
  }
  return absl::OkStatus();
}

absl::Status StatefulSession::RunPlain(const Step& step,
                                       const RunOptions& options) {
  const auto& slots = setup_->layout.slots;
  GE_RETURN_IF_ERROR(RequireEqualLengths());
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!IsInPlace(slots[i])) continue;
    // With room for the run's tokens, a sliding cache drops no rows.
    GE_ASSIGN_OR_RETURN(
        inputs_[slots[i].input],
        ReadCache(i, length() + (slots[i].slides ? step.tokens : 0),
                  /*may_stay=*/true));
  }
  GE_RETURN_IF_ERROR(
      device_ ? plain_.RunInto(inputs_,
                               KeepingOutputs(options, setup_->kept_by_plain),
                               plain_results_)
              : plain_.RunInto(inputs_, options, plain_results_));

  std::optional<int64_t> counted;  // The length, where no tokens tell it.
  for (size_t i = 0; i < slots.size(); ++i) {
    const ir::Datum& next = plain_results_[slots[i].output];
    if (slots[i].kind == Kind::kOnce && has_run_) continue;
    GE_RETURN_IF_ERROR(CheckState(slots[i], next, pairs()[i].output));
    if (slots[i].kind != Kind::kCache) continue;
    const int64_t rows = next.dims()[slots[i].axis];
    if (!setup_->layout.tokens) counted = rows;
    if (rows == 0 && step.tokens > 0) {
      return InvalidArgument("state ", Quoted(pairs()[i].output),
                             ": expected a cache that grows, got ",
                             ExactType(next));
    }
    if (rows > capacity()) {
      return absl::OutOfRangeError(StrCat(
          "a cache of ", rows, " rows exceeds the capacity of ", capacity()));
    }
    if (in_place_ &&
        (next.dims()[0] != step.batch || rows != length() + step.tokens)) {
      return InvalidArgument("state ", Quoted(pairs()[i].output), ": expected ",
                             length() + step.tokens, " rows for each of ",
                             step.batch, " sequences, got ", ExactType(next));
    }
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!IsInPlace(slots[i])) continue;
    ir::Datum& next = plain_results_[slots[i].output];
    GE_RETURN_IF_ERROR(
        caches_.Write(setup_->in_place->cache_of_slot[i], next.tensor()));
    next = {};
  }
  if (counted) std::ranges::fill(lengths_, *counted);
  return absl::OkStatus();
}

void StatefulSession::TakeOutputs(ir::Data& results, ir::Data& outputs) {
  const auto& slots = setup_->layout.slots;
  outputs.assign(results.begin(), results.end());
  for (size_t i = 0; i < slots.size(); ++i) {
    outputs[slots[i].output] = {};
    if (IsInPlace(slots[i]) || (slots[i].kind == Kind::kOnce && has_run_)) {
      continue;
    }
    // The old state's memory receives the next run's.
    std::swap(tensors_[i], results[slots[i].output]);
  }
}

}  // namespace ge::engine
