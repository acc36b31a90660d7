#include <mutex>
#include <string>
#include <vector>

#include "api/c/border.h"
#include "api/cpp/views.h"

using ge::Graph;
using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;

namespace {

// Makes the graph's view and info, if that is still to do.
absl::Status Describe(const GsGraph& graph) {
  const std::lock_guard lock(graph.info_mutex);
  if (graph.info != nullptr) return absl::OkStatus();
  GE_ASSIGN_OR_RETURN(graph.view, FromPublic(graph.graph.View()));
  GE_ASSIGN_OR_RETURN(graph.info, graph.store.Add(graph.graph, *graph.view));
  return absl::OkStatus();
}

}  // namespace

GsStatus* GsGraphLoad(const char* path, GsGraph** graph) {
  return GsGraphLoadWithOptions(path, nullptr, graph);
}

GsStatus* GsGraphLoadWithOptions(const char* path, const GsLoadOptions* options,
                                 GsGraph** graph) {
  return Create(graph, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(path);
    GsLoadOptions fields = GS_LOAD_OPTIONS_INIT;
    if (options != nullptr) {
      GE_ASSIGN_OR_RETURN(
          fields,
          ge::api::ReadSized("GsLoadOptions", options,
                             GS_STRUCT_SIZE(GsLoadOptions, mmap), fields));
    }
    return FromPublic(Graph::Load(path, {.mmap = fields.mmap != 0}));
  });
}

GsStatus* GsGraphLoadFromMemory(const void* data, size_t size,
                                GsGraph** graph) {
  return Create(graph,
                [&] { return FromPublic(Graph::LoadFromMemory(data, size)); });
}

void GsGraphDestroy(GsGraph* graph) { delete graph; }

GsStatus* GsGraphSave(const GsGraph* graph, const char* path) {
  return GsGraphSaveWithOptions(graph, path, nullptr);
}

GsStatus* GsGraphSaveWithOptions(const GsGraph* graph, const char* path,
                                 const GsSaveOptions* options) {
  return Call([&] {
    GS_REQUIRE(graph, path);
    GsSaveOptions fields = GS_SAVE_OPTIONS_INIT;
    if (options != nullptr) {
      GE_ASSIGN_OR_RETURN(
          fields,
          ge::api::ReadSized("GsSaveOptions", options,
                             GS_STRUCT_SIZE(GsSaveOptions, types), fields));
    }
    return FromPublic(
        graph->graph.Save(path, {.side_weights = fields.side_weights != 0,
                                 .types = fields.types != 0}));
  });
}

GsStatus* GsGraphOptimize(const GsGraph* graph, const char* const* passes,
                          size_t pass_count, GsGraph** optimized) {
  return Create(optimized, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const std::vector<std::string> names,
                        ge::api::ToStrings("passes", passes, pass_count));
    return FromPublic(graph->graph.Optimize(names));
  });
}

GsStatus* GsGraphGetInfo(const GsGraph* graph, const GsGraphInfo** info) {
  return Call([&] {
    GS_REQUIRE(info);
    *info = nullptr;
    GS_REQUIRE(graph);
    GE_RETURN_IF_ERROR(Describe(*graph));
    *info = graph->info;
    return absl::OkStatus();
  });
}

GsStatus* GsGraphFindValue(const GsGraph* graph, const char* name,
                           const GsValueInfo** value) {
  return Call([&] {
    GS_REQUIRE(value);
    *value = nullptr;
    GS_REQUIRE(graph, name);
    GE_RETURN_IF_ERROR(Describe(*graph));
    GE_ASSIGN_OR_RETURN(const auto found,
                        FromPublic(graph->view->FindValue(name)));
    *value = graph->info->values[found.id()];
    return absl::OkStatus();
  });
}

GsStatus* GsGraphFindNode(const GsGraph* graph, const char* name,
                          const GsNodeInfo** node) {
  return Call([&] {
    GS_REQUIRE(node);
    *node = nullptr;
    GS_REQUIRE(graph, name);
    GE_RETURN_IF_ERROR(Describe(*graph));
    GE_ASSIGN_OR_RETURN(const auto found,
                        FromPublic(graph->view->FindNode(name)));
    *node = graph->info->nodes[found.id()];
    return absl::OkStatus();
  });
}

GsStatus* GsGraphGetData(const GsGraph* graph, GsValue value, GsTensor** data) {
  return Create(data, [&]() -> absl::StatusOr<ge::Tensor> {
    GS_REQUIRE(graph);
    const auto& index = ge::GraphAccess::IndexOf(graph->graph);
    const ge::ir::Value* found = index->Find(ge::Value{value});
    if (found == nullptr)
      return ge::InvalidArgument("expected a value of this graph");
    return FromPublic(ge::ViewAccess::Of(index, found).Data());
  });
}

GsStatus* GsGraphGetMetadata(const GsGraph* graph,
                             const GsMetadata** metadata) {
  return Call([&] {
    GS_REQUIRE(metadata);
    *metadata = nullptr;
    GS_REQUIRE(graph);
    const std::lock_guard lock(graph->info_mutex);
    if (graph->metadata == nullptr) {
      graph->metadata = graph->store.AddMetadata(graph->graph.metadata());
    }
    *metadata = graph->metadata;
    return absl::OkStatus();
  });
}
