#ifndef GEARSHIFT_API_CLI_STEP_OUTPUT_H_
#define GEARSHIFT_API_CLI_STEP_OUTPUT_H_

#include <string>
#include <vector>

#include "api/cli/json.h"
#include "engine/inspect/profile.h"
#include "engine/inspect/steps.h"

// How `explain` and `bench --profile` show the steps of a compiled model.
namespace ge::cli {

std::string StepsToText(const std::vector<engine::ExplainedStep>& steps);
Json StepsToJson(const std::vector<engine::ExplainedStep>& steps);

// By step, then by kernel.
std::string ProfileToText(const engine::Profile& profile);
Json ProfileToJson(const engine::Profile& profile);
// In the Trace Event Format, which Perfetto and chrome://tracing open.
Json ProfileToTrace(const engine::Profile& profile);

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_STEP_OUTPUT_H_
