#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cstdint>
#include <random>
#include <string>
#include <utility>
#include <vector>

#include "engine/compile/session.h"
#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

constexpr std::array kPadModes = {"constant", "edge", "reflect", "wrap"};

int64_t LayoutChangesOf(const std::string& text) {
  return std::ranges::count(KernelsOf(*CompileText(text)),
                            "TransData/converter");
}

TEST(PadTest, PadsAndCropsAnyAxes) {
  std::mt19937 random(1);
  const auto among = [&](std::vector<int64_t> choices) {
    return choices[random() % choices.size()];
  };
  for (int round = 0; round < 80; ++round) {
    const char* type = std::array{"i8", "f16", "f32", "i64", "f32"}[round % 5];
    const size_t rank = 1 + random() % 4;
    std::vector<int64_t> dims(rank);
    std::vector<int64_t> pads(2 * rank);
    for (size_t i = 0; i < rank; ++i) {
      dims[i] = among({1, 2, 3, 5, i + 1 == rank ? 70 : 9});
      if (i > 0 && random() % 3 == 0) continue;
      pads[i] = among({1, 2, 7, -dims[i] / 2 + (dims[i] < 2 ? 1 : 0)});
      pads[rank + i] = among({0, 1, 4, -(dims[i] - 1) / 2});
    }
    ExpectMatchesReference(
        StrCat("x: ", type, FormatList(dims), "; v: ", type, "[]; y = Pad(x, ",
               FormatList(pads), ", v, mode=", kPadModes[round % 4], ")"),
        "Pad/runs");
  }
}

TEST(PadTest, CutsLargeTensorsIntoBandsAndTasks) {
  for (const char* mode : kPadModes) {
    for (const char* start : {"x: f32[40000]; y = Pad(x, [300,500]",
                              "x: f32[2,130,140]; y = Pad(x, [1,2,3,1,3,2]",
                              "x: i8[3000,3,3]; y = Pad(x, [0,1,1,0,1,1]",
                              "x: i64[2,9000]; y = Pad(x, [1,0,1,0]"}) {
      ExpectMatchesReference(StrCat(start, ", mode=", mode, ")"), "Pad/runs");
    }
  }
}

TEST(PadTest, FillsWhatHasNoSource) {
  ExpectMatchesReference("x: f32[n,3]; v: f32[]; y = Pad(x, [1,1,1,0], v)",
                         "Pad/runs", {{"n", 0}});
  ExpectMatchesReference("x: f32[2,3]; y = Pad(x, [0,-5,0,7])", "Pad/runs");
}

TEST(PadTest, TakesPadsAtRunTime) {
  ExpectMatchesReference("x: f32[5,6]; p: i64[4]; y = Pad(x, p, mode=reflect)",
                         "Pad/runs");
}

// `middle` turns the 20 channels of `a` into the `channels` of `b`.
std::string BetweenConvolutions(const std::string& middle, int channels = 20) {
  return StrCat("x: f32[n,20,h,9]; a = Conv(x, f32[20,20,1,1] {...}); ", middle,
                "; y = Conv(b, f32[8,", channels, ",1,1] {...})");
}

TEST(BlockedImageTest, StaysBlockedThroughPadsAndCrops) {
  const auto check = [](const std::string& text, const char* kernel) {
    ExpectMatchesReference(text, kernel, {{"n", 2}, {"h", 7}});
    EXPECT_EQ(LayoutChangesOf(text), 2) << text;
  };
  for (const char* mode : kPadModes) {
    check(BetweenConvolutions(StrCat(
              "b = Pad(a, [0,0,2,1,0,0,-1,3], f32[] {2}, mode=", mode, ")")),
          "Pad/runs");
  }
  check(BetweenConvolutions("b = Slice(a, [1,8], [-1,0], [1,-2], axes=[2,-1])"),
        "Slice/strided");
  check(BetweenConvolutions("b = Pad(a, [0,3,0,0,0,30,0,0])", 53),
        "Pad/channels");
  check(BetweenConvolutions("b = Pad(a, [0,-3,0,0,0,1,0,0])", 18),
        "Pad/channels");
}

TEST(BlockedImageTest, ASequenceStaysBlockedThroughAPad) {
  const std::string text =
      "x: f32[1,20,w]; a = Conv(x, f32[20,20,3] {...}); "
      "b = Pad(a, [0,0,3,0,0,1], mode=reflect); y = Conv(b, f32[8,20,3] {...})";
  ExpectMatchesReference(text, "Pad/runs", {{"w", 30}});
  EXPECT_EQ(LayoutChangesOf(text), 2);
}

TEST(PartsTest, JoinsAndSeparatesShortAndLongRows) {
  for (const char* type : {"i8", "f32"}) {
    for (const auto& [rows, width] :
         {std::pair(7001, 1), {40, 19}, {3, 4100}}) {
      const std::string x = StrCat("x: ", type, "[", rows, ",", width, "]; ");
      const std::string z =
          StrCat("z: ", type, "[", rows, ",", width + 3, "]; ");
      ExpectMatchesReference(StrCat(x, z, "y = Concat(x, z, x, axis=1)"),
                             "Concat/parts");
      ExpectMatchesReference(
          StrCat(z, "a, b, c = Split(z, [", width, ",0,3], axis=1, parts=3)"),
          "Split/parts");
    }
  }
}

TEST(PartsTest, AGrowingConcatenationIsWrittenOnce) {
  for (const char* joins :
       {"p = Concat(a, b); c = Softmax(p); q = Concat(a, b, c); "
        "d = Softmax(q); y = Concat(a, b, c, d)",
        "p = Concat(b, a); c = Softmax(p); q = Concat(c, b, a); "
        "d = Softmax(q); y = Concat(d, c, b, a)"}) {
    const std::string text =
        StrCat("x: f32[4,64]; a = Softmax(x); b = LayerNorm(x); ", joins);
    ExpectMatchesReference(text, "Concat/parts");
    // Every value lies in the output, so no Concat has anything to copy.
    const ir::Data inputs = RandomInputs(WithRandomWeights(text));
    Session session(CompileText(text));
    EXPECT_EQ(session.ArenaBytes({ExactType(inputs[0])}).value(), 0);
  }
}

TEST(StridedTest, StepsReversesAndRepeatsAlongTheLastAxis) {
  for (const char* type : {"i8", "f16", "f32", "i64"}) {
    const auto check = [&](const std::string& text, const char* kernel) {
      ExpectMatchesReference(StrCat("x: ", type, text), kernel);
    };
    for (const int step : {2, 3, 4, 5}) {
      check(StrCat("[3,301]; y = Slice(x, [0], [301], [", step, "], axes=[1])"),
            "Slice/strided");
    }
    check("[3,131]; y = Slice(x, [-1], [-999], [-1], axes=[1])",
          "Slice/strided");
    check("[45,1]; y = Expand(x, [45,7])", "Expand/strided");
    check("[90,1,301]; y = Expand(x, [2,90,3,301])", "Expand/strided");
    check("[3001,2,3]; y = Transpose(x, perm=[0,2,1])", "Transpose/strided");
  }
}

TEST(BitCastTest, IsAViewExceptToBool) {
  ExpectMatchesReference("x: f32[70]; y = BitCast(x, to=i32)", "BitCast/view");
  ExpectMatchesReference("x: u8[700]; y = BitCast(x, to=bool)", "BitCast/view");
}

}  // namespace
}  // namespace ge::engine
