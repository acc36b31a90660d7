#ifndef GEARSHIFT_UNITTEST_IR_GRAPH_TESTING_H_
#define GEARSHIFT_UNITTEST_IR_GRAPH_TESTING_H_

#include <gmock/gmock.h>

#include <cstdint>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "graph/graph.h"

// What tests of graphs share. Every suite links it.
namespace ge::ir {

// The graph of `text`. A mistake in it fails the test and ends the program.
Graph ParseOrDie(std::string_view text);

// The tensor that a literal such as "f32[2] {1, 2}" stands for.
GeTensor TensorOf(std::string_view literal);

// Floats are uniform in [-1, 1], integers from 0 to 2, and bools either.
GeTensor RandomTensor(DataType dtype, std::vector<int64_t> dims, uint64_t seed);

// A RandomTensor for each input. A symbol that `symbols` lacks counts as 3, as
// does an unknown dimension.
using SymbolValues = std::map<std::string, int64_t, std::less<>>;
Data RandomInputs(const Graph& graph, const SymbolValues& symbols = {},
                  uint64_t seed = 0);

// Matches Data with the types and shapes of `expected`. Floats may differ by
// `tolerance` times the largest finite magnitude in their tensor, and must have
// the same NaNs and infinities; other elements must be equal.
testing::Matcher<const Data&> IsCloseTo(Data expected, double tolerance = 1e-5);

}  // namespace ge::ir

#endif  // GEARSHIFT_UNITTEST_IR_GRAPH_TESTING_H_
