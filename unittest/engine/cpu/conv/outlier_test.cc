// NaN, infinities and huge numbers reach the outputs that read them, and no
// others.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

constexpr float kInfinity = std::numeric_limits<float>::infinity();
constexpr float kNaN = std::numeric_limits<float>::quiet_NaN();

// An element of the first input.
struct Outlier {
  float value;
  int64_t position;
};

// Holds each output to its own size plus the largest without the outlier.
void ExpectContained(const std::string& text, std::string_view kernel,
                     const Outlier& outlier) {
  SCOPED_TRACE(StrCat(text, " with ", outlier.value, " at ", outlier.position));
  const ir::Graph graph = WithRandomWeights(text);
  ir::Data inputs = RandomInputs(graph);
  ASSERT_OK_AND_ASSIGN(const ir::Data usual, EvaluateGraph(graph, inputs));
  const float scale = std::ranges::max(ElementsOf<float>(usual[0].tensor()));
  GeTensor x = inputs[0].tensor();
  MutableElementsOf<float>(x)[outlier.position] = outlier.value;
  ASSERT_OK_AND_ASSIGN(const ir::Data reference, EvaluateGraph(graph, inputs));
  const std::span expected = ElementsOf<float>(reference[0].tensor());
  for (const Isa isa : ThisProcessor().Isas()) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(
            graph,
            {.threads = 2,
             .internal = {.processor = ThisProcessor().LimitedTo(isa)}}));
    ASSERT_THAT(KernelsOf(*model), testing::Contains(kernel));
    ASSERT_OK_AND_ASSIGN(const ir::Data y, Session(model).Run(inputs));
    const std::span actual = ElementsOf<float>(y[0].tensor());
    for (size_t i = 0; i < expected.size(); ++i) {
      const float size = std::isfinite(expected[i]) ? std::abs(expected[i]) : 0;
      ASSERT_THAT(actual[i], testing::NanSensitiveFloatNear(
                                 expected[i], 1e-4F * (size + scale)))
          << "element " << i << " on " << ToString(isa);
    }
  }
}

TEST(OutlierTest, WinogradKeepsAPixelToItsWindows) {
  for (const float value :
       {kNaN, kInfinity, -kInfinity, 60.0F, -9999.0F, 1e8F, 1e38F}) {
    for (const int pixel : {0, 14, 17, 5 * 15 + 6, 13 * 15 + 14}) {
      ExpectContained(R"(
          x: f32[2,19,14,15]; r: f32[2,20,14,15]; n = Neg(r)
          c = Conv(x, f32[20,19,3,3] {...}, f32[20] {...}, pads=[1,1,1,1])
          s = Add(c, n); y = LeakyRelu(s))",
                      "Conv/winograd", {value, 18 * 14 * 15 + pixel});
    }
    ExpectContained(
        "x: f32[1,64,6,6]; y = Conv(x, f32[64,64,3,3] {...}, "
        "pads=[1,1,1,1])",
        "Conv/winograd", {value, 8});
  }
}

TEST(OutlierTest, WinogradWeighsAChannelByItsFilter) {
  // The first channel is large throughout, and its weights are small.
  std::string units = "1e6";
  for (int i = 1; i < 16; ++i) units += ",1";
  ExpectContained(StrCat("x: f32[1,16,16,16]; u = f32[16,1,1] {", units,
                         "}; s = Mul(x, u); w = Div(f32[16,16,3,3] {...}, u); "
                         "y = Conv(s, w)"),
                  "Conv/winograd", {1e6F, 3 * 256 + 5 * 16 + 6});
}

TEST(OutlierTest, WinogradIsNotBlindedByALoudChannelThatOthersIgnore) {
  const auto first_half = [](std::string_view first, std::string_view rest) {
    std::string list;
    for (int i = 0; i < 16; ++i) list += StrCat(i < 8 ? first : rest, ",");
    return list;
  };
  // Only the first outputs read the first channels, and they are dropped.
  ExpectContained(
      StrCat("x: f32[1,16,16,16]; s = Mul(x, f32[16,1,1] {",
             first_half("1e7", "1"), "}); m = Max(f32[16,1,1] {",
             first_half("0", "1"), "}, f32[16,1,1,1] {", first_half("1", "0"),
             "}); w = Mul(f32[16,16,3,3] {...}, m); c = Conv(s, w); "
             "y = Slice(c, [8], [16], axes=[1])"),
      "Conv/winograd", {1e6F, 11 * 256 + 5 * 16 + 6});
}

