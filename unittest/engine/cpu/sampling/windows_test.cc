#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

// Runs every pool on `x`, which the text `input` defines.
void ExpectPoolsMatch(const std::string& input, const std::string& window) {
  for (const std::string op : {"MaxPool", "MaxPoolIndices", "AveragePool"}) {
    ExpectMatchesReference(StrCat(input, "; y = ", op, "(x, ", window, ")"),
                           op + "/rows");
  }
}

TEST(RowPoolTest, TakesEveryWindow) {
  for (const char* window :
       {"size=[3,3], strides=[2,2], pads=[1,1,1,1]",
        "size=[2,3], strides=[2,3], ceil_mode=1", "size=[3,3]",
        "size=[3,2], dilations=[2,3], pads=[2,0,1,1]", "size=[5,1]",
        "size=[1,2], strides=[1,11]", "size=[2,2], pads=[3,3,3,3]",
        "size=[7,67]", "size=[2,21], strides=[1,9], pads=[0,4,0,4]"}) {
    ExpectPoolsMatch("x: f32[2,3,7,67]", window);
  }
  ExpectMatchesReference(
      "x: f32[1,1,8,38]; y = AveragePool(x, size=[3,3], strides=[2,2], "
      "pads=[1,1,1,1], ceil_mode=1, count_padding=1)",
      "AveragePool/rows");
}

TEST(RowPoolTest, TakesEveryRank) {
  ExpectPoolsMatch("x: f32[1,2,5000]", "size=[4], strides=[2], pads=[1,2]");
  ExpectPoolsMatch("x: f32[1,1,900]", "size=[300]");
  ExpectPoolsMatch("x: f32[1,1,700,18]", "size=[600,2], strides=[50,1]");
  ExpectPoolsMatch("x: f32[1,1,40,1]", "size=[3,1], strides=[2,1]");
  ExpectPoolsMatch("x: f32[2,3,5,6,19]",
                   "size=[3,2,3], strides=[2,2,1], pads=[1,0,1,1,1,1]");
  ExpectPoolsMatch("x: f32[1,2,6,5,7]", "size=[2,1,1], strides=[2,1,1]");
  ExpectPoolsMatch("x: f32[1,2,3,4,3,5]", "size=[2,2,2,2]");
}

TEST(RowPoolTest, FollowsTheRulesForNaNInfinityAndTies) {
  for (const char* values : {"a = Add(i, f32[] {0.8}); x = Sqrt(a)",
                             "x = Round(i)", "a = Relu(i); x = Log(a)"}) {
    for (const char* window :
         {"size=[2,3], pads=[1,1,1,1]", "size=[1,18], strides=[1,9]"}) {
      ExpectPoolsMatch(StrCat("i: f32[1,1,6,40]; ", values), window);
    }
  }
}

TEST(RowPoolTest, KeepsTheLayoutOfItsInput) {
  EXPECT_THAT(
      KernelsOf(*CompileText("x: f32[1,64,9,50]; y = MaxPool(x, size=[2,2])")),
      testing::ElementsAre("MaxPool/rows"));
  EXPECT_THAT(KernelsOf(*CompileText(
                  "x: f32[1,3,9,40]; c = Conv(x, f32[64,3,1,1] {...}); "
                  "y = MaxPool(c, size=[2,2])")),
              testing::Contains("MaxPool/window"));
}

TEST(RowConvTest, TakesEveryWindow) {
  for (const char* conv :
       {"f32[3,1,5,5] {...}, groups=3, pads=[2,2,2,2]",
        "f32[1,3,3,3] {...}, f32[1] {...}",
        "f32[2,3,2,3] {...}, strides=[2,2], pads=[3,0,3,1]",
        "f32[3,3,3,2] {...}, dilations=[2,5], pads=[1,20,1,0]",
        "f32[12,1,1,4] {...}, f32[12] {...}, groups=3, strides=[1,3]"}) {
    ExpectMatchesReference(StrCat("x: f32[2,3,7,150]; y = Conv(x, ", conv, ")"),
                           "Conv/rows");
  }
  ExpectMatchesReference("x: f32[1,1,n]; y = Conv(x, f32[1,1,31] {...})",
                         "Conv/rows", {{"n", 3000}});
}

