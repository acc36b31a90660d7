#include "engine/generate/generator.h"

#include <memory>
#include <optional>
#include <span>
#include <utility>
#include <vector>

#include "api/core/session_state.h"
#include "api/cpp/border.h"
#include "api/cpp/model.h"
#include "gearshift/gearshift.h"

namespace ge {
namespace {

static_assert(kNoToken == engine::kNoToken);

absl::Status GeneratorMovedFrom() {
  return absl::FailedPreconditionError("the generator was moved from");
}

}  // namespace

using api::AtBorder;

struct Generator::Impl {
  absl::StatusOr<ir::Data> EncoderInputs(const NamedTensors& named) const {
    if (named.empty()) return ir::Data();
    // The generator refuses any inputs that have no encoder.
    if (!encoder) return ir::Data(named.size());
    absl::StatusOr<ir::Data> ordered = encoder->impl_->Order(named);
    GE_RETURN_IF_ERROR(WithContext(ordered.status(), "the encoder"));
    return ordered;
  }

  absl::Status Start(std::span<const engine::Tokens> prompts,
                     const GenerateOptions& options,
                     const RunOptions& limits) const {
    GE_ASSIGN_OR_RETURN(const ir::Data inputs,
                        EncoderInputs(options.encoder_inputs));
    return generator->Start(
        prompts, inputs,
        {.max_new_tokens = options.max_new_tokens,
         .sampling = {.temperature = options.temperature,
                      .top_k = options.top_k,
                      .top_p = options.top_p,
                      .repetition_penalty = options.repetition_penalty,
                      .suppress_tokens = options.suppress_tokens},
         .seed = options.seed,
         .stop_tokens = options.stop_tokens},
        api::ToEngine(limits));
  }

  std::unique_ptr<engine::Generator> generator;
  std::optional<Model> encoder;
};

Result<Generator> Generator::Create(const Model& model,
                                    const GeneratorOptions& options) {
  return AtBorder([&]() -> absl::StatusOr<Generator> {
    const engine::StateOptions settings = {.capacity = options.capacity,
                                           .cache_type = options.cache_dtype};
    const api::Compiled& decoder = model.impl_->compiled;
    GE_RETURN_IF_ERROR(api::CheckStateOptions(decoder, settings));
    std::shared_ptr<const engine::Model> encoder;
    if (options.encoder) {
      const api::Compiled& compiled = options.encoder->impl_->compiled;
      GE_RETURN_IF_ERROR(compiled.RequireWhole("use as an encoder"));
      encoder = compiled.model();
    }
    GE_ASSIGN_OR_RETURN(
        auto generator,
        engine::Generator::Create(decoder.model(), encoder, settings));
    return Generator(
        std::make_unique<Impl>(Impl{std::move(generator), options.encoder}));
  });
}

Generator::Generator(std::unique_ptr<Impl> impl) : impl_(std::move(impl)) {}
Generator::Generator(Generator&& other) noexcept = default;
Generator& Generator::operator=(Generator&& other) noexcept = default;
Generator::~Generator() = default;

int64_t Generator::capacity() const {
  return impl_ ? impl_->generator->capacity() : 0;
}

bool Generator::done() const { return !impl_ || impl_->generator->done(); }

Status Generator::Start(const std::vector<int64_t>& prompt,
                        const GenerateOptions& options,
                        const RunOptions& limits) {
  return AtBorder([&] {
    if (!impl_) return GeneratorMovedFrom();
    const engine::Tokens prompts[] = {prompt};
    return impl_->Start(prompts, options, limits);
  });
}

Status Generator::StartBatch(const std::vector<std::vector<int64_t>>& prompts,
                             const GenerateOptions& options,
                             const RunOptions& limits) {
  return AtBorder([&] {
    if (!impl_) return GeneratorMovedFrom();
    return impl_->Start(
        std::vector<engine::Tokens>(prompts.begin(), prompts.end()), options,
        limits);
  });
}

Result<int64_t> Generator::Next() {
  return AtBorder([&]() -> absl::StatusOr<int64_t> {
    if (!impl_) return GeneratorMovedFrom();
    if (const size_t count = impl_->generator->prompt_count(); count > 1) {
      return InvalidArgument("expected a generation of one prompt, got one of ",
                             count, "; call NextBatch");
    }
    GE_ASSIGN_OR_RETURN(const engine::Tokens tokens, impl_->generator->Next());
    return tokens.empty() ? kNoToken : tokens.front();
  });
}

Status Generator::NextBatch(std::vector<int64_t>& tokens) {
  return AtBorder([&] {
    if (!impl_) return GeneratorMovedFrom();
    tokens.assign(impl_->generator->prompt_count(), kNoToken);
    GE_ASSIGN_OR_RETURN(const engine::Tokens next, impl_->generator->Next());
    tokens.assign(next.begin(), next.end());
    return absl::OkStatus();
  });
}

Result<std::vector<float>> Generator::Logits(const std::vector<int64_t>& ids,
                                             const NamedTensors& encoder_inputs,
                                             const RunOptions& limits) {
  return AtBorder([&]() -> absl::StatusOr<std::vector<float>> {
    if (!impl_) return GeneratorMovedFrom();
    GE_ASSIGN_OR_RETURN(const ir::Data inputs,
                        impl_->EncoderInputs(encoder_inputs));
    GE_ASSIGN_OR_RETURN(
        const std::span<const float> logits,
        impl_->generator->Logits(ids, inputs, api::ToEngine(limits)));
    return std::vector(logits.begin(), logits.end());
  });
}

Status Generator::Reset() {
  return AtBorder([&] {
    if (!impl_) return GeneratorMovedFrom();
    impl_->generator->Reset();
    return absl::OkStatus();
  });
}

}  // namespace ge
