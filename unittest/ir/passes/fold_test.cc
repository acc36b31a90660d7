#include <string>

#include "ir/evaluate.h"
#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

std::string BatchNormOf(const std::string& x, int64_t channels) {
  return StrCat("BatchNorm(", x, ", ", Weights({channels}), ", ",
                Weights({channels}), ", ", Weights({channels}), ", ",
                Weights({channels}, 0.1F), ")");
}

TEST(FoldScaleAndBiasTest, FoldsBatchNormIntoAGroupedConvolution) {
  const Graph graph = Rewritten("simplify", R"(x: f32[1,2,1,1]
      c = Conv(x, f32[2,1,1,1] {1, 2}, f32[2] {3, 4}, groups=2) @conv
      y = BatchNorm(c, f32[2] {2, 3}, f32[2] {1}, f32[2] {1, 2}, f32[2] {4},
                    epsilon=0) @norm)");
  ASSERT_EQ(OpsOf(graph), "Conv");
  EXPECT_EQ(graph.nodes().front().name, "conv");
  EXPECT_THAT(graph.nodes().front().sources, testing::ElementsAre("norm"));
  EXPECT_THAT(*EvaluateGraph(graph, Data{TensorOf("f32[1,2,1,1] {1}")}),
              IsCloseTo({TensorOf("f32[1,2,1,1] {4, 7}")}));
}

TEST(FoldScaleAndBiasTest, LeavesASharedWeightAsItIs) {
  EXPECT_THAT("x: f32[n,2,4,4]; w = " + Weights({3, 2, 3, 3}) +
                  "; a = Conv(x, w); b = Conv(x, w, strides=[2,2]); y = " +
                  BatchNormOf("a", 3) + "; return y, b",
              RewritesToOps("simplify", "Conv Conv"));
}

TEST(FoldScaleAndBiasTest, FoldsIntoProductsEitherWayRound) {
  for (const std::string& product :
       {Weights({4, 3}), Weights({3, 4}) + ", transpose_b=true"}) {
    EXPECT_THAT("x: f32[n,4]; m = MatMul(x, " + product + "); a = Add(" +
                    Weights({3}) + ", m); b = " + BatchNormOf("a", 3) +
                    "; d = Div(b, f32[] {3}); y = Sub(d, f32[] {1})",
                RewritesToOps("simplify", "MatMul Add"));
  }
}

TEST(FoldScaleAndBiasTest, KeepsWhatIsNoFiniteValueForEachChannel) {
  const std::string conv =
      "x: f32[1,3,3,3]; c = Conv(x, " + Weights({3, 3, 1, 1}) + ");";
  for (const std::string rest :
       {"y = Mul(c, f32[3] {1, 2, 3})", "y = Add(c, f32[3,1,1,1] {1, 2, 3})",
        "y = Mul(c, f32[1,1,1,1,1] {2})", "y = Mul(c, f32[] {inf})",
        "y = Div(c, f32[] {0})", "y = Div(f32[] {2}, c)",
        "y = Sub(f32[] {2}, c)", "y = Mul(c, f32[] {2}); return y, c"}) {
    EXPECT_THAT(conv + rest, IsKeptBy("FoldScaleAndBias"));
  }
  EXPECT_THAT(
      "x: f32[1,1]; m = MatMul(x, f32[1,1] {1e30}); y = Mul(m, f32[] {1e30})",
      IsKeptBy("FoldScaleAndBias"));
}

TEST(FoldScaleAndBiasTest, DoesNotCopyALargeSharedWeight) {
  EXPECT_THAT(
      "x: f32[1,99]; w = f32[99,99] {1}; a = MatMul(x, w);"
      "s = Mul(a, f32[] {2}); y = MatMul(s, w)",
      IsKeptBy("FoldScaleAndBias"));
}

TEST(LowerBatchNormTest, GivesMulAndAddWhereNothingTakesThem) {
  EXPECT_THAT("x: f32[n,3,5]; y = " + BatchNormOf("x", 3),
              RewritesToOps("simplify", "Mul Add"));
  EXPECT_THAT("x: f16[2,3]; p: f16[3]; y = BatchNorm(x, p, p, p, p)",
              IsKeptBy("LowerBatchNorm"));
}

TEST(FoldPaddingTest, AddsZeroPaddingToAConvolution) {
  const std::string start = "x: f32[1,2,5,5]; w: f32[3,2,3,3];";
  EXPECT_THAT(
      start + "p = Pad(x, [0,0,1,0,0,0,2,3]); y = Conv(p, w, pads=[1,1,0,0])",
      RewritesTo("FoldPadding", start + "y = Conv(x, w, pads=[2,1,2,3])"));
}

TEST(FoldPaddingTest, KeepsOtherPadding) {
  for (const std::string rest :
       {"p = Pad(x, [0,0,1,0,0,1], mode=edge); y = Conv(p, w)",
        "p = Pad(x, [0,0,1,0,0,1], f32[] {1}); y = Conv(p, w)",
        "p = Pad(x, [0,0,-1,0,0,1]); y = Conv(p, w)",
        "p = Pad(x, [1,0,1,0,0,1]); y = Conv(p, w)",
        "p = Pad(x, [0,0,1,0,0,1]); y = Conv(p, w, padding=same_upper)"}) {
    EXPECT_THAT("x: f32[1,2,5]; w: f32[3,2,3];" + rest,
                IsKeptBy("FoldPadding"));
  }
}

TEST(FoldTransposesTest, SetsTheFlagsOfAProduct) {
  const std::string start = "a: f32[2,4,3]; b: f32[4,5];";
  EXPECT_THAT(
      start +
          "p = Transpose(a, perm=[0,2,1]); q = Transpose(b, perm=[1,0]);"
          "y = MatMul(p, q, transpose_b=true)",
      RewritesTo("FoldTransposes",
                 start + "y = MatMul(a, b, transpose_a=true)"));
  EXPECT_THAT("a: f32[3,3,3]; p = Transpose(a, perm=[2,1,0]); y = MatMul(p, a)",
              IsKeptBy("FoldTransposes"));
}

TEST(FoldTransposesTest, DoesNotTakeTheIdentityForASwap) {
  const std::string text = R"(x: f32[2,2]; t = Transpose(x, perm=[0,1])
      m = MatMul(t, f32[2,2] {1, 2, 3, 4}); y = Add(m, f32[2] {10, 20}))";
  EXPECT_THAT(text, IsKeptBy("FoldTransposes"));
  EXPECT_THAT(*EvaluateGraph(Rewritten("all", text),
                             Data{TensorOf("f32[2,2] {1, 2, 3, 4}")}),
              IsCloseTo({TensorOf("f32[2,2] {17, 30, 25, 42}")}));
}

}  // namespace
}  // namespace ge::ir
