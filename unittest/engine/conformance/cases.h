#ifndef GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_CASES_H_
#define GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_CASES_H_

#include <string>
#include <vector>

#include "graph/graph.h"

namespace ge::engine {

// A small graph that exercises one op.
struct ConformanceCase {
  ir::Graph MakeGraph() const;
  // Seeded: floats are in [-1, 1], and integers from 0 to 2.
  static ir::Data MakeInputs(const ir::Graph& graph, uint64_t seed = 0);

  std::string name;  // "Conv_2"
  std::string op;
  std::string text;
};

// At least one for every op that can run.
const std::vector<ConformanceCase>& ConformanceCases();

}  // namespace ge::engine

#endif  // GEARSHIFT_UNITTEST_ENGINE_CONFORMANCE_CASES_H_
