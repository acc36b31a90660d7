#include "formats/cast.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <array>
#include <cmath>
#include <cstdint>
#include <cstring>
#include <limits>
#include <vector>

#include "formats/scalar_cast.h"
#include "graph/host_tensor.h"
#include "unittest/formats/test_arrays.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

using ::testing::ElementsAre;

constexpr double kInf = std::numeric_limits<double>::infinity();
constexpr double kNan = std::numeric_limits<double>::quiet_NaN();

template <typename To, typename From>
std::vector<To> Cast(DataType from, const std::vector<From>& values,
                     DataType to = kDataTypeOf<To>) {
  std::vector<To> result(values.size());
  CastElements(from, values.data(), to, result.data(), std::ssize(values));
  return result;
}

template <typename To>
std::vector<To> FromDoubles(const std::vector<double>& values,
                            DataType to = kDataTypeOf<To>) {
  return Cast<To>(DT_DOUBLE, values, to);
}

TEST(CastTest, Float16FollowsIeee754) {
  EXPECT_THAT(FromDoubles<uint16_t>({1, -0.0, 65519, 65520, 1e9, -kInf, kNan,
                                     0x1p-24, 0x1p-25, 0x1.8p-24, 2049, 2051},
                                    DT_FLOAT16),
              ElementsAre(0x3C00, 0x8000, 0x7BFF, 0x7C00, 0x7C00, 0xFC00,
                          0x7E00, 1, 0, 2, 0x6800, 0x6802));
}

TEST(CastTest, RoundsOnlyOnce) {
  EXPECT_THAT(FromDoubles<uint16_t>({1 + 0x1p-11 + 0x1p-40}, DT_FLOAT16),
              ElementsAre(0x3C01));
  const std::vector<int64_t> above_tie = {(int64_t{257} << 52) + 1};
  EXPECT_THAT(Cast<uint16_t>(DT_INT64, above_tie, DT_BF16),
              ElementsAre(0x5D81));
}

TEST(CastTest, OverflowFollowsEachSmallFloat) {
  const std::vector<double> values = {1, -0.0, 1e6, -kInf, kNan};
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_FLOAT8_E4M3FN),
              ElementsAre(0x38, 0x80, 0x7F, 0xFF, 0x7F));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_FLOAT8_E4M3FNUZ),
              ElementsAre(0x40, 0, 0x80, 0x80, 0x80));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_FLOAT8_E5M2),
              ElementsAre(0x3C, 0x80, 0x7C, 0xFC, 0x7E));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_FLOAT4_E2M1),
              ElementsAre(2, 8, 7, 15, 8));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_FLOAT8_E8M0),
              ElementsAre(127, 255, 147, 255, 255));
}

TEST(CastTest, EverySmallFloatSurvivesARoundTrip) {
  for (const DataType type : NumericTypes()) {
    if (!IsFloat(type) || BitWidth(type) > 16) continue;
    for (uint32_t code = 0; code < 1U << BitWidth(type); ++code) {
      double value = 0;
      uint32_t back = 0;
      CastElements(type, &code, DT_DOUBLE, &value, 1);
      CastElements(DT_DOUBLE, &value, type, &back, 1);
      ASSERT_TRUE(back == code || std::isnan(value)) << ToString(type) << code;
    }
  }
}

TEST(CastTest, FloatToIntegerTruncatesAndSaturates) {
  const std::vector<double> values = {1.7, -1.7, 1e30, -kInf, kNan};
  EXPECT_THAT(FromDoubles<int8_t>(values), ElementsAre(1, -1, 127, -128, 0));
  EXPECT_THAT(FromDoubles<int64_t>(values),
              ElementsAre(1, -1, INT64_MAX, INT64_MIN, 0));
  EXPECT_THAT(FromDoubles<uint64_t>(values),
              ElementsAre(1, 0, UINT64_MAX, 0, 0));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_INT4),
              ElementsAre(1, 15, 7, 8, 0));
  EXPECT_THAT(FromDoubles<uint8_t>(values, DT_BOOL),
              ElementsAre(1, 1, 1, 1, 1));
}

