#ifndef GEARSHIFT_API_CPP_BORDER_H_
#define GEARSHIFT_API_CPP_BORDER_H_

#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "api/core/graph_index.h"
#include "api/core/guard.h"
#include "base/status.h"
#include "engine/kernel/options.h"
#include "gearshift/gearshift.h"
#include "graph/graph.h"

// What the files of the C++ API share.
namespace ge {

struct Graph::Impl {
  // It is a member because only Graph may look inside a WorkerPool.
  static engine::CompileOptions ToEngine(const CompileOptions& options);

  ir::GraphPtr graph;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<UnsupportedOp> unsupported;
  std::shared_ptr<const api::GraphIndex> index;
};

inline namespace v2 {

// Between a public Graph and the IR's.
struct GraphAccess {
  static Graph Wrap(ir::GraphPtr graph);
  static absl::StatusOr<Graph> Wrap(absl::StatusOr<ir::Graph> graph);
  static const ir::GraphPtr& Unwrap(const Graph& graph) {
    return graph.impl_->graph;
  }
  static const std::shared_ptr<const api::GraphIndex>& IndexOf(
      const Graph& graph) {
    return graph.impl_->index;
  }
};

}  // namespace v2

namespace api {

inline Status ToPublic(const absl::Status& status) noexcept {
  const auto code = static_cast<StatusCode>(status.code());
  try {
    return {code, std::string(status.message())};
  } catch (const std::bad_alloc&) {
    return {code, ""};
  }
}

template <typename T>
Result<T> ToPublic(absl::StatusOr<T> result) {
  if (!result.ok()) return ToPublic(result.status());
  return *std::move(result);
}

inline absl::Status FromPublic(const Status& status) {
  return {static_cast<absl::StatusCode>(status.code()), status.message()};
}

template <typename T>
absl::StatusOr<T> FromPublic(Result<T> result) {
  if (!result.ok()) return FromPublic(result.status());
  return *std::move(result);
}

// Runs the body of a public function, which returns one of Abseil's types.
template <typename Body>
auto AtBorder(const Body& body) noexcept {
  return ToPublic(Guarded(body));
}

}  // namespace api
}  // namespace ge

#endif  // GEARSHIFT_API_CPP_BORDER_H_
