#include "ir/passes/pass.h"

#include <cstdlib>
#include <filesystem>
#include <fstream>
#include <iterator>
#include <memory>
#include <string>
#include <vector>

#include "ir/ops/activations.h"
#include "ir/passes/rewriter.h"
#include "unittest/ir/passes/pass_testing.h"
#include "unittest/temporary_folder.h"

namespace ge::ir {
namespace {

using testing::ElementsAre;
using testing::UnorderedElementsAre;

constexpr std::string_view kSilu =
    "x: f32[4]; n = Neg(x); m = Neg(n); s = Sigmoid(m); y = Mul(s, m)";

std::string OpsAfter(const PipelineOptions& options) {
  Graph graph = ParseOrDie(kSilu);
  EXPECT_OK(RunPasses(graph, DefaultPasses(), options));
  return OpsOf(graph);
}

TEST(PassTest, FindsAPassUnderAnySpelling) {
  for (const char* name :
       {"OpFusion", "OpFusionPass", "op-fusion", "op_fusion"}) {
    ASSERT_OK_AND_ASSIGN(const Pass pass, FindPass(name));
    EXPECT_EQ(pass.name, "OpFusionPass");
  }
}

TEST(PassTest, AnUnknownNameGetsTheNearest) {
  EXPECT_THAT(FindPass("OpFuson"),
              FailsWith("no pass \"OpFuson\"; the nearest are \"OpFusionPass"));
  EXPECT_THAT(CheckDisabledPasses({.disabled = {"split"}}, DefaultPasses()),
              FailsWith("are \"ReduceSplit\", \"SplitProjections\""));
  EXPECT_OK(CheckDisabledPasses({.disabled = {"all"}}, DefaultPasses()));
}

TEST(PassTest, SkipsDisabledPasses) {
  EXPECT_EQ(OpsAfter({}), "Silu");
  EXPECT_EQ(OpsAfter({.disabled = {"recognize-activations"}}), "Sigmoid+Mul");
  EXPECT_EQ(OpsAfter({.disabled = {"all"}}), "Neg Neg Sigmoid Mul");
  setenv("GEARSHIFT_DISABLE_PASSES", "OpFusion, FusionMerge", 1);
  EXPECT_EQ(OpsAfter({.disabled = {"SimplifyAlgebra"}}), "Neg Neg Silu");
  unsetenv("GEARSHIFT_DISABLE_PASSES");
}

TEST(PassTest, RunsARequiredPassEvenIfDisabled) {
  Pass pass = *FindPass("SimplifyAlgebra");
  pass.optional = false;
  Graph graph = ParseOrDie(kSilu);
  ASSERT_OK(RunPasses(graph, {&pass, 1}, {.disabled = {"all"}}));
  EXPECT_EQ(OpsOf(graph), "Sigmoid Mul");
  EXPECT_THAT(CheckDisabledPasses({.disabled = {pass.name}}, {&pass, 1}),
              FailsWith("cannot be disabled"));
}

TEST(PassTest, ReportsAndDumpsEachPassThatChangedTheGraph) {
  const TemporaryFolder folder;
  const std::string dumps = folder / "new/dumps";
  std::vector<std::string> seen;
  OpsAfter({.dump_folder = dumps,
            .after_pass = [&](std::string_view pass, const Graph& graph) {
              seen.push_back(StrCat(pass, ": ", OpsOf(graph)));
              return absl::OkStatus();
            }});
  EXPECT_THAT(seen, ElementsAre("SimplifyAlgebra: Sigmoid Mul",
                                "RecognizeActivations: Silu"));
  std::vector<std::string> files;
  for (const auto& entry : std::filesystem::directory_iterator(dumps)) {
    std::ifstream file(entry.path());
    const std::string text(std::istreambuf_iterator<char>(file), {});
    files.push_back(entry.path().filename().string().substr(3) + " " +
                    OpsOf(ParseOrDie(text)));
  }
  EXPECT_THAT(files, UnorderedElementsAre("-SimplifyAlgebra.getxt Sigmoid Mul",
                                          "-RecognizeActivations.getxt Silu"));
}

TEST(PassTest, NamesThePassThatBrokeTheGraph) {
  const Pass reorder = {"Reorder", [](Rewriter& rewriter) {
                          Graph& graph = rewriter.Edit();
                          graph.MoveBefore(graph.nodes().front(), nullptr);
                          return absl::OkStatus();
                        }};
  Graph graph = ParseOrDie(kSilu);
  EXPECT_THAT(RunPasses(graph, {&reorder, 1}), FailsWith("pass Reorder: node"));
}

TEST(RewriterTest, RefusesAReplacementOfAnotherType) {
  Graph graph = ParseOrDie(kSilu);
  const auto rule = [](Node&, Rewriter& r) { r.Replace(r.builder().Int(1)); };
  EXPECT_THAT(Rewriter(graph).Apply({rule}),
              FailsWith("its replacement gives i64[]"));
}

TEST(RewriterTest, DropsWhatARuleEmitsInVain) {
  Graph graph = ParseOrDie(kSilu);
  Rewriter rewriter(graph);
  ASSERT_OK(rewriter.Apply({[](Node& root, Rewriter& r) {
    r.Emit(Relu{}, {r.Emit(Relu{}, {root.operand(0)})});
  }}));
  EXPECT_FALSE(rewriter.changed());
  EXPECT_EQ(OpsOf(graph), "Neg Neg Sigmoid Mul");
}

TEST(RewriterTest, EndsEvenIfARuleNeverDoes) {
  Graph graph = ParseOrDie("x: f32[4]; y = Relu(x)");
  ASSERT_OK(Rewriter(graph).Apply(
      {[](Node& root, Rewriter& r) { r.Replace(Relu{}, root.operands()); }}));
  EXPECT_EQ(OpsOf(graph), "Relu");
}

TEST(RewriterTest, KeepsTheNamesOfValuesAndOfSwallowedNodes) {
  const Graph graph = Rewritten("RecognizeActivations", R"(x: f32[4]
      s = Sigmoid(x) @gate[older]; p = Mul(s, x) @product; y = Neg(p))");
  const Node& silu = graph.nodes().front();
  EXPECT_EQ(silu.result()->name, "p");
  EXPECT_EQ(silu.name, "product");
  EXPECT_THAT(silu.sources, UnorderedElementsAre("gate", "older"));
}

TEST(RewriterTest, ForgetsTheNamesOfShapeArithmeticThatDiesToo) {
  const Graph graph = Rewritten("SimplifyMovement", R"(x: f32[n,4]
      a = Neg(x) @negate; s = Shape(x) @extents; y = Reshape(a, s) @view)");
  EXPECT_THAT(graph.nodes().front().sources, UnorderedElementsAre("view"));
}

TEST(RewriterTest, FreesADeadConstantAtOnce) {
  Graph graph = ParseOrDie("x: f32[4]; a = Mul(x, f32[] {1}); y = Neg(a)");
  const std::weak_ptr<const Constant> one = graph.constants()[0]->constant();
  bool was_freed = false;
  ASSERT_OK(Rewriter(graph).Apply({[&](Node& root, Rewriter& r) {
    if (root.Is<Mul>()) return r.Replace(root.operand(0));
    was_freed = one.expired();
  }}));
  EXPECT_TRUE(was_freed);
}

TEST(PatternTest, BacktracksThroughCommutativeOps) {
  const Graph graph =
      ParseOrDie("a: f32[4]; b: f32[4]; s = Add(a, b); y = Div(s, b)");
  Value* x = nullptr;
  Value* other = nullptr;
  Value* y = graph.outputs()[0].value;
  EXPECT_FALSE(Matches(y, Is<Div>({&x, Is<Add>()})));
  EXPECT_EQ(x, nullptr);
  ASSERT_TRUE(Matches(y, Is<Div>({Is<Add>({&x, &other}), &x})));
  EXPECT_EQ(x->name, "b");
  EXPECT_EQ(other->name, "a");
}

}  // namespace
}  // namespace ge::ir
