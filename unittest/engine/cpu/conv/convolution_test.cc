#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/strings.h"
#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

using testing::ElementsAre;

TEST(DirectConvTest, TakesEveryWindowAndChannelCount) {
  for (const char* window :
       {"", ", pads=[1,2,0,1]", ", strides=[2,3], pads=[1,1,1,1]",
        ", dilations=[2,1], padding=same_lower"}) {
    for (const int channels : {1, 3, 5, 16, 19}) {
      ExpectMatchesReference(
          StrCat("x: f32[2,", channels, ",9,11]; y = Conv(x, f32[21,", channels,
                 ",2,3] {...}, f32[21] {...}", window, ")"),
          "Conv/direct");
    }
  }
}

TEST(DirectConvTest, TakesFewOutputsInTallTiles) {
  for (const int inputs : {3, 20}) {
    for (const int outputs : {7, 16, 32}) {
      for (const char* window :
           {"1,1] {...}", "3,3] {...}, pads=[1,1,1,1]",
            "2,3] {...}, strides=[1,2]", "1,1] {...}, strides=[3,3]"}) {
        ExpectMatchesReference(
            StrCat("x: f32[1,", inputs, ",8,67]; c = Conv(x, f32[", outputs,
                   ",", inputs, ",", window, "); y = Relu(c)"),
            "", {}, 2e-5);
      }
    }
  }
  ExpectMatchesReference(
      "x: f32[1,16,9,31]; n = MaxPool(x, size=[1,2]); c = Conv(n, "
      "f32[16,16,1,1] {...}, f32[16] {...}); y = Add(c, n)",
      "Conv/direct");
}

TEST(DirectConvTest, SumsADeepFilterInSeveralPasses) {
  ExpectMatchesReference(R"(
      x: f32[1,3100,3,3]; skip: f32[1,70,3,3]
      r = Neg(skip); c = Conv(x, f32[70,3100,1,1] {...}, f32[70] {...})
      s = Add(c, r); y = Relu(s))",
                         "Conv/direct");
}

TEST(DirectConvTest, TakesGroupsOfAnySize) {
  for (const char* filter :
       {"[64,16,3,2] {...}, groups=2", "[16,4,2,3] {...}, groups=8",
        "[12,8,1,1] {...}, groups=4", "[64,2,3,3] {...}, groups=16"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,32,6,5]; y = Conv(x, f32", filter, ")"),
        "Conv/direct");
  }
}

TEST(GroupedConvTest, TakesSeveralGroupsInABlock) {
  for (const int size : {2, 4, 8}) {
    for (const char* window :
         {"3,3] {...}, pads=[1,1,1,1]", "1,1] {...}",
          "2,3] {...}, strides=[2,3], dilations=[2,1], pads=[0,2,1,0]"}) {
      // A group of 4 or 8 fills the block of a narrower vector.
      ExpectMatchesReference(
          StrCat("x: f32[2,", 8 * size, ",13,11]; y = Conv(x, f32[", 8 * size,
                 ",", size, ",", window, ", groups=8)"),
          size == 2 ? "Conv/grouped" : "");
    }
  }
}

TEST(DirectConvTest, TakesGroupsThatEndInTheMiddleOfABlock) {
  // These sizes are for vectors of 4, 8 and 16 lanes.
  for (const int size : {6, 14, 12, 20, 24, 40, 56}) {
    for (const int groups : {2, 5}) {
      const int channels = size * groups;
      ExpectMatchesReference(
          StrCat("x: f32[2,", channels, ",9,7]; r: f32[2,", channels,
                 ",5,4]; n = Neg(r); c = Conv(x, f32[", channels, ",", size,
                 ",3,3] {...}, f32[", channels, "] {...}, groups=", groups,
                 ", strides=[2,2], pads=[1,1,1,1]); s = Add(c, n); ",
                 "y = LeakyRelu(s)"),
          "");
    }
  }
}

