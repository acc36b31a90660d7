#include <iterator>
#include <optional>
#include <string>

#include "ir/ops/activations.h"
#include "ir/ops/structural.h"
#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

constexpr char kBoth[] = "OpFusion,FusionMerge";

TEST(ReduceSplitTest, SplitsALongReductionWithFewResults) {
  const Graph graph = Rewritten(
      "ReduceSplit", "x: f32[64,14,14,256]; y = ReduceSum(x, axes=[0,1,2])");
  ASSERT_EQ(OpsOf(graph), "ReduceSum ReduceSum Reshape");
  EXPECT_EQ(ToString(graph.nodes().front().result()->type), "f32[64,1,1,256]");
  EXPECT_THAT("x: f32[64,14,14,3]; y = ReduceSum(x, axes=[0,1,2])",
              RewritesToOps("ReduceSplit", "ReduceSum ReduceSum Reshape"));
}

TEST(ReduceSplitTest, TakesAnyCombinerAxesAndExtents) {
  for (const std::string op :
       {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin"}) {
    const auto reduce = [&](const std::string& shape, const std::string& axes) {
      return StrCat("x: f32", shape, "; y = ", op, "(x, axes=", axes, ")");
    };
    EXPECT_THAT(reduce("[3,2,4096]", "[-1,1], keep_dims=true"),
                RewritesToOps("ReduceSplit", StrCat("Reshape ", op, " Reshape ",
                                                    op, " Reshape")));
    EXPECT_THAT(
        reduce("[2,3,4099,2]", "[0,2]"),
        RewritesToOps("ReduceSplit",
                      op == "ReduceMean"
                          ? "Split Reshape ReduceSum Reshape ReduceSum Concat "
                            "ReduceSum Div Reshape"
                          : StrCat("Split Reshape ", op, " Reshape ", op,
                                   " Concat ", op, " Reshape")));
  }
}

TEST(ReduceSplitTest, KeepsOtherReductions) {
  for (const std::string text :
       {"x: f32[32,2,2,256]; y = ReduceSum(x, axes=[0,1,2])",
        "x: f32[9999,9999]; y = ReduceSum(x, axes=[0])",
        "x: f32[n,9999]; y = ReduceSum(x, axes=[1])",
        "x: f32[0,9999]; y = ReduceSum(x, axes=[1])",
        "x: f16[9999]; y = ReduceSum(x, axes=[0])",
        "x: i32[9999]; y = ReduceMean(x, axes=[0])"}) {
    EXPECT_THAT(text, IsKeptBy("ReduceSplit"));
  }
}

TEST(OpFusionTest, PutsConstantsInsideAnEpilogue) {
  EXPECT_THAT(R"(x: f32[n,2]; r: f32[n,2]; m = MatMul(x, f32[2,2] {1, 2, 3, 4})
                 a = Add(m, f32[2] {5, 6}); s = Add(a, r); y = Relu(s))",
              RewritesTo("OpFusion", R"(x: f32[n,2]; r: f32[n,2]
                 y = Fused(x, r, body={ x: f32[n,2]; r: f32[n,2]
                   m = MatMul(x, f32[2,2] {1, 2, 3, 4})
                   a = Add(m, f32[2] {5, 6}); s = Add(a, r); y = Relu(s) }))"));
}

TEST(OpFusionTest, GivesAResidualSumToTheLaterAnchor) {
  EXPECT_THAT(R"(x: f32[1,2,3,3]; w: f32[2,2,1,1]; a = Conv(x, w); n = Neg(a)
                 b = Conv(x, w); s = Add(b, n); y = Relu(s))",
              RewritesToOps(kBoth, "Conv+Neg Conv+Add+Relu"));
}

TEST(OpFusionTest, EndsAnEpilogueAtAValueThatIsNeeded) {
  const std::string start = "x: f32[3,3]; m = MatMul(x, x); a = Add(m, x);";
  EXPECT_THAT(start + "y = Relu(a); return y, m",
              RewritesToOps(kBoth, "MatMul Add+Relu"));
  EXPECT_THAT(start + "s = Softmax(a); y = Mul(a, s)",
              RewritesToOps(kBoth, "MatMul+Add Softmax Mul"));
  EXPECT_THAT(start + "s = Tanh(a); y = Mul(a, s)",
              RewritesToOps(kBoth, "MatMul+Add+Tanh+Mul"));
  EXPECT_THAT(start + "y = Add(a, f32[2,1,1] {1, 2})",
              RewritesToOps(kBoth, "MatMul+Add Add"));
}

TEST(OpFusionTest, NeverComputesTheOperandOfAnAnchorInside) {
  EXPECT_THAT("x: f32[3,3]; e = Exp(x); m = MatMul(e, e); y = Add(m, e)",
              RewritesToOps(kBoth, "Exp MatMul+Add"));
}

TEST(OpFusionTest, SweepsOverOneShape) {
  EXPECT_THAT(
      "x: f32[n,3]; r: f32[3]; e = Exp(r); a = Mul(x, e); b = Tanh(a);"
      "y = Sub(a, b)",
      RewritesToOps(kBoth, "Exp Mul+Tanh+Sub"));
}

TEST(OpFusionTest, ReadsOnlyInputsThroughInjectiveNodes) {
  EXPECT_THAT(
      R"(x: f32[3,3]; z: f32[6,3]; e = Exp(x); t = Transpose(e, perm=[1,0])
                 s = Slice(z, [0], [6], [2], axes=[0]); a = Add(t, s); y = Mul(a, e))",
      RewritesToOps(kBoth, "Exp Transpose+Slice+Add+Mul"));
}

