#include "engine/generate/encoder.h"

#include <algorithm>
#include <optional>
#include <utility>

#include "engine/generate/ports.h"
#include "formats/cast.h"

namespace ge::engine {
namespace {

bool HoldTheSame(const ir::Datum& a, const ir::Datum& b) {
  if (!a.is_tensor() || !b.is_tensor()) return !a.has_value() && !b.has_value();
  return a.dtype() == b.dtype() && a.dims() == b.dims() &&
         std::ranges::equal(ElementsOf<uint8_t>(a.tensor()),
                            ElementsOf<uint8_t>(b.tensor()));
}

// Ones for the first two axes of `like`.
absl::StatusOr<GeTensor> FullMask(const ir::Datum& like, DataType type) {
  if (!like.is_tensor() || like.rank() < 2) {
    return InvalidArgument("expected a batch of sequences, got ",
                           ExactType(like));
  }
  GE_ASSIGN_OR_RETURN(
      GeTensor mask,
      AllocateTensor(DT_INT64, {like.dims()[0], like.dims()[1]}));
  std::ranges::fill(MutableElementsOf<int64_t>(mask), 1);
  return CastTensor(mask, type);
}

// Gather would count a negative id from the end of its table.
absl::Status RefuseNegativeIds(const ir::Datum& given) {
  if (!given.is_tensor() || !IsInteger(given.dtype())) return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(const GeTensor ids, CastTensor(given.tensor(), DT_INT64));
  for (const int64_t id : ElementsOf<int64_t>(ids)) {
    if (id < 0) return InvalidArgument("expected ids of 0 or more, got ", id);
  }
  return absl::OkStatus();
}

// A copy of one sample, as a batch of 1.
GeTensor SampleOf(const GeTensor& batch, int64_t index) {
  std::vector<int64_t> dims = DimsOf(batch);
  const size_t bytes = batch.GetData().size() / std::exchange(dims[0], 1);
  return {GeTensorDesc(GeShape(std::move(dims)), FORMAT_ND, TypeOf(batch)),
          batch.GetData().data() + (index * bytes), bytes};
}

}  // namespace

absl::StatusOr<std::vector<EncodingPtr>> Encoder::Run(
    ir::Arguments given, const RunOptions& options) {
  const ir::Graph& graph = session_.model().signature();
  if (given.size() != graph.inputs().size()) {
    return InvalidArgument("expected ", graph.inputs().size(), " inputs, got ",
                           given.size());
  }
  ir::Data inputs(given.begin(), given.end());
  const std::optional<size_t> ids = InputPort(graph, "input_ids");
  if (ids) GE_RETURN_IF_ERROR(RefuseNegativeIds(inputs[*ids]));
  ir::Datum mask;
  if (const auto port = InputPort(graph, "attention_mask")) {
    const size_t main = ids.value_or(*port == 0 ? inputs.size() - 1 : 0);
    if (!inputs[*port].has_value() && inputs[main].has_value()) {
      GE_ASSIGN_OR_RETURN(
          inputs[*port],
          FullMask(inputs[main], graph.inputs()[*port].value->type.dtype));
    }
    mask = inputs[*port];
  }
  GE_ASSIGN_OR_RETURN(const ir::Data outputs, session_.Run(inputs, options));

  const ir::Datum hidden = outputs.empty() ? ir::Datum() : outputs.front();
  GE_ASSIGN_OR_RETURN(const GeTensor ones, FullMask(hidden, DT_INT64));
  // An encoder that shortens its input has a mask that the decoder cannot use.
  if (!mask.is_tensor() || mask.dims() != DimsOf(ones)) mask = ones;
  std::vector<EncodingPtr> encodings;
  for (int64_t i = 0; i < hidden.dims()[0]; ++i) {
    encodings.push_back(std::make_shared<const Encoding>(
        Encoding{SampleOf(hidden.tensor(), i), SampleOf(mask.tensor(), i)}));
  }
  return encodings;
}

absl::StatusOr<std::vector<EncodingPtr>> Encoder::Encode(
    ir::Arguments inputs, size_t count, const RunOptions& options) {
  if (inputs.empty() && encodings_.empty()) {
    return InvalidArgument("expected inputs, got none");
  }
  for (const ir::Datum& input : inputs) {
    if (input.is_tensor()) GE_RETURN_IF_ERROR(CheckReadable(input.tensor()));
  }
  const bool are_new =
      !inputs.empty() && !std::ranges::equal(inputs, inputs_, HoldTheSame);
  std::vector<EncodingPtr> encodings = encodings_;
  if (are_new) {
    GE_ASSIGN_OR_RETURN(encodings, Run(inputs, options));
  }
  if (encodings.size() != 1 && encodings.size() != count) {
    return InvalidArgument(
        "expected a batch of 1, or of one sample for each of ", count,
        " prompts, got ", encodings.size());
  }
  if (are_new) {
    Reset();
    ir::Data copies;
    for (const ir::Datum& input : inputs) {
      copies.push_back(input.is_tensor() ? input.tensor().Clone() : input);
    }
    encodings_ = encodings;
    inputs_ = std::move(copies);
  }
  encodings.resize(count, EncodingPtr(encodings.front()));
  return encodings;
}

void Encoder::Reset() {
  inputs_.clear();
  encodings_.clear();
}

}  // namespace ge::engine
