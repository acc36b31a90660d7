#include <gtest/gtest.h>

#include "base/strings.h"
#include "ir/evaluate.h"
#include "unittest/ir/ops/op_testing.h"
#include "unittest/status_matchers.h"

namespace ge::ir {
namespace {

TEST(ShapesTest, ViewsKeepTheElements) {
  ExpectResults({
      {"Reshape(f32[2,2] {1,2,3,4}, [-1,1])", "f32[4,1] {1,2,3,4}"},
      {"Reshape(f32[0,2] {}, [3,0])", "f32[3,0] {}"},
      {"Reshape([7], i64[0] {})", "7"},
      {"Squeeze(i64[1,2,1] {1,2}, axes=[-1,0])", "[1,2]"},
      {"Unsqueeze([1,2], axes=[-1,0])", "i64[1,2,1] {1,2}"},
  });
}

TEST(ShapesTest, MakesTensorsFromShapes) {
  ExpectResults({
      {"Shape(f32[2,0,3] {})", "[2,0,3]"},
      {"Expand(i8[2,1] {1,2}, [1,1,2])", "i8[1,2,2] {1,1,2,2}"},
      {"Expand(5, [0])", "i64[0] {}"},
      {"Reshape(f32[0,6] {}, [0,-1,2])", "f32[0,3,2] {}"},
      {"Iota(3)", "[0,1,2]"},
      {"Iota(-3)", "i64[0] {}"},
      {"Dimensions(f32[2,5] {0}, symbols=[\"w\"], axes=[-1], "
       "values=dims[2*w,-1], shape=[2], dtype=i32)",
       "i32[2] {10,-1}"},
  });
}

TEST(ShapesTest, ReshapeCancelsEqualExtents) {
  ExpectTypes({
      {"x: f32[m,n,768]; Reshape(x, [-1,768])", "f32[m*n,768]"},
      {"x: f32[n+1,6]; s = Shape(x); t = Min(s, [9223372036854775807,-1]); "
       "Reshape(x, t)",
       "f32[n+1,6]"},
      {"x: f32[n,6]; k: i64[1]; s = Concat(k, [3]); Reshape(x, s)",
       "f32[2*n,3]"},
      {"x: f32[*]; Reshape(x, [-1,3])", "f32[?,3]"},
      {"x: f32[4]; s: i64[?]; Reshape(x, s)", "f32[*]"},
  });
  ExpectInferenceHolds(
      "x: f32[m,4]; y: f32[n]; s = Shape(y); t = Sub(s, 1); u = Concat(t, "
      "[2]); Reshape(x, u)");
}

TEST(ShapesTest, RefusesImpossibleShapes) {
  ExpectErrors({
      {"Reshape(f32[6] {0}, [4])", "cannot give 6 elements the shape [4]"},
      {"Reshape(f32[6] {0}, [4,-1])", "cannot give 6 elements"},
      {"Reshape(f32[6] {0}, [-1,-1])", "one -1"},
      {"Reshape(f32[0,4] {}, [0,3,-1])", "could be any extent"},
      {"Reshape(f32[0] {}, [4294967296,4294967296])", "elements"},
      {"Squeeze(f32[2] {0}, axes=[0])", "must have extent 1, got 2"},
      {"Unsqueeze(1, axes=[0,-2])", "is repeated"},
      {"Unsqueeze(1, axes=[-9223372036854775808])", "out of range"},
      {"Expand(1, [-1])", "must not be negative"},
      {"Iota(9223372036854775807)", "elements"},
      {"Dimensions(values=dims[n])", "no operand gives the symbol \"n\""},
  });
}

TEST(MovementTest, MovesElementsOfAnyType) {
  ExpectResults({
      {"Transpose(i64[2,3] {1,2,3,4,5,6}, perm=[1,0])",
       "i64[3,2] {1,4,2,5,3,6}"},
      {"Transpose(c128[] {(1,2)})", "c128[] {(1,2)}"},
      {"Concat(i8[2,1] {1,2}, i8[2,0] {}, i8[2,2] {3,4,5,6}, axis=-1)",
       "i8[2,3] {1,3,4,2,5,6}"},
      {"a, b = Split(i8[2,2] {1,2,3,4}, axis=1, parts=2)",
       "i8[2,1] {1,3}; i8[2,1] {2,4}"},
      {"a, b = Split([1,2], [0,2], parts=2)", "i64[0] {}; [1,2]"},
      {"Gather(i8[2,2] {1,2,3,4}, i32[1,2] {-1,0}, axis=1)",
       "i8[2,1,2] {2,1,4,3}"},
      {"Gather(f16[2] {1,2}, 1)", "f16[] {2}"},
  });
}

TEST(MovementTest, SlicesAsPythonDoes) {
  ExpectResults({
      {"Slice([1,2,3,4], [1], [-1], axes=[0])", "[2,3]"},
      {"Slice([1,2,3,4], [-9], [9], [3], axes=[0])", "[1,4]"},
      {"Slice([1,2,3,4], [3], [1], axes=[0])", "i64[0] {}"},
      {"Slice([1,2,3,4], [-1], [-9223372036854775808], [-1], axes=[0])",
       "[4,3,2,1]"},
      {"Slice([1,2,3,4], [9], [0], [-9223372036854775808], axes=[0])", "[4]"},
      {"Slice(i8[2,2] {1,2,3,4}, [1,0], [-3,1], [-1,1], axes=[-1,0])",
       "i8[1,2] {2,1}"},
  });
}

TEST(MovementTest, SlicesOfSymbolicExtentsStaySimple) {
  ExpectTypes({
      {"x: f32[n]; Slice(x, [0], [9223372036854775807], axes=[0])", "f32[n]"},
      {"x: f32[n]; Slice(x, [-1], [-9223372036854775807], [-1], axes=[0])",
       "f32[n]"},
      {"x: f32[n]; Slice(x, [-2], [2147483647], axes=[0])", "f32[min(2,n)]"},
      {"x: f32[n+1]; Slice(x, [0], [-1], axes=[0])", "f32[n]"},
      {"x: f32[n]; s = Shape(x); Slice(f32[512] {0}, [0], s, axes=[0])",
       "f32[min(512,n)]"},
      {"x: f32[m,n,3]; s = Shape(x); Slice(s, [1], [3], axes=[0])",
       "i64[2] [n,3]"},
  });
}

TEST(MovementTest, SymbolicSlicesAgreeWithComputedOnes) {
  const auto bounds = {"[0]",
                       "[2]",
                       "[-1]",
                       "[-3]",
                       "[9223372036854775807]",
                       "[-9223372036854775808]"};
  for (const char* step : {"[1]", "[2]", "[-1]", "[-3]"}) {
    const auto check = [&](std::string_view inputs, const char* start,
                           const char* end) {
      ExpectInferenceHolds(StrCat(inputs, "Slice(x, ", start, ",", end, ",",
                                  step, ", axes=[0])"));
    };
    for (const char* bound : bounds) {
      for (const char* end : bounds) check("x: f32[n]; ", bound, end);
      check("x: f32[n]; y: f32[m]; s = Shape(y); ", bound, "s");
      check("x: f32[n]; y: f32[m]; s = Shape(y); ", "s", bound);
    }
  }
}

TEST(MovementTest, PadsInEveryMode) {
  ExpectResults({
      {"Pad(i8[1,2] {1,2}, [1,0,0,1], i8[] {9})", "i8[2,3] {9,9,9,1,2,9}"},
      {"Pad([1,2,3], [2,1], mode=edge)", "[1,1,1,2,3,3]"},
      {"Pad([1,2,3], [5,1], mode=reflect)", "[2,1,2,3,2,1,2,3,2]"},
      {"Pad([1,2,3], [4,5], mode=wrap)", "[3,1,2,3,1,2,3,1,2,3,1,2]"},
      {"Pad([1,2,3], [-1,2], mode=wrap)", "[2,3,2,3]"},
      {"Pad([1,2,3], [-5,4])", "[0,0]"},
      {"Pad(i64[0] {}, [1,1])", "[0,0]"},
  });
}

TEST(MovementTest, RefusesWhatIsOutOfRange) {
  ExpectErrors({
      {"Gather([1,2], 2)", "index 2 is out of range for extent 2"},
      {"Gather([1,2], -9223372036854775808)", "is out of range"},
      {"Transpose(f32[1,1] {0}, perm=[0,0])", "each axis of f32[1,1] once"},
      {"Concat(f32[1,2] {0}, f32[1,3] {0})", "must match, got 2 and 3"},
      {"a, b = Split([1,2,3], parts=2)", "3 into 2 equal parts"},
      {"a, b = Split([1,2,3], [4,-1], parts=2)", "a size must be from 0"},
      {"Slice([1], [0], [1], [0], axes=[0])", "a step must not be 0"},
      {"Pad([1], [-1,-1])", "crop more than the extent 1"},
      {"Pad([1], [-1,1], mode=edge)", "only a constant can pad"},
      {"Pad([1], [9223372036854775807,1])", "a pad must be from"},
  });
}

TEST(TransDataTest, KeepsTheLogicalShapeAndInfersTheStoredOne) {
  const Graph graph =
      ParseOrDie("x: f32[n,c,h,5]; y = TransData(x, to=NC1HWC0/8)");
  const ValueType& type = graph.outputs()[0].value->type;
  EXPECT_EQ(ToString(type), "f32[n,c,h,5]");
  EXPECT_EQ(FormatList(type.storage->shape), "[n,div(c+7,8),h,5,8]");
}

TEST(TransDataTest, PacksAndOtherReferencesSeeThroughThat) {
  const Graph graph = ParseOrDie(R"(
      packed = TransData(f32[1,3,1,2] {1,2,3,4,5,6}, to=NC1HWC0/4)
      plain = TransData(packed)
      negated = Neg(packed)
      return packed, plain, negated)");
  ASSERT_OK_AND_ASSIGN(const Data out, EvaluateGraph(graph, {}));
  const auto stored = ElementsOf<float>(out[0].tensor());
  EXPECT_THAT(std::vector(stored.begin(), stored.end()),
              testing::ElementsAre(1, 3, 5, 0, 2, 4, 6, 0));
  EXPECT_THAT((Data{out[1], out[2]}),
              IsCloseTo({TensorOf("f32[1,3,1,2] {1,2,3,4,5,6}"),
                         TensorOf("f32[1,3,1,2] {-1,-2,-3,-4,-5,-6}")}));
}

}  // namespace
}  // namespace ge::ir
