#include <algorithm>
#include <map>
#include <memory>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "api/c/border.h"
#include "api/c/descriptors.h"
#include "api/c/options.h"

using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ReadCompileOptions;
using ge::api::ToSpan;
using ge::api::ToStrings;

struct GsModel {
  ge::Model model;
  ge::api::InfoStore store;
  const GsSignature* signature = nullptr;
  const GsPlacement* placement = nullptr;
  const GsMetadata* metadata = nullptr;
};

struct GsSession {
  ge::Model model;
  ge::Session session;
  ge::RunOptions options;
};

namespace {

absl::StatusOr<ge::NamedTensors> ReadInputs(const GsInput* inputs,
                                            size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan("inputs", inputs, count));
  ge::NamedTensors named;
  for (const GsInput& input : list) {
    GS_REQUIRE(input.name, input.tensor);
    if (!named.emplace(input.name, input.tensor->tensor).second) {
      return ge::InvalidArgument("input ", ge::Quoted(input.name),
                                 " is given twice");
    }
  }
  return named;
}

absl::StatusOr<std::vector<std::string>> ReadOutputNames(
    const ge::Model& model, const char* const* names, size_t count) {
  std::vector<std::string> all;
  for (const ge::ValueInfo& output : model.outputs())
    all.push_back(output.name);
  if (names == nullptr) {
    if (count == all.size()) return all;
    return ge::InvalidArgument("the model has ", all.size(),
                               " outputs, got room for ", count);
  }
  GE_ASSIGN_OR_RETURN(auto wanted, ToStrings("output_names", names, count));
  for (const std::string& name : wanted) {
    if (std::ranges::count(all, name) > 0) continue;
    return ge::NotFound("the model has no output ", ge::Quoted(name),
                        "; expected ", ge::StrJoin(all, ", ", ge::Quoted));
  }
  return wanted;
}

// Sets all of `outputs`, or none if memory runs out.
void WriteOutputs(const ge::NamedTensors& results,
                  const std::vector<std::string>& names,
                  std::span<GsTensor*> outputs) {
  std::vector<std::unique_ptr<GsTensor>> handles(names.size());
  for (size_t i = 0; i < names.size(); ++i) {
    const auto found = results.find(names[i]);
    if (found == results.end()) continue;
    handles[i] = std::make_unique<GsTensor>(GsTensor{found->second});
  }
  for (size_t i = 0; i < names.size(); ++i) outputs[i] = handles[i].release();
}

}  // namespace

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

GsStatus* GsSessionCreate(const GsModel* model, GsSession** session) {
  return Create(session, [&]() -> absl::StatusOr<GsSession> {
    GS_REQUIRE(model);
    GE_ASSIGN_OR_RETURN(ge::Session made,
                        FromPublic(model->model.CreateSession()));
    return GsSession{model->model, std::move(made)};
  });
}

void GsSessionDestroy(GsSession* session) { delete session; }

GsStatus* GsSessionSetRunOptions(GsSession* session,
                                 const GsRunOptions* options) {
  return Call([&] {
    GS_REQUIRE(session, options);
    GE_ASSIGN_OR_RETURN(
        const GsRunOptions fields,
        ge::api::ReadSized<GsRunOptions>(
            "GsRunOptions", options, GS_STRUCT_SIZE(GsRunOptions, memory_limit),
            GS_RUN_OPTIONS_INIT));
    ge::RunOptions read = {.stream = fields.stream,
                           .outputs_on_device = fields.outputs_on_device != 0,
                           .timeout_seconds = fields.timeout_seconds,
                           .memory_limit = fields.memory_limit};
    if (fields.cancelled != nullptr) {
      read.cancelled = [ask = fields.cancelled,
                        context = fields.cancel_context] {
        return ask(context) != 0;
      };
    }
    session->options = std::move(read);
    return absl::OkStatus();
  });
}

GsStatus* GsSessionRun(GsSession* session, const GsInput* inputs,
                       size_t input_count, const char* const* output_names,
                       GsTensor** outputs, size_t output_count) {
  return Call([&] {
    GE_ASSIGN_OR_RETURN(const auto slots,
                        ToSpan("outputs", outputs, output_count));
    std::ranges::fill(slots, nullptr);
    GS_REQUIRE(session);
    GE_ASSIGN_OR_RETURN(const auto named, ReadInputs(inputs, input_count));
    GE_ASSIGN_OR_RETURN(
        const auto names,
        ReadOutputNames(session->model, output_names, output_count));
    GE_ASSIGN_OR_RETURN(const auto results, FromPublic(session->session.Run(
                                                named, session->options)));
    WriteOutputs(results, names, slots);
    return absl::OkStatus();
  });
}

GsStatus* GsSessionGetArenaBytes(GsSession* session, const GsInputShape* shapes,
                                 size_t shape_count, int64_t* bytes) {
  return Call([&] {
    GS_REQUIRE(session, bytes);
    GE_ASSIGN_OR_RETURN(const auto list, ToSpan("shapes", shapes, shape_count));
    std::map<std::string, ge::Shape> named;
    for (const GsInputShape& input : list) {
      GS_REQUIRE(input.name);
      GE_ASSIGN_OR_RETURN(named[input.name], ge::api::ReadShape(input.shape));
    }
    GE_ASSIGN_OR_RETURN(*bytes, FromPublic(session->session.ArenaBytes(named)));
    return absl::OkStatus();
  });
}

GsStatus* GsSessionTrim(GsSession* session) {
  return Call([&] {
    GS_REQUIRE(session);
    return FromPublic(session->session.Trim());
  });
}
