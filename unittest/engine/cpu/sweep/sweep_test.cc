#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <limits>
#include <numbers>
#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

GeTensor AwkwardNumbers() {
  using Limits = std::numeric_limits<float>;
  std::vector<float> numbers = {0,
                                -0.0F,
                                Limits::infinity(),
                                -Limits::infinity(),
                                Limits::quiet_NaN(),
                                1e30F,
                                -1e30F,
                                88.7F,
                                88.8F,
                                -86.6F,
                                -87.5F,
                                -90,
                                -100,
                                -103.5F,
                                -104};
  for (float x = 1e-6F; x < 80; x *= 1.03F)
    numbers.insert(numbers.end(), {x, -x});
  for (float x = 0x1p-149F; x < 1e38F; x *= 1.7F)
    numbers.insert(numbers.end(), {x, -x});
  // Where functions are zero, or end.
  for (float turns = 1; turns < 1e7F; turns = std::ceil(turns * 1.02F))
    numbers.push_back(static_cast<float>(turns * std::numbers::pi / 2));
  for (float step = 0x1p-24F; step < 1; step *= 2)
    numbers.insert(numbers.end(), {1 - step, 1 + step, step - 1, 89.4F + step});
  return MakeTensor({std::ssize(numbers)}, numbers);
}

// Each element is held to its own size, not to the largest in the tensor.
void ExpectAccurate(const std::string& op, double absolute) {
  const ir::Graph graph = ir::ParseOrDie(StrCat("x: f32[n]; y = ", op));
  const ir::Data x = {AwkwardNumbers()};
  ASSERT_OK_AND_ASSIGN(const ir::Data reference, EvaluateGraph(graph, x));
  const std::span expected = ElementsOf<float>(reference[0].tensor());
  for (const Isa isa : ThisProcessor().Isas()) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(
            graph,
            {.internal = {.processor = ThisProcessor().LimitedTo(isa)}}));
    ASSERT_THAT(KernelsOf(*model),
                testing::ElementsAre(testing::EndsWith("/sweep")));
    ASSERT_OK_AND_ASSIGN(const ir::Data y, Session(model).Run(x));
    for (size_t i = 0; i < expected.size(); ++i) {
      const double error =
          std::isfinite(expected[i]) ? 1e-6 * std::abs(expected[i]) : 0;
      ASSERT_THAT(ElementsOf<float>(y[0].tensor())[i],
                  testing::NanSensitiveFloatNear(expected[i], error + absolute))
          << op << " of " << ElementsOf<float>(x[0].tensor())[i] << " on "
          << ToString(isa);
    }
  }
}

TEST(SweepTest, FunctionsAreAccurateAndKeepNaNAndInfinity) {
  for (const char* op :
       {"Abs",  "Acos",     "Acosh", "Asin",  "Asinh",   "Atan",  "Atanh",
        "Ceil", "Cos",      "Cosh",  "Erf",   "Exp",     "Floor", "LeakyRelu",
        "Log",  "Neg",      "Relu",  "Round", "Sigmoid", "Sign",  "Sin",
        "Sinh", "Softplus", "Sqrt",  "Tan",   "Tanh"}) {
    ExpectAccurate(StrCat(op, "(x)"), 0x1p-149);
  }
  for (const char* exponent : {"0.5", "-0.5", "1.7", "-3", "4", "0", "inf"}) {
    ExpectAccurate(StrCat("Pow(x, f32[] {", exponent, "})"), 0x1p-149);
  }
  ExpectAccurate("Pow(f32[] {1.1}, x)", 0x1p-149);
  for (const char* op : {"Gelu(x)", "Gelu(x, approximate=1)", "Silu(x)",
                         "HardSwish(x)", "HardSigmoid(x, slope=0.2)",
                         "Clip(x, min=-1, max=6)", "Min(x, f32[] {nan})"}) {
    ExpectAccurate(op, 3e-7);
  }
}

