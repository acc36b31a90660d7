#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

TEST(RowsTest, SoftmaxTakesAnyAxis) {
  for (const char* shape : {"700,2,1", "90,21,1", "3,100,1", "200,4,3",
                            "2,5,1100", "2,600,3", "1,1,40"}) {
    for (const char* log : {"0", "1"}) {
      ExpectMatchesReference(
          StrCat("x: f32[", shape, "]; y = Softmax(x, axis=1, log=", log, ")"),
          "Softmax/rows");
    }
  }
}

TEST(RowsTest, SoftmaxKeepsNaNInItsColumn) {
  for (const char* axis : {"0", "1"}) {
    ExpectMatchesReference(
        StrCat("x: f32[5,70]; a = Add(x, f32[] {0.97}); r = Sqrt(a); "
               "y = Softmax(r, axis=",
               axis, ")"),
        "Softmax/rows");
  }
}

TEST(RowsTest, NormTakesAScaleAndBiasForEachChannel) {
  ExpectMatchesReference(
      "x: f32[2,3,4,37]; s: f32[3,4,1]; b: f32[3,4,1]; "
      "y = LayerNorm(x, s, b, axis=2)",
      "LayerNorm/rows");
}

TEST(RowsTest, GroupNormIsOneStep) {
  const std::string text = R"(
      x: f32[2,3,40]; n = LayerNorm(x); r = Reshape(n, [2,6,4,5])
      m = Mul(r, f32[6,1,1] {...}); y = Add(m, f32[6,1,1] {...}))";
  ExpectMatchesReference(text, "LayerNorm/rows");
  EXPECT_THAT(KernelsOf(*CompileText(text)),
              testing::Not(testing::Contains(testing::EndsWith("/sweep"))));
}

TEST(RowsTest, RotaryEmbeddingNeedsNoConcat) {
  const std::string text = R"(
      x: f32[2,3,n,20]; cos: f32[2,1,n,10]; sin: f32[2,1,n,10]
      a = Slice(x, [0], [10], axes=[3]); b = Slice(x, [10], [20], axes=[3])
      ac = Mul(a, cos); bs = Mul(b, sin); as = Mul(a, sin); bc = Mul(b, cos)
      low = Sub(ac, bs); high = Add(as, bc); y = Concat(low, high, axis=3))";
  ExpectMatchesReference(text, "Fused/sweep", {{"n", 37}});
  EXPECT_THAT(KernelsOf(*CompileText(text)),
              testing::Not(testing::Contains("Concat/parts")));
}

TEST(RowsTest, Float64IsDecomposedIntoSweeps) {
  for (const char* op : {"Softmax(x)", "LayerNorm(x)"}) {
    ExpectMatchesReference(StrCat("x: f64[9,70]; y = ", op), "Fused/sweep", {},
                           1e-13);
  }
}

}  // namespace
}  // namespace ge::engine
