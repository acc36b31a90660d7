#include "engine/state/stateful_session.h"

#include <string>
#include <vector>

#include "unittest/engine/engine_testing.h"
#include "unittest/engine/state/decoder_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

// Runs a decoder of decoder_testing.h with its caches fed by hand.
class HandFed {
 public:
  HandFed(const std::shared_ptr<const Model>& model, int64_t batch)
      : session_(model),
        state_(2, MakeTensor<float>({batch, 1, 0, 16}, {})),
        mask_(batch) {}

  ir::Data Logits(const TokenRows& tokens) {
    for (size_t i = 0; i < mask_.size(); ++i) {
      for (const int64_t token : tokens[i]) mask_[i].push_back(token != kPad);
    }
    const ir::Data outputs =
        *session_.Run(ir::Data{MatrixOf(tokens), mask(), state_[0], state_[1]});
    state_ = {outputs[1], outputs[2]};
    return {outputs[0]};
  }
  const ir::Data& state() const { return state_; }
  GeTensor mask() const { return MatrixOf(mask_); }

  static constexpr int64_t kPad = 0;

 private:
  Session session_;
  ir::Data state_;
  TokenRows mask_;
};

ir::Data LogitsOf(StatefulSession& session, const ir::Data& inputs) {
  ir::Data outputs;
  EXPECT_OK(session.Run(inputs, {}, outputs));
  return outputs.empty() ? outputs : ir::Data{outputs[0].tensor().Clone()};
}

ir::Data LogitsOf(StatefulSession& session, const TokenRows& tokens) {
  return LogitsOf(session, TokenInputs(tokens));
}

std::unique_ptr<StatefulSession> SessionOf(
    const std::shared_ptr<const Model>& model,
    const StateOptions& options = {.capacity = 200}) {
  return *StatefulSession::Create(model, options);
}

const std::string kReadsItsCache = Decoder(kCausalMask, R"(
    most = ReduceMax(present_key, axes=[2]); last = Add(hidden, most))");

TEST(StatefulSessionTest, GivesWhatACacheFedByHandGives) {
  const std::string centred = R"(
      f = Cast(key, to=f32); mean = ReduceMean(f, axes=[0])
      gap = Sub(f, mean); mask = Abs(gap))";
  for (const std::string& text :
       {Decoder(kCausalMask), Decoder(kWindowMask), Decoder(kDistanceBias),
        Decoder(centred), kReadsItsCache}) {
    SCOPED_TRACE(text);
    const auto model = CompileText(text);
    const auto session = SessionOf(model);
    HandFed plain(model, 2);
    for (const int count : {5, 1, 1, 140, 2, 1}) {
      TokenRows tokens(2);
      for (int i = 0; i < 2 * count; ++i)
        tokens[i % 2].push_back(1 + i * 7 % 19);
      ASSERT_THAT(LogitsOf(*session, tokens),
                  IsCloseTo(plain.Logits(tokens), 1e-4));
    }
    EXPECT_EQ(session->length(), 150);
    EXPECT_THAT(*session->Read(), IsCloseTo(plain.state(), 1e-5));
  }
}

TEST(StatefulSessionTest, RemembersPadding) {
  const auto model = CompileText(Decoder(kCausalMask));
  const auto session = SessionOf(model);
  HandFed plain(model, 2);
  const TokenRows prompt = {{HandFed::kPad, 4, 5}, {6, 7, 8}};
  const ir::Data expected = plain.Logits(prompt);
  EXPECT_THAT(
      LogitsOf(*session, ir::Data{MatrixOf(prompt), plain.mask(), {}, {}}),
      IsCloseTo(expected, 1e-5));
  EXPECT_THAT(LogitsOf(*session, TokenRows{{9}, {3}}),
              IsCloseTo(plain.Logits({{9}, {3}}), 1e-5));
}

TEST(StatefulSessionTest, RewindsCopiesAndTakesWrittenState) {
  for (const std::string& text : {Decoder(kCausalMask), kReadsItsCache}) {
    const auto model = CompileText(text);
    const auto session = SessionOf(model);
    LogitsOf(*session, TokenRows{{1, 2, 3}});
    const auto copy = *session->Copy();
    const auto written = SessionOf(model);
    ASSERT_OK(written->Write(*session->Read()));
    const ir::Data expected = LogitsOf(*session, TokenRows{{4}});
    LogitsOf(*session, TokenRows{{5, 6}});
    ASSERT_OK(session->Rewind(3));
    for (StatefulSession* each : {session.get(), copy.get(), written.get()}) {
      EXPECT_THAT(LogitsOf(*each, TokenRows{{4}}), IsCloseTo(expected, 0));
    }
  }
}

