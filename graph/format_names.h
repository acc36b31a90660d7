#ifndef GEARSHIFT_GRAPH_FORMAT_NAMES_H_
#define GEARSHIFT_GRAPH_FORMAT_NAMES_H_

#include <cstdint>
#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/types.h"

namespace ge {

// "NCHW"; with groups "FRACTAL_Z:96"; with a stated C0 "NC1HWC0/8".
std::string ToString(Format format);

// Reads what ToString writes, in any letter case, and common names: 5HD, NZ.
absl::StatusOr<Format> ParseFormat(std::string_view text);

// `primary` with a group count and C0, either of which 0 leaves unspecified.
absl::StatusOr<Format> MakeFormat(Format primary, int64_t groups, int64_t c0);

}  // namespace ge

#endif  // GEARSHIFT_GRAPH_FORMAT_NAMES_H_
