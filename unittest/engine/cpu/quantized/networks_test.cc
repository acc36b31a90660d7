// The layers of quantised networks, and the ops between them.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <string_view>
#include <vector>

#include "base/strings.h"
#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

using testing::ElementsAre;

// Defines `to` as `from`, rounded to a grid. Its bytes are `to` with a "q".
std::string RoundTrip(const char* from, const char* to, double scale, int zero,
                      const char* type = "u8") {
  const std::string grid =
      StrCat(", f32[] {", scale, "}, ", type, "[] {", zero, "}");
  return StrCat(to, "q = Quantize(", from, grid, ", to=", type, "); ", to,
                " = Dequantize(", to, "q", grid, ")\n");
}

// Expects exact answers from these steps, apart from changes of layout.
void ExpectSteps(const std::string& text, const std::vector<std::string>& steps,
                 double tolerance = 0) {
  ExpectMatchesReference(text, steps[0], {}, tolerance);
  std::vector<std::string> kernels = KernelsOf(*CompileText(text));
  std::erase(kernels, "TransData/converter");
  EXPECT_EQ(kernels, steps) << text;
}

constexpr std::string_view kImage =
    "x: u8[2,20,9,11]; a = Dequantize(x, f32[] {0.03125}, u8[] {120})\n";

// Each defines `c` from `a`.
constexpr std::string_view kPointwise =
    "w = Dequantize(i8[20,20,1,1] {...}, f32[] {0.00390625}); c = Conv(a, w)\n";
constexpr std::string_view kDepthwise =
    "w = Dequantize(i8[20,1,3,3] {...}, f32[] {0.00390625})\n"
    "c = Conv(a, w, groups=20, pads=[1,1,1,1])\n";

// The scales are powers of two, so the float32 reference is exact too, and
// ties are common.
TEST(QuantizedTest, ResidualBlocksStayInBytes) {
  for (const char* type : {"u8", "i8"}) {
    const std::string text = StrCat(
        "x: f32[2,20,5,6]; p = MaxPool(x, size=[2,2])\n",
        RoundTrip("p", "a", 0.0078125, 3, type),
        "w = Dequantize(i8[20,20,3,3] {...}, f32[] {0.00390625})\n"
        "c = Conv(a, w, f32[20] {1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0}, "
        "pads=[1,1,1,1])\n",
        RoundTrip("c", "b", 0.125, 101, type), "s = Add(b, a); r = Relu(s)\n",
        RoundTrip("r", "d", 0.0625, 0, type),
        "v = Dequantize(i8[2,20,1,1] {...}, f32[2] {0.5,0.25}, axis=0)\n"
        "y = Conv(d, v)");
    ExpectMatchesReference(text, "IntegerConv/direct", {}, 0);
    EXPECT_THAT(KernelsOf(*CompileText(text)),
                ElementsAre("TransData/converter", "MaxPool/window",
                            "Quantize/sweep", "IntegerConv/direct",
                            "IntegerConv/direct", "TransData/converter"));
  }
}

TEST(QuantizedTest, RecognizesATransposedProduct) {
  ExpectMatchesReference(R"(
      x: u8[5,30]; a = Dequantize(x, f32[] {0.5}, u8[] {9})
      w = Dequantize(i8[3,30] {...}, f32[3] {1,2,4}, i8[3] {0,1,-5}, axis=0)
      p = MatMul(a, w, transpose_b=1); y = Quantize(p, f32[] {2048}, u8[] {127}))",
                         "IntegerMatMul/gemm", {}, 0);
}

TEST(QuantizedTest, LeavesScalesAlongTheSumInFloats) {
  ExpectMatchesReference(R"(
      x: u8[5,3]; a = Dequantize(x, f32[] {0.5})
      w = Dequantize(i8[3,3] {...}, f32[3] {1,2,4}, axis=0); y = MatMul(a, w))",
                         "MatMul/narrow");
}

TEST(QuantizedTest, LeavesSumsThatCouldWrapInFloats) {
  ExpectMatchesReference(R"(
      x: u8[1,40000]; a = Dequantize(x, f32[] {1})
      w = Dequantize(u8[40000,2] {255}, f32[] {1}); y = MatMul(a, w))",
                         "MatMul/narrow", {}, 1e-4);
}

TEST(QuantizedTest, SweepsSaturateAndTakeNaN) {
  for (const char* rest : {"u8[] {7}", "i8[] {-3}, to=i8", "to=i8"}) {
    ExpectMatchesReference(
        StrCat("x: f32[3,700]; n = Log(x); r = Add(n, f32[] {1}); "
               "y = Quantize(r, f32[] {0.00390625}, ",
               rest, ")"),
        "Fused/sweep");
  }
}

