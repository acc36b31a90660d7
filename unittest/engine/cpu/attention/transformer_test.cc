#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <string>

#include "base/strings.h"
#include "unittest/engine/engine_testing.h"

namespace ge::engine {
namespace {

TEST(MatMulTest, TakesEveryTileShape) {
  for (const int rows : {1, 2, 3, 4, 5, 6, 7, 300}) {
    for (const int columns : {5, 15, 17, 48, 64, 93}) {
      ExpectMatchesReference(StrCat("x: f32[", rows, ",9]; r: f32[", rows, ",",
                                    columns, "]; p = MatMul(x, f32[9,", columns,
                                    "] {...}); b = Add(p, f32[", columns,
                                    "] {...}); y = Add(b, r)"),
                             "MatMul/gemm");
    }
  }
}

TEST(MatMulTest, TakesTransposesVectorsAndBroadcastBatches) {
  for (const char* text : {
           "a: f32[2,1,5,7]; b: f32[3,7,20]; y = MatMul(a, b)",
           ("a: f32[2,7,5]; b: f32[2,20,7]; y = MatMul(a, b, transpose_a=1, "
            "transpose_b=1)"),
           ("a: f32[3,7,5]; y = MatMul(a, f32[70,7] {...}, transpose_a=1, "
            "transpose_b=1)"),
           "a: f32[4,7]; y = MatMul(a, f32[3,7,5] {...})",
           "b: f32[3,7,5]; y = MatMul(f32[4,7] {...}, b)",
           "a: f32[7]; b: f32[2,7,3]; y = MatMul(a, b)",
           "a: f32[2,1,40,35]; b: f32[3,35,40]; y = MatMul(a, b)",
           "a: f32[7]; b: f32[7]; y = MatMul(a, b)",
           "a: f32[3,0]; b: f32[0,5]; y = MatMul(a, b)",
           "a: f32[0,4]; b: f32[4,5]; y = MatMul(a, b)",
       }) {
    ExpectMatchesReference(text, "MatMul/gemm");
  }
}

TEST(MatMulTest, OneRowMeetsSeveralPanelsAtOnce) {
  for (const auto& [depth, columns] : {std::pair(9, 1100), {5000, 800}}) {
    ExpectMatchesReference(StrCat("x: f32[1,", depth, "]; r: f32[1,", columns,
                                  "]; p = MatMul(x, f32[", depth, ",", columns,
                                  "] {...}); b = Add(p, f32[", columns,
                                  "] {...}); s = Add(b, r); y = Relu(s)"),
                           "MatMul/gemm");
  }
}

TEST(MatMulTest, AppliesTheEpilogueOnceAfterSeveralPasses) {
  ExpectMatchesReference(R"(
      x: f32[13,7000]; p = MatMul(x, f32[7000,70] {...})
      b = Add(p, f32[70] {...}); y = Gelu(b))",
                         "MatMul/gemm");
}

TEST(AttentionTest, TakesBothFormsWithEveryMask) {
  for (const char* mask : {"", ", f32[2,1,1,37] {...}", ", f32[29,37] {...}",
                           ", f32[4,29,1] {...}"}) {
    ExpectMatchesReference(
        StrCat("q: f32[2,4,29,8]; k: f32[2,2,37,8]; v: f32[2,2,37,70]; "
               "y = Attention(q, k, v",
               mask, ", scale=0.4)"),
        "Attention/tiled");
    ExpectMatchesReference(
        StrCat("q: f32[2,29,128]; k: f32[2,37,64]; v: f32[2,37,10]; "
               "y = Attention(q, k, v",
               mask, ", heads=4)"),
        "Attention/tiled");
  }
}

TEST(AttentionTest, StacksTheHeadsOfOneTokenThatShareKeys) {
  for (const char* mask : {"", ", f32[2,1,1,37] {...}", ", f32[2,6,1,37] {...}",
                           ", f32[6,1,1] {...}"}) {
    ExpectMatchesReference(StrCat("q: f32[2,6,1,8]; k: f32[2,2,37,8]; v: "
                                  "f32[2,2,37,20]; y = Attention(q, k, v",
                                  mask, ")"),
                           "Attention/tiled");
    ExpectMatchesReference(StrCat("q: f32[2,1,48]; k: f32[2,37,16]; v: "
                                  "f32[2,37,10]; y = Attention(q, k, v",
                                  mask, ", heads=6)"),
                           "Attention/tiled");
  }
}

TEST(AttentionTest, SharesOneHeadBetweenThreads) {
  ExpectMatchesReference("q: f32[1,1,100,16]; y = Attention(q, q, q)",
                         "Attention/tiled");
}

TEST(AttentionTest, GivesNaNForAMaskedRowUnlessGuarded) {
  for (const char* guard : {"0", "1"}) {
    ExpectMatchesReference(StrCat("q: f32[1,1,2,4]; y = Attention(q, q, q, "
                                  "f32[2,2] {-inf,-inf,0,-inf}, nan_guard=",
                                  guard, ")"),
                           "Attention/tiled");
  }
}

TEST(RowKernelsTest, TakeLengthsOnEitherSideOfAVector) {
  for (const int n : {1, 3, 15, 16, 17, 33, 100}) {
    const std::string x = StrCat("x: f32[2,5,", n, "]; y = ");
    const std::string row = StrCat(", f32[", n, "] {...}");
    ExpectMatchesReference(x + "Softmax(x)", "Softmax/rows");
    ExpectMatchesReference(x + "Softmax(x, log=1)", "Softmax/rows");
    ExpectMatchesReference(StrCat(x, "LayerNorm(x", row, row, ")"),
                           "LayerNorm/rows");
    ExpectMatchesReference(StrCat(x, "LayerNorm(x, _", row, ")"),
                           "LayerNorm/rows");
    ExpectMatchesReference(x + "LayerNorm(x, axis=1)", "LayerNorm/rows");
    ExpectMatchesReference(StrCat(x, "RmsNorm(x", row, ")"), "RmsNorm/rows");
  }
}

TEST(RowKernelsTest, SoftmaxKeepsNaNAndTakesHugeValues) {
  ExpectMatchesReference(R"(
      x: f32[4,3]; m = Add(x, f32[4,3] {nan,0,0, 1e30,0,-inf, inf,0,0, -inf,-inf,-inf})
      y = Softmax(m))",
                         "Softmax/rows");
}

TEST(RowKernelsTest, OtherTypesAndScalesRunAsTheirParts) {
  ExpectMatchesReference("x: f64[3,5,7]; y = Softmax(x, axis=1)",
                         "ReduceMax/sweep");
  ExpectMatchesReference("x: f32[3,5,7]; y = LayerNorm(x, f32[5,1] {...})",
                         "ReduceMean/sweep");
}

TEST(RecurrentTest, TakesEveryCell) {
  for (const char* layer :
       {"x: f32[4,9,21]; y, last = Recurrent(x, f32[21,21] {...}, h)",
        "x: f32[4,9,63]; y, last = Recurrent(x, f32[63,21] {...}, h, cell=gru)",
        "x: f32[4,9,63]; y, last = Recurrent(x, f32[63,21] {...}, h, n, _, "
        "f32[21] {...}, cell=gru, reset_after=1, reverse=1)",
        "x: f32[4,9,84]; c: f32[9,21]; "
        "y, last, d = Recurrent(x, f32[84,21] {...}, h, n, c, cell=lstm)"}) {
    ExpectMatchesReference(StrCat("h: f32[9,21]; n: i32[9]; ", layer),
                           "Recurrent/steps", {}, 1e-4);
  }
}

}  // namespace
}  // namespace ge::engine
