#ifndef GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_
#define GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_

#include <map>
#include <memory>
#include <vector>

#include "engine/kernel/registry.h"
#include "engine/runtime/plan.h"
#include "engine/runtime/stage.h"
#include "graph/graph.h"

namespace ge::engine {

class Placement;
class Program;

// What a session keeps for one program between runs.
struct ProgramState {
  ir::Data data;                 // Indexed by value id. Empty between runs.
  std::vector<PlanCache> plans;  // Indexed by segment.
  // Those of the unplanned node that is running, kept for their capacity.
  ir::Data operands;
  ir::Data results;
  std::map<const Program*, ProgramState> subprograms;
};

// One compiled graph: a model's, or the body of an If or a Loop. Immutable.
class Program {
 public:
  static absl::StatusOr<std::unique_ptr<const Program>> Compile(
      const ir::Graph& source, KernelContext& context, Placement& placement);

  const ir::Graph& graph() const { return graph_; }
  // The kernel of a node in this program or in a subprogram. It is null if the
  // node runs without one.
  const Kernel* KernelOf(const ir::Node& node) const;

  // The outputs may share memory with the inputs, the weights and each other.
  absl::StatusOr<ir::Data> Run(ir::OwnedArguments inputs,
                               const RunContext& context,
                               ProgramState& state) const;
  // Whether output `index` is memory that was allocated for it alone.
  bool OutputIsFresh(size_t index) const { return fresh_outputs_[index]; }

  // The plan for inputs with these descriptors, or null if there are no nodes.
  // Fails if shapes depend on data.
  absl::StatusOr<const Plan*> PlanFor(ir::OwnedArguments inputs,
                                      ProgramState& state) const;

 private:
  explicit Program(ir::Graph graph) : graph_(std::move(graph)) {}
  absl::Status CreateKernels(KernelContext& context, Placement& placement);
  void BindInputs(ir::OwnedArguments inputs, ProgramState& state) const;
  absl::Status RunUnplanned(const Segment& segment, const RunContext& context,
                            ProgramState& state) const;

  ir::Graph graph_;
  std::vector<Segment> segments_;
  Kernels kernels_;
  std::vector<const ir::Node*> nodes_;  // Indexed by id.
  std::vector<bool> fresh_outputs_;
  std::map<const ir::Graph*, std::unique_ptr<const Program>> subprograms_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_