TEST(StatefulSessionTest, BatchesSequencesOfUnequalLengths) {
  const auto model = CompileText(Decoder(kCausalMask));
  const auto session =
      SessionOf(model, {.capacity = 20, .last_logits_only = true});
  ASSERT_OK(session->SetSequenceCount(2));
  const TokenRows prompts = {{1, 2, 3, 4, 5}, {6}};
  ir::Data outputs;
  std::vector<float> expected;
  for (int i = 0; i < 2; ++i) {
    ASSERT_OK(session->RunSequences(i, TokenInputs({prompts[i]}), {}, outputs));
    EXPECT_THAT(outputs[0].dims(), testing::ElementsAre(1, 1, 20));
    HandFed alone(model, 1);
    alone.Logits({prompts[i]});
    const ir::Data next = alone.Logits({{7}});
    for (const float x : ElementsOf<float>(next[0].tensor()))
      expected.push_back(x);
  }
  EXPECT_THAT(LogitsOf(*session, TokenRows{{7}, {7}}),
              IsCloseTo(ir::Data{MakeTensor({2, 1, 20}, expected)}, 1e-5));
}

TEST(StatefulSessionTest, AHalfCacheIsCloseButNotTheSame) {
  const auto model = CompileText(Decoder(kCausalMask));
  const ir::Data exact = LogitsOf(*SessionOf(model), TokenRows{{1, 2, 3}});
  const ir::Data half = LogitsOf(*SessionOf(model, {.cache_type = DT_FLOAT16}),
                                 TokenRows{{1, 2, 3}});
  EXPECT_THAT(half, IsCloseTo(exact, 1e-2));
  EXPECT_THAT(half, testing::Not(IsCloseTo(exact, 1e-6)));
}

TEST(StatefulSessionTest, AFailedRunLeavesTheStateAsItWas) {
  const auto model = CompileText(Decoder(kCausalMask));
  const auto session = SessionOf(model, {.capacity = 4});
  HandFed plain(model, 1);
  plain.Logits({{1, 2}});
  LogitsOf(*session, TokenRows{{1, 2}});
  ir::Data outputs;
  EXPECT_THAT(session->Run(TokenInputs({{1, 2, 3}}), {}, outputs),
              FailsWith("exceed the capacity of 4"));
  EXPECT_THAT(session->Run(TokenInputs({{20}}), {}, outputs),
              FailsWith("out of range"));
  EXPECT_THAT(session->Run(TokenInputs({{1}, {2}}), {}, outputs),
              FailsWith("the state has 1 sequences"));
  EXPECT_THAT(session->Write(ir::Data(2, MakeTensor<float>({1, 1, 0, 8}, {}))),
              FailsWith("expected f32[b,1,p,16]"));
  // Each of these is cancelled one step later than the one before.
  for (int steps = 0;; ++steps) {
    int left = steps;
    const RunOptions options = {.cancelled = [&] { return left-- <= 0; }};
    if (session->Run(TokenInputs({{9}}), options, outputs).ok()) break;
    ASSERT_EQ(session->length(), 2);
  }
  EXPECT_THAT(ir::Data{outputs[0]}, IsCloseTo(plain.Logits({{9}}), 1e-5));
}

TEST(StatefulSessionTest, CarriesFixedStateFromZeros) {
  const auto session = SessionOf(CompileText(R"(
      x: f32[n,2]; state: f32[?,2]
      stateN = Add(state, x); y = Neg(stateN); return y, stateN)"));
  const ir::Data inputs = {MakeTensor<float>({1, 2}, {1, 10}), {}};
  for (const float runs : {1.0F, 2.0F, 3.0F}) {
    EXPECT_THAT(
        LogitsOf(*session, inputs),
        IsCloseTo(ir::Data{MakeTensor<float>({1, 2}, {-runs, -10 * runs})}, 0));
  }
  session->Reset();
  EXPECT_THAT(LogitsOf(*session, inputs),
              IsCloseTo(ir::Data{MakeTensor<float>({1, 2}, {-1, -10})}, 0));
}

}  // namespace
}  // namespace ge::engine