TEST(RowConvTest, RunsItsEpilogue) {
  for (const char* rest :
       {"); a = Add(c, f32[300] {...}); y = Relu(a)",
        ", f32[2] {...}); a = Add(c, f32[300] {...}); y = Tanh(a)",
        "); a = Add(c, x); y = Sigmoid(a)", "); y = Less(c, x)"}) {
    ExpectMatchesReference(
        StrCat("i: f32[1,2,3,300]; x = Abs(i); c = Conv(i, f32[2,2,1,1] {...}",
               rest),
        "Conv/rows");
  }
}

TEST(TransposedTest, TakesAFilterForEachChannel) {
  for (const char* window :
       {"strides=[2,2], pads=[1,1,1,1]", "strides=[4,5], pads=[-1,2,-2,0]",
        "strides=[2,4], dilations=[3,2]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,19,5,w]; c = ConvTranspose(x, f32[19,1,3,4] {...}, ",
               "f32[19] {...}, groups=19, ", window, "); y = LeakyRelu(c)"),
        "ConvTranspose/depthwise");
  }
  ExpectMatchesReference(
      "x: f32[1,9,n]; y = ConvTranspose(x, f32[9,1,3] {...}, groups=9, "
      "strides=[2], pads=[1,0])",
      "ConvTranspose/depthwise", {{"n", 900}});
}

TEST(RowPoolTest, AWideWindowMayHoldNothingButMinusInfinity) {
  ExpectMatchesReference(
      "x: f32[1,1,2,67]; m = Add(x, f32[] {-inf}); y = MaxPool(m, size=[2,67])",
      "MaxPool/rows");
}

TEST(TransposedTest, TakesGroupsOfWholeBlocks) {
  ExpectMatchesReference(
      "x: f32[2,32,4,5]; y = ConvTranspose(x, f32[32,32,3,4] {...}, "
      "f32[64] {...}, groups=2, strides=[2,2], pads=[1,0,0,1])",
      "ConvTranspose/phases");
}

TEST(TransposedTest, RunsAVolumeAsImages) {
  for (const char* rest :
       {"2,2,2] {...}, strides=[2,2,2]",
        "3,3,3] {...}, f32[9] {...}, strides=[2,2,2], pads=[1,1,1,0,0,0]",
        "5,1,2] {...}, f32[9] {...}, strides=[3,1,2], pads=[-1,0,0,-2,0,1]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,5,d,4,5]; y = ConvTranspose(x, f32[5,9,", rest, ")"),
        "ConvTranspose/phases");
  }
}

TEST(TransposedTest, RunsNarrowGroupsAsAConvolution) {
  ExpectMatchesReference(
      "x: f32[1,6,3,2,4]; y = ConvTranspose(x, f32[6,3,3,4,3] {...}, "
      "groups=2, strides=[2,2,1], pads=[1,1,0,0,1,-1])",
      "Conv/direct");
}

TEST(TransposedTest, AddsUpDilatedWindows) {
  ExpectMatchesReference(
      "x: f32[1,6,4,5]; y = ConvTranspose(x, f32[6,5,3,2] {...}, "
      "f32[10] {...}, groups=2, dilations=[2,3], pads=[5,0,1,-2])",
      "Col2Im/taps");
}

TEST(TransposedTest, ComputesNothingForEmptyPhases) {
  for (const char* text :
       {"x: f32[2,5,3,4,5]; y = ConvTranspose(x, f32[5,5,1,2,2] {...}, "
        "f32[5] {...}, strides=[2,2,2])",
        "x: f32[n,6,h,5]; y = ConvTranspose(x, f32[6,5,3,2] {...}, "
        "f32[10] {...}, groups=2, strides=[2,1], dilations=[2,3], "
        "pads=[3,0,1,-2])",
        "x: f32[1,6,4,5]; y = ConvTranspose(x, f32[6,7,1,1] {...}, "
        "strides=[2,300], pads=[-1,400,2,0])",
        "x: f32[1,1,3]; y = ConvTranspose(x, f32[1,1,2] {inf, 1}, "
        "strides=[3])"}) {
    ExpectMatchesReference(text, "Col2Im/taps");
  }
}

}  // namespace
}  // namespace ge::engine
