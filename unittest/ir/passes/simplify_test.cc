#include <memory>
#include <string>

#include "ir/builder.h"
#include "ir/evaluate.h"
#include "ir/ops/elementwise.h"
#include "unittest/ir/passes/pass_testing.h"

namespace ge::ir {
namespace {

TEST(DeadCodeTest, RemovesWhatNoOutputNeeds) {
  EXPECT_THAT(
      "x: f32[4]; a = Neg(x); b = Abs(a); p, y = Split(x, parts=2);"
      "c = Exp(p); return y",
      RewritesToOps("DeadCode", "Split"));
}

TEST(CommonSubexpressionsTest, MergesNodesThatDifferOnlyInEqualConstants) {
  EXPECT_THAT(
      "x: f32[4]; a = Add(x, f32[] {2}); b = Add(x, f32[] {2});"
      "c = Exp(a); d = Exp(b); return c, d",
      RewritesToOps("CommonSubexpressions", "Add Exp"));
}

TEST(CommonSubexpressionsTest, KeepsWhatDiffers) {
  for (const std::string pair :
       {"a = LeakyRelu(x, slope=0.1); b = LeakyRelu(x, slope=0.2)",
        "a = Div(x, f32[] {0}); b = Div(x, f32[] {-0})",
        "a = Add(x, f32[1,1] {1}); b = Add(x, f32[1] {1})",
        "a = Add(x, f32[4] {...}); b = Add(x, f32[4] {...})",
        "a = Random([4]); b = Random([4])"}) {
    EXPECT_THAT("x: f32[4];" + pair + "; return a, b",
                IsKeptBy("CommonSubexpressions"));
  }
}

TEST(ConstantFoldingTest, FoldsChainsAndSharpensWhatReadsThem) {
  const Graph graph = Rewritten("ConstantFolding", R"(x: f32[6]
      r = Sqrt(f32[2] {4, 9}); s = Cast(r, to=i64); m = Reshape(x, s)
      y = Shape(m); return m, y)");
  EXPECT_EQ(OpsOf(graph), "Reshape");
  EXPECT_EQ(ToString(graph.outputs()[0].value->type), "f32[2,3]");
}

TEST(ConstantFoldingTest, KeepsWhatWouldLeaveTheRangeOfFloat16) {
  for (const char* text : {"y = Mul(f16[] {300}, f16[] {300})",
                           "y = Cast(f32[] {1e-12}, to=f16, relaxed=true)"}) {
    EXPECT_THAT(text, IsKeptBy("ConstantFolding"));
  }
  EXPECT_EQ(OpsOf(Rewritten("ConstantFolding", "y = Sqrt(f16[] {2})")), "");
}

TEST(ConstantFoldingTest, LeavesAnInputWithADefaultFeedable) {
  const Graph graph =
      Rewritten("all", R"(x: f32[1]; w: f32[1] default f32[1] {2}
      s = Mul(w, w); y = Add(x, s))");
  const GeTensor x = TensorOf("f32[1] {1}");
  EXPECT_THAT(*EvaluateGraph(graph, Data{x, Datum()}),
              IsCloseTo({TensorOf("f32[1] {5}")}));
  EXPECT_THAT(*EvaluateGraph(graph, Data{x, TensorOf("f32[1] {3}")}),
              IsCloseTo({TensorOf("f32[1] {10}")}));
}

TEST(ConstantFoldingTest, KeepsWhatIsRandomHugeSlowOrFailing) {
  for (const std::string text :
       {"y = Random([2])", "y = Expand(f32[] {1}, [1000,1000])",
        "y = Iota(1000000000)", "y = Gather(f32[2] {1, 2}, [5])",
        "y = Neg(f32[2] {...})",
        "y = MatMul(f32[1000,1000] {1}, f32[1000,1000] {2})",
        "x: f32[1,100000]; w = Expand(f32[] {1}, [100000,100000]);"
        "y = MatMul(x, w)",
        "y = MaxPool(f32[1,1,1] {1}, size=[1000000001],"
        "pads=[500000000,500000000])"}) {
    EXPECT_THAT(text, IsKeptBy("ConstantFolding"));
  }
}

TEST(ConstantFoldingTest, StopsAChainThatDoublesInSize) {
  std::string text = "c0 = Neg(f32[1] {1});";
  for (int i = 0; i < 30; ++i) {
    text += StrCat("c", i + 1, " = Concat(c", i, ", c", i, ");");
  }
  const Graph graph = Rewritten("ConstantFolding", text);
  EXPECT_LT(graph.constants()[0]->type.ElementCount().value(), 1 << 20);
}

TEST(ConstantFoldingTest, MakesWeightsOfAnyLikelySize) {
  EXPECT_THAT(R"(x: f32[1,600]; w = Expand(f32[] {0.5}, [600,600])
                 q = Cast(i8[500,600] {3}, to=f32); s = Mul(q, f32[] {0.1})
                 t = Transpose(s, perm=[1,0]); h = MatMul(x, w); y = MatMul(h, t))",
              RewritesToOps("ConstantFolding", "MatMul MatMul"));
}

TEST(ConstantFoldingTest, InlinesTheBranchThatAShapeDecides) {
  const auto choice = [](const std::string& shape) {
    return "x: f32" + shape +
           R"(; s = Shape(x); d = Gather(s, 0); c = Equal(d, 1)
        y = If(c, x, then_body={a: f32[?]; b = Neg(a)},
               else_body={a: f32[?]; b = Exp(a)}))";
  };
  EXPECT_THAT(choice("[1]"), RewritesToOps("ConstantFolding", "Neg"));
  EXPECT_THAT(choice("[2]"), RewritesToOps("ConstantFolding", "Exp"));
  EXPECT_THAT(choice("[n]"), IsKeptBy("ConstantFolding"));
}

