#include "api/core/compiled.h"

#include "api/core/graph_formats.h"
#include "api/core/graphs.h"

namespace ge::api {

absl::StatusOr<Compiled> Compiled::Create(
    const ir::Graph& graph, const engine::CompileOptions& options) {
  Compiled compiled;
  compiled.metadata_ =
      std::make_shared<decltype(graph.metadata)>(graph.metadata);
  if (options.parallel.empty()) {
    GE_ASSIGN_OR_RETURN(compiled.model_, Compile(graph, options));
    return compiled;
  }
  GE_ASSIGN_OR_RETURN(const ir::Policy policy,
                      ir::ParsePolicy(options.parallel));
  GE_ASSIGN_OR_RETURN(parallel::Group* const world, parallel::Group::World());
  GE_RETURN_IF_ERROR(CheckFormats(graph));
  GE_ASSIGN_OR_RETURN(const ir::Graph edited, WithOptions(graph, options));
  GE_ASSIGN_OR_RETURN(compiled.parallel_, parallel::Model::Compile(
                                              edited, policy, options, *world));
  compiled.model_ = compiled.parallel_->part();
  return compiled;
}

absl::StatusOr<ir::Data> Compiled::Run(
    engine::Session& session, ir::Arguments inputs,
    const engine::RunOptions& options) const {
  ir::Data outputs;
  GE_RETURN_IF_ERROR(RunInto(session, inputs, options, outputs));
  return outputs;
}

absl::Status Compiled::RunInto(engine::Session& session, ir::Arguments inputs,
                               const engine::RunOptions& options,
                               ir::Data& outputs) const {
  if (!parallel_) return session.RunInto(inputs, options, outputs);
  if (options.stream != nullptr || options.outputs_on_device) {
    return RequireWhole("a choice of stream or of device outputs");
  }
  GE_ASSIGN_OR_RETURN(outputs, parallel_->Run(session, inputs, options));
  return absl::OkStatus();
}

absl::Status Compiled::RequireWhole(std::string_view what) const {
  if (!parallel_) return absl::OkStatus();
  return Unimplemented(what, " is not available for a parallel model");
}

}  // namespace ge::api
