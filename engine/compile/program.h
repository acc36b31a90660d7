#ifndef GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_
#define GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "absl/functional/function_ref.h"
#include "engine/kernel/registry.h"
#include "engine/runtime/plan.h"
#include "engine/runtime/stage.h"
#include "graph/graph.h"

namespace ge::engine {

class Placement;
class Program;

using KernelsByNode = std::map<const ir::Node*, Kernel>;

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

  // A program for `graph`, which was made by editing that of `base`. Nodes that
  // are not in `kernels` get new ones.
  static absl::StatusOr<std::unique_ptr<const Program>> Derive(
      const Program& base, ir::Graph graph, KernelsByNode kernels,
      KernelContext& context);

  // A program for `graph`, which was made by editing an unplaced() one.
  static absl::StatusOr<std::unique_ptr<const Program>> Place(
      ir::Graph graph, KernelContext& context, Placement& placement);

  const ir::Graph& graph() const { return graph_; }
  // See unplaced_graph.h. It is null for any other program.
  const ir::Graph* unplaced() const {
    return unplaced_ ? &*unplaced_ : nullptr;
  }
  // The compiled form of a body of one of its own nodes, or null.
  const Program* Subprogram(const ir::Graph& body) const;
  // The kernel of a node in this program or in a subprogram. It is null if the
  // node runs without one.
  const Kernel* KernelOf(const ir::Node& node) const;

  // The outputs may share memory with the inputs, the weights and each other.
  // Fresh ones that `outputs` holds from an earlier run are written over.
  absl::Status Run(ir::OwnedArguments inputs, const RunContext& context,
                   ProgramState& state, ir::Data& outputs) const;
  // Whether output `index` is memory that was allocated for it alone.
  bool OutputIsFresh(size_t index) const { return fresh_outputs_[index]; }

  // The plan for inputs with these descriptors, or null if there are no nodes.
  // Fails if shapes depend on data.
  absl::StatusOr<const Plan*> PlanFor(ir::OwnedArguments inputs,
                                      ProgramState& state) const;

 private:
  explicit Program(ir::Graph graph) : graph_(std::move(graph)) {}
  static absl::StatusOr<std::unique_ptr<Program>> OfLowered(
      ir::Graph graph, KernelContext& context, Placement& placement);
  absl::Status CompileBodies(const ir::Node& node, KernelContext& context,
                             Placement& placement);
  void ShareBodies(const Program& other);
  // `prepare` is called for each node that cannot be planned.
  absl::Status CreateKernels(
      KernelsByNode known, KernelContext& context,
      absl::FunctionRef<absl::Status(const ir::Node&)> prepare);
  void BindInputs(ir::OwnedArguments inputs, ProgramState& state) const;
  absl::Status RunUnplanned(const Segment& segment, const RunContext& context,
                            ProgramState& state) const;

  ir::Graph graph_;
  std::optional<ir::Graph> unplaced_;
  std::vector<Segment> segments_;
  Kernels kernels_;
  std::vector<const ir::Node*> nodes_;  // Indexed by id.
  std::vector<bool> fresh_outputs_;
  std::map<const ir::Graph*, std::shared_ptr<const Program>> subprograms_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PROGRAM_H_