TEST(ConstantFoldingTest, ReportsADamagedWeight) {
  Graph graph;
  const auto damaged = std::make_shared<const Constant>(
      GeTensorDesc(GeShape({2}), FORMAT_ND, DT_FLOAT),
      []() -> absl::StatusOr<Buffer> { return DataLoss("wrong checksum"); });
  graph.AddOutput(
      "y", Builder(graph).Emit(Neg{}, {graph.AddConstant(damaged, "w")}));
  EXPECT_THAT(RunPasses(graph, DefaultPasses()),
              FailsWith("weight \"w\": wrong checksum"));
}

TEST(NameExtentsTest, LetsNodesOfADataDependentShapeFuse) {
  const std::string text = R"(x: f32[unknown_1]; i = NonZero(x)
      c = Cast(i, to=f32); e = Neg(c); y = Mul(e, c))";
  EXPECT_THAT(text, RewritesToOps("all", "NonZero Cast+Neg+Mul"));
  EXPECT_EQ(ToString(Rewritten("all", text).outputs()[0].value->type),
            "f32[1,unknown_2]");
}

TEST(NameExtentsTest, TellsUnrelatedExtentsApart) {
  EXPECT_THAT(
      R"(x: f32[9]; r = Relu(x); a = NonZero(x); b = NonZero(r)
                 s = Shape(a); m = Slice(b, [0], [1], axes=[1]); y = Expand(m, s))",
      RewritesToOps("simplify", "Relu NonZero NonZero Shape Slice Expand"));
}

TEST(ShapeArithmeticTest, ReadsExtentsFromTheInputs) {
  EXPECT_THAT(R"(x: f32[n,m,4]; e = Exp(x); s = Shape(e)
                 a = Gather(s, [0]); b = Gather(s, [1]); c = Gather(s, [2])
                 p = Mul(a, b); t = Concat(p, c); y = Reshape(e, t); return y, t, c)",
              RewritesTo("ShapeArithmetic", R"(x: f32[n,m,4]; e = Exp(x)
                 t = Dimensions(x, x, values=dims[m*n,4], shape=[2],
                                symbols=["m","n"], axes=[1,0])
                 y = Reshape(e, [-1,4]); c = [4]; return y, t, c)"));
}

