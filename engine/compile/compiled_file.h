#ifndef GEARSHIFT_ENGINE_COMPILE_COMPILED_FILE_H_
#define GEARSHIFT_ENGINE_COMPILE_COMPILED_FILE_H_

#include <optional>
#include <string>

#include "engine/kernel/options.h"
#include "graph/graph.h"

// Compiled files: .ge files that also hold their graph as the CPU's passes left
// it, with its packed weights. docs/ir.md describes them.
namespace ge::engine {

struct KernelContext;

// Compiles `graph` for this processor. A failure leaves whatever was at `path`.
absl::Status SaveCompiled(const ir::Graph& graph, CompileOptions options,
                          const std::string& path);

// The key of a compiled file. It names all that the result of compiling depends
// on besides the graph: the processor, the options and this build's sources.
std::string TargetOf(const CompileOptions& options);

// If `source` came from a file that was compiled for the same target, returns
// the graph after all passes and adds its packed weights to `context`.
std::optional<ir::Graph> UseStoredCompilation(const ir::Graph& source,
                                              KernelContext& context);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_COMPILED_FILE_H_
