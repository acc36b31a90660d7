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

TEST(RowsTest, Float64IsDecomposedIntoSweeps) {
  for (const char* op : {"Softmax(x)", "LayerNorm(x)"}) {
    ExpectMatchesReference(StrCat("x: f64[9,70]; y = ", op), "Fused/sweep", {},
                           1e-13);
  }
}

}  // namespace
}  // namespace ge::engine