TEST(ShapeArithmeticTest, KeepsExtentsThatNoInputHas) {
  EXPECT_THAT("x: f32[?,4]; e = Exp(x); y = Shape(e)",
              IsKeptBy("ShapeArithmetic"));
  EXPECT_THAT("x: f32[2*n]; e = Exp(x); y = Shape(e)",
              IsKeptBy("ShapeArithmetic"));
}

TEST(ShapeArithmeticTest, TurnsConstantOperandsIntoAttributes) {
  EXPECT_THAT(
      "x: f32[4,2]; r = ReduceSum(x, [1]); a, b = Split(r, [2,2], parts=2)",
      RewritesTo("ShapeArithmetic",
                 "x: f32[4,2]; r = ReduceSum(x, axes=[1]);"
                 "a, b = Split(r, parts=2)"));
  EXPECT_THAT("x: f32[4]; a, b = Split(x, [1,3], parts=2)",
              IsKeptBy("ShapeArithmetic"));
}

TEST(SimplifyAlgebraTest, DropsOpsThatChangeNothing) {
  for (const std::string step :
       {"y = Mul(f32[1,1] {1}, x)", "y = Div(x, f32[] {1})",
        "y = Sub(x, f32[] {0})", "y = Add(x, f32[] {-0})",
        "y = Pow(x, f32[] {1})", "y = Cast(x, to=f32)",
        "w = Cast(x, to=f64); y = Cast(w, to=f32)", "n = Neg(x); y = Neg(n)",
        "y = Clip(x)", "y = Where(bool[] {false}, f32[] {1}, x)"}) {
    EXPECT_THAT("x: f32[2,3];" + step,
                RewritesTo("SimplifyAlgebra", "x: f32[2,3]; return y = x"));
  }
  EXPECT_THAT(
      "x: bool[9]; a = And(x, bool[] {true}); y = Or(bool[] {false}, a)",
      RewritesToOps("SimplifyAlgebra", ""));
}

TEST(SimplifyAlgebraTest, KeepsWhatHoldsOnlyForRealNumbersOrEqualShapes) {
  for (const std::string step :
       {"y = Mul(x, f32[1,1,1] {1})", "y = Mul(x, f32[] {1.0000001})",
        "y = Mul(x, f32[] {0})", "y = Sub(x, x)", "y = Div(f32[] {1}, x)",
        "y = Sub(f32[] {0}, x)", "y = Add(x, f32[] {0})",
        "y = Pow(x, f32[] {0.5})", "i = Cast(x, to=i32); y = Cast(i, to=f32)",
        "h = Cast(x, to=f16); y = Cast(h, to=f32)", "y = Max(x, f32[] {nan})",
        "y = Where(bool[] {true}, f32[] {1}, x)",
        "c = Clip(x, min=1, max=0); y = Relu(c)"}) {
    EXPECT_THAT("x: f32[2,3];" + step, IsKeptBy("SimplifyAlgebra"));
  }
  for (const std::string step :
       {"y = And(x, i32[] {1})", "w = Cast(x, to=u64); y = Cast(w, to=f32)",
        "w = Cast(x, to=f64); y = Cast(w, to=i8)"}) {
    EXPECT_THAT("x: i32[3];" + step, IsKeptBy("SimplifyAlgebra"));
  }
}

TEST(SimplifyAlgebraTest, MakesCheapPowersProducts) {
  EXPECT_THAT(
      "x: f32[5]; a = Pow(x, f32[] {2}); b = Pow(x, f32[] {3});"
      "c = Pow(x, f32[] {-1}); return a, b, c",
      RewritesToOps("SimplifyAlgebra", "Mul Mul Mul Div"));
}