TEST(GroupedConvTest, RepeatsChannelsThatHaveSeveralFilters) {
  for (const int filters : {20, 30, 170}) {
    ExpectMatchesReference(StrCat("x: f32[2,10,6,7]; y = Conv(x, f32[", filters,
                                  ",1,3,3] {...}, f32[", filters,
                                  "] {...}, groups=10, pads=[1,1,1,1])"),
                           "Conv/depthwise");
  }
}

TEST(PrologueTest, TakesABatchNormBeforeItsConvolution) {
  for (const char* rest :
       {"a = Add(m, f32[22,1,1] {...}); p = Relu(a)",
        "p = Add(f32[22,1,1] {...}, m)", "p = Clip(m, min=-0.1, max=0.2)"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,22,h,13]; i = MaxPool(x, size=[2,2]); ",
               "m = Mul(i, f32[22,1,1] {...}); ", rest,
               "; c = Conv(p, f32[70,22,1,1] {...}, f32[70] {...}); ",
               "y = Sigmoid(c)"),
        "Conv/prologue", {{"h", 30}});
  }
}

TEST(PrologueTest, TakesTheGateOfSqueezeAndExcite) {
  for (const int batch : {1, 3}) {
    ExpectMatchesReference(R"(
        x: f32[n,150,6,5]; i = MaxPool(x, size=[2,2])
        mean = ReduceMean(i, axes=[2,3], keep_dims=true)
        e = Conv(mean, f32[150,150,1,1] {...}); gate = Sigmoid(e)
        m = Mul(gate, i); c = Conv(m, f32[150,150,1,1] {...}); y = Add(c, i))",
                           "Conv/prologue", {{"n", batch}});
  }
}

TEST(DirectConvTest, SplitsOffGroupsThatFillNoBlock) {
  ExpectMatchesReference(
      "x: f32[2,30,4,5]; y = Conv(x, f32[10,6,2,2] {...}, f32[10] {...}, "
      "groups=5)",
      "Conv/direct");
  ExpectMatchesReference(
      "x: f32[2,54,4,5]; y = Conv(x, f32[18,6,2,2] {...}, groups=9)",
      "Concat/parts");
}

TEST(DirectConvTest, IgnoresWhatThePaddingLanesHold) {
  // Dividing by the padding's zeros fills those lanes with NaN.
  ExpectMatchesReference(R"(
      x: f32[1,5,4,4]; c = Conv(x, f32[5,5,1,1] {...}); d = Div(c, c)
      y = Conv(d, f32[7,5,3,3] {...}))",
                         "Conv/direct");
}

TEST(DirectConvTest, TakesOneSpatialAxis) {
  ExpectMatchesReference(
      "x: f32[2,6,n]; y = Conv(x, f32[9,6,5] {...}, pads=[2,1], strides=[2])",
      "Conv/direct", {{"n", 300}});
}

TEST(WinogradTest, TakesWholeAndPartialTiles) {
  for (const char* image : {"8,8", "7,7", "13,30", "33,26"}) {
    for (const char* pads : {"[1,1,1,1]", "[0,2,1,0]"}) {
      ExpectMatchesReference(StrCat("x: f32[2,35,", image,
                                    "]; y = Conv(x, f32[70,35,3,3] {...}, "
                                    "f32[70] {...}, pads=",
                                    pads, ")"),
                             "Conv/winograd", {}, 2e-5);
    }
  }
}

TEST(WinogradTest, TakesGroups) {
  for (const char* filter : {"[96,24,3,3] {...}, f32[96] {...}, groups=4",
                             "[160,48,3,3] {...}, f32[160] {...}, groups=2"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,96,14,13]; y = Conv(x, f32", filter, ")"),
        "Conv/winograd", {}, 2e-5);
  }
}

TEST(WinogradTest, TakesImagesSmallerThanItWasChosenFor) {
  ExpectMatchesReference(
      "x: f32[1,16,h,w]; y = Conv(x, f32[16,16,3,3] {...}, pads=[1,1,1,1])",
      "Conv/winograd", {{"h", 1}, {"w", 2}}, 2e-5);
}

