// Products and convolutions of bytes.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <random>
#include <string>
#include <vector>

#include "base/strings.h"
#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::ElementsAre;

// Also runs each instruction set as if the processor had no VNNI.
void ExpectExact(const std::string& text, const char* kernel) {
  ExpectMatchesReference(text, kernel, {}, 0);
  const ir::Graph graph = WithRandomWeights(text);
  ir::Data inputs = RandomInputs(graph);
  std::mt19937 random(1);
  for (ir::Datum& input : inputs) {
    GeTensor tensor = input.tensor();
    // Half are the largest, where a multiplication of bytes could saturate.
    for (uint8_t& byte : MutableElementsOf<uint8_t>(tensor)) {
      byte = random() % 2 == 0 ? 255 : random();
    }
    input = tensor;
  }
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  for (const Isa isa : ThisProcessor().Isas()) {
    const Processor bare = {.isa = isa, .features = FeaturesOf(isa)};
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(graph, {.threads = 2, .internal = {.processor = bare}}));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
    ASSERT_THAT(outputs, IsCloseTo(expected, 0))
        << ToString(isa) << ": " << text.substr(0, 80);
  }
}

// Weights as training leaves them: most are small, and a few pairs are not.
std::string BellShaped(int count, int middle = 0) {
  std::mt19937 random(count);
  std::vector<int> weights(count);
  for (int& weight : weights) {
    weight = static_cast<int>(random() % 61 + random() % 61) - 60;
    if (random() % 150 == 0) weight = random() % 2 == 0 ? -128 : 127;
    weight += middle;
  }
  return StrCat("{", StrJoin(weights, ","), "}");
}

TEST(IntegerMatMulTest, TakesEverySignAndZeroPoint) {
  for (const char* input : {"u8", "i8"}) {
    for (const char* weights : {"i8[301,70] {...}, z", "u8[301,70] {...}, z",
                                "u8[301,70] {...}, z, u8[] {128}",
                                "i8[301,70] {...}, z, i8[70] {...}"}) {
      ExpectExact(StrCat("x: ", input, "[2,7,301]; z: ", input,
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
    ExpectExact(StrCat("x: u8[2,19,6,7]; z: u8[]; y = IntegerConv(x, ", filter,
                       ", pads=[1,2,0,1], strides=[1,2])"),
                "IntegerConv/direct");
  }
  ExpectExact("x: i8[1,3,20]; y = IntegerConv(x, i8[5,3,3] {...}, pads=[1,1])",
              "IntegerConv/direct");
}

TEST(IntegerConvTest, TakesGroups) {
  const std::string x = "x: u8[1,32,5,5]; z: u8[]; y = IntegerConv(x, ";
  ExpectExact(x + "u8[32,16,3,3] {...}, z, groups=2)", "IntegerConv/direct");
  ExpectExact(x + "i8[32,2,3,3] {...}, z, groups=16)", "IntegerConv/direct");
  ExpectExact(x + "u8[32,1,3,3] {...}, z, u8[] {7}, groups=32, pads=[1,1,1,1])",
              "IntegerConv/depthwise");
}

TEST(IntegerMatMulTest, CorrectsLargePairs) {
  ExpectExact(StrCat("x: u8[13,301]; z: u8[]; y = IntegerMatMul(x, i8[301,70] ",
                     BellShaped(301 * 70), ", z)"),
              "IntegerMatMul/gemm");
}

TEST(IntegerMatMulTest, MultipliesTwoVariables) {
  for (const char* operands :
       {"a: u8[2,3,7,33]; b: u8[3,33,70]; u: u8[]; v: u8[]",
        "a: i8[5,1200]; b: i8[2,1200,19]; u: i8[]; v: i8[19]",
        "a: u8[300,6]; b: u8[6,800]; u: u8[1]; v: u8[1,800]",
        "a: u8[9]; b: i8[2,9,16]; u: u8[]; v: i8[]",
        "a: u8[2,4,9]; b: i8[9]; u: u8[]; v: i8[]",
        "a: u8[3,0]; b: u8[0,5]; u: u8[]; v: u8[]"}) {
    for (const char* zeros : {"", ", u, v"}) {
      ExpectExact(StrCat(operands, "; y = IntegerMatMul(a, b", zeros, ")"),
                  "IntegerMatMul/gemm_packing");
    }
  }
}

TEST(IntegerConvTest, CorrectsLargePairs) {
  ExpectExact(
      StrCat("x: u8[1,38,9,9]; z: u8[]; y = IntegerConv(x, i8[70,38,3,3] ",
             BellShaped(70 * 38 * 9), ", z, pads=[1,1,1,1])"),
      "IntegerConv/direct");
  ExpectExact(
      StrCat("x: u8[2,120,4,5]; z: u8[]; y = IntegerConv(x, u8[120,24,2,2] ",
             BellShaped(120 * 24 * 4, 128), ", z, u8[] {130}, groups=5)"),
      "IntegerConv/direct");
}

TEST(IntegerConvTest, MergesGroupsOfAnySize) {
  for (const char* rest :
       {"u8[38,3,3,3] {...}, z, u8[38,1,1,1] {...}, groups=19",
        "i8[114,1,2,2] {...}, z, groups=57",
        "i8[3,19,1,1] {...}, z, groups=3"}) {
    ExpectExact(
        StrCat("x: u8[2,57,4,5]; z: u8[]; y = IntegerConv(x, ", rest, ")"),
        "IntegerConv/direct");
  }
}

TEST(IntegerConvTest, ReadsFewChannelsWithoutBlocks) {
  for (const char* rest :
       {"x: u8[2,3,21,37]; y = IntegerConv(x, i8[20,3,7,7] {...}, z, "
        "pads=[3,3,3,3], "
        "strides=[2,2])",
        "x: u8[1,1,9,40]; y = IntegerConv(x, u8[5,1,2,3] {...}, z, "
        "strides=[3,5])",
        "x: u8[1,4,9,16]; y = IntegerConv(x, u8[6,2,2,2] {...}, z, groups=2, "
        "dilations=[2,3], pads=[0,5,4,0])"}) {
    const std::string text = StrCat("z: u8[]; ", rest);
    ExpectExact(text, "IntegerConv/direct");
    EXPECT_THAT(KernelsOf(*CompileText(text)),
                ElementsAre("IntegerConv/direct", "TransData/converter"));
  }
}

TEST(IntegerDepthwiseTest, TakesAnyWindow) {
  for (const char* rest :
       {"i8[19,1,3,3] {...}, z, pads=[1,1,1,1]",
        "i8[19,1,3,3] {...}, z, pads=[0,0,1,1], strides=[2,2]",
        "i8[19,1,5,5] {...}, z, pads=[2,2,2,2]",
        "u8[19,1,5,5] {...}, z, u8[19,1,1,1] {...}, pads=[2,2,2,2], "
        "strides=[2,2]",
        "i8[19,1,4,2] {...}, z, pads=[9,0,3,20], strides=[3,5], "
        "dilations=[2,3]",
        "u8[19,1,1,1] {...}, z, u8[] {128}", "i8[19,1,11,13] {...}, z"}) {
    ExpectExact(StrCat("x: u8[2,19,11,13]; z: u8[]; y = IntegerConv(x, ", rest,
                       ", groups=19)"),
                "IntegerConv/depthwise");
  }
  ExpectExact(
      "x: u8[1,5,4,700]; z: u8[]; y = IntegerConv(x, i8[5,1,3,3] {...}, z, "
      "groups=5, "
      "pads=[1,1,1,1])",
      "IntegerConv/depthwise");
}

}  // namespace
}  // namespace ge::engine
