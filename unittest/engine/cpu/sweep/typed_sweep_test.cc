#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "formats/cast.h"
#include "ir/evaluate.h"
#include "ir/ops/reference_utils.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// The ends of every integer type, and small numbers. With `small`, only those
// that int32 holds.
GeTensor EdgeIntegers(bool small) {
  std::vector<int64_t> numbers = {0, 1,  -1, 2,  -2, 3,  -7,
                                  8, 31, 33, 63, 64, 100};
  for (const int bits : {7, 8, 15, 16, 31, 32, 53, 63}) {
    const uint64_t power = uint64_t{1} << bits;
    for (const uint64_t x : {power - 1, -power, power, 1 - power}) {
      const auto number = static_cast<int64_t>(x);
      if (!small || number == static_cast<int32_t>(x))
        numbers.push_back(number);
    }
  }
  return MakeTensor({std::ssize(numbers)}, numbers);
}

GeTensor EdgeFloats() {
  std::vector<double> numbers = {NAN};
  for (const double x :
       {0.0,   1e-310,    1e-40, 1e-9, 0.1,  0.3,   0.5,
        1.0,   1.5,       2.5,   3.0,  19.7, 127.5, 705.0,
        720.0, 12345.678, 1e7,   3e9,  1e30, 1e300, HUGE_VAL}) {
    numbers.insert(numbers.end(), {x, -x});
  }
  return MakeTensor({std::ssize(numbers)}, numbers);
}

// Runs `op` on every pair (a, b) of `numbers` in `type`. Each element may
// differ from the reference's by `tolerance` of its own size.
void ExpectSameForPairs(const GeTensor& numbers, DataType type,
                        const std::string& op, double tolerance = 0) {
  SCOPED_TRACE(StrCat(op, " of ", type));
  const std::string name = ShortName(type);
  const ir::Graph graph = ir::ParseOrDie(
      StrCat("b: ", name, "[n]; a = Unsqueeze(b, axes=[1]); ", op));
  ASSERT_OK_AND_ASSIGN(const GeTensor typed, CastTensor(numbers, type));
  const ir::Data inputs = {typed};
  ASSERT_OK_AND_ASSIGN(const ir::Data expected, EvaluateGraph(graph, inputs));
  for (const Isa isa : ThisProcessor().Isas()) {
    SCOPED_TRACE(ToString(isa));
    ASSERT_OK_AND_ASSIGN(
        const auto model,
        Model::Compile(
            graph,
            {.threads = 1,
             .internal = {.processor = ThisProcessor().LimitedTo(isa)}}));
    ASSERT_THAT(KernelsOf(*model),
                testing::Contains(testing::EndsWith("/sweep")));
    ASSERT_OK_AND_ASSIGN(const ir::Data actual, Session(model).Run(inputs));
    if (!IsFloat(expected[0].dtype())) {
      ASSERT_THAT(actual, IsCloseTo(expected));
      continue;
    }
    const std::vector<double> wanted = ir::ReadAs<double>(expected[0]);
    const std::vector<double> got = ir::ReadAs<double>(actual[0]);
    for (size_t i = 0; i < wanted.size(); ++i) {
      const double size = std::isfinite(wanted[i]) ? std::abs(wanted[i]) : 0;
      ASSERT_THAT(got[i],
                  testing::NanSensitiveDoubleNear(wanted[i], tolerance * size))
          << "element " << i;
    }
  }
}

TEST(TypedSweepTest, IntegersFollowTheReferenceAtTheirLimits) {
  for (const DataType type : {DT_INT8, DT_UINT8, DT_INT16, DT_UINT16, DT_INT32,
                              DT_UINT32, DT_INT64, DT_UINT64}) {
    for (const char* op : {"Add(a, b)",
                           "Sub(a, b)",
                           "Mul(a, b)",
                           "Div(a, b)",
                           "Mod(a, b)",
                           "Mod(a, b, truncate=1)",
                           "Pow(a, b)",
                           "Min(a, b)",
                           "Max(a, b)",
                           "Equal(a, b)",
                           "Less(a, b)",
                           "LessOrEqual(a, b)",
                           "And(a, b)",
                           "Or(a, b)",
                           "Xor(a, b)",
                           "Shift(a, b)",
                           "Shift(a, b, left=1)",
                           "Not(b)",
                           "Neg(b)",
                           "Abs(b)",
                           "Sign(b)",
                           "Relu(b)"}) {
      ExpectSameForPairs(EdgeIntegers(false), type, StrCat("y = ", op));
    }
    for (const char* op : {"Sum", "Prod", "Mean", "Max", "Min"}) {
      ExpectSameForPairs(
          EdgeIntegers(false), type,
          StrCat("c = Or(a, b); y = Reduce", op, "(c, axes=[1])"));
    }
  }
}

