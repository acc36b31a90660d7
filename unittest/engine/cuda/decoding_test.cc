// State that stays on the device, and tokens that are chosen there.

#include <gtest/gtest.h>

#include <algorithm>
#include <array>
#include <cmath>
#include <numeric>
#include <random>
#include <set>
#include <string>
#include <vector>

#include "engine/generate/generator.h"
#include "ir/builder.h"
#include "ir/evaluate.h"
#include "unittest/captured_log.h"
#include "unittest/engine/cuda/cuda_testing.h"
#include "unittest/engine/cuda/packed_decoder.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/engine/state/decoder_testing.h"
#include "unittest/status_matchers.h"

namespace ge::cuda {
namespace {

using engine::GenerateOptions;
using engine::Generator;
using engine::MatrixOf;
using engine::StatefulSession;
using engine::TokenInputs;
using engine::TokenRows;
using Ids = std::vector<int64_t>;

// Greedy tokens by the ops' references, which see the whole text each time.
Ids ReferenceTokens(const ir::Graph& graph, Ids text, size_t count) {
  const GeTensor nothing = MakeTensor({1, 2, 0, 16}, std::vector<float>());
  for (size_t i = 0; i < count; ++i) {
    Ids positions(text.size());
    std::iota(positions.begin(), positions.end(), 0);
    const ir::Data outputs = *EvaluateGraph(
        graph,
        ir::Data{MatrixOf({text}), MatrixOf({positions}), nothing, nothing});
    const auto logits = ElementsOf<float>(outputs[0].tensor()).last(96);
    text.push_back(std::ranges::max_element(logits) - logits.begin());
  }
  return {text.end() - count, text.end()};
}

std::unique_ptr<Generator> GeneratorOn(const engine::CompileOptions& options,
                                       const ir::Graph& graph,
                                       const engine::StateOptions& state = {
                                           .capacity = 128}) {
  return *Generator::Create(*engine::Model::Compile(graph, options), nullptr,
                            state);
}

TokenRows Continue(Generator& generator, const TokenRows& prompts,
                   const GenerateOptions& options) {
  const std::vector<engine::Tokens> views(prompts.begin(), prompts.end());
  EXPECT_OK(generator.Start(views, {}, options, {}));
  TokenRows answers(prompts.size());
  while (!generator.done()) {
    const auto tokens = generator.Next();
    EXPECT_OK(tokens);
    for (size_t i = 0; tokens.ok() && i < tokens->size(); ++i)
      answers[i].push_back((*tokens)[i]);
  }
  return answers;
}

class DecodingTest : public testing::TestWithParam<std::string> {
 protected:
  void SetUp() override { GE_REQUIRE_DEVICE(GetParam()); }
  static engine::CompileOptions Options() { return OptionsFor(GetParam()); }
};

TEST_P(DecodingTest, FourBitDecoderGivesTheReferencesTokensWithOneRecording) {
  const ir::Graph graph = engine::WithRandomWeights(PackedDecoder());
  const Ids prompt = {5, 17, 80, 3, 44, 9};
  const Ids expected = ReferenceTokens(graph, prompt, 32);
  ASSERT_GT(std::set(expected.begin(), expected.end()).size(), 8);
  const CapturedLog log(Severity::kInfo);
  EXPECT_EQ(Continue(*GeneratorOn(Options(), graph), {prompt},
                     {.max_new_tokens = 32})[0],
            expected);
  EXPECT_THAT(
      log.messages(),
      testing::ElementsAre(testing::StartsWith("recorded a CUDA graph")));
}

TEST_P(DecodingTest, SamplesABatchAsTheCpuDoes) {
  const ir::Graph graph = engine::WithRandomWeights(PackedDecoder());
  const auto generator = GeneratorOn(Options(), graph);
  const auto cpu = GeneratorOn({}, graph);
  // The prompts share a start, and end at different times.
  const TokenRows prompts = {{5, 17, 80}, {5, 17, 80, 3, 44}, {7}};
  GenerateOptions options = {.max_new_tokens = 6,
                             .sampling = {.temperature = 0.9,
                                          .top_k = 30,
                                          .top_p = 0.9,
                                          .repetition_penalty = 1.3,
                                          .suppress_tokens = {1, 2}},
                             .seed = 7};
  options.stop_tokens = {Continue(*cpu, prompts, options)[0][2]};
  EXPECT_EQ(Continue(*generator, prompts, options),
            Continue(*cpu, prompts, options));
  ASSERT_OK_AND_ASSIGN(const auto logits,
                       generator->Logits(prompts[1], {}, {}));
  EXPECT_THAT(logits, testing::Pointwise(testing::FloatNear(1e-4),
                                         *cpu->Logits(prompts[1], {}, {})));
}

// Each sequence has logits of its own, with ties, and its own options.
TEST_P(DecodingTest, ChoosesExactlyTheSamplersTokens) {
  constexpr int64_t kCases = 24;
  constexpr int64_t kSize = 700;
  std::mt19937 bits(1);
  std::vector<float> logits;
  std::vector<uint8_t> marks(kCases * kSize);
  std::vector<engine::TokenRule> rules;
  Ids expected;
  for (int64_t i = 0; i < kCases; ++i) {
    std::vector<float> own(kSize);
    const auto levels = static_cast<float>(i % 2 == 0 ? 8 : 1 << 20);
    for (float& logit : own)
      logit = std::round(std::normal_distribution<float>()(bits) * levels) /
              levels * 3;
    if (i % 7 == 5) own[i] = own[2 * i] = INFINITY;
    if (i == 9) own[kSize - 1] = NAN;
    if (i == 10) std::ranges::fill(own, -INFINITY);
    const engine::SamplingOptions options = {
        .temperature = std::array{0.0, 0.7, 1.0, 30.0}[bits() % 4],
        .top_k = std::array{0, 1, 40}[bits() % 3],
        .top_p = std::array{1.0, 0.9, 0.3}[bits() % 3],
        .repetition_penalty = i % 3 == 0 ? 1.5 : 1,
        .suppress_tokens = {
            i % 4 == 0 ? std::ranges::max_element(own) - own.begin() : 0}};
    Ids history(200);
    for (int64_t& id : history) id = static_cast<int64_t>(bits() % kSize);
    engine::RandomStream random(i);
    const auto row = std::span(marks).subspan(i * kSize, kSize);
    engine::MarkTokens(history, engine::kPenalised, row);
    engine::MarkTokens(options.suppress_tokens, engine::kSuppressed, row);
    rules.push_back(RuleFor(options, random));
    expected.push_back(
        engine::Sampler().Choose(own, history, options, random).value_or(-1));
    logits.insert(logits.end(), own.begin(), own.end());
  }
  const auto* words = reinterpret_cast<const int64_t*>(rules.data());
  const ir::Data inputs = {
      MakeTensor({kCases, kSize}, logits),
      MakeTensor({kCases, engine::kTokenRuleWords},
                 Ids(words, words + (kCases * engine::kTokenRuleWords))),
      MakeTensor({kCases, kSize}, marks)};
  ir::Graph graph;
  ir::Values operands;
  for (const ir::Datum& input : inputs) {
    operands.push_back(
        graph.AddInput(StrCat("x", operands.size()),
                       ir::FromDesc(input.tensor().GetTensorDesc())));
  }
  graph.AddOutput("tokens", ir::Builder(graph).EmitAll(engine::ChooseTokenOp(),
                                                       operands)[0]);
  ASSERT_OK_AND_ASSIGN(const auto model,
                       engine::Model::Compile(graph, Options()));
  ASSERT_OK_AND_ASSIGN(const ir::Data outputs,
                       engine::Session(model).Run(inputs));
  EXPECT_THAT(ElementsOf<int64_t>(outputs[0].tensor()),
              testing::ElementsAreArray(expected));
}

// Takes a session on the device and one on the CPU through the same steps.
class SessionPair {
 public:
  SessionPair(const std::string& text, const engine::CompileOptions& options,
              const engine::StateOptions& state) {
    const ir::Graph graph = engine::WithRandomWeights(text);
    device = *StatefulSession::Create(*engine::Model::Compile(graph, options),
                                      state);
    host = *StatefulSession::Create(*engine::Model::Compile(graph, {}), state);
  }