TEST(QuantizedTest, RequantizesInTheStepOfALayer) {
  const std::string rounded = RoundTrip("c", "b", 0.0625, 101);
  const std::string residual =
      "r: u8[2,20,9,11]; e = Dequantize(r, f32[] {0.25}, u8[] {3})\n";
  for (const std::string& rest :
       {std::string("s = Clip(c, min=-1, max=6)"), rounded + "s = Relu(b)",
        rounded + "s = HardSwish(b)",
        rounded + "g = Sigmoid(b); " + RoundTrip("g", "h", 0.00390625, 0) +
            "s = Mul(b, h)",
        rounded + residual + "s = Add(b, e)",
        rounded + "r: f32[2,20,9,11]; e = Round(r); s = Add(b, e)",
        rounded + residual + "g = Abs(b); " + RoundTrip("g", "h", 0.125, 0) +
            "s = Add(h, e)"}) {
    for (const char* zero : {"u8[] {77}", "i8[] {-5}, to=i8"}) {
      const std::string end =
          StrCat(rest, "; y = Quantize(s, f32[] {0.125}, ", zero, ")");
      ExpectMatchesReference(StrCat(kImage, kPointwise, end),
                             "IntegerConv/direct", {}, 0);
      ExpectMatchesReference(StrCat(kImage, kDepthwise, end),
                             "IntegerConv/depthwise", {}, 0);
    }
  }
}

TEST(QuantizedTest, RequantizesRowsThatEndInsideAVector) {
  ExpectSteps(
      StrCat(R"(
      x: u8[29,30]; r: u8[29,37]; a = Dequantize(x, f32[] {0.03125}, u8[] {99})
      w = Dequantize(i8[30,37] {...}, f32[] {0.00390625}); c = MatMul(a, w)
      )",
             RoundTrip("c", "b", 0.125, 101),
             "e = Dequantize(r, f32[] {0.0625}, u8[] {3}); s = Add(b, e)\n",
             RoundTrip("s", "t", 0.25, 50),
             "u = Abs(t); y = Quantize(u, f32[] {0.125})"),
      {"IntegerMatMul/gemm"});
}

TEST(QuantizedTest, ActivatesDepthwiseFloats) {
  ExpectSteps(StrCat(kImage, kDepthwise, "y = Tanh(c)"),
              {"IntegerConv/depthwise"}, 1e-5);
}

TEST(QuantizedTest, LooksUpAFunctionOfOneByte) {
  for (const char* type : {"u8", "i8"}) {
    ExpectSteps(
        StrCat("x: ", type, "[3,22001]; a = Dequantize(x, f32[] {0.03}, ", type,
               "[] {90}); s = Silu(a); y = Quantize(s, f32[] {0.02}, ", type,
               "[] {20}, to=", type, ")"),
        {"Fused/table"});
  }
}

TEST(QuantizedTest, AddsAndMultipliesBytes) {
  for (const char* shape : {"[]", "[15]", "[3,7,11]", "[70001]"}) {
    for (const char* op :
         {"s = Add(a, b)", "s = Mul(a, b)", "t = Add(b, a); s = Relu(t)"}) {
      ExpectSteps(StrCat("p: u8", shape, "; q: u8", shape, R"(
          a = Dequantize(p, f32[] {0.03125}, u8[] {120})
          b = Dequantize(q, f32[] {0.0625}, u8[] {99})
          )",
                         op, "; y = Quantize(s, f32[] {0.125}, u8[] {77})"),
                  {"Fused/bytes"});
    }
  }
}

TEST(QuantizedTest, GatesPlanesOfBytes) {
  for (const char* images : {"1", "2"}) {
    ExpectSteps(
        StrCat(R"(
        x: u8[2,20,14,13]; m = MaxPool(x, size=[2,2])
        a = Dequantize(m, f32[] {0.03125}, u8[] {120}); v: u8[)",
               images, R"(,20,2,2]
        n = MaxPool(v, size=[2,2]); g = Dequantize(n, f32[] {0.00390625})
        s = Mul(g, a); y = Quantize(s, f32[] {0.015625}, u8[] {77}))"),
        {"MaxPool/bytes", "MaxPool/bytes", "Dequantize/sweep", "Fused/bytes"});
  }
}

TEST(QuantizedTest, TakesAGateOfAnySize) {
  ExpectSteps(
      R"(
      x: u8[2,20,14,13]; m = MaxPool(x, size=[2,1])
      a = Dequantize(m, f32[] {0.03125}, u8[] {200}); v: u8[2,20,2,2]
      n = MaxPool(v, size=[2,2]); g = Dequantize(n, f32[] {1e35})
      s = Mul(g, a); y = Quantize(s, f32[] {1e-6}, u8[] {77}))",
      {"MaxPool/bytes", "MaxPool/bytes", "Dequantize/sweep", "Fused/bytes"});
}

