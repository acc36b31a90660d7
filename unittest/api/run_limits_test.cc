#include <atomic>
#include <cmath>
#include <string>
#include <thread>
#include <vector>

#include "unittest/api/api_testing.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;

// Doubles x, `count` times.
constexpr char kLoop[] = R"(
    count: i64[]; x: f32[1]
    y = Loop(count, bool[] {true}, x, states=1, body={
      i: i64[]; x: f32[1]; more = bool[] {true}; y = Add(x, x); return more, y}))";

Tensor Count(int64_t count) {
  return {TensorDesc(Shape(), FORMAT_ND, DT_INT64),
          reinterpret_cast<const uint8_t*>(&count), sizeof(count)};
}

NamedTensors Iterations(int64_t count) {
  return {{"count", Count(count)}, {"x", Floats({1}, {1})}};
}

void ExpectStillGood(Session& session) {
  EXPECT_THAT(ValuesOf(Get(session.Run(Iterations(3))).at("y")),
              ElementsAre(8));
}

TEST(RunLimitsTest, ATimeoutEndsAnEndlessLoop) {
  Session session = Start(Parse(kLoop));
  for (const double seconds : {0.01, 0.0, -1.0}) {
    const auto result =
        session.Run(Iterations(INT64_MAX), {.timeout_seconds = seconds});
    EXPECT_EQ(result.status().code(), StatusCode::kDeadlineExceeded);
    ExpectStillGood(session);
  }
  EXPECT_TRUE(session.Run(Iterations(3), {.timeout_seconds = 1e300}).ok());
}

TEST(RunLimitsTest, AnotherThreadCancelsARun) {
  Session session = Start(Parse(kLoop));
  std::atomic<bool> started = false;
  std::atomic<bool> stop = false;
  const std::jthread canceller([&] {
    while (!started) std::this_thread::yield();
    stop = true;
  });
  const auto cancelled = [&] { return started.exchange(true) && stop; };
  const auto result =
      session.Run(Iterations(INT64_MAX), {.cancelled = cancelled});
  EXPECT_EQ(result.status().code(), StatusCode::kCancelled);
  ExpectStillGood(session);
}

TEST(RunLimitsTest, ARunCancelledAtAnyStepLeavesTheSessionGood) {
  Session session = Start(Parse(R"(
      x: f32[1,2]; a = MatMul(x, f32[2,2] {1}); b = MatMul(a, f32[2,2] {2})
      c = NonZero(b); d = Cast(c, to="float32"); y = MatMul(b, d))"));
  const NamedTensors inputs = {{"x", Floats({1, 2}, {1, 2})}};
  int stops = 0;
  for (bool stopped = true; stopped; ++stops) {
    int asked = 0;
    stopped =
        !session.Run(inputs, {.cancelled = [&] { return asked++ == stops; }})
             .ok();
    EXPECT_THAT(ValuesOf(Get(session.Run(inputs)).at("y")), ElementsAre(0, 12));
  }
  EXPECT_GT(stops, 5);
}

// Each would take hours in one step.
TEST(RunLimitsTest, ALongReferenceIsCancelledWithin) {
  for (const std::string nodes : {
           "y = Conv(x, x, pads=[500,500,500,500])",
           "y = ConvTranspose(x, x)",
           "y = AveragePool(x, size=[999,999], pads=[500,500,500,500])",
           "y = RoiAlign(x, f64[99,4] {9}, i64[99] {0}, height=1, width=1, "
           "samples=65536)",
       }) {
    Session session = Start(Parse("x: f64[1,1,1000,1000]; " + nodes));
    const Tensor x(TensorDesc({1, 1, 1000, 1000}, FORMAT_ND, DT_DOUBLE),
                   std::vector<uint8_t>(8'000'000));
    int asked = 0;
    const auto result =
        session.Run({{"x", x}}, {.cancelled = [&] { return ++asked > 6; }});
    EXPECT_EQ(result.status().code(), StatusCode::kCancelled) << nodes;
  }
}

TEST(RunLimitsTest, FewBinsOfManySamplesAreCancelledWithin) {
  Session session = Start(
      Parse("x: f32[1,1,2,2]; y = RoiAlign(x, f32[999,4] {0}, i64[999] {0}, "
            "height=1, width=1, samples=2000)"));
  int asked = 0;
  const auto result = session.Run({{"x", Floats({1, 1, 2, 2}, {1, 2, 3, 4})}},
                                  {.cancelled = [&] { return ++asked > 6; }});
  EXPECT_EQ(result.status().code(), StatusCode::kCancelled);
}

TEST(RunLimitsTest, TheMemoryLimitCountsTheArenaAndTheOutputs) {
  Session session =
      Start(Parse("x: f32[n,64]; a = MatMul(x, f32[64,64] {1}); y = MatMul(a, "
                  "f32[64,64] {1})"));
  const NamedTensors inputs = {
      {"x", Floats({512, 64}, std::vector<float>(size_t{512} * 64, 1))}};
  const int64_t needed =
      Get(session.ArenaBytes({{"x", {512, 64}}})) + inputs.at("x").GetSize();
  // Neither what the session has kept nor earlier outputs change the verdict.
  std::vector<NamedTensors> held;
  for (int i = 0; i < 3; ++i) {
    const auto refused = session.Run(inputs, {.memory_limit = needed - 1});
    EXPECT_EQ(refused.status().code(), StatusCode::kResourceExhausted);
    EXPECT_THAT(refused.status().message(),
                HasSubstr("memory limit is " + std::to_string(needed - 1)));
    held.push_back(Get(session.Run(inputs, {.memory_limit = needed})));
    EXPECT_EQ(ValuesOf(held.back().at("y")).back(), 4096);
  }
}

TEST(RunLimitsTest, TheMemoryLimitHoldsWhereDataDecidesTheSize) {
  for (const std::string nodes : {
           "s = Reshape(count, [1]); y = Expand(f32[] {1}, s)",
           "y = Loop(count, bool[] {true}, body={i: i64[]; more = bool[] "
           "{true}; return more, i})",
       }) {
    Session session = Start(Parse("count: i64[]; " + nodes));
    const RunOptions options = {.memory_limit = 1 << 20};
    const auto result =
        session.Run({{"count", Count(int64_t{1} << 38)}}, options);
    EXPECT_THAT(result.status().message(), HasSubstr("memory limit")) << nodes;
    EXPECT_TRUE(session.Run({{"count", Count(9)}}, options).ok());
  }
}

TEST(RunLimitsTest, WhatALoopLetsGoDoesNotCount) {
  Session session = Start(Parse(kLoop));
  int64_t enough_for_two = 1;
  while (!session.Run(Iterations(2), {.memory_limit = enough_for_two}).ok())
    enough_for_two += 1 + enough_for_two / 50;
  EXPECT_EQ(session.Run(Iterations(2000), {.memory_limit = enough_for_two})
                .status()
                .message(),
            "");
}

TEST(RunLimitsTest, WrongLimitsAreRefused) {
  Session session = Start(Parse(kLoop));
  EXPECT_THAT(
      session.Run(Iterations(1), {.timeout_seconds = NAN}).status().message(),
      HasSubstr("got NaN"));
  EXPECT_THAT(
      session.Run(Iterations(1), {.memory_limit = -1}).status().message(),
      HasSubstr("got -1"));
}

}  // namespace
}  // namespace ge
