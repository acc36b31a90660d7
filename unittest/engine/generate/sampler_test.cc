#include "engine/generate/sampler.h"

#include <cmath>
#include <numeric>
#include <vector>

#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ::testing::DoubleNear;
using ::testing::ElementsAre;
using ::testing::Pointwise;
using Shares = std::vector<double>;

absl::StatusOr<int64_t> ChooseOnce(const std::vector<float>& logits,
                                   const SamplingOptions& options = {},
                                   const std::vector<int64_t>& history = {}) {
  RandomStream random;
  return Sampler().Choose(logits, history, options, random);
}

Shares SharesOfDraws(const std::vector<float>& logits,
                     const SamplingOptions& options, int draws = 20000) {
  Sampler sampler;
  RandomStream random(1);
  Shares shares(logits.size());
  for (int i = 0; i < draws; ++i) {
    shares[*sampler.Choose(logits, {}, options, random)] += 1.0 / draws;
  }
  return shares;
}

std::vector<float> LogitsOf(const Shares& probabilities) {
  std::vector<float> logits;
  for (const double p : probabilities) logits.push_back(std::log(p));
  return logits;
}

auto AreAbout(const Shares& shares) {
  return Pointwise(DoubleNear(0.012), shares);
}

TEST(SamplerTest, FindsTheFirstLargestLogitAndAnyNaN) {
  for (const int size : {1, 15, 16, 17, 1024, 1025, 2100}) {
    for (const int best : {0, size / 3, size / 2, size - 1}) {
      std::vector<float> logits(size, -5);
      logits[best] = logits.back() = -1;
      EXPECT_EQ(*ChooseOnce(logits), best);
      logits[best] = NAN;
      EXPECT_THAT(ChooseOnce(logits),
                  FailsWith(StrCat("got NaN for token ", best)));
    }
  }
}

TEST(SamplerTest, TakesInfinities) {
  EXPECT_THAT(
      SharesOfDraws({INFINITY, 9, -INFINITY, INFINITY}, {.temperature = 1}),
      AreAbout({0.5, 0, 0, 0.5}));
  EXPECT_THAT(ChooseOnce({-INFINITY, 1}, {.suppress_tokens = {1}}),
              FailsWith("all 2 are suppressed"));
}

TEST(SamplerTest, DrawsFromTheSoftmaxAtItsTemperature) {
  const std::vector<float> logits = LogitsOf({0.1, 0.6, 0.3});
  EXPECT_THAT(SharesOfDraws(logits, {.temperature = 1}),
              AreAbout({0.1, 0.6, 0.3}));
  EXPECT_THAT(SharesOfDraws(logits, {.temperature = 0.5}),
              AreAbout({1 / 46.0, 36 / 46.0, 9 / 46.0}));
  EXPECT_THAT(SharesOfDraws(logits, {.temperature = 1e-320}),
              AreAbout({0, 1, 0}));
}

TEST(SamplerTest, TopKKeepsTies) {
  EXPECT_THAT(SharesOfDraws(LogitsOf({0.2, 0.1, 0.4, 0.2, 0.1}),
                            {.temperature = 1, .top_k = 2}),
              AreAbout({0.25, 0, 0.5, 0.25, 0}));
}

TEST(SamplerTest, TopPFollowsTopK) {
  const std::vector<float> logits = LogitsOf({0.1, 0.4, 0.2, 0.3});
  EXPECT_THAT(SharesOfDraws(logits, {.temperature = 1, .top_p = 0.75}),
              AreAbout({0, 4 / 9.0, 2 / 9.0, 3 / 9.0}));
  EXPECT_THAT(
      SharesOfDraws(logits, {.temperature = 1, .top_k = 3, .top_p = 0.75}),
      AreAbout({0, 4 / 7.0, 0, 3 / 7.0}));
  EXPECT_THAT(SharesOfDraws(logits, {.temperature = 1, .top_p = 1e-300}),
              AreAbout({0, 1, 0, 0}));
}

TEST(SamplerTest, TheNucleusIsThatOfAFullSort) {
  // Token i has the rank `37 * i % 100`, and a weight of 200 less its rank.
  Shares weights;
  for (int i = 0; i < 100; ++i) weights.push_back(200 - (37 * i % 100));
  const double total = std::accumulate(weights.begin(), weights.end(), 0.0);
  for (const double top_p : {0.05, 0.3, 0.62, 0.97}) {
    int kept = 0;
    for (double sum = 0; sum < top_p * total; ++kept) sum += 200 - kept;
    const Shares shares = SharesOfDraws(
        LogitsOf(weights), {.temperature = 1, .top_p = top_p}, 3000);
    for (int i = 0; i < 100; ++i) {
      EXPECT_EQ(shares[i] > 0, 37 * i % 100 < kept) << top_p << ", " << i;
    }
  }
}

TEST(SamplerTest, PenalisesATokenOnceHoweverOftenItAppeared) {
  const SamplingOptions options = {.repetition_penalty = 2};
  EXPECT_EQ(*ChooseOnce({4, 3}, options, {0}), 1);
  EXPECT_EQ(*ChooseOnce({4, 1.5}, options, {0, 0, 0}), 0);
  EXPECT_EQ(*ChooseOnce({-2, -3}, options, {0, 7}), 1);
}

TEST(SamplerTest, ASeedAlwaysGivesTheSameTokens) {
  // SplitMix64's first number from this seed is 6457827717110365317.
  EXPECT_EQ(RandomStream(1234567).Below(uint64_t{1} << 63),
            6457827717110365317 / 2);
  Sampler sampler;
  RandomStream random(7);
  const std::vector<float> logits = {0, 0.5, 1, 1.5, 1, 0.5};
  std::vector<int64_t> tokens(8);
  for (int64_t& token : tokens) {
    token = *sampler.Choose(logits, {}, {.temperature = 0.8}, random);
  }
  EXPECT_THAT(tokens, ElementsAre(3, 0, 5, 3, 3, 2, 3, 2));
}

TEST(SamplerTest, RefusesBadOptions) {
  EXPECT_OK(CheckSamplingOptions({}));
  for (const double bad : {-1.0, double{NAN}, double{INFINITY}}) {
    EXPECT_THAT(CheckSamplingOptions({.temperature = bad}),
                FailsWith("temperature"));
    EXPECT_THAT(CheckSamplingOptions({.top_p = bad}), FailsWith("top_p"));
    EXPECT_THAT(CheckSamplingOptions({.repetition_penalty = bad}),
                FailsWith("repetition_penalty"));
  }
  EXPECT_THAT(CheckSamplingOptions({.top_k = -2}), FailsWith("got -2"));
  EXPECT_THAT(CheckSamplingOptions({.top_p = 0}), FailsWith("above 0"));
}

}  // namespace
}  // namespace ge::engine
