#ifndef GEARSHIFT_API_CORE_SAMPLE_INPUTS_H_
#define GEARSHIFT_API_CORE_SAMPLE_INPUTS_H_

#include <string>
#include <vector>

#include "api/core/inputs.h"
#include "base/status.h"
#include "graph/graph.h"

namespace ge::api {

// Fills in those of `inputs` that have no value and are required or named in
// `shapes`, whose names may also be those of symbolic dimensions. Floats are
// uniform in [0, 1); integers are valid as token ids and masks; both are the
// same each time. Returns the dimensions that were left to it, as "batch=1".
absl::StatusOr<std::vector<std::string>> GenerateInputs(
    const ir::Graph& graph, const InputShapes& shapes, ir::Data& inputs);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_SAMPLE_INPUTS_H_
