#ifndef GEARSHIFT_IR_GE_FILE_COMPILATION_H_
#define GEARSHIFT_IR_GE_FILE_COMPILATION_H_

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "graph/graph.h"

// What a .ge file may hold besides its graph: the result of compiling that.
namespace ge::ir {

struct PackedWeight {
  ConstantPtr weight;
  std::string form;  // As engine::WeightCache names it.
  ConstantPtr packed;
};

struct Compilation {
  // Names all that the rest depends on. Only its writer can read the rest.
  std::string target;
  Graph graph;
  std::vector<PackedWeight> packed;
};

// SaveGeFile() with a compilation of `graph`. Weights that both use are stored
// once, and packed forms of weights that neither has are left out.
absl::Status SaveGeFile(const Graph& graph, const Compilation& compilation,
                        const std::string& path);

// The target of the compilation that `graph` was loaded with. Nothing if there
// was none, or if the graph has been changed since.
std::optional<std::string> StoredTarget(const Graph& graph);

// For a graph that has a StoredTarget(). Reads no large weight.
absl::StatusOr<Compilation> LoadCompilation(const Graph& graph);

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_GE_FILE_COMPILATION_H_
