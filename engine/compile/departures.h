#ifndef GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_
#define GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_

#include <map>
#include <memory>
#include <set>
#include <string>
#include <vector>

#include "base/fork.h"
#include "base/status.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"

// Inputs that depart from a model's *hints*. Exporters give one name to extents
// that differ, and declare a scalar for a vector of one element or the reverse.
// The compiler relies on these hints, so a run that departs from them uses a
// variant of the model, which is imported again without them.
namespace ge::engine {

class Model;

// Compiles those variants of one model as runs need them. Thread-safe.
class Departures {
 public:
  // Null if `source` has no hints, or cannot be imported again.
  static std::unique_ptr<Departures> Create(const ir::Graph& source,
                                            CompileOptions options,
                                            std::shared_ptr<ThreadPool> pool);

  // The model that runs `inputs`, or null if the usual one does.
  absl::StatusOr<std::shared_ptr<const Model>> For(ir::Arguments inputs);

 private:
  struct Axis {
    size_t input;
    size_t axis;
  };
  struct Departure {
    std::set<std::string> names;  // Whose axes have different extents.
    std::set<size_t> inputs;      // That have the other rank.

    auto operator<=>(const Departure&) const = default;
  };

  Departures() = default;
  Departure Of(ir::Arguments inputs) const;
  ir::Types TypesFor(const Departure& departure) const;
  absl::StatusOr<std::shared_ptr<const Model>> Compile(
      const Departure& departure) const;

  ir::Types declared_;
  std::map<std::string, std::vector<Axis>> shared_names_;
  std::vector<size_t> single_elements_;  // Inputs of shape [] or [1].
  decltype(ir::Graph::reimport) reimport_;
  CompileOptions options_;
  ProcessMutex mutex_;
  std::map<Departure, std::shared_ptr<const Model>> models_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_
