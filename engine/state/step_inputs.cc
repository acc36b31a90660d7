#include "engine/state/step_inputs.h"

#include <algorithm>
#include <array>
#include <optional>

#include "formats/cast.h"

namespace ge::engine {

absl::StatusOr<GeTensor> CounterInput::Fill(
    DataType dtype, std::span<const int64_t> dims,
    absl::FunctionRef<int64_t(int64_t)> value_of) {
  GE_RETURN_IF_ERROR(CheckCastable(DT_INT64, dtype));
  if (!tensor_.has_value() || !std::ranges::equal(tensor_.dims(), dims)) {
    GE_ASSIGN_OR_RETURN(tensor_,
                        AllocateTensor(dtype, {dims.begin(), dims.end()}));
  }
  values_.resize(tensor_.count());
  for (int64_t i = 0; i < std::ssize(values_); ++i) values_[i] = value_of(i);
  CastElements(DT_INT64, values_.data(), dtype, tensor_.mutable_bytes(),
               std::ssize(values_));
  return tensor_.tensor();
}

absl::Status StepInputs::ReadMask(const GeTensor& given) {
  const std::array<int64_t, 2> dims = {std::ssize(lengths_),
                                       lengths_[0] + tokens_};
  if (!std::ranges::equal(DimsOf(given), dims)) {
    return InvalidArgument("the attention mask must cover the ", lengths_[0],
                           " tokens of the state and the ", tokens_,
                           " new ones: expected the shape ", FormatList(dims),
                           ", got ", FormatList(DimsOf(given)));
  }
  GE_RETURN_IF_ERROR(CheckReadable(given));
  GE_ASSIGN_OR_RETURN(const GeTensor flags, CastTensor(given, DT_BOOL));
  const auto all = ElementsOf<uint8_t>(flags);
  if (std::ranges::count(all, 0) == 0) return absl::OkStatus();
  for (int64_t sample = 0; sample < dims[0]; ++sample) {
    const auto row = all.subspan(sample * dims[1], dims[1]);
    pending_.emplace_back(row.begin(), row.end());
  }
  return absl::OkStatus();
}

absl::Status StepInputs::Begin(const StateLayout& layout, ir::Arguments inputs,
                               std::span<const int64_t> lengths,
                               int64_t tokens) {
  lengths_ = lengths;
  tokens_ = tokens;
  pending_.clear();
  if (layout.attention_mask && inputs[*layout.attention_mask].is_tensor()) {
    return ReadMask(inputs[*layout.attention_mask].tensor());
  }
  if (needs_mask_) {
    return InvalidArgument(
        "the state was assigned after a padded run, so this run needs an "
        "attention mask");
  }
  if (!mask_.empty() && mask_.size() != lengths.size()) {
    return InvalidArgument("the state has ", mask_.size(),
                           " sequences, got a batch of ", lengths.size(),
                           "; reset the session to change the batch");
  }
  pending_ = mask_;
  for (auto& row : pending_) row.resize(row.size() + tokens, 1);
  return absl::OkStatus();
}

// Padding does not count, as in transformers.
int64_t StepInputs::PositionOf(int64_t sample, int64_t token) const {
  const int64_t place = lengths_[sample] + token;
  if (!is_padded()) return place;
  return std::count(pending_[sample].begin(), pending_[sample].begin() + place,
                    1);
}

absl::Status StepInputs::Supply(const ir::Graph& graph,
                                const StateLayout& layout, const Wishes& wishes,
                                ir::Data& inputs) {
  const auto supply = [&](std::optional<size_t> index, CounterInput& counter,
                          std::array<int64_t, 2> extents,
                          absl::FunctionRef<int64_t(int64_t)> value_of) {
    if (!index || inputs[*index].has_value()) return absl::OkStatus();
    const ir::ValueType& type = graph.inputs()[*index].value->type;
    const auto dims =
        std::span(extents).last(std::clamp<int64_t>(type.rank(), 0, 2));
    const auto filled = counter.Fill(type.dtype, dims, value_of);
    if (filled.ok()) inputs[*index] = *filled;
    return filled.status();
  };
  const int64_t batch = std::ssize(lengths_);
  const int64_t total = lengths_[0] + tokens_;
  if (wishes.mask) {
    GE_RETURN_IF_ERROR(supply(
        layout.attention_mask, attention_mask_, {batch, total}, [&](int64_t i) {
          return is_padded() ? pending_[i / total][i % total] : 1;
        }));
  }
  GE_RETURN_IF_ERROR(
      supply(layout.position_ids, position_ids_, {batch, tokens_},
             [&](int64_t i) { return PositionOf(i / tokens_, i % tokens_); }));
  GE_RETURN_IF_ERROR(supply(layout.cache_position, cache_position_,
                            {1, tokens_},
                            [&](int64_t i) { return lengths_[0] + i; }));
  GE_RETURN_IF_ERROR(
      supply(layout.num_logits_to_keep, num_logits_to_keep_, {1, 1},
             [&](int64_t) { return wishes.last_logits_only ? 1 : tokens_; }));
  return supply(layout.use_cache_branch, use_cache_branch_, {1, 1},
                [&](int64_t) { return wishes.cache_branch ? 1 : 0; });
}

void StepInputs::Assign(int64_t length) {
  needs_mask_ = length > 0 && (needs_mask_ || !mask_.empty());
  mask_.clear();
}

void StepInputs::Rewind(int64_t length) {
  needs_mask_ &= length > 0;
  for (auto& row : mask_) row.resize(length);
  const auto is_padded = [](const auto& row) {
    return std::ranges::count(row, 0) > 0;
  };
  if (std::ranges::none_of(mask_, is_padded)) mask_.clear();
}

absl::StatusOr<GeTensor> StepInputs::Starts() {
  const std::array<int64_t, 1> dims = {std::ssize(lengths_)};
  return starts_.Fill(DT_INT64, dims, [&](int64_t i) { return lengths_[i]; });
}

absl::StatusOr<GeTensor> StepInputs::Start() {
  return start_.Fill(DT_INT64, {}, [&](int64_t) { return lengths_[0]; });
}

absl::StatusOr<GeTensor> StepInputs::Ruler(int64_t length) {
  const std::array<int64_t, 2> dims = {length, 0};
  return ruler_.Fill(DT_INT64, dims, [](int64_t) { return 0; });
}

}  // namespace ge::engine
