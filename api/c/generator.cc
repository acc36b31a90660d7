#include <algorithm>
#include <cstdint>
#include <utility>
#include <vector>

#include "api/c/border.h"
#include "api/c/model.h"

using ge::api::Call;
using ge::api::Create;
using ge::api::FromPublic;
using ge::api::ReadSized;
using ge::api::ToSpan;

struct GsGenerator {
  ge::Generator generator;
  ge::RunOptions limits;
  std::vector<int64_t> tokens;  // One for each prompt.
};

namespace {

static_assert(GS_NO_TOKEN == ge::kNoToken);

absl::StatusOr<std::vector<int64_t>> ReadTokens(const char* name,
                                                const GsTokens& tokens) {
  GE_ASSIGN_OR_RETURN(const auto ids, ToSpan(name, tokens.ids, tokens.count));
  return std::vector(ids.begin(), ids.end());
}

absl::StatusOr<ge::GeneratorOptions> ReadGeneratorOptions(
    const GsGeneratorOptions* given) {
  if (given == nullptr) return ge::GeneratorOptions();
  GE_ASSIGN_OR_RETURN(const GsGeneratorOptions fields,
                      ReadSized<GsGeneratorOptions>(
                          "GsGeneratorOptions", given,
                          GS_STRUCT_SIZE(GsGeneratorOptions, cache_dtype),
                          GS_GENERATOR_OPTIONS_INIT));
  ge::GeneratorOptions options = {
      .capacity = fields.capacity,
      .cache_dtype = ge::DataType{fields.cache_dtype}};
  if (fields.encoder != nullptr) options.encoder = fields.encoder->model;
  return options;
}

absl::StatusOr<ge::GenerateOptions> ReadGenerateOptions(
    const GsGenerateOptions* given) {
  if (given == nullptr) return ge::GenerateOptions();
  GE_ASSIGN_OR_RETURN(
      const GsGenerateOptions fields,
      ReadSized<GsGenerateOptions>(
          "GsGenerateOptions", given,
          GS_STRUCT_SIZE(GsGenerateOptions, encoder_input_count),
          GS_GENERATE_OPTIONS_INIT));
  ge::GenerateOptions options = {
      .max_new_tokens = fields.max_new_tokens,
      .temperature = fields.temperature,
      .top_k = fields.top_k,
      .top_p = fields.top_p,
      .repetition_penalty = fields.repetition_penalty};
  if (fields.seed != nullptr) options.seed = *fields.seed;
  if (fields.stop_tokens != nullptr) {
    GE_ASSIGN_OR_RETURN(options.stop_tokens,
                        ReadTokens("stop_tokens", *fields.stop_tokens));
  }
  if (fields.suppress_tokens != nullptr) {
    GE_ASSIGN_OR_RETURN(options.suppress_tokens,
                        ReadTokens("suppress_tokens", *fields.suppress_tokens));
  }
  GE_ASSIGN_OR_RETURN(
      options.encoder_inputs,
      ge::api::ReadInputs(fields.encoder_inputs, fields.encoder_input_count));
  return options;
}

}  // namespace

GsStatus* GsGeneratorCreate(const GsModel* model,
                            const GsGeneratorOptions* options,
                            GsGenerator** generator) {
  return Create(generator, [&]() -> absl::StatusOr<GsGenerator> {
    GS_REQUIRE(model);
    GE_ASSIGN_OR_RETURN(const auto read, ReadGeneratorOptions(options));
    GE_ASSIGN_OR_RETURN(ge::Generator made,
                        FromPublic(ge::Generator::Create(model->model, read)));
    return GsGenerator{std::move(made)};
  });
}

void GsGeneratorDestroy(GsGenerator* generator) { delete generator; }

GsStatus* GsGeneratorGetCapacity(const GsGenerator* generator,
                                 int64_t* capacity) {
  return Call([&] {
    GS_REQUIRE(generator, capacity);
    *capacity = generator->generator.capacity();
    return absl::OkStatus();
  });
}

GsStatus* GsGeneratorSetRunOptions(GsGenerator* generator,
                                   const GsRunOptions* options) {
  return Call([&] {
    GS_REQUIRE(generator, options);
    GE_ASSIGN_OR_RETURN(generator->limits, ge::api::ReadRunOptions(options));
    return absl::OkStatus();
  });
}

GsStatus* GsGeneratorStart(GsGenerator* generator, const GsTokens* prompts,
                           size_t prompt_count,
                           const GsGenerateOptions* options) {
  return Call([&] {
    GS_REQUIRE(generator);
    GE_ASSIGN_OR_RETURN(const auto list,
                        ToSpan("prompts", prompts, prompt_count));
    std::vector<std::vector<int64_t>> ids;
    for (const GsTokens& prompt : list) {
      GE_ASSIGN_OR_RETURN(ids.emplace_back(), ReadTokens("a prompt", prompt));
    }
    GE_ASSIGN_OR_RETURN(const auto read, ReadGenerateOptions(options));
    generator->tokens.reserve(prompt_count);
    GE_RETURN_IF_ERROR(FromPublic(
        generator->generator.StartBatch(ids, read, generator->limits)));
    generator->tokens.resize(prompt_count);
    return absl::OkStatus();
  });
}

GsStatus* GsGeneratorNext(GsGenerator* generator, int64_t* tokens,
                          size_t token_count) {
  return Call([&] {
    GE_ASSIGN_OR_RETURN(const auto slots,
                        ToSpan("tokens", tokens, token_count));
    std::ranges::fill(slots, GS_NO_TOKEN);
    GS_REQUIRE(generator);
    if (token_count != generator->tokens.size()) {
      return ge::InvalidArgument(
          "GsGeneratorStart was given ", generator->tokens.size(),
          " prompts, got room for ", token_count, " tokens");
    }
    GE_RETURN_IF_ERROR(
        FromPublic(generator->generator.NextBatch(generator->tokens)));
    std::copy_n(generator->tokens.begin(),
                std::min(token_count, generator->tokens.size()), tokens);
    return absl::OkStatus();
  });
}

int32_t GsGeneratorIsDone(const GsGenerator* generator) {
  return generator == nullptr || generator->generator.done();
}

GsStatus* GsGeneratorGetLogits(GsGenerator* generator, const GsTokens* ids,
                               const GsInput* encoder_inputs,
                               size_t encoder_input_count, GsTensor** logits) {
  return Create(logits, [&]() -> absl::StatusOr<ge::Tensor> {
    GS_REQUIRE(generator, ids);
    GE_ASSIGN_OR_RETURN(const auto tokens, ReadTokens("ids", *ids));
    GE_ASSIGN_OR_RETURN(
        const auto inputs,
        ge::api::ReadInputs(encoder_inputs, encoder_input_count));
    GE_ASSIGN_OR_RETURN(const std::vector<float> values,
                        FromPublic(generator->generator.Logits(
                            tokens, inputs, generator->limits)));
    return ge::Tensor(ge::TensorDesc(ge::Shape({std::ssize(values)}),
                                     ge::FORMAT_ND, ge::DT_FLOAT),
                      reinterpret_cast<const uint8_t*>(values.data()),
                      values.size() * sizeof(float));
  });
}

GsStatus* GsGeneratorReset(GsGenerator* generator) {
  return Call([&] {
    GS_REQUIRE(generator);
    return FromPublic(generator->generator.Reset());
  });
}