TEST(OutlierTest, MergedGroupsStayApart) {
  for (const float value : {kNaN, kInfinity, 1e30F}) {
    for (const char* filter : {"[6,2,1,1] {...}, groups=2",
                               "[8,1,3,3] {...}, groups=4, pads=[1,1,1,1]"}) {
      ExpectContained(StrCat("x: f32[2,4,5,5]; y = Conv(x, f32", filter, ")"),
                      "Conv/direct", {value, 37});
    }
    ExpectContained(
        "x: f32[2,4,5,5]; y = Conv(x, f32[4,2,2,2] {...}, groups=2)",
        "Conv/grouped", {value, 37});
    ExpectContained(
        "x: f32[1,80,16,16]; y = Conv(x, f32[80,20,3,3] {...}, groups=4)",
        "Conv/winograd", {value, 30 * 256 + 70});
  }
}

TEST(OutlierTest, TransposedFiltersReachNoFurtherThanTheirTaps) {
  for (const char* window : {"3,3] {...}, strides=[2,2]",
                             "4,5] {...}, strides=[3,2], pads=[1,0,0,2]"}) {
    for (const float value : {kNaN, kInfinity}) {
      const std::string x = "x: f32[1,4,5,5]; y = ConvTranspose(x, f32[4,";
      ExpectContained(StrCat(x, "16,", window, ")"), "ConvTranspose/phases",
                      {value, 37});
      ExpectContained(StrCat(x, "3,", window, ", groups=2)"), "Conv/direct",
                      {value, 37});
    }
  }
}

// What the queries of `attention` give when key 1 and its value hold `poison`.
// Every score is 0, so each query averages the values that it sees.
void ExpectAttention(std::string_view attention, std::string_view poison,
                     std::string_view expected) {
  const ir::Graph graph = ir::ParseOrDie(
      StrCat("q: f32[1,1,3,1]; k = f32[1,1,3,1] {1,", poison,
             ",1}; v = f32[1,1,3,1] {2,", poison, ",4}; ", attention));
  const ir::Data q = {ir::TensorOf("f32[1,1,3,1] {0}")};
  const ir::Data y = {ir::TensorOf(StrCat("f32[1,1,3,1] {", expected, "}"))};
  EXPECT_THAT(EvaluateGraph(graph, q).value(), IsCloseTo(y)) << poison;
  for (const Isa isa : ThisProcessor().Isas()) {
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(
            graph,
            {.internal = {.processor = ThisProcessor().LimitedTo(isa)}}));
    ASSERT_THAT(KernelsOf(*model), testing::Contains("Attention/tiled"));
    EXPECT_THAT(Session(model).Run(q).value(), IsCloseTo(y)) << poison;
  }
}

TEST(OutlierTest, AHiddenKeyNeverReachesAttention) {
  for (const char* poison : {"nan", "inf", "-inf"}) {
    ExpectAttention(
        "y = Attention(q, k, v, f32[3,3] {0,-inf,0, -inf,-inf,-inf, 0,0,-inf}, "
        "nan_guard=true)",
        poison, "3, 0, nan");
  }
}

TEST(OutlierTest, AttentionThatIsSpelledOutKeepsItsMeaning) {
  const std::string scores = "s = MatMul(q, k, transpose_b=true); ";
  const std::string rest =
      "p = Softmax(m); y = MatMul(p, f32[1,1,3,1] {2,9,4})";
  ExpectAttention(
      scores +
          "m = Where(bool[3,3] {true,false,true, false,false,false, "
          "true,true,false}, s, f32[] {-1e30}); " +
          rest,
      "nan", "3, 5, nan");
  ExpectAttention(scores + "m = Add(s, f32[3] {0,-inf,0}); " + rest, "nan",
                  "nan, nan, nan");
}

}  // namespace
}  // namespace ge::engine