TEST(SweepTest, SmallResultsSurviveForALogarithm) {
  const std::string x =
      "x: f32[1,1,1,2]; z = Mul(x, f32[] {1e-9}); "
      "s = Add(z, f32[2] {0, -90}); ";
  for (const char* small :
       {"p = Softmax(s)",
        "a = Silu(s); b = Abs(a); p = Add(b, f32[2] {1, 0})"}) {
    ExpectMatchesReference(StrCat(x, small, "; y = Log(p)"), "");
  }
  // Attention multiplies by its weights, so it keeps only the normal ones.
  ExpectMatchesReference(
      StrCat(x,
             "t = Add(z, f32[2] {0, -87}); k = Reshape(t, [1,1,2,1]); "
             "p = Attention(f32[1,1,1,1] {1}, k, f32[1,1,2,1] {0, 1}); y = "
             "Log(p); return y"),
      "");
}

TEST(SweepTest, BroadcastsEveryWay) {
  for (const char* shapes :
       {"a: f32[3,1,700]; b: f32[5,1]", "a: f32[300,3]; b: f32[3]",
        "a: f32[]; b: f32[]", "a: f32[2,1,3,1]; b: f32[4,1,17]",
        "a: f32[0,3]; b: f32[1,3]", "a: f32[70000]; b: f32[1]",
        "a: f32[900,3]; b: f32[900,1]", "a: u8[700,4,3]; b: u8[700,1,3]",
        "a: i16[9,2,70]; b: i16[9,1,70]", "a: f64[3,5000]; b: f64[3,1]"}) {
    ExpectMatchesReference(StrCat(shapes, "; y = Sub(a, b)"), "Sub/sweep");
  }
}

TEST(SweepTest, RunsAGroupWithBoolsAndSeveralResultsAsOneStep) {
  const std::string text = R"(
      x: f32[40,33]; row: f32[33]; keep: bool[40,1]
      d = Sub(x, row); low = Less(d, f32[] {0.2}); both = And(low, keep)
      other = Not(low); either = Xor(both, other); e = Exp(d)
      w = Where(either, e, d); n = Cast(both, to=f32); y = Add(w, n)
      return y, both, d)";
  ExpectMatchesReference(text, "Fused/sweep");
  EXPECT_THAT(KernelsOf(*CompileText(text)), testing::SizeIs(1));
}

TEST(SweepTest, ReadsThroughViews) {
  ExpectMatchesReference(R"(
      x: f32[6,5,40]; z: f32[5,6,81]
      t = Transpose(x, perm=[1,0,2]); s = Slice(z, [-2], [0], [-2], axes=[2])
      y = Mul(t, s))",
                         "Fused/sweep");
}

TEST(SweepTest, StreamsArraysLargerThanTheCache) {
  ExpectMatchesReference("x: f32[4500001]; a = Abs(x); y = Neg(a)",
                         "Fused/sweep");
}

TEST(ReduceTest, TakesAnyAxes) {
  for (const std::string op :
       {"ReduceSum", "ReduceMean", "ReduceMax", "ReduceMin", "ReduceProd"}) {
    for (const char* axes : {"[0]", "[1]", "[-1]", "[0,2]", "[1,2]"}) {
      for (const char* x : {"3,5,7", "2,3,600", "3,70,16", "2,0,3"}) {
        ExpectMatchesReference(
            StrCat("z: f32[", x, "]; y = ", op, "(z, axes=", axes, ")"),
            op + "/sweep");
      }
    }
  }
}

