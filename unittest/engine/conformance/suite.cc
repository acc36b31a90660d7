#include "unittest/engine/conformance/suite.h"

#include <algorithm>

#include "engine/compile/placement/placement.h"
#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/captured_log.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::IsEmpty;
using testing::Not;

CompileOptions PreparedOptions(const ExecutorUnderTest& executor) {
  CompileOptions options = {.device = executor.device,
                            .precision = executor.precision,
                            .threads = 1,
                            .pins = {{.op = "*", .device = executor.device}},
                            .internal = {.fall_back = false}};
  if (executor.prepare) executor.prepare(options);
  return options;
}

// The work that the kernels of the model's device do not do.
std::vector<std::string> WorkThatFallsBack(const Model& model) {
  std::vector<std::string> kernels = KernelsOf(model);
  if (kernels.empty()) return {"no kernel runs at all"};
  if (model.placement().uses_accelerators()) return WorkOnCpu(model);
  std::erase_if(kernels, [](const std::string& kernel) {
    return !kernel.ends_with("/reference");
  });
  return kernels;
}

void CheckCase(const ExecutorUnderTest& executor, const CompileOptions& options,
               const ConformanceCase& test) {
  const ir::Graph graph = test.MakeGraph();
  ASSERT_OK_AND_ASSIGN(const auto model, Model::Compile(graph, options));
  if (executor.fallbacks.contains(test.name)) {
    EXPECT_THAT(WorkThatFallsBack(*model), Not(IsEmpty()))
        << test.name << " no longer falls back: update fallbacks.cc";
  } else {
    EXPECT_THAT(WorkThatFallsBack(*model), IsEmpty())
        << test.name << " falls back, and fallbacks.cc does not say so";
  }
  if (executor.takes_every_op) {
    // The reason for a refusal starts with the name of the device that refused.
    for (const Decision& decision : model->placement().decisions()) {
      EXPECT_THAT(decision.reason, Not(testing::StartsWith(options.device)));
    }
  }

  // A graph of its own, since a seeded Random counts its runs.
  const ir::Graph reference = test.MakeGraph();
  Session session(model);
  const CapturedLog warnings(Severity::kWarning);
  // A GPU records the second run and replays it in the third. Each has new
  // data, so that what an earlier one has left in memory is wrong.
  for (int run = 0; run < 3; ++run) {
    const ir::Data inputs = ConformanceCase::MakeInputs(graph, /*seed=*/run);
    ASSERT_OK_AND_ASSIGN(const ir::Data expected,
                         EvaluateGraph(reference, inputs));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, session.Run(inputs));
    ASSERT_THAT(outputs, IsCloseTo(expected, executor.tolerance))
        << "in run " << run;
  }
  // Such as one for a capture that failed.
  EXPECT_THAT(warnings.messages(), IsEmpty());
}

void CheckCases(const ExecutorUnderTest& executor,
                const std::vector<ConformanceCase>& cases) {
  const CompileOptions options = PreparedOptions(executor);
  for (const ConformanceCase& test : cases) {
    if (executor.may_be_absent) {
      const absl::Status opened =
          Placement::Open(test.MakeGraph(), options).status();
      if (!opened.ok()) GTEST_SKIP() << opened.message();
    }
    SCOPED_TRACE(test.name);
    CheckCase(executor, options, test);
  }
}

}  // namespace

std::vector<ConformanceCase> KernelCases(const ExecutorUnderTest& executor) {
  std::vector<ConformanceCase> cases = ConformanceCases();
  std::erase_if(cases, [&](const ConformanceCase& test) {
    return executor.fallbacks.contains(test.name);
  });
  return cases;
}

TEST_P(ConformanceTest, MatchesTheReference) {
  const auto& [executor, test] = GetParam();
  CheckCases(executor, {test});
}

TEST_P(FallbackTest, ListedCasesFallBackAndKeepTheirAnswers) {
  std::vector<ConformanceCase> cases = ConformanceCases();
  std::erase_if(cases, [](const ConformanceCase& test) {
    return !GetParam().fallbacks.contains(test.name);
  });
  EXPECT_EQ(cases.size(), GetParam().fallbacks.size())
      << "fallbacks.cc names a case that does not exist";
  CheckCases(GetParam(), cases);
}

}  // namespace ge::engine
