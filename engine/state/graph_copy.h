#ifndef GEARSHIFT_ENGINE_STATE_GRAPH_COPY_H_
#define GEARSHIFT_ENGINE_STATE_GRAPH_COPY_H_

#include <map>

#include "engine/compile/program.h"
#include "ir/builder.h"

namespace ge::engine {

// A graph that is built from the steps of compiled graphs, which keep their
// kernels. The types of copied steps are inferred again from their operands.
class GraphCopy {
 public:
  GraphCopy() = default;
  GraphCopy(const GraphCopy&) = delete;
  GraphCopy& operator=(const GraphCopy&) = delete;

  // What stands for `value` of another graph. A constant is copied on first
  // use.
  ir::Value* Twin(const ir::Value* value);
  ir::Values Twins(const ir::Values& values);
  void SetTwin(const ir::Value* value, ir::Value* twin) {
    twins_[value] = twin;
  }

  // Copies `node` with other operands. `kernel` may be null.
  void Add(const ir::Node& node, const ir::Values& operands,
           const Kernel* kernel);
  const Kernel* KernelOf(const ir::Node& node) const;

  // Removes what no output depends on.
  void Prune();

  ir::Graph graph;
  ir::Builder builder{graph};
  KernelsByNode kernels;

 private:
  std::map<const ir::Value*, ir::Value*> twins_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_GRAPH_COPY_H_