TEST(ReduceTest, TakesEveryTypeAndShape) {
  for (const char* type : {"u8", "i16", "i32", "i64", "f32", "f64"}) {
    for (const char* op : {"ReduceMean", "ReduceMax"}) {
      for (const auto& [shape, axes] : {std::pair("301,4", "1"),
                                        {"301,3", "1"},
                                        {"1301,3", "0"},
                                        {"70,67", "1"},
                                        {"5,9,131", "1"},
                                        {"90,4,3", "1"},
                                        {"90,4,3", "0,2"},
                                        {"0,3", "0"}}) {
        ExpectMatchesReference(StrCat("x: ", type, "[", shape, "]; y = ", op,
                                      "(x, axes=[", axes, "])"),
                               "");
      }
    }
  }
  for (const char* rows : {"0", "3"}) {
    ExpectMatchesReference(
        StrCat("x: bool[", rows, ",70]; y = ReduceMin(x, axes=[0])"),
        "ReduceMin/sweep");
  }
}

TEST(ReduceTest, SharesOneLongGroupAmongTasks) {
  for (const char* text : {"x: i64[n]; y = ReduceMean(x, axes=[0])",
                           "x: f64[n,3]; y = ReduceMean(x, axes=[0])"}) {
    ExpectMatchesReference(text, "ReduceMean/sweep", {{"n", 150001}});
  }
}

// Equal terms round the same way each time, so their errors pile up.
TEST(ReduceTest, LongSumsAreAccurateAtAnyShape) {
  const std::string tenths =
      "z = Mul(x, f32[] {1e-9}); t = Add(z, f32[] {0.1}); ";
  for (const char* reduction :
       {"x: f32[n,3]; $ y = ReduceMean(t, axes=[0])",
        "x: f32[2,n]; $ y = ReduceSum(t, axes=[1])",
        "x: f32[n,2,3]; $ y = ReduceSum(t, axes=[0,2])",
        R"(x: f32[1,3,n,1]; $ c = MaxPool(t, size=[1,1])
           y = ReduceMean(c, axes=[2,3], keep_dims=1))",
        "x: f32[1,n]; $ s = Add(t, f32[] {1}); y = RmsNorm(s)",
        "x: f32[1,n]; $ s = Pad(t, [0,1,0,0], f32[] {1}); y = Softmax(s)",
        "x: f32[1,1,700,700]; $ y = AveragePool(t, size=[700,700])",
        "x: f32[1,1,250,250]; $ y = Conv(t, f32[1,1,250,250] {1})"}) {
    std::string text = reduction;
    text.replace(text.find('$'), 1, tenths);
    ExpectMatchesReference(text, "", {{"n", 400000}}, 2e-5);
  }
}

TEST(ReduceTest, KeepsNaNInEveryLane) {
  for (const char* axes : {"[0]", "[1]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[19,21]; a = Add(x, f32[] {0.9}); r = Sqrt(a); "
               "y = ReduceMax(r, axes=",
               axes, ")"),
        "Fused/sweep");
  }
}

TEST(MovementTest, MatchesTheReferenceForEveryElementSize) {
  for (const char* type : {"i8", "f16", "f32", "i64"}) {
    const auto check = [&](const char* node, const char* kernel) {
      ExpectMatchesReference(StrCat("x: ", type, "[4,5,33]; ", node), kernel);
    };
    check("y = Transpose(x, perm=[2,0,1])", "Transpose/strided");
    check("y = Slice(x, [3,100], [0,-100], [-1,-4], axes=[0,2])",
          "Slice/strided");
    check("y = Slice(x, [1], [3], axes=[0])", "Slice/strided");
    check("y = Expand(x, [2,1,1,1])", "Expand/strided");
    check("y = Concat(x, x, axis=1)", "Concat/parts");
    check("a, b, c = Split(x, [1,0,3], parts=3)", "Split/parts");
    check("y = Gather(x, i64[2,2] {4,-1,0,-5}, axis=1)", "Gather/picks");
    check("y = Pad(x, [1,-1,2,0,3,-30])", "Pad/runs");
    check("y = Reshape(x, [20,-1])", "Reshape/view");
    check("y = Cast(x, to=f64)", "Cast/sweep");
  }
}

}  // namespace
}  // namespace ge::engine
