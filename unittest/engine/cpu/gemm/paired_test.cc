// Winograd's inner product is as accurate as a plain one, or is not used.
#include <gmock/gmock.h>
#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <functional>
#include <limits>
#include <memory>
#include <random>
#include <string>
#include <vector>

#include "engine/compile/session.h"
#include "ir/evaluate.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

constexpr int64_t kRows = 23;
constexpr int64_t kDepth = 200;
constexpr int64_t kColumns = 150;

// Changes a normal number, given its row and column.
using Shaper = std::function<float(float, int64_t, int64_t)>;

GeTensor Matrix(int64_t rows, int64_t columns, const Shaper& shape = nullptr) {
  std::mt19937 random(rows);
  std::normal_distribution<float> normal;
  std::vector<float> values(rows * columns);
  for (int64_t i = 0; i < rows * columns; ++i) {
    values[i] = normal(random);
    if (shape) values[i] = shape(values[i], i / columns, i % columns);
  }
  return MakeTensor({rows, columns}, values);
}

std::vector<float> Multiply(const GeTensor& a, const GeTensor& b, Isa isa,
                            bool winograd = true, int threads = 1) {
  ir::Graph graph =
      ir::ParseOrDie(StrCat("a: f32[n,", kDepth, "]; y = MatMul(a, f32[",
                            kDepth, ",", kColumns, "] {...})"));
  graph.ReplaceUses(
      *graph.constants()[0],
      *graph.AddConstant(std::make_shared<const ir::Constant>(b)));
  CompileOptions options;
  options.winograd = winograd;
  options.pool = std::make_shared<ThreadPool>(threads, threads);
  Processor& processor = options.internal.processor;
  processor = processor.LimitedTo(isa);
  processor.features = processor.features + Features{Feature::kSeparateAdders};
  const ir::Data y =
      Session(Model::Compile(graph, options).value()).Run(ir::Data{a}).value();
  const std::span results = ElementsOf<float>(y[0].tensor());
  return {results.begin(), results.end()};
}

// Holds each result to the bound of a plain product: a few roundings of the sum
// of its terms' magnitudes.
void ExpectAccurate(const GeTensor& a, const GeTensor& b, double bound = 1e-6) {
  const std::span x = ElementsOf<float>(a);
  const std::span w = ElementsOf<float>(b);
  for (const Isa isa : ThisProcessor().Isas()) {
    const std::vector<float> y = Multiply(a, b, isa);
    for (int64_t i = 0; i < std::ssize(y); ++i) {
      double sum = 0;
      double magnitudes = 0;
      for (int64_t k = 0; k < kDepth; ++k) {
        const double term = double{x[i / kColumns * kDepth + k]} *
                            w[k * kColumns + i % kColumns];
        sum += term;
        magnitudes += std::abs(term);
      }
      ASSERT_THAT(double{y[i]},
                  testing::NanSensitiveDoubleNear(
                      sum, std::isfinite(sum) ? bound * magnitudes : 0))
          << "element " << i << " on " << ToString(isa);
    }
  }
}

float PowerOfTen(int64_t exponent) {
  return std::pow(10.0F, static_cast<float>(exponent));
}

TEST(PairedProductTest, IsUsedForDenseWeightsUnlessWinogradIsOff) {
  const GeTensor a = Matrix(kRows, kDepth);
  const GeTensor b = Matrix(kDepth, kColumns);
  for (const Isa isa : ThisProcessor().Isas()) {
    EXPECT_NE(Multiply(a, b, isa), Multiply(a, b, isa, /*winograd=*/false));
  }
  ExpectAccurate(a, b);
}

TEST(PairedProductTest, TakesPositiveFactors) {
  const Shaper positive = [](float x, int64_t, int64_t) { return 3 + x / 2; };
  ExpectAccurate(Matrix(kRows, kDepth, positive), Matrix(kDepth, kColumns));
  ExpectAccurate(Matrix(kRows, kDepth), Matrix(kDepth, kColumns, positive));
}

TEST(PairedProductTest, TakesRowsAndColumnsOfAnyScale) {
  ExpectAccurate(Matrix(kRows, kDepth,
                        [](float x, int64_t row, int64_t) {
                          return row == 7 ? 0 : x * PowerOfTen(2 * row - 18);
                        }),
                 Matrix(kDepth, kColumns, [](float w, int64_t, int64_t column) {
                   return column == 9 ? 0 : w * PowerOfTen(column % 12 - 8);
                 }));
}

TEST(PairedProductTest, TakesLargeInputsWithSmallWeights) {
  ExpectAccurate(Matrix(kRows, kDepth,
                        [](float x, int64_t, int64_t k) {
                          return k == 5 ? -9999 : x * PowerOfTen(k % 9);
                        }),
                 Matrix(kDepth, kColumns, [](float w, int64_t k, int64_t) {
                   return k == 5 ? 0 : w * PowerOfTen(-(k % 9));
                 }));
}

TEST(PairedProductTest, TakesRowsThatAreMostlyZero) {
  // Some row has its two elements in one pair, for any width of vectors.
  ExpectAccurate(Matrix(kRows, kDepth,
                        [](float, int64_t row, int64_t k) {
                          return k == 0 || k == row + 1 ? 1.1F : 0;
                        }),
                 Matrix(kDepth, kColumns,
                        [](float w, int64_t, int64_t) {
                          return std::copysign(1.0F, w) + w / 9;
                        }),
                 2e-6);
}

