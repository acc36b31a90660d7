#include "api/core/reports.h"

#include <string>

#include "api/core/sample_inputs.h"
#include "api/core/shard_report.h"
#include "api/core/step_reports.h"
#include "api/core/verify_report.h"
#include "ir/unsupported.h"

namespace ge::api {
namespace {

absl::Status PrepareReport(const ir::Graph& graph,
                           const engine::CompileOptions& options,
                           ir::Data& inputs) {
  if (!options.parallel.empty()) {
    return Unimplemented(
        "only the report on shards describes a parallel model");
  }
  GE_RETURN_IF_ERROR(ir::CheckSupported(graph));
  return GenerateInputs(graph, {}, inputs).status();
}

}  // namespace

absl::StatusOr<std::string> ExplainAsJson(const ir::Graph& graph,
                                          const engine::CompileOptions& options,
                                          ir::Data inputs) {
  GE_RETURN_IF_ERROR(PrepareReport(graph, options, inputs));
  GE_ASSIGN_OR_RETURN(const auto result, Explain(graph, options, inputs));
  return ToJson(result).Dump();
}

absl::StatusOr<std::string> VerifyAsJson(const ir::Graph& graph,
                                         const engine::CompileOptions& options,
                                         ir::Data inputs, double tolerance) {
  GE_RETURN_IF_ERROR(PrepareReport(graph, options, inputs));
  GE_ASSIGN_OR_RETURN(const auto result,
                      Verify(graph, options, inputs, tolerance));
  return ToJson(result).Dump();
}

absl::StatusOr<std::string> ProfileAsJson(const ir::Graph& graph,
                                          const engine::CompileOptions& options,
                                          ir::Data inputs, int64_t runs) {
  GE_RETURN_IF_ERROR(PrepareReport(graph, options, inputs));
  GE_ASSIGN_OR_RETURN(const auto result, Profile(graph, options, inputs, runs));
  return Json::Object({{"steps", ProfileToJson(result)}}).Dump();
}

absl::StatusOr<std::string> ShardAsJson(const ir::Graph& graph,
                                        const std::string& parallel,
                                        int64_t ranks, int64_t rank,
                                        const InputShapes& shapes) {
  GE_ASSIGN_OR_RETURN(const ir::Policy policy, ir::ParsePolicy(parallel));
  GE_ASSIGN_OR_RETURN(
      const Shard shard,
      DescribeShard(graph, policy, {.index = rank, .count = ranks}, shapes));
  return ToJson(shard).Dump();
}

}  // namespace ge::api
