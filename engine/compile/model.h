#ifndef GEARSHIFT_ENGINE_COMPILE_MODEL_H_
#define GEARSHIFT_ENGINE_COMPILE_MODEL_H_

#include <map>
#include <memory>
#include <string>
#include <vector>

#include "base/status.h"
#include "engine/kernel/kernel.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"

namespace ge::engine {

class Departures;
class Placement;
class Program;
class Variants;

// A compiled graph with its packed weights. Immutable: any number of threads
// may share it, each with a Session of its own.
class Model {
 public:
  // Leaves `graph` as it is, and does not need it afterwards. A graph with
  // opaque nodes is refused with one message that lists them all.
  static absl::StatusOr<std::shared_ptr<const Model>> Compile(
      const ir::Graph& graph, const CompileOptions& options);
  ~Model();

  // A model of `graph`, which was made by editing graph(). `kernels` has those
  // of its nodes that keep theirs, so that no weight is packed again. All of
  // this model's steps must be the host's.
  absl::StatusOr<std::shared_ptr<const Model>> Derive(
      ir::Graph graph, std::map<const ir::Node*, Kernel> kernels) const;
  // A model of `graph`, which was made by editing program().unplaced(). It runs
  // on this model's device wherever it can, with the weights that are there.
  absl::StatusOr<std::shared_ptr<const Model>> DeriveOnDevice(
      ir::Graph graph) const;

  // The model that runs `inputs` in place of this one, because they feed an
  // input that this one takes for a constant, or depart from a hint that it
  // relies on. Otherwise null. The first call for such inputs compiles it.
  absl::StatusOr<std::shared_ptr<const Model>> VariantFor(
      ir::Arguments inputs) const;
  // The same for a second try at a run that has failed, if a rank that this
  // model assumes may be at fault.
  absl::StatusOr<std::shared_ptr<const Model>> VariantAfterFailure(
      ir::Arguments inputs) const;

  // The compiled graph, in which each node is one step of a run. It has the
  // same inputs and outputs as the source graph.
  const ir::Graph& graph() const;
  // A graph whose inputs and outputs have the types that hold in every run.
  // Those of graph() may depend on a default that a run replaces.
  const ir::Graph& signature() const;
  // Names the kernel that runs a node of graph(), such as "Conv/winograd" or
  // "NonZero/reference". Shape arithmetic is "Shape/planner": it is computed
  // while planning, and a run does not repeat it.
  std::string KernelName(const ir::Node& node) const;

  const std::map<std::string, std::string>& metadata() const {
    return graph().metadata;
  }

  // Messages for the user, for example that "auto" found no GPU or that a
  // partition fell back to the CPU.
  const std::vector<std::string>& notes() const;

  const Placement& placement() const { return *placement_; }
  const Program& program() const { return *program_; }
  ThreadPool& pool() const { return *pool_; }

 private:
  Model();
  static absl::StatusOr<std::shared_ptr<const Model>> Build(
      const ir::Graph& graph, const CompileOptions& options);

  // One with the same devices and threads, and no program yet.
  std::shared_ptr<Model> Sibling() const;

  CompileOptions options_;  // What a derived model is compiled with.
  DataType host_precision_ = DT_FLOAT;
  std::shared_ptr<ThreadPool> pool_;
  std::unique_ptr<Placement> placement_;  // The program refers to it.
  std::unique_ptr<const Program> program_;
  std::unique_ptr<Variants> variants_;      // Null if no input is frozen.
  std::unique_ptr<Departures> departures_;  // May be null.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_MODEL_H_
