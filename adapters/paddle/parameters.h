#ifndef GEARSHIFT_ADAPTERS_PADDLE_PARAMETERS_H_
#define GEARSHIFT_ADAPTERS_PADDLE_PARAMETERS_H_

#include <map>
#include <string>

#include "adapters/paddle/program.h"

namespace ge::paddle {

// By variable.
using Parameters = std::map<std::string, ir::ConstantPtr>;

// Reads the parameters that lie beside the program at `path`, and checks them
// against it. If there are none, or `path` is empty, the constants lack data.
absl::StatusOr<Parameters> ReadParameters(const Program& program,
                                          const std::string& path);

}  // namespace ge::paddle

#endif  // GEARSHIFT_ADAPTERS_PADDLE_PARAMETERS_H_