TEST(PairedProductTest, KeepsNaNAndInfinityToTheirRows) {
  constexpr float kInfinity = std::numeric_limits<float>::infinity();
  const GeTensor b = Matrix(kDepth, kColumns);
  for (const float value : {kInfinity, -kInfinity, std::nanf("")}) {
    const Shaper spoil = [&](float x, int64_t row, int64_t column) {
      return row == 6 && column == 3 ? value : x;
    };
    ExpectAccurate(Matrix(kRows, kDepth, spoil), b);
    ExpectAccurate(Matrix(kRows, kDepth), Matrix(kDepth, kColumns, spoil));
  }
}

TEST(PairedProductTest, LeavesSparseWeightsAlone) {
  // As in a power spectrum, some inputs dwarf the others.
  const GeTensor a = Matrix(kRows, kDepth, [](float x, int64_t, int64_t k) {
    return x * PowerOfTen(-k / 16);
  });
  const std::vector<Shaper> patterns = {
      [](float, int64_t k, int64_t j) { return k == j ? 1.0F : 0.0F; },
      [](float w, int64_t k, int64_t j) { return std::abs(k - j) < 9 ? w : 0; },
      [](float w, int64_t k, int64_t j) { return k >= j - j % 64 ? w : 0; },
      [](float w, int64_t k, int64_t j) { return j != 70 || k == 190 ? w : 0; },
      [](float w, int64_t k, int64_t j) {
        return w * std::exp(-static_cast<float>(std::abs(k - j)) / 4);
      }};
  for (const Shaper& pattern : patterns) {
    // The largest inputs are few, and one may meet a weight that happens to be
    // small.
    ExpectAccurate(a, Matrix(kDepth, kColumns, pattern), 1e-5);
  }
}

TEST(PairedProductTest, LeavesColumnsThatNearlyIgnoreSomeInputsAlone) {
  for (const float weight : {1e-2F, 1e-4F}) {
    ExpectAccurate(Matrix(kRows, kDepth,
                          [](float x, int64_t, int64_t k) {
                            return k < kDepth / 4 ? x : 0;
                          }),
                   Matrix(kDepth, kColumns, [&](float w, int64_t k, int64_t j) {
                     return k < kDepth / 4 && j % 2 == 0 ? w * weight : w;
                   }));
  }
}

TEST(PairedProductTest, KeepsSumsOfIntegersExact) {
  ExpectAccurate(
      Matrix(kRows, kDepth,
             [](float x, int64_t, int64_t) { return x > 0 ? 1.0F : 0.0F; }),
      Matrix(kDepth, kColumns,
             [](float w, int64_t, int64_t) { return std::round(1000 * w); }),
      0);
}

TEST(PairedProductTest, GivesARowTheSameBitsInAnyBatchOnAnyThreads) {
  const GeTensor a = Matrix(300, kDepth);
  const GeTensor b = Matrix(kDepth, kColumns);
  const std::vector<float> all = Multiply(a, b, DefaultIsa());
  EXPECT_EQ(Multiply(a, b, DefaultIsa(), /*winograd=*/true, 3), all);
  const std::span row = ElementsOf<float>(a).first(kDepth);
  EXPECT_THAT(
      Multiply(MakeTensor({1, kDepth}, std::vector(row.begin(), row.end())), b,
               DefaultIsa()),
      testing::ElementsAreArray(all.data(), kColumns));
}

TEST(PairedProductTest, TakesEveryShapeAndEpilogue) {
  for (const int depth : {96, 131, 1700}) {
    for (const int columns : {96, 113, 165}) {
      ExpectMatchesReference(
          StrCat("a: f32[n,", depth, "]; r: f32[n,", columns,
                 "]; p = MatMul(a, f32[", depth, ",", columns,
                 "] {...}); q = Add(p, f32[", columns,
                 "] {...}); s = Add(q, r); y = Relu(s)"),
          "MatMul/gemm", {{"n", columns / 7}}, 3e-5);
    }
  }
}

TEST(PairedProductTest, TakesConvolutions) {
  ExpectMatchesReference(
      "x: f32[2,21,11,12]; y = Conv(x, f32[100,21,3,3] {...}, f32[100] {...}, "
      "strides=[2,2], pads=[1,1,1,1])",
      "Conv/direct", {}, 2e-5);
  ExpectMatchesReference(
      "i: f32[1,100,5,6]; x = MaxPool(i, size=[1,2]); g = ReduceMean(x, "
      "axes=[2,3], keep_dims=1); s = Mul(x, g); y = Conv(s, f32[98,100,1,1] "
      "{...})",
      "Conv/prologue", {}, 2e-5);
  ExpectMatchesReference(
      "i: f32[1,98,28,4]; x = MaxPool(i, size=[1,2]); e = Conv(x, "
      "f32[100,98,1,1] {...}); "
      "d = Conv(e, f32[100,1,3,3] {...}, groups=100, pads=[1,1,1,1]); "
      "y = Conv(d, f32[96,100,1,1] {...})",
      "Conv/separable", {}, 2e-5);
}

}  // namespace
}  // namespace ge::engine