TEST(WinogradTest, CanBeSwitchedOff) {
  const auto model =
      CompileText("x: f32[1,32,28,28]; y = Conv(x, f32[32,32,3,3] {...})",
                  {.winograd = false});
  EXPECT_THAT(KernelsOf(*model), testing::Contains("Conv/direct"));
}

TEST(DepthwiseTest, TakesEveryWindow) {
  for (const char* window : {"3,3] {...}, pads=[1,1,1,1]",
                             "5,5] {...}, strides=[2,2], pads=[2,2,2,2]",
                             "3,3] {...}, strides=[1,2], pads=[0,4,5,9]",
                             "2,7] {...}, strides=[3,1], pads=[0,3,0,1]",
                             "1,7] {...}, dilations=[1,2], pads=[3,9,0,4]"}) {
    ExpectMatchesReference(StrCat("x: f32[2,21,37,19]; y = Conv(x, f32[21,1,",
                                  window, ", groups=21)"),
                           "Conv/depthwise");
  }
}

TEST(EpilogueTest, FollowsEveryConvolutionInOneStep) {
  const std::pair<std::string, std::string> kKernels[] = {
      {"Conv/direct", "f32[20,20,1,1] {...}"},
      {"Conv/winograd", "f32[20,20,3,3] {...}, pads=[1,1,1,1]"},
      {"Conv/depthwise", "f32[20,1,3,3] {...}, pads=[1,1,1,1], groups=20"}};
  for (const auto& [kernel, filter] : kKernels) {
    for (const char* epilogue :
         {"y = Clip(c, min=-0.5, max=1)", "s = Add(c, x); y = Relu(s)",
          "y = HardSwish(c)", "a = Silu(c); y = Add(x, a)",
          "a = Softplus(c); t = Tanh(a); y = Mul(c, t)",
          "a = Relu(c); y = Mul(a, f32[20,1,1] {...})"}) {
      const std::string text =
          StrCat("x: f32[2,20,14,15]; c = Conv(x, ", filter, "); ", epilogue);
      // Errors follow the size of the sums, which a clamp hides.
      ExpectMatchesReference(text, kernel, {}, 1e-4);
      EXPECT_THAT(
          KernelsOf(*CompileText(text)),
          ElementsAre("TransData/converter", kernel, "TransData/converter"));
    }
  }
}

TEST(PoolTest, TakesEveryWindow) {
  for (const char* window :
       {"size=[3,3], strides=[2,2], pads=[1,1,1,1]",
        "size=[2,3], strides=[2,2], ceil_mode=1", "size=[2,2], strides=[2,2]",
        "size=[3,2], dilations=[2,1], pads=[2,0,1,1]"}) {
    const std::string x =
        "i: f32[2,3,13,22]; x = Conv(i, f32[19,3,1,1] {...}); y = ";
    ExpectMatchesReference(StrCat(x, "MaxPool(x, ", window, ")"),
                           "MaxPool/window");
    for (const char* counting : {")", ", count_padding=1)"}) {
      ExpectMatchesReference(StrCat(x, "AveragePool(x, ", window, counting),
                             "AveragePool/window");
    }
  }
}

TEST(PoolTest, KeepsNaN) {
  ExpectMatchesReference(
      "x: f32[1,9,8,7]; r = Sqrt(x); y = MaxPool(r, size=[1,2])",
      "MaxPool/window");
}

TEST(ConvTransposeTest, RunsAsAConvolution) {
  for (const char* attributes :
       {"strides=[2,2]", "strides=[2,3], pads=[1,0,2,1]",
        "strides=[3,1], pads=[0,1,-2,0]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[n,6,h,5]; y = ConvTranspose(x, f32[6,5,3,4] {...}, "
               "f32[10] {...}, groups=2, ",
               attributes, ")"),
        "Conv/direct");
  }
}

