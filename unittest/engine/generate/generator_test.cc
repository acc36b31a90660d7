#include "engine/generate/generator.h"

#include <memory>
#include <string>
#include <vector>

#include "absl/strings/str_replace.h"
#include "unittest/counting_decoder.h"
#include "unittest/engine/engine_testing.h"
#include "unittest/status_matchers.h"

namespace ge::engine {
namespace {

using ::testing::ElementsAre;
using ::testing::IsEmpty;
using Ids = std::vector<int64_t>;

std::unique_ptr<Generator> MakeGenerator(
    const std::string& text = kCountingDecoder,
    const StateOptions& options = {}) {
  auto made =
      Generator::Create(CompileText(text, {.threads = 1}), nullptr, options);
  EXPECT_OK(made);
  return *std::move(made);
}

absl::StatusOr<std::vector<Ids>> GenerateAll(
    Generator& generator, const std::vector<Ids>& prompts,
    const GenerateOptions& options, const RunOptions& limits = {},
    const ir::Data& encoder_inputs = {}) {
  const std::vector<Tokens> views(prompts.begin(), prompts.end());
  GE_RETURN_IF_ERROR(generator.Start(views, encoder_inputs, options, limits));
  std::vector<Ids> answers(prompts.size());
  while (!generator.done()) {
    GE_ASSIGN_OR_RETURN(const Tokens tokens, generator.Next());
    for (size_t i = 0; i < tokens.size(); ++i) {
      if (tokens[i] != kNoToken) answers[i].push_back(tokens[i]);
    }
  }
  return answers;
}

Ids Generate(Generator& generator, const Ids& prompt,
             const GenerateOptions& options = {.max_new_tokens = 4}) {
  const auto answers = GenerateAll(generator, {prompt}, options);
  EXPECT_OK(answers);
  return answers.ok() ? answers->front() : Ids();
}

TEST(GeneratorTest, ContinuesPromptsThatShareAnyPrefix) {
  const auto generator = MakeGenerator();
  EXPECT_THAT(Generate(*generator, {1, 2}), ElementsAre(3, 6, 1, 2));
  EXPECT_THAT(Generate(*generator, {1, 2}), ElementsAre(3, 6, 1, 2));
  EXPECT_THAT(Generate(*generator, {1, 2, 3, 1}), ElementsAre(7, 3, 6, 1));
  EXPECT_THAT(Generate(*generator, {1}), ElementsAre(1, 2, 4, 8));
  EXPECT_THAT(Generate(*generator, {5}), ElementsAre(5, 10, 9, 7));
  EXPECT_THAT(Generate(*generator, {5}, {.max_new_tokens = 0}), IsEmpty());
}

TEST(GeneratorTest, RunsALongPromptInChunksAndOnlyOnce) {
  // It sums only the ids of the last run.
  const auto generator = MakeGenerator(absl::StrReplaceAll(
      kCountingDecoder, {{"ReduceSum(present.0.key", "ReduceSum(fresh"}}));
  Ids prompt((2 * kPromptChunk) + 2, 1);
  EXPECT_THAT(Generate(*generator, prompt, {.max_new_tokens = 1}),
              ElementsAre(2));
  prompt.resize(prompt.size() + 5, 1);
  EXPECT_THAT(Generate(*generator, prompt, {.max_new_tokens = 1}),
              ElementsAre(5));
  prompt[prompt.size() - 3] = 2;
  EXPECT_THAT(Generate(*generator, prompt, {.max_new_tokens = 1}),
              ElementsAre(4));
}

TEST(GeneratorTest, TakesOtherNamesAndTypes) {
  const auto generator = MakeGenerator(absl::StrReplaceAll(
      kCountingDecoder,
      {{"input_ids: i64", "decoder_input_ids: i32"},
       {"Cast(input_ids", "Cast(decoder_input_ids"},
       {"logits = Neg(distance)",
        "wide = Neg(distance); logits = Cast(wide, to=f16)"}}));
  EXPECT_THAT(Generate(*generator, {1, 2}), ElementsAre(3, 6, 1, 2));
}

TEST(GeneratorTest, DeliversTheStopToken) {
  const auto generator = MakeGenerator(
      StrCat("metadata \"stop_tokens\" = \"9,6\"\n", kCountingDecoder));
  EXPECT_THAT(Generate(*generator, {1, 2}), ElementsAre(3, 6));
  EXPECT_THAT(Generate(*generator, {1, 2}, {.stop_tokens = Ids{1}}),
              ElementsAre(3, 6, 1));
  EXPECT_THAT(
      Generate(*generator, {1, 2}, {.max_new_tokens = 4, .stop_tokens = Ids()}),
      ElementsAre(3, 6, 1, 2));
  EXPECT_THAT(*generator->Next(), ElementsAre(kNoToken));
}

TEST(GeneratorTest, EachSequenceEndsByItself) {
  const auto generator = MakeGenerator(kCountingDecoder, {.capacity = 5});
  EXPECT_THAT(*GenerateAll(*generator, {{6}, {1}, {1, 2}, {1, 0, 0, 0, 0}},
                           {.stop_tokens = Ids{6}}),
              ElementsAre(Ids{6}, Ids{1, 2, 4, 8, 5}, Ids{3, 6}, Ids{1}));
}

TEST(GeneratorTest, SamplesAPromptAlikeInAnyBatch) {
  const auto generator = MakeGenerator();
  const GenerateOptions options = {
      .max_new_tokens = 20, .sampling = {.temperature = 3}, .seed = 5};
  const Ids alone = Generate(*generator, {1, 2}, options);
  const auto batch = *GenerateAll(*generator, {{4}, {1, 2}, {1, 2}}, options);
  EXPECT_EQ(batch[1], alone);
  EXPECT_NE(batch[2], alone);
}

TEST(GeneratorTest, BadArgumentsLeaveTheGenerationGoing) {
  const auto generator = MakeGenerator(kCountingDecoder, {.capacity = 4});
  const Ids prompt = {1, 2};
  const Tokens views[] = {prompt};
  ASSERT_OK(generator->Start(views, {}, {}, {}));
  const auto start = [&](const std::vector<Ids>& prompts,
                         const GenerateOptions& options = {}) {
    return GenerateAll(*generator, prompts, options);
  };
  EXPECT_THAT(start({}), FailsWith("at least one prompt"));
  EXPECT_THAT(start({{1}, {}}), FailsWith("prompt 1: expected at least one"));
  EXPECT_THAT(start({Ids(5)}), FailsWith("at most 4 tokens"));
  EXPECT_THAT(start({{1, 11}}), FailsWith("0 to 10, got 11 at position 1"));
  EXPECT_THAT(start({{-1}}), FailsWith("got -1"));
  EXPECT_THAT(start({{1}}, {.max_new_tokens = -1}), FailsWith("got -1"));
  EXPECT_THAT(start({{1}}, {.stop_tokens = Ids{11}}), FailsWith("stop_tokens"));
  EXPECT_THAT(*generator->Next(), ElementsAre(3));
}

TEST(GeneratorTest, CanBeCancelledAtAnyPoint) {
  const auto generator = MakeGenerator();
  for (int checks = 0; checks < 40; ++checks) {
    int left = checks;
    const auto result = GenerateAll(*generator, {{checks % 3, 2}}, {},
                                    {.cancelled = [&] { return left-- <= 0; }});
    EXPECT_EQ(result.status().code(), absl::StatusCode::kCancelled);
    EXPECT_TRUE(generator->done());
    EXPECT_THAT(Generate(*generator, {1, 2, 3}), ElementsAre(6, 1, 2, 4));
  }
  EXPECT_THAT(GenerateAll(*generator, {{1}}, {}, {.timeout_seconds = 0}),
              FailsWith("the generation passed its timeout of 0 s"));
}

TEST(GeneratorTest, NewEncoderInputsStartAfresh) {
  const auto decoder = CompileText(kCountingCrossDecoder);
  const auto generator =
      *Generator::Create(decoder, CompileText(kCountingEncoder), {});
  const auto generate = [&](const std::vector<Ids>& prompts, ir::Data inputs) {
    return GenerateAll(*generator, prompts, {.max_new_tokens = 2}, {}, inputs);
  };
  EXPECT_THAT(generate({{1}}, {}), FailsWith("the encoder: expected inputs"));
  const ir::Data two = {ir::TensorOf("f32[2,2] {1, 1, 2, 2}")};
  EXPECT_THAT(*generate({{1}, {1}}, two), ElementsAre(Ids{3, 6}, Ids{5, 10}));
  EXPECT_THAT(generate({{1}}, two), FailsWith("each of 1 prompts, got 2"));
  EXPECT_THAT(*generate({{1}, {2}}, {ir::TensorOf("f32[1,1] {3}")}),
              ElementsAre(Ids{4, 8}, Ids{5, 10}));
  EXPECT_THAT(*generate({{1, 1}}, {}), ElementsAre(Ids{5, 10}));
  EXPECT_THAT(Generator::Create(decoder, nullptr, {}),
              FailsWith("expected an encoder"));
}

TEST(GeneratorTest, RefusesOtherModels) {
  const auto create = [](const std::string& text) {
    return Generator::Create(CompileText(text), nullptr, {});
  };
  EXPECT_THAT(create(kRunningSum),
              FailsWith("the input \"input_ids\", got \"x\", \"before\""));
  EXPECT_THAT(create("input_ids: i64[1,n]; y = Neg(input_ids)"),
              FailsWith("the output \"logits\", got \"y\""));
  EXPECT_THAT(create("input_ids: i64[1,n]; logits = Cast(input_ids, to=f32)"),
              FailsWith("state"));
  EXPECT_THAT(
      create(StrCat("metadata \"stop_tokens\" = \"a\"\n", kCountingDecoder)),
      FailsWith("ids joined by commas"));
}

}  // namespace
}  // namespace ge::engine
