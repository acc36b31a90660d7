#include <algorithm>
#include <map>
#include <string>

#include "api/c/border.h"
#include "api/c/descriptors.h"
#include "api/c/model.h"
#include "api/c/options.h"

using ge::api::Call;
using ge::api::FromPublic;

namespace {

// Runs a body that gives a text about `graph`, and hands over a copy.
template <typename Body>
GsStatus* GiveText(const GsGraph* graph, char** text, const Body& body) {
  return Call([&] {
    GS_REQUIRE(text);
    *text = nullptr;
    GS_REQUIRE(graph);
    GE_ASSIGN_OR_RETURN(const std::string made, body());
    *text = new char[made.size() + 1];
    std::copy_n(made.c_str(), made.size() + 1, *text);
    return absl::OkStatus();
  });
}

// The same for a body that takes inputs and options.
template <typename Body>
GsStatus* GiveReport(const GsGraph* graph, const GsInput* inputs, size_t count,
                     const GsCompileOptions* options, char** json,
                     const Body& body) {
  return GiveText(graph, json, [&]() -> absl::StatusOr<std::string> {
    GE_ASSIGN_OR_RETURN(const auto named, ge::api::ReadInputs(inputs, count));
    GE_ASSIGN_OR_RETURN(const auto read, ge::api::ReadCompileOptions(options));
    return FromPublic(body(named, read));
  });
}

}  // namespace

// NOLINTNEXTLINE(readability-non-const-parameter): it is the caller's to free.
void GsTextDestroy(char* text) { delete[] text; }

GsStatus* GsGraphToDot(const GsGraph* graph, const GsDrawOptions* options,
                       char** dot) {
  return GiveText(graph, dot, [&]() -> absl::StatusOr<std::string> {
    if (options == nullptr) return FromPublic(graph->graph.ToDot());
    GE_ASSIGN_OR_RETURN(const GsDrawOptions fields,
                        ge::api::ReadSized<GsDrawOptions>(
                            "GsDrawOptions", options,
                            GS_STRUCT_SIZE(GsDrawOptions, shape_arithmetic),
                            GS_DRAW_OPTIONS_INIT));
    return FromPublic(
        graph->graph.ToDot({fields.around ? fields.around : "", fields.nodes,
                            fields.shape_arithmetic != 0}));
  });
}

GsStatus* GsGraphExplain(const GsGraph* graph, const GsInput* inputs,
                         size_t input_count, const GsCompileOptions* options,
                         char** json) {
  return GiveReport(graph, inputs, input_count, options, json,
                    [&](const auto& named, const auto& read) {
                      return graph->graph.Explain(named, read);
                    });
}

GsStatus* GsGraphVerify(const GsGraph* graph, const GsInput* inputs,
                        size_t input_count, const GsCompileOptions* options,
                        double tolerance, char** json) {
  return GiveReport(graph, inputs, input_count, options, json,
                    [&](const auto& named, const auto& read) {
                      return graph->graph.Verify(named, read, tolerance);
                    });
}

GsStatus* GsGraphProfile(const GsGraph* graph, const GsInput* inputs,
                         size_t input_count, const GsCompileOptions* options,
                         int64_t runs, char** json) {
  return GiveReport(graph, inputs, input_count, options, json,
                    [&](const auto& named, const auto& read) {
                      return graph->graph.Profile(named, read, runs);
                    });
}

GsStatus* GsGraphShard(const GsGraph* graph, const char* parallel,
                       int64_t ranks, int64_t rank, const GsInputShape* shapes,
                       size_t shape_count, char** json) {
  return GiveText(graph, json, [&]() -> absl::StatusOr<std::string> {
    GS_REQUIRE(parallel);
    GE_ASSIGN_OR_RETURN(const auto list,
                        ge::api::ToSpan("shapes", shapes, shape_count));
    std::map<std::string, ge::Shape> named;
    for (const GsInputShape& input : list) {
      GS_REQUIRE(input.name);
      GE_ASSIGN_OR_RETURN(named[input.name], ge::api::ReadShape(input.shape));
    }
    return FromPublic(graph->graph.Shard(parallel, ranks, rank, named));
  });
}
