#include "engine/generate/generator.h"

#include <algorithm>
#include <cmath>
#include <random>
#include <string>
#include <utility>

#include "absl/cleanup/cleanup.h"
#include "absl/strings/numbers.h"
#include "absl/strings/str_split.h"

namespace ge::engine {
namespace {

absl::StatusOr<std::vector<int64_t>> StopTokensOf(const Model& model) {
  std::vector<int64_t> ids;
  const auto entry = model.metadata().find("stop_tokens");
  if (entry == model.metadata().end()) return ids;
  for (const auto text :
       absl::StrSplit(entry->second, ',', absl::SkipWhitespace())) {
    if (absl::SimpleAtoi(text, &ids.emplace_back())) continue;
    return InvalidArgument(
        "expected ids joined by commas in the metadata's \"stop_tokens\", got ",
        Quoted(entry->second));
  }
  return ids;
}

absl::Status CheckGenerationLimits(const RunOptions& limits) {
  if (std::isnan(limits.timeout_seconds)) {
    return InvalidArgument("expected a timeout in seconds, got NaN");
  }
  if (limits.memory_limit < 0) {
    return InvalidArgument(
        "expected a memory limit in bytes, or 0 for none, got ",
        limits.memory_limit);
  }
  if (!limits.outputs_on_device) return absl::OkStatus();
  return Unimplemented("a generator's outputs cannot stay on a device");
}

// A prompt gets the same stream in any batch, and its repeats get others.
uint64_t SeedOfPrompt(std::span<const Tokens> prompts, size_t index,
                      const GenerateOptions& options) {
  if (options.sampling.temperature == 0) return 0;
  if (!options.seed) {
    std::random_device device;
    return (uint64_t{device()} << 32) | device();
  }
  return *options.seed +
         std::ranges::count_if(prompts.first(index), [&](Tokens earlier) {
           return std::ranges::equal(earlier, prompts[index]);
         });
}

}  // namespace

absl::StatusOr<std::unique_ptr<Generator>> Generator::Create(
    std::shared_ptr<const Model> model, std::shared_ptr<const Model> encoder,
    const StateOptions& options) {
  GE_ASSIGN_OR_RETURN(std::vector<int64_t> stop_tokens, StopTokensOf(*model));
  GE_ASSIGN_OR_RETURN(
      SequenceDecoder decoder,
      SequenceDecoder::Create(std::move(model), options, encoder != nullptr));
  std::unique_ptr<Generator> made(new Generator(std::move(decoder)));
  made->model_stop_tokens_ = std::move(stop_tokens);
  if (encoder) made->encoder_ = std::make_unique<Encoder>(std::move(encoder));
  return made;
}

absl::Status Generator::CheckIds(Tokens ids) const {
  for (size_t i = 0; i < ids.size(); ++i) {
    if (ids[i] >= 0 && ids[i] < decoder_.id_limit()) continue;
    return InvalidArgument("expected token ids from 0 to ",
                           decoder_.id_limit() - 1, ", got ", ids[i],
                           " at position ", i);
  }
  return absl::OkStatus();
}

absl::Status Generator::CheckPrompt(Tokens prompt) const {
  if (prompt.empty()) {
    return InvalidArgument("expected at least one token, got an empty prompt");
  }
  if (std::ssize(prompt) > capacity()) {
    return InvalidArgument("expected at most ", capacity(),
                           " tokens, which is the capacity of the cache, got ",
                           prompt.size());
  }
  return CheckIds(prompt);
}

absl::Status Generator::CheckOptions(const GenerateOptions& options) const {
  if (options.max_new_tokens < 0) {
    return InvalidArgument("expected a max_new_tokens of 0 or more, got ",
                           options.max_new_tokens);
  }
  GE_RETURN_IF_ERROR(CheckSamplingOptions(options.sampling));
  GE_RETURN_IF_ERROR(WithContext(CheckIds(options.sampling.suppress_tokens),
                                 "suppress_tokens"));
  if (!options.stop_tokens) return absl::OkStatus();
  return WithContext(CheckIds(*options.stop_tokens), "stop_tokens");
}

absl::Status Generator::CheckLimits() const {
  if (limits_.cancelled && limits_.cancelled()) {
    return absl::CancelledError("the generation was cancelled");
  }
  const std::chrono::duration<double> elapsed = Clock::now() - start_;
  if (elapsed.count() < limits_.timeout_seconds) return absl::OkStatus();
  return absl::DeadlineExceededError(StrCat(
      "the generation passed its timeout of ", limits_.timeout_seconds, " s"));
}

absl::Status Generator::Prepare(size_t count, ir::Arguments encoder_inputs,
                                const RunOptions& limits) {
  const Clock::time_point now = Clock::now();
  GE_RETURN_IF_ERROR(CheckGenerationLimits(limits));
  std::vector<EncodingPtr> encodings;
  if (encoder_) {
    auto encoded = encoder_->Encode(encoder_inputs, count, limits);
    if (!encoded.ok()) return WithContext(encoded.status(), "the encoder");
    encodings = *std::move(encoded);
  } else if (!encoder_inputs.empty()) {
    return InvalidArgument("got encoder inputs, but there is no encoder");
  }

  ++generation_;
  active_.clear();
  start_ = now;
  limits_ = limits;
  run_options_ = {.stream = limits.stream,
                  .cancelled =
                      [this] {
                        interruption_ = CheckLimits();
                        return !interruption_.ok();
                      },
                  .memory_limit = limits.memory_limit};
  interruption_ = absl::OkStatus();
  GE_RETURN_IF_ERROR(decoder_.SetSequenceCount(count));
  for (size_t i = 0; i < encodings.size(); ++i) {
    GE_RETURN_IF_ERROR(decoder_.SetEncoding(i, encodings[i]));
  }
  return absl::OkStatus();
}

absl::Status Generator::Start(std::span<const Tokens> prompts,
                              ir::Arguments encoder_inputs,
                              const GenerateOptions& options,
                              const RunOptions& limits) {
  if (prompts.empty()) {
    return InvalidArgument("expected at least one prompt, got none");
  }
  GE_RETURN_IF_ERROR(CheckOptions(options));
  std::vector<Sequence> sequences;
  for (size_t i = 0; i < prompts.size(); ++i) {
    GE_RETURN_IF_ERROR(
        WithContext(CheckPrompt(prompts[i]),
                    prompts.size() == 1 ? "the prompt" : StrCat("prompt ", i)));
    sequences.push_back({i,
                         {prompts[i].begin(), prompts[i].end()},
                         RandomStream(SeedOfPrompt(prompts, i, options))});
  }
  GE_RETURN_IF_ERROR(Prepare(prompts.size(), encoder_inputs, limits));
  options_ = options;
  if (!options_.stop_tokens) options_.stop_tokens = model_stop_tokens_;
  steps_ = 0;
  pending_.assign(prompts.size(), kNoToken);
  latest_.assign(prompts.size(), kNoToken);
  if (options.max_new_tokens > 0) active_ = std::move(sequences);
  return absl::OkStatus();
}

absl::Status Generator::ChooseTokens() {
  const auto random = [&](size_t i) -> RandomStream& {
    return active_[i].random;
  };
  const Choosing choosing = {options_.sampling, random};
  if (steps_ > 0)
    GE_RETURN_IF_ERROR(decoder_.Step(pending_, choosing, run_options_));
  for (size_t i = 0; i < active_.size(); ++i) {
    if (steps_ == 0) {
      GE_ASSIGN_OR_RETURN(
          pending_[i],
          decoder_.Prefill(i, active_[i].prompt, choosing, run_options_));
    }
    latest_[active_[i].prompt_index] = pending_[i];
  }
  return absl::OkStatus();
}

absl::Status Generator::DropEndedSequences() {
  if (steps_ == options_.max_new_tokens) active_.clear();
  // From the back, so that only a sequence that goes on fills a gap.
  for (size_t i = active_.size(); i-- > 0;) {
    const int64_t token = latest_[active_[i].prompt_index];
    if (std::ranges::count(*options_.stop_tokens, token) == 0 &&
        std::ssize(decoder_.tokens(i)) < capacity()) {
      continue;
    }
    if (const size_t last = active_.size() - 1; i != last) {
      GE_RETURN_IF_ERROR(decoder_.Move(last, i));
      active_[i] = std::move(active_[last]);
    }
    active_.pop_back();
  }
  pending_.clear();
  for (const Sequence& sequence : active_) {
    pending_.push_back(latest_[sequence.prompt_index]);
  }
  return absl::OkStatus();
}

absl::StatusOr<Tokens> Generator::Next() {
  std::ranges::fill(latest_, kNoToken);
  if (done()) return latest_;
  absl::Cleanup end = [this] { active_.clear(); };
  GE_RETURN_IF_ERROR(Explained(ChooseTokens()));
  ++steps_;
  GE_RETURN_IF_ERROR(DropEndedSequences());
  std::move(end).Cancel();
  return latest_;
}

absl::StatusOr<std::span<const float>> Generator::Logits(
    Tokens ids, ir::Arguments encoder_inputs, const RunOptions& limits) {
  GE_RETURN_IF_ERROR(CheckPrompt(ids));
  GE_RETURN_IF_ERROR(Prepare(1, encoder_inputs, limits));
  const auto logits = decoder_.Logits(0, ids, run_options_);
  GE_RETURN_IF_ERROR(Explained(logits.status()));
  return *logits;
}

void Generator::Reset() {
  ++generation_;
  active_.clear();
  decoder_.Reset();
  if (encoder_) encoder_->Reset();
}

}  // namespace ge::engine
