#ifndef GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_
#define GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_

#include <map>
#include <memory>
#include <optional>
#include <set>
#include <string>
#include <vector>

#include "base/fork.h"
#include "base/status.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"

// Inputs that depart from a model's *hints*. Exporters give one name to extents
// that differ, declare a scalar for any tensor and a vector of one element for
// a scalar, and declare the ranks that inner values had for their sample. The
// compiler relies on these hints, so a run that departs from them uses a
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

  // `source` imported again with no two axes of its inputs sharing a name.
  // Nothing if none do, or if that fails.
  static std::optional<ir::Graph> WithoutSharedNames(const ir::Graph& source);

  // The model that runs `inputs`, or null if the usual one does.
  absl::StatusOr<std::shared_ptr<const Model>> For(ir::Arguments inputs);
  // The same without the declared ranks of inner values, for a run that has
  // failed. Null if the usual model assumes none either.
  absl::StatusOr<std::shared_ptr<const Model>> ForAnyRanks(
      ir::Arguments inputs);

 private:
  struct Axis {
    size_t input;
    size_t axis;
    int64_t default_extent;  // -1 unless the input has a default.
  };
  struct Departure {
    std::set<std::string> names;  // Whose axes have different extents.
    // The shapes, with -1 for any extent, of the inputs that have another rank.
    std::map<size_t, std::vector<int64_t>> shapes;
    bool has_any_ranks = false;

    auto operator<=>(const Departure&) const = default;
  };

  explicit Departures(const ir::Graph& source);
  Departure Of(ir::Arguments inputs) const;
  ir::Types TypesFor(const Departure& departure) const;
  absl::StatusOr<std::shared_ptr<const Model>> Compile(
      const Departure& departure) const;
  absl::StatusOr<std::shared_ptr<const Model>> Find(Departure departure);

  ir::Types declared_;
  std::map<std::string, std::vector<Axis>> shared_names_;
  std::vector<size_t> single_elements_;  // Inputs of shape [] or [1].
  decltype(ir::Graph::reimport) reimport_;
  bool assumes_ranks_;
  CompileOptions options_;
  ProcessMutex mutex_;
  std::map<Departure, std::shared_ptr<const Model>> models_;
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_DEPARTURES_H_
