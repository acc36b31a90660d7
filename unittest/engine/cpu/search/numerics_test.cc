#include <cmath>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "engine/compile/session.h"
#include "ir/ops/threefry.h"
#include "unittest/engine/cpu/search/search_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

void ExpectScans(const GeTensor& x, std::string_view product) {
  const std::string op = StrCat("Cumulative(a, b, product=", product);
  ExpectMatchesOn({x, ir::TensorOf("i32[] {1}")},
                  StrCat("p = ", op, "); q = ", op, ", reverse=true); r = ", op,
                         ", exclusive=true); s = ", op,
                         ", exclusive=true, reverse=true); return p, q, r, s"),
                  "Cumulative/scan", TypeOf(x) == DT_DOUBLE ? 1e-13 : 2e-7);
}

TEST(ScanTest, TakesEveryTypeAlongAnyAxis) {
  for (const DataType dtype :
       {DT_FLOAT, DT_DOUBLE, DT_INT32, DT_INT64, DT_INT8}) {
    for (const auto& dims : std::vector<std::vector<int64_t>>{{3, 1},
                                                              {5, 16},
                                                              {5, 17},
                                                              {3, 1001},
                                                              {2, 9, 3},
                                                              {2, 3, 1050},
                                                              {2, 0}}) {
      ExpectScans(Tabulate(dtype, dims, Noise(1e9)), "false");
    }
    ExpectScans(Tabulate(dtype, {3, 20}, Noise(9)), "true");
    ExpectScans(Tabulate(dtype, {3, 5, 20}, Noise(9)), "true");
  }
  ExpectScans(Tabulate(DT_FLOAT, {7, 20000}, Noise(1)), "false");
}

TEST(ScanTest, ANanReachesOnlyTheSumsThatHoldIt) {
  ExpectScans(Tabulate(DT_FLOAT, {2, 40},
                       [](int64_t i) {
                         return i == 13 ? NAN : i == 59 ? INFINITY : 1;
                       }),
              "false");
}

TEST(ScanTest, RefusesAnAxisThatIsOutOfRange) {
  Session session(
      CompileText("x: f32[2]; axis: i64[]; y = Cumulative(x, axis)"));
  EXPECT_THAT(session.Run(ir::Data{ir::TensorOf("f32[2] {1}"),
                                   ir::TensorOf("i64[] {1}")}),
              FailsWith("axis"));
}

TEST(RandomTest, TheGeneratorGivesItsPublishedAnswers) {
  EXPECT_EQ(ir::Threefry(0, 0), 0x99ba4efe'6b200159);
  EXPECT_EQ(ir::Threefry(UINT64_MAX, UINT64_MAX), 0xbb002be7'1cb996fc);
}

TEST(RandomTest, GivesTheNumbersOfTheReference) {
  for (const int64_t count : {1, 33, 257, 33001}) {
    for (const std::string_view dtype : {"f32", "f64"}) {
      const std::string op =
          StrCat("y = Random([", count, "], seed=7, dtype=", dtype);
      ExpectMatchesOn({}, op + ")", "Random/threefry");
      ExpectMatchesOn({}, op + ", normal=true)", "Random/threefry",
                      dtype == "f32" ? 1e-6 : 1e-12);
    }
  }
}

TEST(RandomTest, NormalNumbersHaveTheirMomentsAndChangeWithEachRun) {
  Session session(CompileText(R"(
      x = Random([100000], seed=3, normal=true); s = Mul(x, x); f = Mul(s, s)
      a = ReduceMean(x, axes=[0]); b = ReduceMean(s, axes=[0]); c = ReduceMean(f, axes=[0])
      return a, b, c)"));
  ASSERT_OK_AND_ASSIGN(const ir::Data first, session.Run({}));
  EXPECT_NEAR(ElementsOf<float>(first[0].tensor())[0], 0, 0.015);
  EXPECT_NEAR(ElementsOf<float>(first[1].tensor())[0], 1, 0.02);
  EXPECT_NEAR(ElementsOf<float>(first[2].tensor())[0], 3, 0.15);
  EXPECT_THAT(session.Run({}).value(), testing::Not(IsCloseTo(first)));
}

TEST(FourierTest, TakesAnyLength) {
  for (const int64_t length :
       {1, 2, 3, 8, 20, 49, 61, 67, 400, 512, 1009, 2310}) {
    ExpectMatchesOn(
        {Tabulate(DT_DOUBLE, {length < 100 ? 19 : 3, length, 2}, Noise(1))},
        "p = Fourier(a, 1); q = Fourier(a, 1, inverse=true); return p, q",
        "Fourier/stockham", 1e-12);
  }
}

TEST(FourierTest, CutsPadsAndMirrorsRealSignals) {
  for (const auto& dims : std::vector<std::vector<int64_t>>{
           {1, 30, 1}, {2, 30, 5, 2}, {1500, 21, 1}}) {
    ExpectMatchesOn({Tabulate(DT_FLOAT, dims, Noise(1))}, R"(
        p = Fourier(a, 1, onesided=true); q = Fourier(a, 1, 7); r = Fourier(a, 1, 71, onesided=true)
        s = Fourier(a, 1, inverse=true, onesided=true)
        t = Fourier(a, 1, 9, inverse=true, onesided=true); return p, q, r, s, t)",
                    "Fourier/stockham", 2e-7);
  }
}

TEST(FourierTest, ANanStaysInItsLine) {
  ExpectMatchesOn({Tabulate(DT_FLOAT, {3, 12, 2},
                            [](int64_t i) { return i / 24 == 1 ? NAN : i; })},
                  "y = Fourier(a, 1)", "Fourier/stockham", 2e-7);
}

}  // namespace
}  // namespace ge::engine
