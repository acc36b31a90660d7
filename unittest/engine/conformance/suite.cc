#include "unittest/engine/conformance/suite.h"

#include <algorithm>

#include "engine/compile/placement/placement.h"
#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/ir/graph_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

void ExpectTaken(const ExecutorUnderTest& executor, const ConformanceCase& test,
                 const Placement& placement) {
  const std::vector<Decision>& decisions = placement.decisions();
  if (executor.takes.contains("*")) {
    for (const Decision& decision : decisions) {
      EXPECT_THAT(decision.reason,
                  testing::Not(testing::StartsWith(executor.device)));
    }
  }
  if (!executor.takes.contains(test.op) || !test.name.ends_with("_0")) return;
  EXPECT_FALSE(decisions.empty());
  for (const Decision& decision : decisions) {
    EXPECT_NE(decision.device, "cpu") << decision.op << ": " << decision.reason;
  }
}

}  // namespace

TEST_P(ConformanceTest, MatchesTheReference) {
  const auto& [executor, test] = GetParam();
  CompileOptions options = {.device = executor.device,
                            .precision = executor.precision,
                            .threads = 1,
                            .pins = {{.op = "*", .device = executor.device}},
                            .internal = {.fall_back = false}};
  if (executor.prepare) executor.prepare(options);
  const ir::Graph graph = test.MakeGraph();
  if (executor.may_be_absent) {
    const absl::Status opened = Placement::Open(graph, options).status();
    if (!opened.ok()) GTEST_SKIP() << opened.message();
  }
  ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
  ExpectTaken(executor, test, model->placement());

  // A graph of its own, since a seeded Random counts its runs.
  const ir::Graph reference = test.MakeGraph();
  const ir::Data inputs = ConformanceCase::MakeInputs(graph);
  Session session(model);
  // The second run takes the path for shapes that were seen before.
  for (int run = 0; run < 2; ++run) {
    ASSERT_OK_AND_ASSIGN(const ir::Data expected,
                         EvaluateGraph(reference, inputs));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, session.Run(inputs));
    ASSERT_THAT(outputs, IsCloseTo(expected, executor.tolerance))
        << "in run " << run;
  }
}

}  // namespace ge::engine
