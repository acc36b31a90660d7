#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "ir/ops/reference_utils.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using testing::ElementsAre;

constexpr const char* kResample = "Resize/resample";

TEST(ResampleTest, TakesEveryModeUpAndDown) {
  for (const char* mode :
       {"nearest", "nearest, coordinates=asymmetric, rounding=down", "linear",
        "linear, coordinates=align_corners", "linear, antialias=1", "cubic",
        "cubic, exclude_outside=1", "cubic, antialias=1"}) {
    for (const char* sizes : {"[23,150]", "[4,17]", "[9,3]", "[1,67]"}) {
      ExpectMatchesReference(StrCat("x: f32[1,2,9,67]; y = Resize(x, ", sizes,
                                    ", axes=[2,3], mode=", mode, ")"),
                             kResample);
    }
  }
}

TEST(ResampleTest, TakesAnyAxes) {
  for (const char* resize :
       {"f32[2,7,20,3]; y = Resize(x, [5,33], axes=[1,2]",
        "f32[1,4,5,16]; y = Resize(x, [7,9], axes=[1,2]",
        "f32[1,4,5,21]; y = Resize(x, [9,3], axes=[2,1]",
        "f32[3,4,300]; y = Resize(x, [5,2], axes=[0,1]",
        "f32[2,2,5,4,9]; y = Resize(x, [3,7,20], axes=[2,3,4]",
        "f32[3,2,1,1]; y = Resize(x, [2,4,5], axes=[0,2,3]",
        "f32[2,3000]; y = Resize(x, [7001], axes=[-1]",
        "f32[2,9000]; y = Resize(x, [3,40], axes=[0,1]",
        "f32[5,6]; y = Resize(x, [6], axes=[1]"}) {
    for (const char* mode : {"nearest", "linear", "cubic, antialias=1"}) {
      ExpectMatchesReference(StrCat("x: ", resize, ", mode=", mode, ")"),
                             kResample);
    }
  }
}

TEST(ResampleTest, MovesElementsOfAnySize) {
  for (const char* type : {"bool", "u8", "i8", "i16", "i32", "i64", "f64"}) {
    for (const char* shape : {"[3,21]", "[3,21,3]", "[3,5,4]"}) {
      ExpectMatchesReference(
          StrCat("x: ", type, shape, "; y = Resize(x, [7,37], axes=[0,1])"),
          kResample);
    }
  }
}

// These scales have weights with which float32 is exact.
TEST(ResampleTest, InterpolatesBytes) {
  for (const char* type : {"u8", "i8"}) {
    for (const char* resize :
         {"[2,6,40]; y = Resize(x, [12,80], axes=[1,2], mode=linear)",
          "[6,40,3]; y = Resize(x, [3,10], axes=[0,1], mode=linear)",
          "[4,3]; y = Resize(x, [6], axes=[1], mode=cubic)",
          "[8,300]; y = Resize(x, [4], axes=[0], mode=linear, antialias=1)"}) {
      ExpectMatchesReference(StrCat("x: ", type, resize), kResample);
    }
  }
}

TEST(ResampleTest, KeepsAFlatImageOfBytesFlat) {
  for (const char* mode : {"linear", "cubic"}) {
    const auto model = CompileText(StrCat(
        "x: u8[17,19]; y = Resize(x, [53,47], axes=[0,1], mode=", mode, ")"));
    for (int level = 0; level < 256; ++level) {
      const ir::Data image = {ir::TensorOf(StrCat("u8[17,19] {", level, "}"))};
      EXPECT_THAT(ir::ReadAs<double>(Session(model).Run(image).value()[0]),
                  testing::Each(level));
    }
  }
}

TEST(ResampleTest, TakesInTheCastsAroundIt) {
  const std::string resize =
      "x: u8[1,3,8,8]; f = Cast(x, to=f32); "
      "r = Resize(f, [16,16], axes=[2,3], mode=linear";
  for (const char* rest :
       {"); y = Cast(r, to=u8)",
        ", antialias=1); w = Round(r); y = Cast(w, to=u8)"}) {
    ExpectMatchesReference(resize + rest, kResample);
    EXPECT_THAT(KernelsOf(*CompileText(resize + rest)), ElementsAre(kResample));
  }
  ExpectMatchesReference(resize + "); w = Round(r); y = Cast(w, to=u8)",
                         kResample);
}

TEST(ResampleTest, KeepsNaNFromTapsOfNoWeight) {
  for (const char* shape : {"[9,21]", "[9,21,16]"}) {
    ExpectMatchesReference(
        StrCat("x: f32", shape, "; a = Add(x, f32[] {0.9}); r = Sqrt(a); ",
               "y = Resize(r, [17,41], axes=[0,1], mode=linear, ",
               "coordinates=align_corners)"),
        kResample);
  }
}

TEST(ResampleTest, FillsWhatIsOutsideTheRegion) {
  for (const char* mode : {"nearest", "linear"}) {
    ExpectMatchesReference(
        StrCat("x: f32[2,9,30]; y = Resize(x, [12,25], _, ",
               "f32[4] {-0.3,1.2,1.25,0.1}, axes=[1,2], coordinates=region, ",
               "fill=7, mode=", mode, ")"),
        kResample);
  }
}

TEST(ResampleTest, FollowsScalesThatChangeFromRunToRun) {
  const char* text =
      "x: f32[3,9]; s: f32[1]; y = Resize(x, [20], s, axes=[1], mode=linear)";
  const ir::Graph graph = ir::ParseOrDie(text);
  const auto model = CompileText(text);
  ASSERT_THAT(KernelsOf(*model), ElementsAre(kResample));
  Session session(model);
  ir::Data inputs = RandomInputs(graph);
  for (const char* scale : {"f32[1] {2.3}", "f32[1] {2.3}", "f32[1] {2.25}"}) {
    inputs[1] = ir::TensorOf(scale);
    ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, session.Run(inputs));
    EXPECT_THAT(outputs, IsCloseTo(expected));
  }
  inputs[1] = ir::TensorOf("f32[1] {-1}");
  EXPECT_THAT(session.Run(inputs).status().message(),
              testing::HasSubstr("scales must be positive"));
}

TEST(ResampleTest, KeepsTheLayoutOfItsInput) {
  EXPECT_THAT(KernelsOf(*CompileText(
                  "x: f32[1,32,9,9]; y = Resize(x, [4,4], axes=[2,3])")),
              ElementsAre(kResample));
  for (const char* mode : {"nearest", "linear", "cubic"}) {
    const std::string text =
        StrCat("x: f32[2,3,6,7]; c = Conv(x, f32[19,3,1,1] {...}); ",
               "y = Resize(c, [2,19,11,5], axes=[0,1,2,3], mode=", mode, ")");
    ExpectMatchesReference(text, kResample);
    EXPECT_THAT(KernelsOf(*CompileText(text)),
                ElementsAre("Conv/direct", kResample, "TransData/converter"));
  }
}

}  // namespace
}  // namespace ge::engine
