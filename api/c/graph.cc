#include <mutex>
#include <string>
#include <vector>

#include "api/c/border.h"

using ge::Graph;
using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;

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
  return Call([&] {
    GS_REQUIRE(graph, path);
    return FromPublic(graph->graph.Save(path));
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
    const std::lock_guard lock(graph->info_mutex);
    if (graph->info == nullptr) {
      GE_ASSIGN_OR_RETURN(graph->info, graph->store.Add(graph->graph));
    }
    *info = graph->info;
    return absl::OkStatus();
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