TEST(CastTest, IntegersWrap) {
  const std::vector<int32_t> values = {200, -1, 9};
  EXPECT_THAT(Cast<int8_t>(DT_INT32, values), ElementsAre(-56, -1, 9));
  EXPECT_THAT(Cast<int32_t>(DT_INT4, Cast<uint8_t>(DT_INT32, values, DT_INT4)),
              ElementsAre(-8, -1, -7));
}

TEST(CastTest, ComplexKeepsItsRealPart) {
  const std::vector<std::array<float, 2>> values = {{0, 2}, {3, 0}, {0, 0}};
  EXPECT_THAT(Cast<int32_t>(DT_COMPLEX64, values), ElementsAre(0, 3, 0));
  EXPECT_THAT(Cast<uint8_t>(DT_COMPLEX64, values, DT_BOOL),
              ElementsAre(1, 1, 0));
  using Complex128 = std::array<double, 2>;
  EXPECT_EQ(Cast<Complex128>(DT_COMPLEX64, values, DT_COMPLEX128)[0][1], 2);
}

// Values at and beside the limits and ties of every type, then random bits.
Bytes TestElements(DataType type, Chance& chance) {
  std::vector<double> values = {0, -0.0, kInf, -kInf, kNan, 65519, 65520};
  for (int exponent = -30; exponent <= 65; ++exponent) {
    for (const double factor :
         {1.0, 1 - 0x1p-24, 1.5, 1 + 0x1p-8, 1 + 0x3p-8, 1 + 0x1p-11,
          1 + 0x3p-11, 1 + 0x1p-8 + 0x1p-30, 1 + 0x1p-11 + 0x1p-30}) {
      values.push_back(std::ldexp(factor, exponent));
      values.push_back(-values.back());
    }
  }
  Bytes bytes =
      chance.RandomBytes((std::ssize(values) + 1001) * ElementSize(type));
  ScalarCast(DT_DOUBLE, values.data(), type, bytes.data(), std::ssize(values));
  return bytes;
}

// NaNs may differ in their payloads.
bool AreSame(DataType type, const Bytes& a, const Bytes& b) {
  const size_t size = ElementSize(type);
  for (size_t at = 0; a != b && at < a.size(); at += size) {
    if (std::memcmp(&a[at], &b[at], size) == 0) continue;
    for (const Bytes* bytes : {&a, &b}) {
      double value = 0;
      ScalarCast(type, &(*bytes)[at], DT_DOUBLE, &value, 1);
      if (!std::isnan(value)) return false;
    }
  }
  return true;
}

TEST(CastTest, EveryInstructionSetAgreesWithTheScalarCasts) {
  Chance chance;
  for (const DataType from : NumericTypes()) {
    const Bytes source = TestElements(from, chance);
    const int64_t count = std::ssize(source) / ElementSize(from);
    for (const DataType to : NumericTypes()) {
      Bytes expected((count + 1) * ElementSize(to));
      ScalarCast(from, source.data(), to, expected.data(), count);
      for (const Isa isa : ThisProcessor().Isas()) {
        Bytes actual(expected.size());
        CastElements(from, source.data(), to, actual.data(), count, isa);
        EXPECT_TRUE(AreSame(to, actual, expected))
            << StrCat(from, " to ", to, " on ", isa);
      }
    }
  }
}

TEST(CastTest, TensorKeepsItsDescriptor) {
  GeTensor tensor = MakeTensor<float>({2}, {1.5, -2});
  tensor.MutableTensorDesc().SetName("x");
  ASSERT_OK_AND_ASSIGN(const GeTensor result, CastTensor(tensor, DT_INT64));
  EXPECT_THAT(ElementsOf<int64_t>(result), ElementsAre(1, -2));
  EXPECT_EQ(result.GetTensorDesc().GetName(), "x");
  EXPECT_THAT(CastTensor(tensor, DT_STRING), FailsWith("float32 to string"));
}

}  // namespace
}  // namespace ge
