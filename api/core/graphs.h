#ifndef GEARSHIFT_API_CORE_GRAPHS_H_
#define GEARSHIFT_API_CORE_GRAPHS_H_

#include <memory>
#include <span>
#include <string>
#include <vector>

#include "adapters/text_file.h"
#include "base/status.h"
#include "engine/compile/model.h"
#include "engine/kernel/options.h"
#include "gearshift/graph.h"
#include "graph/graph.h"
#include "ir/weights/quantize.h"

// What every front does with a whole graph.
namespace ge::api {

// By the extension of `path`: the graph as .ge, .getxt or .onnx, or its
// weights, in their logical layout, as .npz or .safetensors.
absl::Status Save(const ir::Graph& graph, const std::string& path);
absl::Status Save(const ir::Graph& graph, const std::string& path,
                  const SaveOptions& options);

// A copy of `graph` after the named passes, in that order. "default" stands for
// all that compiling runs whatever the device.
absl::StatusOr<ir::Graph> ApplyPasses(const ir::Graph& graph,
                                      std::span<const std::string> names);

// A copy of `graph` with the named values as further outputs. A name that is an
// output already adds nothing.
absl::StatusOr<ir::Graph> WithFetched(const ir::Graph& graph,
                                      std::span<const std::string> names);

// What `options.weights` asks for, which must be one of its choices.
ir::QuantizeOptions QuantizationOf(const engine::CompileOptions& options);

// A copy of `graph` as the options `fetch` and `weights` change it.
// ir::QuantizeOptions explains `reads_once`.
absl::StatusOr<ir::Graph> WithOptions(const ir::Graph& graph,
                                      const engine::CompileOptions& options,
                                      bool reads_once = false);

// Compiles WithOptions() for this process alone.
absl::StatusOr<std::shared_ptr<const engine::Model>> Compile(
    const ir::Graph& graph, const engine::CompileOptions& options);

// Writes a compiled file: see engine/compile/compiled_file.h.
absl::Status SaveCompiled(const ir::Graph& graph,
                          const engine::CompileOptions& options,
                          const std::string& path);

// Refuses a count that is negative or beyond any machine.
absl::Status CheckThreads(int64_t threads);

// The constants and input defaults of `graph` and its subgraphs, each once.
std::vector<Weight> ListWeights(const ir::Graph& graph);

// The graphs that the node's attributes hold, such as the body of a loop.
std::vector<ir::GraphPtr> SubgraphsOf(const ir::Node& node);

// The name of a symbol, or an expression over some; empty for a dimension that
// is constant or unknown.
std::string DimName(const ir::Dim& dim);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_GRAPHS_H_
