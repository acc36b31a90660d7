#ifndef GEARSHIFT_API_CPP_MODEL_H_
#define GEARSHIFT_API_CPP_MODEL_H_

#include <vector>

#include "api/core/compiled.h"
#include "api/core/labels.h"
#include "api/core/runner.h"
#include "api/cpp/border.h"
#include "base/thread_pool.h"
#include "gearshift/gearshift.h"

// What sessions and generators know of a Model.
namespace ge {

struct Model::Impl {
  // An entry for each of the graph's inputs, in its order.
  absl::StatusOr<ir::Data> Order(const NamedTensors& named) const;

  api::Compiled compiled;
  std::vector<ValueInfo> inputs;
  std::vector<ValueInfo> outputs;
  std::vector<NodePlacement> placement;
  std::vector<api::InputFormat> input_formats;
};

inline namespace v2 {

// What the rest of the library may see inside the public classes.
struct ModelAccess {
  // The session must not have been moved from.
  static api::Runner& RunnerOf(Session& session);
  static ThreadPool& ThreadsOf(const WorkerPool& pool);
};

}  // namespace v2

namespace api {

inline engine::RunOptions ToEngine(const RunOptions& options) {
  return {options.stream, options.outputs_on_device, options.timeout_seconds,
          options.cancelled, options.memory_limit};
}

}  // namespace api
}  // namespace ge

#endif  // GEARSHIFT_API_CPP_MODEL_H_
