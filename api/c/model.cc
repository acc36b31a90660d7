#include "api/c/model.h"

#include "api/c/border.h"
#include "api/c/options.h"

using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ReadCompileOptions;

namespace ge::api {

absl::StatusOr<NamedTensors> ReadInputs(const GsInput* inputs, size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan("inputs", inputs, count));
  NamedTensors named;
  for (const GsInput& input : list) {
    GS_REQUIRE(input.name, input.tensor);
    if (!named.emplace(input.name, input.tensor->tensor).second) {
      return InvalidArgument("input ", Quoted(input.name), " is given twice");
    }
  }
  return named;
}

absl::StatusOr<RunOptions> ReadRunOptions(const GsRunOptions* options) {
  GE_ASSIGN_OR_RETURN(
      const GsRunOptions fields,
      ReadSized<GsRunOptions>("GsRunOptions", options,
                              GS_STRUCT_SIZE(GsRunOptions, memory_limit),
                              GS_RUN_OPTIONS_INIT));
  RunOptions read = {.stream = fields.stream,
                     .outputs_on_device = fields.outputs_on_device != 0,
                     .timeout_seconds = fields.timeout_seconds,
                     .memory_limit = fields.memory_limit};
  if (fields.cancelled != nullptr) {
    read.cancelled = [ask = fields.cancelled, context = fields.cancel_context] {
      return ask(context) != 0;
    };
  }
  return read;
}

}  // namespace ge::api

GsStatus* GsWorkerPoolCreate(int32_t threads, GsWorkerPool** pool) {
  return Create(pool,
                [&] { return FromPublic(ge::WorkerPool::Create(threads)); });
}

void GsWorkerPoolDestroy(GsWorkerPool* pool) { delete pool; }

GsStatus* GsGraphSaveCompiled(const GsGraph* graph,
                              const GsCompileOptions* options,
                              const char* path) {
  return Call([&] {
    GS_REQUIRE(graph, path);
    GE_ASSIGN_OR_RETURN(const ge::CompileOptions read,
                        ReadCompileOptions(options));
    return FromPublic(graph->graph.SaveCompiled(path, read));
  });
}

GsStatus* GsGraphCompile(const GsGraph* graph, const GsCompileOptions* options,
                         GsModel** model) {
  return Create(model, [&]() -> absl::StatusOr<GsModel> {
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const ge::CompileOptions read,
                        ReadCompileOptions(options));
    GE_ASSIGN_OR_RETURN(const ge::Model compiled,
                        FromPublic(graph->graph.Compile(read)));
    GsModel made = {compiled};
    GE_ASSIGN_OR_RETURN(made.signature,
                        made.store.Add(compiled.inputs(), compiled.outputs()));
    made.placement = made.store.AddPlacement(compiled);
    made.metadata = made.store.AddMetadata(compiled.metadata());
    return made;
  });
}

void GsModelDestroy(GsModel* model) { delete model; }

GsStatus* GsModelGetSignature(const GsModel* model,
                              const GsSignature** signature) {
  return Call([&] {
    GS_REQUIRE(signature);
    *signature = nullptr;
    GS_REQUIRE(model);
    *signature = model->signature;
    return absl::OkStatus();
  });
}

GsStatus* GsModelGetMetadata(const GsModel* model,
                             const GsMetadata** metadata) {
  return Call([&] {
    GS_REQUIRE(metadata);
    *metadata = nullptr;
    GS_REQUIRE(model);
    *metadata = model->metadata;
    return absl::OkStatus();
  });
}

GsStatus* GsModelGetRank(const GsModel* model, int32_t* rank, int32_t* ranks) {
  return Call([&] {
    GS_REQUIRE(model, rank, ranks);
    *rank = model->model.rank();
    *ranks = model->model.ranks();
    return absl::OkStatus();
  });
}

GsStatus* GsModelGetPlacement(const GsModel* model,
                              const GsPlacement** placement) {
  return Call([&] {
    GS_REQUIRE(placement);
    *placement = nullptr;
    GS_REQUIRE(model);
    *placement = model->placement;
    return absl::OkStatus();
  });
}