TEST(OpFusionTest, EndsASweepWithAReduction) {
  const std::string start =
      "x: f32[n,3]; e = Exp(x); r = ReduceSum(e, axes=[1]);";
  EXPECT_THAT(start + "y = Sqrt(r)",
              RewritesToOps(kBoth, "Exp+ReduceSum Sqrt"));
  EXPECT_THAT(start + "return r, e", IsKeptBy(kBoth));
}

TEST(OpFusionTest, BoundsTheSizeOfAGroup) {
  std::string chain = "v0: f32[4];";
  std::string sum = "v0: f32[4];";
  for (int i = 1; i <= 70; ++i) {
    chain += StrCat("v", i, " = Tanh(v", i - 1, ");");
    sum = StrCat("x", i, ": f32[4];", sum, "v", i, " = Add(v", i - 1, ", x", i,
                 ");");
  }
  EXPECT_EQ(Rewritten(kBoth, chain).nodes().size(), 3);
  const Graph sums = Rewritten(kBoth, sum);
  EXPECT_EQ(sums.nodes().size(), 7);
  for (const Node& node : sums.nodes()) EXPECT_LE(node.operands().size(), 12);
}

TEST(OpFusionTest, ObeysTheExecutorsRules) {
  Graph graph =
      ParseOrDie(R"(x: f32[3,3]; m = MatMul(x, x); a = Neg(m); b = Exp(a)
                              c = Relu(b); y = Abs(c))");
  const FusionRules rules = {
      .fusible = [](const Node& n) { return !n.Is<Relu>(); },
      .takes_epilogue = [](const Node&) { return false; }};
  ASSERT_OK(RunPasses(graph, FusionPasses(rules)));
  EXPECT_EQ(OpsOf(graph), "MatMul Neg+Exp Relu Abs");
}

TEST(OpFusionTest, KeepsStorageFormsAndNames) {
  Graph graph = ParseOrDie(R"(x: f32[1,3,2,2]; t = TransData(x, to=NC1HWC0)
      a = Neg(t) @first; b = Exp(a) @second; u = TransData(b); y = Abs(u))");
  const std::optional<Storage> storage =
      graph.nodes().front().result()->type.storage;
  for (Node& node : graph.nodes()) {
    if (!node.Is<Neg>() && !node.Is<Exp>()) continue;
    node.result()->type.storage = storage;
  }
  ASSERT_OK(RunPasses(graph, FusionPasses()));
  ASSERT_EQ(OpsOf(graph), "TransData Neg+Exp TransData Abs");
  const Node& fused = *std::next(graph.nodes().begin());
  const Graph& body = *fused.As<Fused>()->body;
  EXPECT_TRUE(fused.result()->type.storage);
  EXPECT_TRUE(body.inputs()[0].value->type.storage);
  EXPECT_TRUE(body.nodes().front().result()->type.storage);
  EXPECT_EQ(fused.result()->name, "b");
  EXPECT_EQ(fused.name, "first");
  EXPECT_THAT(fused.sources, testing::ElementsAre("second"));
}

TEST(FusionMergeTest, MergesSiblingsThatReadTheSameValue) {
  const std::string text =
      "x: f32[n]; a = Exp(x); b = Neg(a); c = Sin(x); return b, c";
  EXPECT_THAT(text, RewritesToOps("OpFusion", "Exp+Neg Sin"));
  EXPECT_THAT(text, RewritesToOps(kBoth, "Exp+Neg+Sin"));
}

TEST(FusionMergeTest, MergesAGroupIntoItsConsumerAndKeepsItsResult) {
  EXPECT_THAT(
      "x: f32[n]; a = Exp(x); s = Softmax(a); b = Sin(a); return a, s, b",
      RewritesToOps(kBoth, "Exp+Sin Softmax"));
  EXPECT_THAT(
      "x: f32[n]; a = Exp(x); s = Softmax(x); b = Add(a, s); return a, b",
      RewritesToOps(kBoth, "Softmax Exp+Add"));
}

TEST(FusionMergeTest, MakesNoCycle) {
  EXPECT_THAT("x: f32[n]; a = Exp(x); s = Softmax(a); y = Add(a, s)",
              IsKeptBy(kBoth));
  EXPECT_THAT("x: f32[n]; a = Exp(x); s = Softmax(a); y = Add(x, s)",
              IsKeptBy(kBoth));
}

TEST(FusionMergeTest, RecomputesACheapProducerInEachConsumer) {
  const auto variance = [](const std::string& producer) {
    return "x: f32[n,4]; m: f32[n,1]; z: f32[n,4]; d = " + producer +
           "; p = Mul(d, d); v = ReduceMean(p, axes=[1], keep_dims=true);"
           "y = Div(d, v)";
  };
  EXPECT_THAT(variance("Sub(x, m)"),
              RewritesToOps(kBoth, "Sub+Mul+ReduceMean Sub+Div"));
  EXPECT_THAT(variance("Exp(x)"),
              RewritesToOps(kBoth, "Exp Mul+ReduceMean Div"));
  EXPECT_THAT(variance("Sub(x, z)"),
              RewritesToOps(kBoth, "Sub Mul+ReduceMean Div"));
}

}  // namespace
}  // namespace ge::ir
