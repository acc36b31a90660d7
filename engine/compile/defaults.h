#ifndef GEARSHIFT_ENGINE_COMPILE_DEFAULTS_H_
#define GEARSHIFT_ENGINE_COMPILE_DEFAULTS_H_

#include <map>
#include <memory>
#include <optional>
#include <vector>

#include "base/fork.h"
#include "base/status.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"
#include "ir/passes/pass.h"

// Inputs that have a default. Many exporters list every weight as one, so the
// compiler *freezes* them: it takes them for constants. A run that feeds a
// frozen input uses a *variant* of the model, in which that input is not
// frozen.
namespace ge::engine {

class Model;

// Makes the readers of an input read its default instead. `options` must
// outlive the pass.
ir::Pass FreezeDefaultsPass(const CompileOptions& options);

// Null if `options` freeze nothing as they are.
std::optional<CompileOptions> WithNothingFrozen(const ir::Graph& graph,
                                                CompileOptions options);

// The positions of the inputs that have a default, and a value in `inputs`.
std::vector<size_t> FedDefaults(const ir::Graph& graph, ir::Arguments inputs);

// Compiles the variants of one model as runs need them. Thread-safe.
class Variants {
 public:
  // Null if `compiled`, which was made from `source` with `options`, has no
  // frozen input. Otherwise it keeps `source`, and reads all its weights.
  static absl::StatusOr<std::unique_ptr<Variants>> Create(
      const ir::Graph& source, const ir::Graph& compiled,
      CompileOptions options, std::shared_ptr<ThreadPool> pool);

  const ir::Graph& source() const { return source_; }

  // The model that runs `inputs`, or null if they feed no frozen input.
  absl::StatusOr<std::shared_ptr<const Model>> For(ir::Arguments inputs);

 private:
  Variants() = default;

  ir::Graph source_;
  CompileOptions options_;
  std::vector<size_t> frozen_;
  ProcessMutex mutex_;
  // By the frozen inputs that are fed.
  std::map<std::vector<size_t>, std::shared_ptr<const Model>> models_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_DEFAULTS_H_
