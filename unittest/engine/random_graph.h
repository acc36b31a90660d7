#ifndef GEARSHIFT_UNITTEST_ENGINE_RANDOM_GRAPH_H_
#define GEARSHIFT_UNITTEST_ENGINE_RANDOM_GRAPH_H_

#include <array>
#include <cstdint>

#include "graph/graph.h"
#include "unittest/ir/graph_testing.h"

namespace ge::engine {

// The sizes at which every random graph can run.
const std::array<ir::SymbolValues, 2>& RandomGraphSizes();

// A small float32 graph that depends only on `seed`. It is a continuous
// function of its inputs, so that rounding cannot flip a result.
ir::Graph RandomGraph(uint64_t seed);

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_RANDOM_GRAPH_H_
