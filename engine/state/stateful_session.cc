#include "engine/state/stateful_session.h"

#include <algorithm>
#include <utility>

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

}  // namespace ge::engine