TEST(QuantizedTest, PoolsBytes) {
  for (const char* window :
       {"size=[3,3], strides=[2,2], pads=[1,1,1,1]",
        "size=[5,5], pads=[2,2,2,2]", "size=[2,2], strides=[2,3], ceil_mode=1",
        "size=[2,3], dilations=[3,2], pads=[4,0,0,9]"}) {
    for (const char* type : {"u8", "i8"}) {
      ExpectSteps(
          StrCat("x: ", type, "[2,19,12,23]; y = MaxPool(x, ", window, ")"),
          {"MaxPool/bytes"});
    }
  }
  const std::string_view end = "; y = Quantize(p, f32[] {0.03125}, u8[] {120})";
  ExpectSteps(StrCat(kImage, "p = MaxPool(a, size=[2,2])", end),
              {"MaxPool/bytes"});
  ExpectSteps(
      StrCat(kImage, "p = AveragePool(a, size=[2,2], strides=[2,2])", end),
      {"IntegerConv/depthwise"});
}

TEST(QuantizedTest, KeepsPoolsThatDependOnPaddingInFloats) {
  const std::string_view end = "; y = Quantize(p, f32[] {0.0625}, u8[] {120})";
  ExpectMatchesReference(
      StrCat(kImage, "p = MaxPool(a, size=[2,2], pads=[2,0,0,0])", end),
      "Dequantize/sweep", {}, 0);
  ExpectMatchesReference(
      StrCat(kImage, "p = AveragePool(a, size=[2,2], pads=[1,1,0,0])", end),
      "Dequantize/sweep", {}, 0);
}

TEST(QuantizedTest, AveragesPlanesOfBytes) {
  ExpectSteps(StrCat(kImage, kPointwise, RoundTrip("c", "b", 0.0625, 101),
                     "y = ReduceMean(b, axes=[2,3], keep_dims=1)"),
              {"IntegerConv/direct", "Fused/mean_of_bytes"}, 1e-6);
}

TEST(QuantizedTest, MovesAndJoinsBytes) {
  ExpectSteps(R"(
      x: u8[4,6]; v: u8[6,3]; a = Dequantize(x, f32[] {0.3}, u8[] {9})
      t = Transpose(a, perm=[1,0]); b = Dequantize(v, f32[] {0.25}, u8[] {100})
      c = Concat(t, b, axis=1); y = Quantize(c, f32[] {0.3}, u8[] {9}))",
              {"Transpose/strided", "Fused/table", "Concat/parts"});
}

TEST(QuantizedTest, PadsBytes) {
  for (const char* rest : {"", ", f32[] {1.5}"}) {
    const std::string text =
        StrCat(kImage, "p = Pad(a, i64[8] {0,0,0,1,0,0,2,1}", rest,
               "); y = Quantize(p, f32[] {0.03125}, u8[] {120})");
    ExpectMatchesReference(text, "", {}, 0);
    EXPECT_THAT(KernelsOf(*CompileText(text)),
                ElementsAre(testing::StartsWith("Pad/")));
  }
}

TEST(QuantizedTest, TakesAScaleForEachLongRun) {
  ExpectMatchesReference(
      "x: f32[2,3,11,n]; y = Quantize(x, f32[3] {0.01,0.02,0.5}, i8[3] "
      "{-3,0,90}, to=i8)",
      "Quantize/runs", {{"n", 1001}}, 0);
  ExpectMatchesReference(
      "x: u8[3,131]; y = Dequantize(x, f32[3] {1,2,0.3}, axis=0)",
      "Dequantize/runs", {}, 0);
}

TEST(QuantizedTest, FindsBothExtremesInOnePass) {
  for (const int n : {1, 70001}) {
    ExpectMatchesReference(
        "x: f32[3,n]; low = ReduceMin(x, axes=[0,1]); high = ReduceMax(x, "
        "axes=[0,1]); return high, low",
        "Fused/extremes", {{"n", n}}, 0);
  }
  // The logarithms of negative numbers are NaN, and an empty tensor has no
  // extremes.
  for (const int n : {0, 500}) {
    ExpectMatchesReference(
        "i: f32[3,n]; x = Log(i); low = ReduceMin(x, axes=[0,1]); high = "
        "ReduceMax(x, axes=[0,1]); return x, high, low",
        "", {{"n", n}});
  }
}

TEST(QuantizedTest, MultipliesTwoQuantizedValues) {
  ExpectSteps(R"(
      p: u8[2,5,30]; q: i8[2,30,7]; a = Dequantize(p, f32[] {0.5}, u8[] {9})
      b = Dequantize(q, f32[] {0.25}, i8[] {-3}); y = MatMul(a, b))",
              {"IntegerMatMul/gemm_packing"});
}

}  // namespace
}  // namespace ge::engine