TEST(TypedSweepTest, DividesSmallInt64InFloatingPoint) {
  for (const char* op : {"Div(a, b)", "Mod(a, b)", "Mod(a, b, truncate=1)"}) {
    ExpectSameForPairs(EdgeIntegers(true), DT_INT64, StrCat("y = ", op));
  }
}

TEST(TypedSweepTest, TakesBool) {
  for (const char* op : {"And", "Or", "Xor", "Equal", "Min", "Max"}) {
    ExpectSameForPairs(EdgeIntegers(true), DT_BOOL,
                       StrCat("c = Not(a); y = ", op, "(c, b)"));
  }
}

TEST(TypedSweepTest, FloatsAreExactWhereTheyCanBe) {
  for (const DataType type : {DT_FLOAT, DT_DOUBLE}) {
    for (const char* op : {"Add(a, b)",
                           "Sub(a, b)",
                           "Mul(a, b)",
                           "Div(a, b)",
                           "Mod(a, b)",
                           "Mod(a, b, truncate=1)",
                           "Min(a, b)",
                           "Max(a, b)",
                           "Equal(a, b)",
                           "Less(a, b)",
                           "LessOrEqual(a, b)",
                           "IsNaN(b)",
                           "Sign(b)",
                           "Abs(b)",
                           "Neg(b)",
                           "Round(b)",
                           "Floor(b)",
                           "Ceil(b)",
                           "Sqrt(b)",
                           "Relu(b)",
                           "Clip(b, min=-0.1, max=3)"}) {
      ExpectSameForPairs(EdgeFloats(), type, StrCat("y = ", op));
    }
    ExpectSameForPairs(EdgeFloats(), type,
                       "c = Less(a, b); y = Where(c, a, b)");
    ExpectSameForPairs(EdgeFloats(), type, "y = Pow(a, b)", 2e-7);
  }
}

TEST(TypedSweepTest, FunctionsOfFloat64AreAccurate) {
  for (const char* op :
       {"Acos", "Acosh", "Asin", "Asinh",    "Atan",      "Atanh", "Cos",
        "Cosh", "Erf",   "Exp",  "Gelu",     "LeakyRelu", "Log",   "Sigmoid",
        "Silu", "Sin",   "Sinh", "Softplus", "Tan",       "Tanh"}) {
    ExpectSameForPairs(EdgeFloats(), DT_DOUBLE, StrCat("y = ", op, "(b)"),
                       1e-14);
  }
  for (const std::string op : {"HardSigmoid", "HardSwish"}) {
    ExpectMatchesReference("x: f64[70]; y = " + op + "(x)", op + "/sweep", {},
                           1e-15);
  }
}

TEST(TypedSweepTest, QuantizesWithTiesAndSaturation) {
  for (const char* rest : {"to=u8)", "u8[] {3}, to=u8)", "i8[] {-7}, to=i8)"}) {
    ExpectSameForPairs(
        EdgeFloats(), DT_FLOAT,
        StrCat("c = Add(a, b); y = Quantize(c, f32[] {0.2}, ", rest));
  }
  ExpectSameForPairs(EdgeIntegers(true), DT_INT8,
                     "y = Dequantize(b, f32[] {0.2}, i8[] {-7})");
}

TEST(TypedSweepTest, FusesAcrossTypes) {
  const std::string text = R"(
      ids: i32[70,1]; classes: i32[257]; w: f32[70,257]
      hot = Equal(ids, classes); f = Cast(hot, to=f32); m = Mul(f, w)
      d = Cast(m, to=f64); e = Exp(d); n = Cast(e, to=i64); y = Cast(n, to=u8)
      return y, m)";
  ExpectMatchesReference(text, "Fused/sweep");
  EXPECT_THAT(KernelsOf(*CompileText(text)), testing::SizeIs(1));
}

}  // namespace
}  // namespace ge::engine
