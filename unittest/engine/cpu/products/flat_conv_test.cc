#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

struct ConvCase {
  const char* input;
  const char* filter;
  const char* attributes = "";
};

constexpr ConvCase kConvolutions[] = {
    {"2,31,13,11", "27,31,3,3", ", pads=[1,1,1,1]"},
    {"1,5,9,9", "200,5,1,1"},
    {"1,3,21,18", "14,3,5,4", ", strides=[2,3], pads=[2,0,1,3]"},
    {"1,4,9,10", "5,4,1,1", ", strides=[2,2]"},
    {"1,4,19,19", "5,4,3,3", ", strides=[2,4], dilations=[3,2]"},
    {"1,2,7,7", "3,2,3,3", ", dilations=[40,40], pads=[40,40,40,40]"},
    {"2,40,15,15", "40,1,7,7", ", groups=40"},
    {"1,6,8,8", "9,2,2,2", ", groups=3, pads=[0,5,0,0]"},
    {"1,8,8,8", "30,4,3,3", ", groups=2"},
    {"1,3,6,6", "4,3,6,6"},
    {"1,1,150,140", "1,1,3,3", ", pads=[1,1,1,1]"},
    {"2,6,301", "13,6,7", ", pads=[3,3], dilations=[2]"},
    {"1,3,5,6,7", "4,3,2,3,3", ", pads=[1,0,1,0,1,1], strides=[2,1,2]"},
    {"1,0,4,4", "3,0,3,3"},
};

TEST(FlatConvTest, TakesAFilterThatIsNotConstant) {
  for (const char* type : {"f32", "f64"}) {
    for (const auto& [input, filter, attributes] : kConvolutions) {
      ExpectMatchesReference(
          StrCat("x: ", type, "[", input, "]; w: ", type, "[", filter,
                 "]; y = Conv(x, w", attributes, ")"),
          "Conv/flat", {}, 5e-5);
    }
  }
}

TEST(FlatConvTest, TakesABiasThatIsNotConstant) {
  ExpectMatchesReference(
      "x: f32[2,6,9,9]; b: f32[28]; "
      "c = Conv(x, f32[28,3,3,3] {...}, b, groups=2); y = Relu(c)",
      "Conv/flat");
  ExpectMatchesReference(
      "x: f32[2,40,5,5]; w: f32[40,1,3,3]; b: f32[40]; "
      "y = Conv(x, w, b, groups=40)",
      "Conv/flat");
}

TEST(FlatConvTest, TakesAFilterOfSymbolicShape) {
  ExpectMatchesReference("x: f32[1,c,9,9]; w: f32[o,c,k,k]; y = Conv(x, w)",
                         "Conv/flat", {{"c", 3}, {"o", 17}, {"k", 4}});
}

TEST(FlatConvTest, TakesIntegers) {
  ExpectMatchesReference(
      "x: i32[1,3,9,9]; y = Conv(x, i32[15,3,3,3] {...}, pads=[1,1,1,1])",
      "Conv/flat", {}, 0);
}

TEST(FlatConvTest, ServesTransposedConvolutions) {
  for (const char* type : {"f32", "f64"}) {
    ExpectMatchesReference(
        StrCat("x: ", type, "[1,9,20]; w: ", type,
               "[9,16,8]; y = ConvTranspose(x, w, strides=[4], pads=[2,2])"),
        "Conv/flat");
  }
}

}  // namespace
}  // namespace ge::engine
