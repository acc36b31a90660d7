#include <algorithm>
#include <set>
#include <string>

#include "examples/npu_simulator/simulator.h"
#include "ir/ops/assertion.h"
#include "ir/ops/opaque.h"
#include "ir/ops/registry.h"
#include "unittest/engine/conformance/suite.h"
#include "unittest/engine/test_executor.h"

namespace ge::engine {
namespace {

TEST(ConformanceCasesTest, CoverEveryOp) {
  std::set<std::string> covered;
  for (const ConformanceCase& test : ConformanceCases()) {
    const ir::Graph graph = test.MakeGraph();
    EXPECT_TRUE(std::ranges::any_of(
        graph.nodes(),
        [&](const ir::Node& node) { return node.op().name() == test.op; }))
        << test.name << " does not use its op";
    covered.insert(test.op);
  }
  for (const ir::OpDefinition& op : ir::BuiltinOps()) {
    // These two never give a result.
    if (op.traits == &ir::Opaque::kTraits || op.traits == &ir::Fail::kTraits)
      continue;
    EXPECT_TRUE(covered.contains(std::string(op.traits->name)))
        << op.traits->name << " has no case";
  }
}

void WithoutPasses(CompileOptions& options) {
  options.disabled_passes = {"all"};
}

void UseTestExecutor(CompileOptions& options) {
  options.device = options.pins[0].device = TestExecutor::Install({})->name;
}

void UseSimulator(CompileOptions& /*options*/) {
  static const Status kRegistered = npu::RegisterSimulator();
  ASSERT_TRUE(kRegistered.ok()) << kRegistered.message();
}

}  // namespace

GE_CONFORMANCE_SUITE(Cpu, {.device = "cpu", .fallbacks = CpuFallbacks()});
GE_CONFORMANCE_SUITE(CpuWithoutPasses,
                     {.device = "cpu",
                      .fallbacks = CpuWithoutPassesFallbacks(),
                      .prepare = WithoutPasses});
// It computes with the reference, so this tests no kernel. It tests that every
// kind of node can cross a partition's border.
GE_CONFORMANCE_SUITE(TestExecutor, {.device = "test",
                                    .fallbacks = HostOnlyCases(),
                                    .takes_every_op = true,
                                    .prepare = UseTestExecutor});
GE_CONFORMANCE_SUITE(NpuSimulator,
                     {.device = "npu-simulator",
                      .tolerance = 2e-3,  // It computes in float16.
                      .fallbacks = NpuSimulatorFallbacks(),
                      .prepare = UseSimulator});

}  // namespace ge::engine
