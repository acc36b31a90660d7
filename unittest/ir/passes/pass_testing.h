#ifndef GEARSHIFT_UNITTEST_IR_PASSES_PASS_TESTING_H_
#define GEARSHIFT_UNITTEST_IR_PASSES_PASS_TESTING_H_

#include <gmock/gmock.h>

#include <string>

#include "ir/passes/pass.h"
#include "unittest/ir/graph_testing.h"  // IWYU pragma: export
#include "unittest/status_matchers.h"   // IWYU pragma: export

// Matchers of graphs as text. `passes` is a list of names with commas between
// them, or "simplify" or "all" for those pipelines. Each matcher also runs the
// graph on the reference before and after, and fails if the results differ.
namespace ge::ir {

testing::Matcher<std::string> RewritesTo(const std::string& passes,
                                         const std::string& expected);
// Expects only the ops, as OpsOf() gives them.
testing::Matcher<std::string> RewritesToOps(const std::string& passes,
                                            const std::string& expected);
// Expects nothing of the graph that comes out.
testing::Matcher<std::string> KeepsResultsThrough(const std::string& passes);
// Expects no change, and so runs nothing.
testing::Matcher<std::string> IsKeptBy(const std::string& passes);

Passes PassesNamed(const std::string& passes);
// The graph of `text` after `passes`, which must succeed.
Graph Rewritten(const std::string& passes, const std::string& text);

// The names of the ops in order, with '+' between those of a Fused node:
// "Conv+Relu MaxPool".
std::string OpsOf(const Graph& graph);

// The literal of a float32 constant of that shape, with random elements in
// [low, low + 2].
std::string Weights(const std::vector<int64_t>& dims, float low = -1);

}  // namespace ge::ir

#endif  // GEARSHIFT_UNITTEST_IR_PASSES_PASS_TESTING_H_
