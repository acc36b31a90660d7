#ifndef GEARSHIFT_API_CLI_STEP_OUTPUT_H_
#define GEARSHIFT_API_CLI_STEP_OUTPUT_H_

#include <string>
#include <vector>

#include "engine/inspect/profile.h"
#include "engine/inspect/steps.h"

// How `explain` and `bench --profile` show the steps of a compiled model.
namespace ge::cli {

std::string StepsToText(const std::vector<engine::ExplainedStep>& steps);

// The sums by kernel, then the `top` costliest steps, or all for 0.
std::string ProfileToText(const engine::Profile& profile, size_t top);

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_STEP_OUTPUT_H_
