#include "engine/state/stateful_session.h"

#include <algorithm>
#include <functional>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "base/checked_math.h"
#include "engine/state/state_tensors.h"

namespace ge::engine {
namespace {

using Kind = StateSlot::Kind;

constexpr int64_t kDefaultCapacity = 4096;
// A device's memory is taken when it is allocated, so its caches start with at
// most so many rows, and double when they are full. Each size is planned anew.
constexpr int64_t kFirstDeviceRows = 4096;
// With a multiple of this, each sequence's rows start at an aligned address.
constexpr int64_t kDeviceRowMultiple = 8;

absl::StatusOr<int64_t> CapacityOf(const Model& model, int64_t asked) {
  if (asked < 0 || asked > INT32_MAX) {
    return InvalidArgument("expected a capacity of 1 to ", INT32_MAX,
                           " tokens, got ", asked);
  }
  if (asked > 0) return asked;
  const auto stated = model.metadata().find("context_length");
  int32_t length = 0;
  return stated != model.metadata().end() &&
                 absl::SimpleAtoi(stated->second, &length) && length > 0
             ? length
             : kDefaultCapacity;
}

const CacheShape& CacheOf(const InPlaceModel& model, size_t slot) {
  return model.caches[model.cache_of_slot[slot]];
}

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

StatefulSession::StatefulSession(std::shared_ptr<const Setup> setup)
    : setup_(std::move(setup)),
      device_(DeviceMemory::Of(*setup_->model)),
      plain_(setup_->model),
      tensors_(setup_->layout.slots.size()) {
  if (setup_->in_place) in_place_.emplace(setup_->in_place->model);
  if (ChoosesTokens()) token_choice_.vocabulary = setup_->in_place->vocabulary;
}

absl::StatusOr<std::unique_ptr<StatefulSession>> StatefulSession::Create(
    std::shared_ptr<const Model> model, const StateOptions& options) {
  const DataType type = options.cache_type;
  if (type != DT_UNDEFINED && type != DT_FLOAT && type != DT_FLOAT16) {
    return InvalidArgument("a cache may be float32 or float16, got ", type);
  }
  auto setup = std::make_shared<Setup>();
  GE_ASSIGN_OR_RETURN(setup->layout,
                      StateLayout::Of(model->signature(), options.pairs));
  GE_ASSIGN_OR_RETURN(setup->capacity, CapacityOf(*model, options.capacity));
  for (const StateSlot& slot : setup->layout.slots) {
    const ir::Dim rows = slot.type.dim(slot.axis);
    if (slot.kind != Kind::kBuffer || !rows.is_constant()) continue;
    setup->capacity = std::min(setup->capacity, rows.value());
  }
  setup->last_logits_only = options.last_logits_only;
  setup->in_place =
      MakeInPlace(*model, setup->layout,
                  {type, options.last_logits_only, options.chooses_tokens});
  for (size_t i = 0; i < setup->layout.slots.size(); ++i) {
    const StateSlot& slot = setup->layout.slots[i];
    // A cache of another type is converted on the host.
    if (slot.kind != Kind::kCache || !setup->in_place ||
        slot.type.dtype == CacheOf(*setup->in_place, i).dtype) {
      setup->kept_by_plain.push_back(slot.output);
    }
  }
  setup->kept_by_in_place = setup->kept_by_plain;
  if (setup->in_place && setup->in_place->logits) {
    setup->kept_by_in_place.push_back(*setup->in_place->logits);
  }
  setup->model = std::move(model);
  return std::unique_ptr<StatefulSession>(new StatefulSession(setup));
}

absl::StatusOr<std::unique_ptr<StatefulSession>> StatefulSession::Copy() const {
  std::unique_ptr<StatefulSession> copy(new StatefulSession(setup_));
  GE_RETURN_IF_ERROR(copy->Reserve(
      std::ssize(lengths_), lengths_.empty() ? 0 : std::ranges::max(lengths_)));
  for (int64_t i = 0; i < std::ssize(lengths_); ++i) {
    GE_RETURN_IF_ERROR(copy->caches_.CopySequence(caches_, i, i, lengths_[i]));
  }
  for (size_t i = 0; i < tensors_.size(); ++i) {
    if (!tensors_[i].has_value()) continue;
    GE_ASSIGN_OR_RETURN(copy->tensors_[i], copy->CopyOf(tensors_[i]));
  }
  copy->lengths_ = lengths_;
  copy->has_run_ = has_run_;
  copy->step_inputs_.CopyMask(step_inputs_);
  return copy;
}

const std::vector<StatePair>& StatefulSession::pairs() const {
  return setup_->layout.pairs;
}

int64_t StatefulSession::capacity() const { return setup_->capacity; }

int64_t StatefulSession::length(int64_t sequence) const {
  return sequence < std::ssize(lengths_) ? lengths_[sequence] : 0;
}

bool StatefulSession::IsInPlace(const StateSlot& slot) const {
  return in_place_ && slot.kind == Kind::kCache;
}

bool StatefulSession::CanRewind() const {
  const auto& slots = setup_->layout.slots;
  for (size_t i = 0; i < slots.size(); ++i) {
    // A sliding cache that is a plain tensor may have dropped rows.
    const bool has_slid = slots[i].kind == Kind::kCache &&
                          tensors_[i].has_value() &&
                          tensors_[i].dims()[slots[i].axis] != length();
    if (has_slid || slots[i].kind == Kind::kFixed ||
        slots[i].kind == Kind::kBuffer)
      return false;
  }
  return true;
}

bool StatefulSession::TakesOneTokenAtATime() const {
  return setup_->layout.use_cache_branch.has_value();
}

bool StatefulSession::CanBatchUnequalLengths() const {
  return in_place_ && setup_->in_place->takes_unequal_lengths;
}

absl::StatusOr<ir::Datum> StatefulSession::OnHost(
    const ir::Datum& datum) const {
  if (!IsOnDevice(datum)) return datum;
  return device_->Download(datum.tensor());
}

absl::StatusOr<GeTensor> StatefulSession::CopyOf(const ir::Datum& state) const {
  if (!IsOnDevice(state)) return state.tensor().Clone();
  return device_->Download(state.tensor());
}

absl::Status StatefulSession::Reserve(int64_t sequences, int64_t length) {
  if (!in_place_ ||
      (sequences <= caches_.sequences() && length <= caches_.rows())) {
    return absl::OkStatus();
  }
  int64_t rows = capacity();
  if (device_) {
    int64_t enough = std::max(caches_.rows(), kFirstDeviceRows);
    while (enough < length) enough *= 2;
    rows = RoundUp(std::min(rows, enough), kDeviceRowMultiple);
  }
  GE_ASSIGN_OR_RETURN(Caches larger,
                      Caches::Create(setup_->in_place->caches,
                                     std::max(sequences, caches_.sequences()),
                                     rows, device_.get()));
  for (int64_t i = 0; i < std::ssize(lengths_); ++i) {
    GE_RETURN_IF_ERROR(larger.CopySequence(caches_, i, i, lengths_[i]));
  }
  caches_ = std::move(larger);
  return absl::OkStatus();
}

absl::Status StatefulSession::SetSequenceCount(int64_t count) {
  GE_RETURN_IF_ERROR(Reserve(count, /*length=*/0));
  lengths_.resize(count);
  return absl::OkStatus();
}

absl::Status StatefulSession::CopySequence(int64_t from, int64_t to) {
  if (from == to) return absl::OkStatus();
  lengths_[to] = 0;
  GE_RETURN_IF_ERROR(caches_.CopySequence(caches_, from, to, lengths_[from]));
  lengths_[to] = lengths_[from];
  return absl::OkStatus();
}

void StatefulSession::Trim() {
  plain_results_.clear();
  in_place_results_.clear();
  plain_.Trim();
  if (in_place_) in_place_->Trim();
}

void StatefulSession::Reset() {
  lengths_.clear();
  has_run_ = false;
  std::ranges::fill(tensors_, ir::Datum());
  step_inputs_.Rewind(0);
}

absl::Status StatefulSession::RequireEqualLengths() const {
  if (std::ranges::count(lengths_, length()) == std::ssize(lengths_)) {
    return absl::OkStatus();
  }
  return absl::FailedPreconditionError("the sequences have unequal lengths");
}

absl::Status StatefulSession::RewindSequence(int64_t sequence, int64_t length) {
  const int64_t now = this->length(sequence);
  if (length < 0 || length > now) {
    return InvalidArgument("expected a length of 0 to ", now,
                           " to rewind to, got ", length);
  }
  if (length < now) lengths_[sequence] = length;
  return absl::OkStatus();
}

absl::Status StatefulSession::Rewind(int64_t length) {
  if (length == 0) {
    Reset();
    return absl::OkStatus();
  }
  GE_RETURN_IF_ERROR(RequireEqualLengths());
  if (length > 0 && length < this->length() && !CanRewind()) {
    return absl::FailedPreconditionError(
        "this model's state cannot go back; copy the session at the point to "
        "return to");
  }
  if (length < 0 || length >= this->length()) return RewindSequence(0, length);
  ir::Data shortened = tensors_;
  for (size_t i = 0; i < shortened.size(); ++i) {
    const StateSlot& slot = setup_->layout.slots[i];
    if (slot.kind != Kind::kCache || IsInPlace(slot)) continue;
    GE_ASSIGN_OR_RETURN(const ir::Datum whole, OnHost(tensors_[i]));
    GE_ASSIGN_OR_RETURN(shortened[i], FirstRows(whole, slot.axis, length));
  }
  tensors_ = std::move(shortened);
  std::ranges::fill(lengths_, length);
  step_inputs_.Rewind(length);
  return absl::OkStatus();
}

absl::StatusOr<GeTensor> StatefulSession::ReadCache(size_t index, int64_t rows,
                                                    bool may_stay) const {
  const CacheShape& shape = CacheOf(*setup_->in_place, index);
  const DataType dtype = setup_->layout.slots[index].type.dtype;
  const std::vector dims = {std::max<int64_t>(std::ssize(lengths_), 1),
                            shape.heads, rows, shape.width};
  GeTensor tensor;
  if (may_stay && device_ && dtype == shape.dtype) {
    GE_ASSIGN_OR_RETURN(const int64_t bytes, CountBytes(dtype, dims));
    GE_ASSIGN_OR_RETURN(Buffer memory, device_->Allocate(bytes));
    tensor = GeTensor::FromBuffer(GeTensorDesc(GeShape(dims), FORMAT_ND, dtype),
                                  std::move(memory));
  } else {
    GE_ASSIGN_OR_RETURN(tensor, AllocateTensor(dtype, dims));
  }
  if (rows > 0) {
    GE_RETURN_IF_ERROR(
        caches_.Read(setup_->in_place->cache_of_slot[index], tensor));
  }
  return tensor;
}

absl::StatusOr<ir::Data> StatefulSession::Read() const {
  GE_RETURN_IF_ERROR(RequireEqualLengths());
  const int64_t batch = std::max<int64_t>(std::ssize(lengths_), 1);
  ir::Data state(tensors_.size());
  for (size_t i = 0; i < state.size(); ++i) {
    const StateSlot& slot = setup_->layout.slots[i];
    GE_ASSIGN_OR_RETURN(
        state[i], IsInPlace(slot) ? ReadCache(i, length(), /*may_stay=*/false)
                  : tensors_[i].has_value()
                      ? CopyOf(tensors_[i])
                      : InitialState(setup_->model->signature(), slot, {},
                                     batch, capacity()));
  }
  return state;
}

absl::Status StatefulSession::Write(ir::Arguments state) {
  const auto& slots = setup_->layout.slots;
  if (state.size() != slots.size()) {
    return InvalidArgument("expected ", slots.size(), " tensors of state, got ",
                           state.size());
  }
  std::optional<std::pair<int64_t, int64_t>> extents;  // Batch and length.
  ir::Data tensors(slots.size());
  if (setup_->layout.Has(Kind::kBuffer)) {
    return absl::FailedPreconditionError(
        "a cache that TensorScatter writes does not tell its length; copy the "
        "session instead");
  }
  for (size_t i = 0; i < slots.size(); ++i) {
    GE_RETURN_IF_ERROR(CheckState(slots[i], state[i], pairs()[i].input));
    GE_RETURN_IF_ERROR(CheckReadable(state[i].tensor()));
    if (!IsInPlace(slots[i])) tensors[i] = state[i].tensor().Clone();
    if (slots[i].kind != Kind::kCache) continue;
    const std::pair own(state[i].dims()[0], state[i].dims()[slots[i].axis]);
    if (own != extents.value_or(own) || own.first < 1 ||
        own.second > capacity()) {
      return InvalidArgument(
          "state ", Quoted(pairs()[i].input),
          ": all caches must have the same batch and the same length, of at "
          "most ",
          capacity(), ", got ", ExactType(state[i]));
    }
    extents = own;
  }
  const auto [batch, length] = extents.value_or(std::pair(0, 0));
  GE_RETURN_IF_ERROR(Reserve(batch, length));
  lengths_.assign(in_place_ ? batch : 1, length);
  for (size_t i = 0; i < slots.size(); ++i) {
    if (!IsInPlace(slots[i])) continue;
    GE_RETURN_IF_ERROR(
        caches_.Write(setup_->in_place->cache_of_slot[i], state[i].tensor()));
  }
  tensors_ = std::move(tensors);
  has_run_ = length > 0;
  step_inputs_.Assign(length);
  return absl::OkStatus();
}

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
