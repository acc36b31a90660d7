#ifndef GEARSHIFT_ENGINE_INSPECT_VERIFY_H_
#define GEARSHIFT_ENGINE_INSPECT_VERIFY_H_

#include <optional>
#include <string>
#include <vector>

#include "base/status.h"
#include "engine/kernel/options.h"
#include "graph/graph.h"

// Checking a compiled model against the reference, and finding who is at fault.
namespace ge::engine {

inline constexpr double kDefaultVerifyTolerance = 1e-4;

// How far a value is from the reference's.
struct Difference {
  std::string name;
  // For floats, the largest difference over the largest finite magnitude that
  // the reference has. Infinite if types, shapes, NaNs or integers differ.
  double error = 0;
  // "element [0,2] is 3, not 4". Empty if the two are equal.
  std::string detail;
};

struct Fault {
  enum class Kind {
    kPass,
    kKernel,
    // Each pass and each step is within the tolerance, but not all together.
    kAccumulated,
  };
  Kind kind = Kind::kAccumulated;
  std::string culprit;  // The name of the pass or of the kernel.
  std::string step;     // Of a kernel: its node, and the types of its operands.
  Difference first;     // The first value that is past the tolerance.
};

struct Verification {
  // The one asked for, plus what the model's own rounding may add: that to
  // 16-bit floats, and that of the inputs of quantised products.
  double tolerance = 0;
  std::vector<Difference> outputs;
  // Only if an output is past the tolerance.
  std::optional<Fault> fault;
};

// A mismatch is a result, not an error. Finding its cause evaluates the graph
// once more after each pass.
absl::StatusOr<Verification> VerifyModel(
    const ir::Graph& graph, const CompileOptions& options, ir::Arguments inputs,
    double tolerance = kDefaultVerifyTolerance);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_INSPECT_VERIFY_H_
