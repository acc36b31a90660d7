// Kernels for types other than float32.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <random>
#include <string>
#include <vector>

#include "base/strings.h"
#include "engine/compile/session.h"
#include "engine/cpu/gemm/microkernel.h"
#include "engine/cpu/simd/lanes.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::Contains;
using testing::ElementsAre;
using testing::Not;

TEST(IntegerMatMulTest, TakesEverySignAndZeroPoint) {
  for (const char* input : {"u8", "i8"}) {
    for (const char* weights : {"i8[301,70] {...}, z", "u8[301,70] {...}, z",
                                "u8[301,70] {...}, z, u8[] {128}",
                                "i8[301,70] {...}, z, i8[70] {...}"}) {
      ExpectMatchesReference(StrCat("x: ", input, "[2,7,301]; z: ", input,
                                    "[]; y = IntegerMatMul(x, ", weights, ")"),
                             "IntegerMatMul/gemm");
    }
  }
}

TEST(IntegerMatMulTest, FinishesADynamicProductInOneStep) {
  const std::string text = R"(
      x: u8[9,64]; z: u8[]; scales: f32[37]; skip: f32[9,37]
      p = IntegerMatMul(x, i8[64,37] {...}, z); f = Cast(p, to=f32)
      m = Mul(f, scales); b = Add(m, f32[37] {...}); s = Add(b, skip)
      y = Gelu(s))";
  ExpectMatchesReference(text, "IntegerMatMul/gemm");
  EXPECT_THAT(KernelsOf(*CompileText(text)), ElementsAre("IntegerMatMul/gemm"));
}

TEST(IntegerConvTest, PadsWithTheZeroPoint) {
  for (const char* filter : {"i8[21,19,3,2] {...}, z",
                             "u8[21,19,3,3] {...}, z, u8[21,1,1,1] {...}"}) {
    ExpectMatchesReference(
        StrCat("x: u8[2,19,6,7]; z: u8[]; y = IntegerConv(x, ", filter,
               ", pads=[1,2,0,1], strides=[1,2])"),
        "IntegerConv/direct");
  }
  ExpectMatchesReference(
      "x: i8[1,3,20]; y = IntegerConv(x, i8[5,3,3] {...}, pads=[1,1])",
      "IntegerConv/direct");
}

TEST(IntegerConvTest, TakesGroups) {
  const std::string x = "x: u8[1,32,5,5]; z: u8[]; y = IntegerConv(x, ";
  ExpectMatchesReference(x + "u8[32,16,3,3] {...}, z, groups=2)",
                         "IntegerConv/direct");
  ExpectMatchesReference(x + "i8[32,2,3,3] {...}, z, groups=16)",
                         "IntegerConv/direct");
  ExpectMatchesReference(
      x + "u8[32,1,3,3] {...}, z, u8[] {7}, groups=32, pads=[1,1,1,1])",
      "Conv/depthwise");
}

