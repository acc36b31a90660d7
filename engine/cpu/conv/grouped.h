#ifndef GEARSHIFT_ENGINE_CPU_CONV_GROUPED_H_
#define GEARSHIFT_ENGINE_CPU_CONV_GROUPED_H_

#include <cstdint>

#include "graph/graph.h"

namespace ge::cpu {

// Whether `node` is a Conv whose groups divide a channel block of `lanes`, so
// that Conv/grouped takes it.
bool HasNarrowGroups(const ir::Node& node, int64_t lanes);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_CONV_GROUPED_H_
