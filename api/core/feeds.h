#ifndef GEARSHIFT_API_CORE_FEEDS_H_
#define GEARSHIFT_API_CORE_FEEDS_H_

#include <span>
#include <string_view>
#include <vector>

#include "api/core/labels.h"
#include "base/status.h"
#include "graph/datum.h"
#include "graph/graph.h"

namespace ge::api {

// Turns the tensors that a caller names into the inputs of a run: in the
// graph's order, without spare bytes, and labelled for the formats that the
// graph takes. When it is used again, tensors that need no conversion cost no
// allocation. The graph and the formats must outlive it.
class Feeds {
 public:
  Feeds(const ir::Graph& graph, std::span<const InputFormat> formats)
      : graph_(graph), formats_(formats) {}

  // `name` must stay valid until Clear().
  void Add(std::string_view name, const GeTensor& tensor) {
    given_.push_back({name, tensor});
  }
  // An entry for each of the graph's inputs, valid until Clear().
  absl::StatusOr<ir::Arguments> Order();
  // Lets go of the caller's tensors.
  void Clear();

 private:
  struct Feed {
    std::string_view name;
    GeTensor tensor;
  };

  absl::Status Place(const Feed& feed);
  bool HaveOneOrder() const;

  const ir::Graph& graph_;
  std::span<const InputFormat> formats_;
  std::vector<Feed> given_;
  ir::Data ordered_;
  ir::Data views_;  // For each input that was ever read as stored.
};

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_FEEDS_H_
