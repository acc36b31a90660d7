#ifndef GEARSHIFT_ENGINE_GENERATE_LENGTH_SWITCH_H_
#define GEARSHIFT_ENGINE_GENERATE_LENGTH_SWITCH_H_

#include <cstdint>
#include <optional>

#include "graph/graph.h"

namespace ge::engine {

// A model with LongRoPE, such as Phi-3.5, rotates all the tokens of a long
// sequence by other angles, which an If chooses by comparing the length with a
// constant. Returns the greatest length that is not long, if there is such an
// If.
std::optional<int64_t> FindLengthSwitch(const ir::Graph& graph);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_LENGTH_SWITCH_H_
