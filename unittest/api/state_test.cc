// State and generation in the C++ API.
#include <vector>

#include "unittest/api/api_testing.h"
#include "unittest/counting_decoder.h"

namespace ge {
namespace {

using ::testing::ElementsAre;
using ::testing::HasSubstr;
using ::testing::Key;
using Ids = std::vector<int64_t>;

constexpr char kPast[] = "past_key_values.0.key";

NamedTensors InputIds(const Ids& ids) {
  const TensorDesc desc({1, std::ssize(ids)}, FORMAT_ND, DT_INT64);
  return {
      {"input_ids", Tensor(desc, reinterpret_cast<const uint8_t*>(ids.data()),
                           ids.size() * sizeof(int64_t))}};
}

// The sum, modulo 11, of all ids that a counting decoder has seen.
float SumAfter(Session& session, const Ids& ids) {
  return -ValuesOf(Get(session.Run(InputIds(ids))).at("logits"))[0];
}

TEST(StateTest, ASessionKeepsRewindsCopiesAndResetsItsCache) {
  Session session = Start(Parse(kCountingDecoder));
  EXPECT_EQ(session.state_pairs().at(0).output, "present.0.key");
  EXPECT_THAT(Get(session.Run(InputIds({1, 2}))), ElementsAre(Key("logits")));
  EXPECT_EQ(SumAfter(session, {4}), 7);
  Session copy = Get(session.Copy());
  EXPECT_EQ(session.Rewind(1).message(), "");
  EXPECT_EQ(SumAfter(session, {5}), 6);
  EXPECT_EQ(session.Trim().message(), "");
  EXPECT_EQ(session.length(), 2);
  EXPECT_THAT(ValuesOf(Get(session.ReadState()).at(kPast)), ElementsAre(1, 5));
  EXPECT_EQ(SumAfter(copy, {1}), 8);
  EXPECT_TRUE(session.Reset().ok());
  EXPECT_EQ(SumAfter(session, {3}), 3);
  EXPECT_EQ(session.WriteState(Get(copy.ReadState())).message(), "");
  EXPECT_EQ(SumAfter(session, {1}), 9);
}

TEST(StateTest, ARunThatFeedsTheStateLeavesTheSessionsAlone) {
  Session session = Start(Parse(kCountingDecoder));
  EXPECT_EQ(SumAfter(session, {1}), 1);
  NamedTensors inputs = InputIds({2});
  inputs[kPast] = Floats({1, 1, 1, 1}, {5});
  EXPECT_THAT(ValuesOf(Get(session.Run(inputs)).at("present.0.key")),
              ElementsAre(5, 2));
  EXPECT_EQ(SumAfter(session, {1}), 2);
}

TEST(StateTest, OutputsBelongToTheCaller) {
  Session session = Get(Get(Parse(kRunningSum).Compile())
                            .CreateSession({.state = {{"before", "after"}}}));
  std::vector<Tensor> outputs(4);
  for (Tensor& y : outputs) {
    y = Get(session.Run({{"x", Floats({1}, {2})}})).at("y");
  }
  for (int i = 0; i < 4; ++i) {
    EXPECT_THAT(ValuesOf(outputs[i]), ElementsAre(-2 * (i + 1)));
  }
  EXPECT_THAT(session.WriteState({}).message(),
              HasSubstr("got none for \"before\""));
  EXPECT_FALSE(session.WriteState({{"before", Floats({2}, {1, 2})}}).ok());
  EXPECT_THAT(ValuesOf(Get(session.ReadState()).at("before")), ElementsAre(8));
}

TEST(StateTest, RefusesARunThatFeedsOnlySomeOfTheState) {
  const Graph graph = Parse(
      "a: f32[1]; b: f32[1]; c = Neg(a); d = Neg(b); y = Add(a, b)\n"
      "return y, c, d");
  Session session = Get(
      Get(graph.Compile()).CreateSession({.state = {{"a", "c"}, {"b", "d"}}}));
  EXPECT_THAT(session.Run({{"a", Floats({1}, {1})}}).status().message(),
              HasSubstr("input \"b\" is missing; expected all inputs that are "
                        "state, or none of them, got \"a\""));
}

TEST(StateTest, StateWithADefaultIsNotCarriedUnasked) {
  Session session =
      Start(Parse("state: f32[1] default f32[1] {1}; stateN = Add(state, "
                  "state); return stateN"));
  for (int run = 0; run < 2; ++run) {
    EXPECT_THAT(ValuesOf(Get(session.Run({})).at("stateN")), ElementsAre(2));
  }
}

TEST(StateTest, ChecksItsOptions) {
  const Model model = Get(Parse(kCountingDecoder).Compile());
  const auto refusal = [&](const SessionOptions& options) {
    return model.CreateSession(options).status().message();
  };
  EXPECT_THAT(refusal({.state = {{kPast, "typo"}}}), HasSubstr("typo"));
  EXPECT_THAT(refusal({.capacity = -1}), HasSubstr("got -1"));
  EXPECT_THAT(refusal({.cache_dtype = DT_INT8}), HasSubstr("got int8"));
  Session session = Get(model.CreateSession({.capacity = 2}));
  EXPECT_EQ(SumAfter(session, {1}), 1);
  EXPECT_FALSE(session.Run(InputIds({1, 1})).ok());
  EXPECT_EQ(SumAfter(session, {2}), 3);
}

TEST(GenerationTest, StreamsOnePromptOrSeveral) {
  Generator generator =
      Get(Generator::Create(Get(Parse(kCountingDecoder).Compile())));
  EXPECT_TRUE(generator.done());
  EXPECT_EQ(Get(generator.Next()), kNoToken);
  ASSERT_TRUE(generator.Start({1, 2}, {.max_new_tokens = 3}).ok());
  Ids tokens;
  while (!generator.done()) tokens.push_back(Get(generator.Next()));
  EXPECT_THAT(tokens, ElementsAre(3, 6, 1));

  ASSERT_TRUE(generator.StartBatch({{3}, {1}}, {.stop_tokens = Ids{3}}).ok());
  EXPECT_THAT(generator.Next().status().message(), HasSubstr("NextBatch"));
  ASSERT_TRUE(generator.NextBatch(tokens).ok());
  EXPECT_THAT(tokens, ElementsAre(3, 1));
  ASSERT_TRUE(generator.NextBatch(tokens).ok());
  EXPECT_THAT(tokens, ElementsAre(kNoToken, 2));

  EXPECT_EQ(Get(generator.Logits({4, 4})).at(10), -2);
  EXPECT_TRUE(generator.done());
}

TEST(GenerationTest, KeepsItsEncoderAlive) {
  Generator generator = Get(
      Generator::Create(Get(Parse(kCountingCrossDecoder).Compile()),
                        {.encoder = Get(Parse(kCountingEncoder).Compile())}));
  const NamedTensors inputs = {{"x", Floats({1, 2}, {2, 3})}};
  ASSERT_EQ(generator.Start({1}, {.encoder_inputs = inputs}).message(), "");
  EXPECT_EQ(Get(generator.Next()), 6);
  EXPECT_TRUE(generator.Reset().ok());
  EXPECT_THAT(generator.Start({1}).message(), HasSubstr("expected inputs"));
}

}  // namespace
}  // namespace ge
