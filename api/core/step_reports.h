#ifndef GEARSHIFT_API_CORE_STEP_REPORTS_H_
#define GEARSHIFT_API_CORE_STEP_REPORTS_H_

#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "api/core/json.h"
#include "engine/inspect/profile.h"
#include "engine/inspect/steps.h"

// The steps that a graph compiles to, and where their time goes. Each function
// takes a value for every input that needs one.
namespace ge::api {

struct Explanation {
  // In bytes.
  struct Memory {
    int64_t arena;
    int64_t peak_live;
  };
  // What crosses the bus in one run, outside the bodies of If and Loop.
  struct Traffic {
    int64_t partitions = 0;
    int64_t copies = 0;
    std::optional<int64_t> bytes = 0;  // Nothing if it depends on the data.
  };

  std::vector<engine::ExplainedStep> steps;
  // Nothing if it depends on more than the types of the inputs.
  std::optional<Memory> memory;
  Traffic traffic;
  std::vector<std::string> notes;
};

// It needs no device to be there.
absl::StatusOr<Explanation> Explain(const ir::Graph& graph,
                                    engine::CompileOptions options,
                                    ir::Arguments inputs);
Json ToJson(const Explanation& explanation);

// Compiles the graph, warms it up, and observes `runs` runs.
absl::StatusOr<engine::Profile> Profile(const ir::Graph& graph,
                                        engine::CompileOptions options,
                                        ir::Arguments inputs, int64_t runs);
Json ProfileToJson(const engine::Profile& profile);
// In the Trace Event Format, which Perfetto and chrome://tracing open.
Json ProfileToTrace(const engine::Profile& profile);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_STEP_REPORTS_H_