  void ExpectSameRun(const ir::Data& inputs) const {
    ir::Data got;
    ir::Data expected;
    ASSERT_OK(device->Run(inputs, {}, got));
    ASSERT_OK(host->Run(inputs, {}, expected));
    EXPECT_THAT(ir::Data{got[0]}, IsCloseTo(ir::Data{expected[0]}, tolerance));
  }
  void ExpectSameState() const {
    EXPECT_THAT(*device->Read(), IsCloseTo(*host->Read(), tolerance));
  }

  std::unique_ptr<StatefulSession> device;
  std::unique_ptr<StatefulSession> host;
  double tolerance = 2e-3;
};

TEST_P(DecodingTest, CachesCanBeReadAssignedCopiedAndRewound) {
  const std::string reads_cache =
      "\nmost = ReduceMax(present_key, axes=[2]); last = Add(hidden, most)";
  for (const auto& [text, type] :
       {std::pair{engine::Decoder(engine::kCausalMask), DT_FLOAT},
        {engine::Decoder(engine::kWindowMask), DT_FLOAT16},
        {engine::Decoder(engine::kDistanceBias), DT_FLOAT},
        {engine::Decoder(engine::kCausalMask, reads_cache), DT_FLOAT}}) {
    SessionPair pair(text, Options(), {.capacity = 21, .cache_type = type});
    pair.ExpectSameRun(TokenInputs({{1, 2, 3, 4, 5, 6}, {7, 8, 9, 1, 2, 3}}));
    pair.ExpectSameRun(TokenInputs({{4}, {5}}));
    pair.ExpectSameState();
    const ir::Data saved = *pair.device->Read();
    pair.device = *pair.device->Copy();
    ASSERT_OK(pair.device->Rewind(3));
    ASSERT_OK(pair.host->Rewind(3));
    pair.ExpectSameRun(TokenInputs({{6}, {7}}));
    ASSERT_OK(pair.device->Write(saved));
    ASSERT_OK(pair.host->Write(saved));
    // Padding makes a run take the model as it is.
    ir::Data padded = TokenInputs({{8}, {9}});
    padded[1] = MatrixOf({{0, 1, 1, 1, 1, 1, 1, 1}, {1, 1, 1, 1, 1, 1, 1, 1}});
    pair.ExpectSameRun(padded);
    pair.ExpectSameState();
  }
}

INSTANTIATE_TEST_SUITE_P(On, DecodingTest, testing::Values("emulator", "cuda"),
                         [](const auto& test) { return test.param; });

TEST(EmulatedDecodingTest, AStepIsOneReplayAndOneWaitForOneToken) {
  const ir::Graph graph = engine::WithRandomWeights(PackedDecoder());
  // The placer decides where the nodes run.
  engine::CompileOptions options = OptionsFor("emulator");
  options.pins = {{.op = "BlockQuantizedMatMul", .device = "emulator"}};
  ASSERT_OK_AND_ASSIGN(const auto model,
                       engine::Model::Compile(graph, options));
  const Emulator::Counts& counts = LastEmulator().counts;
  const int64_t weights = counts.device_bytes;
  ASSERT_OK_AND_ASSIGN(const auto generator,
                       Generator::Create(model, nullptr, {.capacity = 64}));
  // The caches are 16 KiB. No matrix is uploaded again.
  EXPECT_LT(counts.device_bytes - weights, (16 << 10) + 4500);
  const Ids prompt = {5, 17};
  ASSERT_OK(generator->Start(std::array{engine::Tokens(prompt)}, {},
                             {.sampling = {.temperature = 1, .top_k = 5}}, {}));
  for (int i = 0; i < 3; ++i) ASSERT_OK(generator->Next());
  const Emulator::Counts warm = counts;
  for (int i = 0; i < 5; ++i) ASSERT_OK(generator->Next());
  EXPECT_EQ(counts.recordings, 1);
  EXPECT_EQ(counts.replays - warm.replays, 5);
  EXPECT_EQ(counts.waits - warm.waits, 5);
  EXPECT_EQ(counts.downloaded_bytes - warm.downloaded_bytes,
            5 * sizeof(int64_t));
  EXPECT_EQ(counts.launches, warm.launches);
  EXPECT_EQ(counts.allocations, warm.allocations);
}

TEST(EmulatedDecodingTest, LogitsWithNanAreNamed) {
  const auto generator = GeneratorOn(
      OptionsFor("emulator"),
      engine::WithRandomWeights(engine::Decoder(
          engine::kCausalMask, "; last = Add(hidden, f32[] {nan})")));
  const Ids prompt = {1};
  ASSERT_OK(generator->Start(std::array{engine::Tokens(prompt)}, {}, {}, {}));
  EXPECT_THAT(generator->Next(), FailsWith("got NaN for token 0"));
}

TEST(EmulatedDecodingTest, ACacheTakesMemoryAsItGrows) {
  SessionPair pair(absl::StrReplaceAll(engine::Decoder(engine::kCausalMask),
                                       {{"[300,", "[4100,"}}),
                   OptionsFor("emulator"), {.capacity = 1 << 20});
  const ir::Data state = RandomInputs(engine::WithRandomWeights(
      "k: f32[1,1,4095,16]; v: f32[1,1,4095,16]; return k, v"));
  ASSERT_OK(pair.device->Write(state));
  ASSERT_OK(pair.host->Write(state));
  for (const int64_t rows : {4096, 8192, 8192}) {
    pair.ExpectSameRun(TokenInputs({{3}}));
    const int64_t weights_and_more =
        LastEmulator().counts.device_bytes - (2 * rows * 16 * 4);
    EXPECT_THAT(weights_and_more,
                testing::AllOf(testing::Gt(0), testing::Lt(300'000)));
  }
  pair.ExpectSameState();
}

TEST(EmulatedDecodingTest, OtherStateStaysOnTheDeviceToo) {
  const SessionPair pair(
      R"(x: f32[1,64]; h: f32[1,64]; s = Add(x, h); next = Tanh(s)
      y = ReduceSum(next, axes=[1]); return y, next)",
      OptionsFor("emulator"), {.pairs = {{"h", "next"}}});
  for (int run = 0; run < 6; ++run) {
    pair.ExpectSameRun({MakeTensor({1, 64}, std::vector<float>(64, 0.1F)), {}});
  }
  EXPECT_EQ(LastEmulator().counts.downloaded_bytes, 6 * sizeof(float));
  pair.ExpectSameState();
}

}  // namespace
}  // namespace ge::cuda
