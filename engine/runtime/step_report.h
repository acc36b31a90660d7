#ifndef GEARSHIFT_ENGINE_RUNTIME_STEP_REPORT_H_
#define GEARSHIFT_ENGINE_RUNTIME_STEP_REPORT_H_

#include <functional>

#include "graph/graph.h"

namespace ge::engine {

// One step of a run, as an observer sees it.
struct StepReport {
  const ir::Node& node;  // In Model::graph(), or in one of its subgraphs.
  double seconds;
  // These have exact shapes, are in their stored layout, and are valid only
  // during the call. A weight that was released after packing has a descriptor
  // but no data.
  ir::Arguments operands;
  ir::Arguments results;
};
using StepObserver = std::function<void(const StepReport&)>;

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_RUNTIME_STEP_REPORT_H_
