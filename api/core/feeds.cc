#include "api/core/feeds.h"

#include <optional>

#include "api/core/inputs.h"
#include "graph/host_tensor.h"

namespace ge::api {

absl::StatusOr<ir::Arguments> Feeds::Order() {
  ordered_.resize(graph_.inputs().size());
  views_.resize(graph_.inputs().size());
  for (const Feed& feed : given_) GE_RETURN_IF_ERROR(Place(feed));
  return ir::Arguments(ordered_);
}

void Feeds::Clear() {
  given_.clear();
  ordered_.clear();
  for (ir::Datum& view : views_) {
    if (view.has_value()) view.tensor().ClearData();
  }
}

absl::Status Feeds::Place(const Feed& feed) {
  GE_ASSIGN_OR_RETURN(const size_t index, FindInput(graph_, feed.name));
  InputFormat format = formats_[index];
  if (ordered_[index].has_value() ||
      !IsReadAsStored(feed.tensor.GetTensorDesc(),
                      graph_.inputs()[index].value->type, format)) {
    format.takes_any = format.takes_any && HaveOneOrder();
    return SetInput(graph_, feed.name, Trimmed(feed.tensor), ordered_, format);
  }
  if (!views_[index].has_value()) views_[index] = GeTensor();
  PointAt(feed.tensor, views_[index].tensor());
  ordered_[index] = views_[index];
  return absl::OkStatus();
}

// Whether the tensors with the rank of an image all have the same format.
bool Feeds::HaveOneOrder() const {
  std::optional<Format> first;
  for (const Feed& feed : given_) {
    if (DimsOf(feed.tensor).size() < 4) continue;
    const Format format = ChosenFormat(feed.tensor.GetTensorDesc());
    if (first.value_or(format) != format) return false;
    first = format;
  }
  return true;
}

}  // namespace ge::api