TEST(SimplifyAlgebraTest, MergesBoundsIntoOneClip) {
  EXPECT_THAT(
      "x: f32[9]; a = Max(f32[] {-0.5}, x); b = Min(a, f32[] {0.25});"
      "y = Relu(b)",
      RewritesTo("SimplifyAlgebra", "x: f32[9]; y = Clip(x, min=0, max=0.25)"));
  EXPECT_THAT("x: f32[9]; y = Max(x, f32[] {0})",
              RewritesToOps("SimplifyAlgebra", "Relu"));
}

TEST(SimplifyAlgebraTest, SwapsTheChoicesOfANegatedCondition) {
  EXPECT_THAT("x: f32[9]; c: bool[9]; n = Not(c); y = Where(n, x, f32[] {2})",
              RewritesToOps("SimplifyAlgebra", "Where"));
}

TEST(SimplifyMovementTest, DropsCopiesThatChangeNothing) {
  for (const std::string step :
       {"y = Transpose(x, perm=[0,1])", "y = Reshape(x, [-1,3])",
        "y = Slice(x, [0], [9], axes=[1])", "y = Pad(x, [0,0,0,0])",
        "y = Expand(x, [1,3])", "y = Split(x)", "y = ReduceSum(x)",
        "e = Slice(x, [0], [0], axes=[1]); y = Concat(x, e, axis=1)",
        R"(u = Unsqueeze(x, axes=[1]); t = Transpose(u, perm=[2,1,0])
           s = Squeeze(t, axes=[1]); y = Transpose(s, perm=[1,0]))"}) {
    EXPECT_THAT("x: f32[n,3];" + step,
                RewritesTo("SimplifyMovement", "x: f32[n,3]; return y = x"));
  }
}

TEST(SimplifyMovementTest, KeepsCopiesThatOnlyKeepTheShape) {
  for (const std::string step :
       {"y = Transpose(x, perm=[1,0])", "y = Pad(x, [0,1,0,-1])",
        "y = Slice(x, [-1], [-9], [-1], axes=[1])"}) {
    EXPECT_THAT("x: f32[3,3];" + step, IsKeptBy("SimplifyMovement"));
  }
  EXPECT_THAT("x: f32[?,?]; s: i64[2]; y = Reshape(x, s)",
              IsKeptBy("SimplifyMovement"));
}

TEST(SimplifyMovementTest, ComposesPermutations) {
  for (const std::string x : {"x: f32[2,3,4];", "x: f32[?,?,4];"}) {
    EXPECT_THAT(
        x + "t = Transpose(x, perm=[1,0,2]); y = Transpose(t, perm=[0,2,1])",
        RewritesTo("SimplifyMovement", x + "y = Transpose(x, perm=[1,2,0])"));
  }
}

TEST(SimplifyMovementTest, SeesThroughViewsBetweenTransposes) {
  EXPECT_THAT(R"(x: f32[n,5,2,4]; t = Transpose(x, perm=[0,2,1,3])
                 a = Reshape(t, [-1,5,4]); u = Transpose(a, perm=[0,2,1])
                 y = Reshape(u, [-1,2,4,5]))",
              RewritesTo("SimplifyMovement",
                         "x: f32[n,5,2,4]; y = Transpose(x, perm=[0,2,3,1])"));
}

TEST(SimplifyMovementTest, MakesATransposeOfUnitAxesAView) {
  EXPECT_THAT("x: f32[n,1,4]; y = Transpose(x, perm=[1,0,2])",
              RewritesTo("SimplifyMovement",
                         "x: f32[n,1,4]; y = Reshape(x, [1,-1,4])"));
}

TEST(SimplifyMovementTest, KeepsTransposesWhoseCutsDoNotNest) {
  EXPECT_THAT(
      "x: f32[2,3]; t = Transpose(x, perm=[1,0]); r = Reshape(t, [2,3]);"
      "y = Transpose(r, perm=[1,0])",
      IsKeptBy("SimplifyMovement"));
}

TEST(SimplifyMovementTest, DoesNotRepeatASharedTranspose) {
  EXPECT_THAT(
      "x: f32[6,4]; r = Reshape(x, [2,3,4]); t = Transpose(r, perm=[2,0,1]);"
      "y = Reshape(t, [4,6]); return t, y",
      IsKeptBy("SimplifyMovement"));
}