TEST(ConvTransposeTest, WritesEachPhaseInItsPlace) {
  for (const char* attributes :
       {"strides=[1,1]", "strides=[3,4]", "strides=[2,3], pads=[1,0,2,1]",
        "strides=[3,2], pads=[-1,5,-2,-1]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,19,h,5]; c = ConvTranspose(x, f32[19,70,3,4] {...}, "
               "f32[70] {...}, ",
               attributes,
               "); m = Mul(c, f32[70,1,1] {...}); y = LeakyRelu(m)"),
        "ConvTranspose/phases");
  }
  ExpectMatchesReference(
      "x: f32[1,6,n]; y = ConvTranspose(x, f32[6,9,16] {...}, strides=[8], "
      "pads=[4,4])",
      "ConvTranspose/phases");
}

TEST(SeparableTest, TakesBandsThroughAllTheLayers) {
  const std::string expand =
      "e = Conv(x, f32[150,6,1,1] {...}, f32[150] {...}); "
      "a = Clip(e, min=0, max=1); ";
  const std::string project =
      "; r = Silu(d); y = Conv(r, f32[70,150,1,1] {...})";
  for (const char* window : {"3,3] {...}, pads=[1,1,1,1]",
                             "5,5] {...}, strides=[2,2], pads=[7,0,9,3]",
                             "1,3] {...}, strides=[3,1]"}) {
    const std::string filter =
        StrCat("d = Conv(a, f32[150,1,", window, ", groups=150)");
    for (const std::string& layers :
         {"x: f32[n,6,h,70]; " + expand + filter + project,
          "x: f32[n,6,h,70]; " + expand + filter,
          "a: f32[n,150,h,70]; " + filter + project}) {
      ExpectMatchesReference(layers, "Conv/separable", {{"n", 1}, {"h", 23}});
    }
  }
}

TEST(SeparableTest, AddsAResidualLast) {
  ExpectMatchesReference(R"(
      x: f32[2,6,h,5]; e = Conv(x, f32[20,6,1,1] {...})
      d = Conv(e, f32[20,1,3,3] {...}, groups=20, pads=[1,1,1,1])
      p = Conv(d, f32[6,20,1,1] {...}); s = Add(p, x); y = Mul(s, s))",
                         "Conv/separable", {{"h", 2}});
}

TEST(SeparableTest, LeavesValuesThatOthersRead) {
  const auto model = CompileText(R"(
      x: f32[1,6,h,5]; e = Conv(x, f32[20,6,1,1] {...})
      d = Conv(e, f32[20,1,3,3] {...}, groups=20, pads=[1,1,1,1])
      s = Add(d, e); y = Conv(s, f32[6,20,1,1] {...}))");
  EXPECT_THAT(KernelsOf(*model), testing::Contains("Conv/depthwise"));
}

TEST(SeparableTest, DoesNotTakeAResidualForTheInput) {
  const auto model =
      CompileText(R"(
      z: f32[1,16,20,4]; r = Conv(z, f32[16,1,3,3] {1}, groups=16, pads=[1,1,1,1])
      d = Conv(f32[1,6,20,4] {1}, f32[16,6,1,1] {1}); y = Add(d, r))",
                  {.threads = 1, .disabled_passes = {"ConstantFolding"}});
  EXPECT_THAT(KernelsOf(*model), testing::Contains("Conv/depthwise"));
}

TEST(ChannelsTest, LeavesATransposeOfUnknownRank) {
  const auto model = CompileText(R"(
      x: f32[*]; a = Unsqueeze(x, axes=[0])
      t = Transpose(a, perm=[0,2,1,3,4]); y = Reshape(t, [1,4,4,4]))");
  EXPECT_THAT(KernelsOf(*model), testing::Contains("Transpose/strided"));
}

