#include <gtest/gtest.h>

#include "base/strings.h"
#include "unittest/ir/ops/op_testing.h"

namespace ge::ir {
namespace {

TEST(ElementwiseTest, BroadcastsAsNumPyDoes) {
  ExpectResults({
      {"Add(f32[2,1] {1,2}, f32[3] {10,20,30})",
       "f32[2,3] {11,21,31,12,22,32}"},
      {"Mul(f16[] {2}, f16[] {1.5})", "f16[] {3}"},
      {"Sub(f32[0,3] {}, f32[1] {1})", "f32[0,3] {}"},
      {"Where(bool[2,1] {true,false}, c64[1] {(1,2)}, c64[] {(3,4)})",
       "c64[2,1] {(1,2),(3,4)}"},
  });
  ExpectTypes({
      {"a: f32[n,1]; b: f32[m]; Add(a, b)", "f32[n,m]"},
      {"a: f32[n]; b: f32[4]; Less(a, b)", "bool[4]"},
      {"a: f32[n]; b: f32[m]; Add(a, b)", "f32[broadcast(m,n)]"},
      {"a: f32[*]; b: f32[4]; Add(a, b)", "f32[*]"},
  });
}

TEST(ElementwiseTest, IntegersWrapAndKeepAllTheirBits) {
  ExpectResults({
      {"Add(i8[2] {127,-128}, i8[2] {1,-1})", "i8[2] {-128,127}"},
      {"Sub(u4[] {0}, u4[] {1})", "u4[] {15}"},
      {"Add(9007199254740993, 2)", "9007199254740995"},
      {"Abs(i8[2] {-128,-3})", "i8[2] {-128,3}"},
      {"Not(u8[] {1})", "u8[] {254}"},
      {"Less(u64[] {18446744073709551615}, u64[] {1})", "bool[] {false}"},
      {"Shift(i8[3] {-8,-8,-8}, i8[3] {1,9,-1})", "i8[3] {-4,-1,-1}"},
      {"Shift(u8[2] {129,1}, u8[2] {1,8}, left=true)", "u8[2] {2,0}"},
      {"Pow([2,-1,2,0], [10,-3,-1,0])", "[1024,-1,0,1]"},
      {"Cast([300,-1], to=u8)", "u8[2] {44,255}"},
  });
}

TEST(ElementwiseTest, IntegerDivisionNeverTraps) {
  ExpectResults({
      {"Div([7,-7,1], [2,2,0])", "[3,-3,0]"},
      {"Div(-9223372036854775808, -1)", "-9223372036854775808"},
      {"Mod([7,-7,7,1], [3,3,-3,0])", "[1,2,-2,0]"},
      {"Mod([7,-7,7], [3,3,-3], truncate=true)", "[1,-1,1]"},
  });
}

TEST(ElementwiseTest, NanPropagates) {
  ExpectResults({
      {"Min(f32[2] {nan,1}, f32[2] {1,nan})", "f32[2] {nan,nan}"},
      {"Max(f32[2] {nan,1}, f32[2] {1,nan})", "f32[2] {nan,nan}"},
      {"Relu(f32[3] {nan,-1,2})", "f32[3] {nan,0,2}"},
      {"Clip(f32[3] {nan,-1,9}, min=0, max=6)", "f32[3] {nan,0,6}"},
      {"Equal(f32[] {nan}, f32[] {nan})", "bool[] {false}"},
  });
}

TEST(ElementwiseTest, ActivationsHaveTheirKnownValues) {
  ExpectResults({
      {"Gelu(f32[2] {1,-1})", "f32[2] {0.8413447,-0.1586553}"},
      {"Gelu(f32[] {1}, approximate=true)", "f32[] {0.841192}"},
      {"Silu(f32[2] {1,-1000})", "f32[2] {0.7310586,0}"},
      {"Softplus(f32[2] {0,-1000})", "f32[2] {0.6931472,0}"},
      {"HardSwish(f32[3] {-4,1.5,4})", "f32[3] {0,1.125,4}"},
      {"LeakyRelu(f32[2] {-2,2}, slope=0.25)", "f32[2] {-0.5,2}"},
      {"Round(f32[3] {0.5,1.5,-2.5})", "f32[3] {0,2,-2}"},
  });
}

TEST(ElementwiseTest, RefusesWrongOperands) {
  ExpectErrors({
      {"Add(f32[2] {0}, f32[3] {0})", "shapes [2] and [3] do not broadcast"},
      {"Add(f32[] {0}, 1)", "one data type, got float32 and int64"},
      {"Exp(1)", "expected floats, got int64"},
      {"Not(f32[] {1})", "expected integers or bool, got float32"},
      {"Where(1, 1, 1)", "the condition must be bool"},
  });
}

TEST(ElementwiseTest, ShapeArithmeticStaysSymbolic) {
  ExpectTypes({
      {"x: f32[n,8]; s = Shape(x); Mul(s, 2)", "i64[2] [2*n,16]"},
      {"x: f32[n,8]; s = Shape(x); Div(s, 2)", "i64[2] [div(n,2),4]"},
      {"x: f32[n,8]; s = Shape(x); Min(s, 4)", "i64[2] [min(4,n),4]"},
      {"x: f32[n,8]; s = Shape(x); Equal(s, [-1,8])", "bool[2] [0,1]"},
      {"x: f32[n,8]; s = Shape(x); Equal(s, 1)", "bool[2] [?,0]"},
      {"x: f32[n]; s = Shape(x); e = Equal(s, -1); Where(e, 1, s)",
       "i64[1] [n]"},
      {"x: f32[n,300]; s = Shape(x); Cast(s, to=i32)", "i32[2] [n,300]"},
      {"x: f32[n,300]; s = Shape(x); Cast(s, to=u8)", "u8[2] [?,?]"},
  });
}

TEST(ElementwiseTest, TrackedElementsEqualComputedOnes) {
  for (const char* op :
       {"Add(a, b)", "Sub(a, b)", "Mul(a, b)", "Div(a, b)", "Mod(a, b)",
        "Mod(a, b, truncate=true)", "Min(a, b)", "Max(a, b)", "Equal(a, b)",
        "Less(a, b)", "LessOrEqual(a, b)", "And(a, b)", "Neg(a)", "Abs(a)",
        "Cast(a, to=bool)", "Cast(a, to=u32)"}) {
    ExpectInferenceHolds(
        StrCat("x: f32[m,n]; a = Dimensions(x, x, symbols=[\"m\",\"n\"], "
               "axes=[0,1], shape=[8,1],"
               " values=dims[n, n+1, n-3, -2*n, m*n+m, 3, 0, -2]); b = "
               "Transpose(a, perm=[1,0]); ",
               op));
  }
}

}  // namespace
}  // namespace ge::ir