// The scales are powers of two, so the float32 reference is exact too, and
// ties are common.
TEST(QuantizedTest, ResidualBlocksStayInBytes) {
  for (const char* type : {"u8", "i8"}) {
    const auto round_trip = [&](const char* from, const char* to, double scale,
                                int zero) {
      const std::string grid =
          StrCat(", f32[] {", scale, "}, ", type, "[] {", zero, "}");
      return StrCat(to, "q = Quantize(", from, grid, ", to=", type, "); ", to,
                    " = Dequantize(", to, "q", grid, ")\n");
    };
    const std::string text = StrCat(
        "x: f32[2,20,5,6]; p = MaxPool(x, size=[2,2])\n",
        round_trip("p", "a", 0.0078125, 3),
        "w = Dequantize(i8[20,20,3,3] {...}, f32[] {0.00390625})\n"
        "c = Conv(a, w, f32[20] {1,2,3,4,5,6,7,8,9,0,1,2,3,4,5,6,7,8,9,0}, "
        "pads=[1,1,1,1])\n",
        round_trip("c", "b", 0.125, 101), "s = Add(b, a); r = Relu(s)\n",
        round_trip("r", "d", 0.0625, 0),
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
                         "MatMul/gemm");
}

TEST(QuantizedTest, LeavesSumsThatCouldWrapInFloats) {
  ExpectMatchesReference(R"(
      x: u8[1,40000]; a = Dequantize(x, f32[] {1})
      w = Dequantize(u8[40000,2] {255}, f32[] {1}); y = MatMul(a, w))",
                         "MatMul/gemm", {}, 1e-4);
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

TEST(NarrowFloatTest, RunsOnFloat32Kernels) {
  for (const char* type : {"f16", "bf16"}) {
    ExpectMatchesReference(StrCat("x: ", type, "[1,9,6,6]; c = Conv(x, ", type,
                                  "[5,9,2,2] {...}); y = Tanh(c)"),
                           "Conv/direct", {}, 1e-2);
    ExpectMatchesReference(
        StrCat("x: ", type, "[999]; y = Add(x, ", type, "[] {100})"),
        "Fused/sweep", {}, 0);
  }
}

TEST(EpilogueTest, MayEndInAnotherType) {
  ExpectMatchesReference(
      "x: f32[9,5]; p = MatMul(x, f32[5,70] {...}); y = Less(p, f32[] {0.1})",
      "MatMul/gemm");
}

class Bfloat16Test : public testing::Test {
 protected:
  void SetUp() override {
    if (!cpu::FindMicrokernel(ThisProcessor(), cpu::Arithmetic::kBfloat16)) {
      GTEST_SKIP() << "this processor has no bfloat16 products";
    }
  }

  // Close to the reference, and yet not as close as float32 would be.
  static void ExpectRounded(const std::string& text, const char* kernel) {
    SCOPED_TRACE(text);
    const ir::Graph graph = WithRandomWeights(text);
    const ir::Data inputs = RandomInputs(graph);
    ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
    for (const int threads : {1, 3}) {
      ASSERT_OK_AND_ASSIGN(
          const auto model,
          Model::Compile(
              graph, {.precision = "bf16",
                      .pool = std::make_shared<ThreadPool>(threads, threads)}));
      ASSERT_THAT(KernelsOf(*model), Contains(kernel));
      ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
      EXPECT_THAT(outputs, IsCloseTo(expected, 8e-3));
      EXPECT_THAT(outputs, Not(IsCloseTo(expected, 1e-5)));
    }
  }
};

TEST_F(Bfloat16Test, MultipliesMatrices) {
  for (const char* product :
       {"x: f32[2,7,33]; y = MatMul(x, f32[33,70] {...})",
        "x: f32[2,7,1600]; y = MatMul(x, f32[2,20,1600] {...}, transpose_b=1)",
        "x: f32[50,9]; y = MatMul(x, f32[50,16] {...}, transpose_a=1)"}) {
    ExpectRounded(product, "MatMul/gemm_bf16");
  }
}

TEST_F(Bfloat16Test, Convolves) {
  for (const char* filter :
       {"[41,38,1,1] {...}", "[41,38,1,1] {...}, strides=[2,2]",
        "[18,38,2,3] {...}, pads=[1,2,0,1], strides=[2,3]"}) {
    for (const char* image : {"2,38,8,9", "1,38,15,12"}) {
      ExpectRounded(StrCat("x: f32[", image, "]; y = Conv(x, f32", filter, ")"),
                    "Conv/direct_bf16");
    }
  }
  ExpectRounded("x: f32[2,32,8,9]; y = Conv(x, f32[32,16,2,3] {...}, groups=2)",
                "Conv/direct_bf16");
  ExpectRounded("x: f32[1,131,14,13]; y = Conv(x, f32[200,131,3,3] {...})",
                "Conv/winograd_bf16");
}

// Their filter has fillers, which only a float32 microkernel can pass over.
TEST_F(Bfloat16Test, KeepsMergedGroupsInFloat32) {
  const auto model = CompileText(
      "x: f32[2,38,8,9]; y = Conv(x, f32[18,19,2,3] {...}, groups=2)",
      {.precision = "bf16"});
  EXPECT_THAT(KernelsOf(*model), Contains("Conv/direct"));
}

TEST_F(Bfloat16Test, JoinsSeparableLayers) {
  ExpectRounded(R"(
      x: f32[1,6,30,9]; e = Conv(x, f32[38,6,1,1] {...})
      d = Conv(e, f32[38,1,3,3] {...}, groups=38); y = Conv(d, f32[5,38,1,1] {...}))",
                "Conv/separable");
}

TEST_F(Bfloat16Test, Attends) {
  ExpectRounded(R"(
      q: f32[2,30,64]; k: f32[2,37,64]; v: f32[2,37,32]; mask: f32[37]
      y = Attention(q, k, v, mask, heads=2, scale=0.2))",
                "Attention/tiled_bf16");
}

TEST(PrecisionTest, FallsBackToFloat32) {
  const auto model = CompileText(
      "x: f32[4,8]; y = MatMul(x, f32[8,8] {...})",
      {.precision = "bf16",
       .internal = {.processor = ThisProcessor().LimitedTo(Isa::kPortable)}});
  EXPECT_THAT(KernelsOf(*model), ElementsAre("MatMul/gemm"));
  EXPECT_THAT(model->notes(), ElementsAre(testing::HasSubstr("using fp32")));
}

}  // namespace
}  // namespace ge::engine