TEST(SlabTest, ThreadsShareOneImageByRows) {
  ExpectMatchesReference(R"(
      x: f32[1,5,19,23]; a = Conv(x, f32[70,5,2,3] {...}, pads=[2,1,3,1])
      d = Conv(a, f32[70,1,3,3] {...}, groups=70, pads=[1,1,1,1])
      mean = ReduceMean(d, axes=[2,3], keep_dims=1)
      peak = ReduceMax(d, axes=[2,3], keep_dims=1)
      m = Mul(d, mean); y = Sub(m, peak))",
                         "ReduceMean/sweep");
}

TEST(VolumeTest, RunsAsImages) {
  for (const char* attributes :
       {"", ", strides=[2,1,2], pads=[1,0,1,2,1,0]", ", dilations=[2,1,1]"}) {
    ExpectMatchesReference(
        StrCat("x: f32[n,6,d,5,6]; y = Conv(x, f32[8,3,3,2,3] {...}, "
               "f32[8] {...}, groups=2",
               attributes, ")"),
        "Conv/direct", {{"d", 7}});
  }
}

TEST(ChannelsTest, ChangeLanesWithoutLeavingTheLayout) {
  const std::string text = R"(
      x: f32[2,3,20,15]
      a = Conv(x, f32[22,3,1,1] {...})
      left, right = Split(a, axis=1, parts=2)
      b = Conv(right, f32[11,11,1,1] {...})
      joined = Concat(left, b, axis=1)
      grouped = Reshape(joined, [2,2,11,20,15])
      swapped = Transpose(grouped, perm=[0,2,1,3,4])
      shuffled = Reshape(swapped, [2,22,20,15])
      some = Slice(shuffled, [-2], [0], [-3], axes=[1])
      y = MaxPool(some, size=[2,2]))";
  ExpectMatchesReference(text, "Gather/channels");
  EXPECT_THAT(KernelsOf(*CompileText(text)),
              testing::Contains("TransData/converter").Times(1));
}

TEST(LayoutTest, TransposesPackAndUnpackAsTheyGo) {
  const std::string text = R"(
      x: f32[2,5,6,19]; image = Transpose(x, perm=[0,3,1,2])
      c = Conv(image, f32[21,19,2,2] {...}); y = Transpose(c, perm=[0,2,3,1]))";
  ExpectMatchesReference(text, "Transpose/converter");
  EXPECT_THAT(
      KernelsOf(*CompileText(text)),
      ElementsAre("Transpose/converter", "Conv/direct", "Transpose/converter"));
}

TEST(LayoutTest, SequencesStayBlockedBetweenConvolutions) {
  const std::string text = R"(
      x: f32[1,3,n]; a = Conv(x, f32[8,3,3] {...})
      r = LeakyRelu(a); b = Conv(r, f32[8,8,3] {...}, pads=[1,1])
      s = Add(a, b); m = Mul(s, f32[8,1] {...}); y = Conv(m, f32[2,8,1] {...}))";
  ExpectMatchesReference(text, "Conv/direct", {{"n", 30}});
  EXPECT_THAT(KernelsOf(*CompileText(text)),
              testing::Contains("TransData/converter").Times(1));
}

TEST(LayoutTest, ChangesOnlyAtTheEdgesOfANetwork) {
  const std::string text = R"(
      x: f32[n,3,12,12]
      a = Conv(x, f32[32,3,3,3] {...})
      left, right = Split(a, axis=1, parts=2)
      gate = ReduceMean(left, axes=[2,3], keep_dims=1)
      gated = Mul(right, gate)
      joined = Concat(gated, left, axis=1)
      large = Resize(joined, [20,20], axes=[2,3])
      masked = Mul(large, f32[20,20] {...})
      pooled = MaxPool(masked, size=[2,2])
      y = ReduceMean(pooled, axes=[2,3]))";
  ExpectMatchesReference(text, "Concat/parts", {{"n", 1}});
  ExpectMatchesReference(text, "Split/parts", {{"n", 2}});
  EXPECT_THAT(KernelsOf(*CompileText(text)),
              testing::Contains("TransData/converter").Times(1));
}

}  // namespace
}  // namespace ge::engine
