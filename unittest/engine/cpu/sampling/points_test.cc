#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>
#include <utility>

#include "engine/compile/session.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// Points reach well beyond the image.
std::string SampledAt(const char* image, const char* grid,
                      const std::string& attributes) {
  return StrCat("x: f32", image, "; g: f32", grid,
                "; far = Mul(g, f32[] {2.5}); y = GridSample(x, far, ",
                attributes, ")");
}

TEST(GridSampleTest, TakesEveryModeAndPadding) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* padding : {"zeros", "edge", "reflect"}) {
      for (const char* range : {"edges", "centers", "indices"}) {
        ExpectMatchesReference(SampledAt("[2,1,5,7]", "[2,3,13,2]",
                                         StrCat("mode=", mode, ", padding=",
                                                padding, ", range=", range)),
                               "GridSample/points");
      }
    }
  }
}

TEST(GridSampleTest, TakesEveryRankAndLayout) {
  for (const auto& [image, grid] : {std::pair("[2,19,5,7]", "[2,20,27,2]"),
                                    {"[1,19,20,20]", "[1,1,3,2]"},
                                    {"[1,2,1,1]", "[1,40,2]"},
                                    {"[2,3,9]", "[2,300,1]"},
                                    {"[1,2,3,4,5]", "[1,3,2,7,3]"}}) {
    for (const char* how : {"mode=nearest, padding=reflect, range=centers",
                            "mode=linear", "mode=cubic, padding=edge"}) {
      ExpectMatchesReference(SampledAt(image, grid, how), "GridSample/points");
    }
  }
}

TEST(GridSampleTest, TakesPointsThatAreNotFinite) {
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    for (const char* padding : {"zeros", "edge", "reflect"}) {
      ExpectMatchesReference(
          StrCat("x: f32[1,2,4,5]; y = GridSample(x, f32[1,1,4,2] ",
                 "{nan,0.1, 0.2,inf, -inf,nan, 0.3,0.4}, mode=", mode,
                 ", padding=", padding, ")"),
          "GridSample/points");
    }
  }
}

TEST(GridSampleTest, KeepsNaNFromTapsOutsideTheImage) {
  for (const char* channels : {"1", "17"}) {
    ExpectMatchesReference(
        StrCat("x: f32[1,", channels, ",3,3]; g: f32[1,9,9,2]; r = Sqrt(x); ",
               "far = Mul(g, f32[] {3}); y = GridSample(r, far)"),
        "GridSample/points");
  }
}

TEST(RegionTest, TakesBoxesInAndAroundTheImage) {
  for (const char* channels : {"1", "70"}) {
    const std::string operands = StrCat(
        "x: f32[3,", channels, ",9,12]; b: f32[11,4]; i: i64[11]; ",
        "w = Mul(b, f32[] {17}); boxes = Add(w, f32[4] {2,2,12,12}); y = ");
    for (const char* how : {"samples=2", "samples=0, aligned=1, scale=0.5",
                            "max=1", "samples=3, aligned=1, max=1"}) {
      ExpectMatchesReference(
          StrCat(operands, "RoiAlign(x, boxes, i, height=3, width=4, ", how,
                 ")"),
          "RoiAlign/bins");
    }
    ExpectMatchesReference(
        operands + "RoiPool(x, boxes, i, height=5, width=2, scale=0.7)",
        "RoiPool/bins");
  }
}

TEST(RegionTest, TakesHugeBoxes) {
  ExpectMatchesReference(
      "x: f32[1,1,9,12]; y = RoiAlign(x, f32[2,4] {-3000,1,5000,8, "
      "1,-900,4,7}, "
      "i32[2] {0,-1}, height=2, width=3)",
      "RoiAlign/bins");
  ExpectMatchesReference(
      "x: f32[1,1,9,12]; y = RoiPool(x, f32[3,4] {-1e9,1,1e9,8, 1,2,inf,nan, "
      "-inf,0,3,3}, i32[3] {0,0,0}, height=2, width=3)",
      "RoiPool/bins");
}

TEST(RegionTest, RefusesABadImageOrBox) {
  Session session(CompileText(
      "x: f32[2,1,4,4]; b: f32[1,4]; i: i64[1]; y = RoiAlign(x, b, i)"));
  const auto error = [&](const char* box, const char* image) {
    const ir::Data inputs = {ir::RandomTensor(DT_FLOAT, {2, 1, 4, 4}, 0),
                             ir::TensorOf(box), ir::TensorOf(image)};
    return std::string(session.Run(inputs).status().message());
  };
  EXPECT_THAT(error("f32[1,4] {0,0,1,1}", "i64[1] {2}"),
              testing::HasSubstr("index 2 is out of range"));
  EXPECT_THAT(error("f32[1,4] {0,0,1e9,1}", "i64[1] {0}"),
              testing::HasSubstr("needs more than 65536 samples"));
}

}  // namespace
}  // namespace ge::engine
