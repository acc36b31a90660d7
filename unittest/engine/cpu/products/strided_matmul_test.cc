#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

struct ProductCase {
  const char* a;
  const char* b;
  const char* attributes = "";
};

// Between them, these take each loop and each way of copying an operand.
constexpr ProductCase kProducts[] = {
    {"67,45", "45"},
    {"45,67", "45", ", transpose_a=1"},
    {"70", "70,333"},
    {"1,70", "333,70", ", transpose_b=1"},
    {"3,70", "70,333"},
    {"11,70", "70,333"},
    {"5,130", "39,130", ", transpose_b=1"},
    {"37,1,75", "37,75,1"},
    {"700,1,3", "700,3,1"},
    {"900,3,3", "900,3,3"},
    {"50,4,4", "50,4,4", ", transpose_b=1"},
    {"50,4,4", "4,4", ", transpose_a=1"},
    {"5,1,2,7,9", "3,2,9,17"},
    {"2,1,1,6,40", "1,3,1,40,1"},
    {"3001,3", "3,3"},
    {"101,90", "90,3"},
    {"41,1", "1,531"},
    {"531,1", "1,1"},
    {"53,270", "270,139"},
    {"2,270,139", "2,71,270", ", transpose_a=1, transpose_b=1"},
    {"4,0", "0,5"},
    {"140001", "140001"},
    {"50001,3", "50001,3", ", transpose_a=1"},
    {"2,9000", "9000,33"},
    {"2,5,40001", "2,2,40001", ", transpose_b=1"},
};

void ExpectProductsMatch(const char* type, const char* kernel,
                         double tolerance) {
  for (const auto& [a, b, attributes] : kProducts) {
    ExpectMatchesReference(StrCat("a: ", type, "[", a, "]; b: ", type, "[", b,
                                  "]; y = MatMul(a, b", attributes, ")"),
                           kernel, {}, tolerance);
  }
}

TEST(StridedMatMulTest, TakesFloat64) {
  ExpectProductsMatch("f64", "MatMul/strided", 1e-10);
}

TEST(StridedMatMulTest, IsExactInIntegers) {
  ExpectProductsMatch("i32", "MatMul/strided", 0);
  ExpectProductsMatch("i64", "MatMul/strided", 0);
}

TEST(StridedMatMulTest, IntegersWrap) {
  ExpectMatchesReference("a: i32[7,19]; y = MatMul(a, i32[19,21] {2000000011})",
                         "MatMul/strided", {}, 0);
  ExpectMatchesReference(
      "a: i64[7,19]; y = MatMul(a, i64[19,21] {9000000000000000011})",
      "MatMul/strided", {}, 0);
}

TEST(StridedMatMulTest, TakesThinFloat32Products) {
  ExpectProductsMatch("f32", "MatMul/gemm", 3e-4);
}

TEST(StridedMatMulTest, TakesNarrowConstants) {
  for (const char* text :
       {"a: f32[n,3]; y = MatMul(a, f32[3,3] {...})",
        "a: f32[n,70]; y = MatMul(a, f32[70] {...})",
        "a: f32[n,3,7]; p = MatMul(a, f32[7] {...}); y = Add(p, f32[3] {...})",
        "a: f32[n,70]; y = MatMul(a, f32[2,70] {...}, transpose_b=1)",
        "a: f32[1,20000]; y = MatMul(a, f32[20000,10] {...})"}) {
    ExpectMatchesReference(text, "MatMul/narrow", {{"n", 37}}, 1e-4);
  }
}

TEST(StridedMatMulTest, AppliesAnEpilogueThatOverwritesItsResidual) {
  ExpectMatchesReference(
      "a: f32[3,300]; b: f32[300,37]; c: f32[3,37]; r = Softmax(c, axis=1); "
      "p = MatMul(a, b); q = Add(p, f32[37] {...}); s = Add(q, r); "
      "t = Relu(s); u = Tanh(t); v = Mul(u, c); y = Softmax(v, axis=1)",
      "MatMul/gemm", {}, 1e-4);
  ExpectMatchesReference(
      "a: f32[3000,5]; p = MatMul(a, f32[5,3] {...}); "
      "q = Add(p, f32[3] {...}); y = Sigmoid(q)",
      "MatMul/narrow");
}

TEST(StridedMatMulTest, LeavesLaterOpsToOtherSteps) {
  ExpectMatchesReference("a: f64[9,9]; p = MatMul(a, a); y = Cast(p, to=f32)",
                         "MatMul/strided");
}

TEST(StridedMatMulTest, ADeepSumIsAccurateAndTheSameOnAnyThreads) {
  constexpr int64_t kDepth = 1 << 22;
  const ir::Data inputs = {
      MakeTensor({kDepth}, std::vector<float>(kDepth, 0.1F))};
  std::vector<float> sums;
  for (const int threads : {1, 3}) {
    const auto model =
        CompileText("a: f32[n]; y = MatMul(a, a)", {.threads = threads});
    ASSERT_OK_AND_ASSIGN(const ir::Data outputs, Session(model).Run(inputs));
    sums.push_back(ElementsOf<float>(outputs[0].tensor())[0]);
  }
  EXPECT_EQ(sums[0], sums[1]);
  EXPECT_NEAR(sums[0] / kDepth, 0.01, 1e-7);
}

}  // namespace
}  // namespace ge::engine
