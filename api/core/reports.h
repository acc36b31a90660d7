#ifndef GEARSHIFT_API_CORE_REPORTS_H_
#define GEARSHIFT_API_CORE_REPORTS_H_

#include <cstdint>
#include <string>

#include "api/core/inputs.h"
#include "engine/kernel/options.h"

// The commands' reports as the library gives them, in JSON. `inputs` has an
// entry for each input of the graph, and those without a value are made up.
namespace ge::api {

absl::StatusOr<std::string> ExplainAsJson(const ir::Graph& graph,
                                          const engine::CompileOptions& options,
                                          ir::Data inputs);
absl::StatusOr<std::string> VerifyAsJson(const ir::Graph& graph,
                                         const engine::CompileOptions& options,
                                         ir::Data inputs, double tolerance);
absl::StatusOr<std::string> ProfileAsJson(const ir::Graph& graph,
                                          const engine::CompileOptions& options,
                                          ir::Data inputs, int64_t runs);
absl::StatusOr<std::string> ShardAsJson(const ir::Graph& graph,
                                        const std::string& parallel,
                                        int64_t ranks, int64_t rank,
                                        const InputShapes& shapes);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_REPORTS_H_
