#ifndef GEARSHIFT_API_CLI_GRAPHVIZ_H_
#define GEARSHIFT_API_CLI_GRAPHVIZ_H_

#include <string>
#include <string_view>

#include "base/status.h"

namespace ge::cli {

// What Graphviz's `dot`, found on the PATH, makes of `source` in a `format`
// such as "svg". No shell is involved.
absl::StatusOr<std::string> RenderDot(std::string_view source,
                                      std::string_view format);

}  // namespace ge::cli

#endif  // GEARSHIFT_API_CLI_GRAPHVIZ_H_