TEST(SimplifyMovementTest, LeavesExpandingToBroadcasting) {
  EXPECT_THAT(
      "x: f32[2,3]; r: f32[3]; e = Expand(r, [2,3]); n = Neg(e); y = Add(x, n)",
      RewritesTo("SimplifyMovement",
                 "x: f32[2,3]; r: f32[3]; n = Neg(r); y = Add(x, n)"));
  EXPECT_THAT("x: f32[3]; r: f32[3]; e = Expand(r, [2,3]); y = Add(x, e)",
              IsKeptBy("SimplifyMovement"));
}

TEST(SinkTransposesTest, CancelsAPairAroundElementwiseOps) {
  EXPECT_THAT(
      "a: f32[2,3,4]; b: f32[2,3,4]; p = Transpose(a, perm=[2,0,1]);"
      "q = Transpose(b, perm=[2,0,1]); s = Add(p, q); m = Mul(s, " +
          Weights({2, 1}) + "); r = Sub(m, " + Weights({4, 1, 1}) +
          "); y = Transpose(r, perm=[1,2,0])",
      RewritesToOps("SinkTransposes,ConstantFolding", "Add Mul Sub"));
}

TEST(SinkTransposesTest, KeepsATransposeThatWouldGrowOrMultiply) {
  const std::string start =
      "x: f32[3,3]; z: f32[3,3]; e = Exp(x);"
      "t = Transpose(e, perm=[1,0]);";
  for (const std::string rest :
       {"y = Add(t, z)", "y = Add(t, f32[2,1,1] {1, 2})",
        "y = Neg(t); return y, t"}) {
    EXPECT_THAT(start + rest, IsKeptBy("SinkTransposes"));
  }
}

TEST(SinkTransposesTest, ReducesBeforeTransposing) {
  EXPECT_THAT(
      "x: f32[n,3,4,5]; t = Transpose(x, perm=[0,2,3,1]);"
      "y = ReduceMean(t, axes=[1,-2])",
      RewritesToOps("SinkTransposes", "ReduceMean Reshape"));
}

TEST(SinkTransposesTest, CancelsAPairAroundAProjection) {
  const auto around = [](const std::string& perm) {
    return StrCat("x: f32[3,3,3]; t = Transpose(x, perm=", perm,
                  "); m = MatMul(t, ", Weights({3, 3}), "); a = Add(m, ",
                  Weights({3}), "); y = Transpose(a, perm=", perm, ")");
  };
  EXPECT_THAT(around("[1,0,2]"), RewritesToOps("SinkTransposes", "MatMul Add"));
  EXPECT_THAT(around("[0,2,1]"), IsKeptBy("SinkTransposes"));
}

TEST(SinkReshapesTest, RemovesFlatteningAroundAProjection) {
  const auto around = [](const std::string& shape) {
    return StrCat("x: f32[n,2,4]; f = Reshape(x, [-1,4]); m = MatMul(f, ",
                  Weights({6, 4}), ", transpose_b=true); a = Add(m, ",
                  Weights({6}), "); y = Reshape(a, ", shape, ")");
  };
  EXPECT_THAT(around("[-1,2,6]"), RewritesToOps("SinkReshapes", "MatMul Add"));
  EXPECT_THAT(around("[-1,6,2]"), IsKeptBy("SinkReshapes"));
}

TEST(SinkReshapesTest, BringsElementwiseOpsTogether) {
  const std::string start = "x: f32[6,4]; e = Exp(x); r = Reshape(e, [2,3,4]);";
  EXPECT_THAT(start + "y = Add(r, " + Weights({4}) + ")",
              RewritesToOps("SinkReshapes", "Exp Add Reshape"));
  EXPECT_THAT(start + "y = Add(r, " + Weights({3, 1}) + ")",
              IsKeptBy("SinkReshapes"));
}

}  // namespace
}  // namespace ge::ir
