#include "formats/compare.h"

#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <cmath>
#include <cstdint>
#include <limits>
#include <vector>

#include "formats/cast.h"
#include "graph/host_tensor.h"
#include "unittest/status_matchers.h"

namespace ge {
namespace {

constexpr float kFloatInf = std::numeric_limits<float>::infinity();
constexpr float kFloatNan = std::numeric_limits<float>::quiet_NaN();

template <typename T = float>
GeTensor Vector(const std::vector<T>& values) {
  return MakeTensor<T>({std::ssize(values)}, values);
}

TEST(StatisticsTest, CountsWhatIsNotFiniteApart) {
  ASSERT_OK_AND_ASSIGN(
      const Statistics statistics,
      ComputeStatistics(Vector({kFloatNan, 4, -kFloatInf, 0})));
  EXPECT_THAT(statistics, testing::FieldsAre(1, 1, 1, 0, 4, 2, 2));
  EXPECT_TRUE(std::isnan(ComputeStatistics(Vector({}))->mean));
}

TEST(CompareTest, FindsTheLargestErrorAndCountsMismatches) {
  std::vector<float> values(3000, 1);
  const GeTensor expected = Vector(values);
  values[5] = 1.25;
  values[2500] = 3;
  ASSERT_OK_AND_ASSIGN(
      const Comparison comparison,
      CompareTensors(Vector(values), expected, {.relative = 0.5}));
  EXPECT_EQ(comparison.mismatches, 1);
  EXPECT_EQ(comparison.max_error, 2);
  EXPECT_EQ(comparison.max_error_position, 2500);
}

TEST(CompareTest, MeasuresAngleAndDistanceAtAnyScale) {
  ASSERT_OK_AND_ASSIGN(const Comparison comparison,
                       CompareTensors(Vector<double>({3e200, 4e200}),
                                      Vector<double>({5e200, 0})));
  EXPECT_DOUBLE_EQ(comparison.cosine_similarity, 0.6);
  EXPECT_DOUBLE_EQ(comparison.relative_l2_error, std::sqrt(20.0) / 5);
}

TEST(CompareTest, NanAndInfinityMatchOnlyThemselves) {
  const GeTensor odd = Vector({kFloatNan, kFloatInf, 1});
  EXPECT_EQ(CompareTensors(odd, odd)->mismatches, 0);
  EXPECT_EQ(
      CompareTensors(Vector({1, -kFloatInf, kFloatNan}), odd, {1e30, 1e30})
          ->mismatches,
      3);
}

TEST(CompareTest, TellsLargeIntegersApart) {
  EXPECT_EQ(CompareTensors(Vector<int64_t>({INT64_MAX}),
                           Vector<int64_t>({INT64_MAX - 1}))
                ->max_error,
            1);
}

TEST(CompareTest, RefusesDifferentShapes) {
  EXPECT_THAT(CompareTensors(Vector({1}), Vector({1, 2})),
              FailsWith("[1] and [2]"));
}

TEST(CompareTest, ShowsElementsInTheirOwnPrecision) {
  const GeTensor tensor = Vector({0.1F, -2});
  EXPECT_EQ(FormatElement(tensor, 0), "0.1");
  EXPECT_EQ(FormatElement(*CastTensor(tensor, DT_COMPLEX64), 1), "-2+0j");
  EXPECT_EQ(FormatElement(*CastTensor(tensor, DT_BOOL), 1), "true");
  EXPECT_THAT(IndexOfPosition(7, std::vector<int64_t>{2, 2, 3}),
              testing::ElementsAre(1, 0, 1));
}

}  // namespace
}  // namespace ge
