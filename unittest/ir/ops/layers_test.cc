#include <gtest/gtest.h>

#include "base/strings.h"
#include "unittest/ir/ops/op_testing.h"

namespace ge::ir {
namespace {

TEST(ReductionTest, CombinesAlongAxes) {
  ExpectResults({
      {"ReduceSum(i8[2,2] {100,100,3,4}, axes=[-1])", "i8[2] {-56,7}"},
      {"ReduceMean(f32[2,2] {1,2,3,4}, [0], keep_dims=true)", "f32[1,2] {2,3}"},
      {"ReduceProd(i64[2,2] {1,2,3,4}, axes=[0,1])", "24"},
      {"ReduceSum(f32[2] {1,2})", "f32[2] {1,2}"},
      {"ReduceMax(f32[4] {nan,nan,nan,42}, axes=[0])", "f32[] {nan}"},
      {"ReduceMin(bool[2] {true,false}, axes=[0])", "bool[] {false}"},
  });
  ExpectTypes({
      {"x: f32[m,n,2]; s = Shape(x); ReduceProd(s, axes=[0])", "i64[] [2*m*n]"},
      {"x: f32[4,1]; a: i64[1]; ReduceSum(x, a, keep_dims=true)", "f32[?,1]"},
      {"x: f32[4,1]; a: i64[1]; ReduceSum(x, a)", "f32[?]"},
  });
}

TEST(ReductionTest, NothingGivesTheIdentity) {
  ExpectResults({
      {"ReduceSum(f32[0] {}, axes=[0], keep_dims=true)", "f32[1] {0}"},
      {"ReduceMean(f32[0] {}, axes=[0])", "f32[] {nan}"},
      {"ReduceMax(f32[0] {}, axes=[0])", "f32[] {-inf}"},
      {"ReduceMax(i8[0] {}, axes=[0])", "i8[] {-128}"},
      {"ReduceMin(u16[0] {}, axes=[0])", "u16[] {65535}"},
  });
}

TEST(MatMulTest, FollowsNumPy) {
  ExpectResults({
      {"MatMul(f32[2,2] {1,2,3,4}, f32[2,1] {5,6})", "f32[2,1] {17,39}"},
      {"MatMul(f32[2,1] {5,6}, f32[2,2] {1,2,3,4}, transpose_a=true, "
       "transpose_b=true)",
       "f32[1,2] {17,39}"},
      {"MatMul([1,-2], [3,4])", "-5"},
      {"MatMul(i8[2,1,1,1] {1,2}, i8[2,1,1] {3,4})", "i8[2,2,1,1] {3,4,6,8}"},
      {"MatMul(f32[1,0] {}, f32[0,2] {})", "f32[1,2] {0,0}"},
  });
  ExpectTypes({{"a: f32[m,n,8]; b: f32[8]; MatMul(a, b)", "f32[m,n]"}});
  ExpectErrors({{"MatMul(f32[8,64] {0}, f32[32,10] {0})",
                 "inner dimensions must match, got 64 and 32"}});
}

TEST(ConvTest, SlidesTheFilter) {
  ExpectResults({
      {"Conv(f32[1,3,3,3] {1}, f32[1,3,3,3] {1})", "f32[1,1,1,1] {27}"},
      {"Conv(f32[1,2,1] {1}, f32[2,1,1] {1,2}, f32[2] {3,4}, groups=2)",
       "f32[1,2,1] {4,6}"},
      {"Conv(f32[1,1,4] {1,2,3,4}, f32[1,1,2] {1,10}, pads=[1,1], strides=[2], "
       "dilations=[2])",
       "f32[1,1,2] {20,42}"},
      {"Conv(f32[1,1,2] {1,2}, f32[1,1,2] {1,10}, padding=same_lower)",
       "f32[1,1,2] {10,21}"},
      {"Conv(f32[1,0,2] {}, f32[1,0,1] {}, f32[1] {5})", "f32[1,1,2] {5,5}"},
      {"ConvTranspose(f32[1,1,2] {1,2}, f32[1,1,3] {1,10,100}, f32[1] {0.5}, "
       "strides=[2], pads=[1,-1])",
       "f32[1,1,5] {10.5,102.5,20.5,200.5,0.5}"},
      {"ConvTranspose(f32[1,2,1] {1,2}, f32[2,2,1] {1,2,3,4}, groups=2)",
       "f32[1,4,1] {1,2,6,8}"},
  });
  ExpectTypes({
      {"x: f32[n,3,h,8]; Conv(x, f32[4,3,3,3] {0}, pads=[1,1,1,1], "
       "strides=[2,2])",
       "f32[n,4,div(h+1,2),4]"},
      {"x: f32[*]; Conv(x, f32[4,3,3] {0})", "f32[?,4,?]"},
      {"x: f32[n,3,h]; ConvTranspose(x, f32[3,5,2] {0}, strides=[2])",
       "f32[n,5,2*h]"},
  });
}

TEST(ConvTest, RefusesWindowsThatMakeNoSense) {
  ExpectErrors({
      {"Conv(f32[1,3,4] {0}, f32[1,2,1] {0})", "channels must be 2, got 3"},
      {"Conv(f32[1,2,4] {0}, f32[3,1,1] {0}, groups=2)",
       "a multiple of 2, got 3"},
      {"Conv(f32[1,1,2] {0}, f32[1,1,3] {0})", "does not fit"},
      {"Conv(f32[1,1,2] {0}, f32[1,1,1] {0}, strides=[0])",
       "strides must be from 1"},
      {"Conv(f32[1,1,2] {0}, f32[1,1,1] {0}, pads=[1])",
       "pads must have 2 entries"},
      {"MaxPool(f32[1,1,2] {0}, size=[2], dilations=[9223372036854775807])",
       "dilations must be from 1"},
      {"ConvTranspose(f32[1,1,2] {0}, f32[1,1,1] {0}, pads=[2,2])",
       "leave nothing"},
  });
}

TEST(PoolTest, PaddingAndOverhangCountAsStated) {
  ExpectResults({
      {"MaxPool(i8[1,1,2] {-5,-3}, size=[2], pads=[1,1])",
       "i8[1,1,3] {-5,-3,-3}"},
      {"MaxPool(f32[1,1,3] {nan,1,2}, size=[2])", "f32[1,1,2] {nan,2}"},
      {"MaxPoolIndices(f32[1,1,2,2] {1,7,7,3}, size=[2,1])",
       "i64[1,1,1,2] {2,1}"},
      {"AveragePool(f32[1,1,2] {2,4}, size=[2], pads=[1,0])",
       "f32[1,1,2] {2,3}"},
      {"AveragePool(f32[1,1,2] {2,4}, size=[2], pads=[1,0], strides=[2], "
       "ceil_mode=true, count_padding=true)",
       "f32[1,1,2] {1,4}"},
      {"MaxPool(f32[1,1,2] {1,2}, size=[1], strides=[2], ceil_mode=true)",
       "f32[1,1,1] {1}"},
  });
}

TEST(PoolTest, SymbolicExtentsAgreeWithComputedOnes) {
  for (const char* window :
       {"pads=[1,0]", "pads=[1,1], ceil_mode=true",
        "pads=[0,4], ceil_mode=true", "dilations=[2]", "padding=same_upper"}) {
    for (const int stride : {1, 2, 3}) {
      ExpectInferenceHolds(
          StrCat("x: f32[1,1,n]; MaxPool(x, size=[2], strides=[", stride, "], ",
                 window, ")"));
    }
  }
}

TEST(NormalizationTest, HasKnownValues) {
  ExpectResults({
      {"BatchNorm(f32[1,2,1] {4,6}, f32[2] {2,3}, f32[2] {1}, f32[2] {1,2}, "
       "f32[2] {4}, epsilon=0)",
       "f32[1,2,1] {4,7}"},
      {"LayerNorm(f32[2,2] {1,3,0,8}, f32[1,2] {2,3}, f32[] {1}, epsilon=0)",
       "f32[2,2] {-1,4,-1,4}"},
      {"LayerNorm(f16[2,1] {-60000,60000}, axis=0)", "f16[2,1] {-1,1}"},
      {"RmsNorm(f32[2] {1,7}, epsilon=0)", "f32[2] {0.2,1.4}"},
      {"Softmax(f32[2,2] {1000,0,1000,-inf}, axis=0)",
       "f32[2,2] {0.5,1,0.5,0}"},
      {"Softmax(f32[2] {0,0}, log=true)", "f32[2] {-0.6931472}"},
      {"Softmax(f32[2,0] {})", "f32[2,0] {}"},
  });
  ExpectErrors({
      {"LayerNorm(f32[2] {0}, f32[1,2] {0})",
       "the scale must broadcast to [2]"},
      {"Softmax(f32[2] {0}, axis=1)", "axis 1 is out of range for rank 1"},
  });
}

TEST(AttentionTest, AveragesValuesByScore) {
  ExpectResults({
      {"Attention(f32[1,1,1,1] {1}, f32[1,1,2,1] {0,1}, f32[1,1,2,1] {0,4}, "
       "scale=1.0986123)",
       "f32[1,1,1,1] {3}"},
      {"Attention(f32[1,1,4] {0}, f32[1,2,2] {0}, f32[1,2,2] {1,2,3,4}, "
       "heads=4)",
       "f32[1,1,4] {2,2,3,3}"},
      {"Attention(f32[1,2,1] {0}, f32[1,2,1] {0}, f32[1,2,1] {1,2}, f32[2,2] "
       "{-inf,-inf,-inf,0}, heads=1, nan_guard=true)",
       "f32[1,2,1] {0,2}"},
  });
  ExpectTypes(
      {{"q: f32[b,m,8]; k: f32[b,n,4]; v: f32[b,n,6]; Attention(q, k, v, "
        "heads=4)",
        "f32[b,m,12]"}});
  ExpectErrors({
      {"x: f32[1,2,6]; Attention(x, x, x, heads=4)", "into 4 heads"},
      {"q: f32[1,3,1,1]; k: f32[1,2,1,1]; Attention(q, k, k)",
       "a multiple of 2, got 3"},
  });
}

TEST(AttentionTest, HidesKeysByTheirPlace) {
  // All scores are 0, so a result is the mean of the values that it sees.
  const auto attend = [](const char* rest) {
    return StrCat("Attention(f32[1,1,2,1] {0}, f32[1,1,4,1] {0}, ",
                  "f32[1,1,4,1] {3,9,18,30}, ", rest, ")");
  };
  ExpectResults({
      {attend("causal=true"), "f32[1,1,2,1] {10,15}"},
      {attend("causal=true, window=2"), "f32[1,1,2,1] {13.5,24}"},
      {attend("_, _, [3], causal=true"), "f32[1,1,2,1] {6,10}"},
      {attend("_, _, _, [0], causal=true"), "f32[1,1,2,1] {3,6}"},
      {attend("_, _, [2], _, f32[1] {0}"), "f32[1,1,2,1] {4,4}"},
      {attend("f32[2] {-inf,0}, _, [3]"), "f32[1,1,2,1] {13.5,13.5}"},
  });
}

TEST(RotaryTest, TurnsPairs) {
  ExpectResults({
      {"Rotary(f32[1,1,1,5] {1,2,3,4,5}, f32[1,1,1,2] {0,1}, f32[1,1,1,2] "
       "{1,0})",
       "f32[1,1,1,5] {-3,2,1,4,5}"},
      {"Rotary(f32[1,1,1,4] {1,2,3,4}, f32[1,1,1,2] {0,1}, f32[1,1,1,2] {1,0}, "
       "interleaved=true)",
       "f32[1,1,1,4] {-2,1,3,4}"},
  });
}

TEST(CacheTest, KeepsTheLatestRows) {
  ExpectResults({
      {"AppendCache(f32[2,1,2,1] {1,2,3,4}, [2,0], 3, f32[2,1,1,1] {8,9})",
       "f32[2,1,3,1] {1,2,8,9,0,0}"},
      {"TrimCache(f32[1,1,4,1] {1,2,3,4}, [4], 3, window=2)",
       "f32[1,1,3,1] {3,4,0}"},
      {"AppendCache(f32[1,1,3,1] {3,4,0}, [4], 5, f32[1,1,1,1] {5}, window=2)",
       "f32[1,1,5,1] {0,0,3,4,5}"},
  });
  ExpectErrors({{"x = f32[1,1,1,1] {0}; AppendCache(x, [2], 3, x)",
                 "a count of 0 to 1 cached rows, got 2"}});
}

TEST(RecurrentTest, CarriesItsState) {
  ExpectResults({
      {"y, h = Recurrent(f32[3,1,1] {1,2,3}, f32[1,1] {10}, f32[1,1] {0}, [2], "
       "reverse=true,"
       " candidate_activation={ x: f64[?]; y = Relu(x) })",
       "f32[3,1,1] {21,2,0}; f32[1,1] {21}"},
      {"y, h = Recurrent(f32[1,1,3] {0}, f32[3,1] {0}, f32[1,1] {4}, cell=gru)",
       "f32[1,1,1] {2}; f32[1,1] {2}"},
      {"y, h, c = Recurrent(f32[1,1,4] {0}, f32[4,1] {0}, f32[1,1] {0}, _, "
       "f32[1,1] {2}, cell=lstm)",
       "f32[1,1,1] {0.3807971}; f32[1,1] {0.3807971}; f32[1,1] {1}"},
      {"x = f32[1,2,1,1] {1,2}; y, s = LinearAttention(x, x, x, f32[1,1,1,1] "
       "{0}, f32[] {0.5})",
       "f32[1,2,1,1] {1,9}; f32[1,1,1,1] {4.5}"},
  });
  ExpectErrors(
      {{"y, h = Recurrent(f32[1,1,1] {0}, f32[1,1] {0}, f32[1,1] {0}, [2])",
        "a length must be from 0 to 1, got 2"}});
}

TEST(QuantizationTest, RoundsToEvenAndSaturates) {
  ExpectResults({
      {"Quantize(f32[5] {1,3,-999,999,nan}, f32[] {2}, u8[] {1})",
       "u8[5] {1,3,0,255,0}"},
      {"Quantize(f32[2,1] {8,-99}, f32[2] {2,4}, to=i4, axis=0)",
       "i4[2,1] {4,-8}"},
      {"Quantize(f32[2] {1e6,-inf}, f32[] {1}, to=f8e4m3fn)",
       "f8e4m3fn[2] {448,-448}"},
      {"Dequantize(u4[1,3] {1,2,3}, f16[1,2] {2,4}, u4[1,2] {2,0}, block=2)",
       "f16[1,3] {-2,0,12}"},
  });
  ExpectErrors({{"Dequantize(u8[1,3] {0}, f32[2] {1})",
                 "the scale must have shape [3]"}});
}

TEST(QuantizationTest, IntegerProductsAreExact) {
  ExpectResults({
      {"IntegerMatMul(u8[1001] {255}, i8[1001] {127}, _, i8[] {-128})",
       "i32[] {65090025}"},
      {"IntegerConv(u8[1,1,1] {5}, i8[1,1,3] {1,2,4}, u8[] {3}, pads=[1,1])",
       "i32[1,1,1] {4}"},
  });
}

}  // namespace
}  // namespace ge::ir
