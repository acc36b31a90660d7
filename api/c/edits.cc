// The edits that take one call.
#include <map>
#include <string>
#include <vector>

#include "api/c/attributes.h"
#include "api/c/border.h"
#include "gearshift/extension.h"

using ge::Graph;
using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ToSpan;
using ge::api::ToStrings;

namespace {

absl::StatusOr<ge::NameMap> ReadNameMap(const char* name,
                                        const GsNamePair* pairs, size_t count) {
  GE_ASSIGN_OR_RETURN(const auto list, ToSpan(name, pairs, count));
  ge::NameMap map;
  for (const GsNamePair& pair : list) {
    GS_REQUIRE(pair.key, pair.value);
    if (!map.emplace(pair.key, pair.value).second) {
      return ge::InvalidArgument(ge::Quoted(pair.key), " is given twice");
    }
  }
  return map;
}

}  // namespace

GsStatus* GsGraphExtract(const GsGraph* graph, const char* const* inputs,
                         size_t input_count, const char* const* outputs,
                         size_t output_count, GsGraph** part) {
  return Create(part, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const auto starts,
                        ToStrings("inputs", inputs, input_count));
    GE_ASSIGN_OR_RETURN(const auto ends,
                        ToStrings("outputs", outputs, output_count));
    return FromPublic(graph->graph.Extract(starts, ends));
  });
}

GsStatus* GsGraphRename(const GsGraph* graph, const GsNamePair* names,
                        size_t name_count, GsGraph** renamed) {
  return Create(renamed, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const auto map,
                        ReadNameMap("names", names, name_count));
    return FromPublic(graph->graph.Rename(map));
  });
}

GsStatus* GsGraphWithShapes(const GsGraph* graph, const GsNamedShape* shapes,
                            size_t shape_count, GsGraph** changed) {
  return Create(changed, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const auto list, ToSpan("shapes", shapes, shape_count));
    std::map<std::string, std::vector<ge::Dimension>> named;
    for (const GsNamedShape& shape : list) {
      GS_REQUIRE(shape.name);
      GE_ASSIGN_OR_RETURN(const auto dims, ge::api::ReadDimensions(shape));
      if (!named.emplace(shape.name, dims).second) {
        return ge::InvalidArgument(ge::Quoted(shape.name), " is given twice");
      }
    }
    return FromPublic(graph->graph.WithShapes(named));
  });
}

GsStatus* GsGraphJoin(const GsGraph* first, const GsGraph* second,
                      const GsNamePair* links, size_t link_count,
                      GsGraph** joined) {
  return Create(joined, [&]() -> absl::StatusOr<Graph> {
    GS_REQUIRE(first, second);
    GE_ASSIGN_OR_RETURN(const auto map,
                        ReadNameMap("links", links, link_count));
    return FromPublic(first->graph.Join(second->graph, map));
  });
}

GsStatus* GsRegisterPass(const char* name, const char* pattern,
                         const char* replacement, const char* after) {
  return Call([&] {
    GS_REQUIRE(name, pattern, replacement);
    return FromPublic(ge::ext::RegisterPass({.name = name,
                                             .pattern = pattern,
                                             .replacement = replacement,
                                             .after = after ? after : ""}));
  });
}
