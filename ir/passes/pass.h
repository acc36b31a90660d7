#ifndef GEARSHIFT_IR_PASSES_PASS_H_
#define GEARSHIFT_IR_PASSES_PASS_H_

#include <functional>
#include <span>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

// Named rewrites of a graph, and the pipelines that run them. A pass does not
// descend into subgraphs: whoever compiles one runs the pipeline on it.
namespace ge::ir {

class Rewriter;  // ir/passes/rewriter.h

struct Pass {
  std::string name;
  std::function<absl::Status(Rewriter&)> run;
  // False for a pass that an executor relies on, which is never skipped.
  bool optional = true;
};
using Passes = std::vector<Pass>;

// What an executor can run inside a Fused node. The defaults allow everything.
struct FusionRules {
  // Whether a node may be in a group, other than as its anchor.
  std::function<bool(const Node&)> fusible = [](const Node&) { return true; };
  // Whether a convolution or product may anchor a group.
  std::function<bool(const Node&)> takes_epilogue = [](const Node&) {
    return true;
  };
};

// All the passes that come before any decision about devices, in order.
Passes SimplificationPasses();
// ReduceSplit, OpFusionPass and FusionMergePass, which follow those decisions.
Passes FusionPasses(const FusionRules& rules = {});
// The two lists above, one after the other.
Passes DefaultPasses();

// Letter case, '-', '_' and a final "Pass" do not matter in a name. An unknown
// one gets the list of those in `known`.
absl::StatusOr<Pass> FindPass(std::string_view name,
                              std::span<const Pass> known = DefaultPasses());

struct PipelineOptions {
  // Passes to skip, besides those in GEARSHIFT_DISABLE_PASSES. "all" stands for
  // every optional pass.
  std::vector<std::string> disabled;
  // Gets the graph as a numbered text file after each pass that changed it.
  // If empty, GEARSHIFT_DUMP_IR names the folder, if any.
  std::string dump_folder;
  // Called after each pass that changed the graph. An error ends the run.
  std::function<absl::Status(std::string_view pass, const Graph&)> after_pass;
  // The work that folding constants may still do, in elements. It lets the
  // pipelines of a graph and its subgraphs share one bound. May be null.
  double* folding_budget = nullptr;
};

// Refuses a disabled name that is not that of an optional pass in `known`.
// RunPasses() ignores those, since it may see only a part of the pipeline.
absl::Status CheckDisabledPasses(const PipelineOptions& options,
                                 std::span<const Pass> known);

// Verifies the graph after each pass that changed it. An error names the pass.
absl::Status RunPasses(Graph& graph, std::span<const Pass> passes,
                       const PipelineOptions& options = {});

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_PASSES_PASS_H_
