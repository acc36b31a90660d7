#include "engine/generate/sampler.h"

#include <algorithm>
#include <cmath>
#include <cstring>
#include <functional>
#include <limits>
#include <numbers>

namespace ge::engine {
namespace {

constexpr float kNeverChosen = -std::numeric_limits<float>::infinity();

// The largest of `scores`, or NaN if there is one among them.
float LargestScore(std::span<const float> scores) {
  // Every processor has vectors of this size. Four of them hide the latency.
  using Floats [[gnu::vector_size(16)]] = float;
  using Flags [[gnu::vector_size(16)]] = int32_t;
  constexpr size_t kStep = 16;
  const Floats lowest = Floats{} + kNeverChosen;
  Floats largest[4] = {lowest, lowest, lowest, lowest};
  Flags are_numbers = ~Flags{};
  size_t i = 0;
  for (; i + kStep <= scores.size(); i += kStep) {
#pragma GCC unroll 4
    for (size_t part = 0; part < 4; ++part) {
      Floats next;
      std::memcpy(&next, &scores[i + (4 * part)], sizeof(next));
      largest[part] = largest[part] > next ? largest[part] : next;
      are_numbers &= next >= lowest;
    }
  }
  float result = kNeverChosen;
  for (int lane = 0; lane < 4; ++lane) {
    if (are_numbers[lane] == 0) return NAN;
    result = std::max({result, largest[0][lane], largest[1][lane],
                       largest[2][lane], largest[3][lane]});
  }
  for (const float score : scores.subspan(i)) {
    if (std::isnan(score)) return NAN;
    result = std::max(result, score);
  }
  return result;
}

// The first position of the largest score.
absl::StatusOr<size_t> FindBestScore(std::span<const float> scores) {
  // Only the block that holds the largest is read twice.
  constexpr size_t kBlock = 1024;
  float best = kNeverChosen;
  size_t best_block = 0;
  for (size_t start = 0; start < scores.size(); start += kBlock) {
    const auto block =
        scores.subspan(start, std::min(kBlock, scores.size() - start));
    const float largest = LargestScore(block);
    if (std::isnan(largest)) {
      const auto nan =
          std::ranges::find_if(block, [](float x) { return std::isnan(x); });
      return InvalidArgument("expected numbers as logits, got NaN for token ",
                             start + (nan - block.begin()));
    }
    if (largest <= best) continue;
    best = largest;
    best_block = start;
  }
  if (best == kNeverChosen) {
    return InvalidArgument("expected a token to choose from, but all ",
                           scores.size(), " are suppressed or have logit -inf");
  }
  const auto rest = scores.subspan(best_block);
  return best_block + (std::ranges::find(rest, best) - rest.begin());
}

// 2^32 for the best token, and 0 for one that is 2^32 times less likely.
uint64_t WeightAtDistance(double steps) {
  if (!(steps < 32.0 * kStepsPerHalving)) return 0;
  const auto count = static_cast<uint32_t>(steps);
  const uint64_t product =
      uint64_t{kCoarseDecay[(count >> 8) & 255]} * kFineDecay[count & 255];
  return product >> (30 + (count / kStepsPerHalving));
}

double StepsPerLogit(const SamplingOptions& options) {
  if (options.temperature == 0) return 0;
  return std::numbers::log2e * kStepsPerHalving / options.temperature;
}

}  // namespace

TokenRule RuleFor(const SamplingOptions& options, RandomStream random) {
  return {random.Next(), StepsPerLogit(options), options.top_k, options.top_p,
          options.repetition_penalty};
}

bool MarksTokens(const SamplingOptions& options) {
  return static_cast<float>(options.repetition_penalty) != 1 ||
         !options.suppress_tokens.empty();
}

void MarkTokens(std::span<const int64_t> ids, uint8_t mark,
                std::span<uint8_t> marks) {
  for (const size_t id : ids) {
    if (id < marks.size()) marks[id] |= mark;
  }
}

absl::Status CheckSamplingOptions(const SamplingOptions& options) {
  if (!(options.temperature >= 0) || std::isinf(options.temperature)) {
    return InvalidArgument("expected a finite temperature of 0 or more, got ",
                           options.temperature);
  }
  if (options.top_k < 0) {
    return InvalidArgument("expected a top_k of 0 or more, got ",
                           options.top_k);
  }
  if (!(options.top_p > 0 && options.top_p <= 1)) {
    return InvalidArgument("expected a top_p above 0 and at most 1, got ",
                           options.top_p);
  }
  const auto penalty = static_cast<float>(options.repetition_penalty);
  if (!(penalty > 0) || std::isinf(penalty)) {
    return InvalidArgument("expected a finite repetition_penalty above 0, got ",
                           options.repetition_penalty);
  }
  return absl::OkStatus();
}

uint64_t RandomStream::Next() {
  uint64_t bits = state_ += 0x9E3779B97F4A7C15;
  bits = (bits ^ (bits >> 30)) * 0xBF58476D1CE4E5B9;
  bits = (bits ^ (bits >> 27)) * 0x94D049BB133111EB;
  return bits ^ (bits >> 31);
}

uint64_t RandomStream::Below(uint64_t limit) {
  // Unlike a remainder, this moves little when `limit` does, so the last bits
  // of the logits seldom change a token.
  return static_cast<uint64_t>((static_cast<__uint128_t>(Next()) * limit) >>
                               64);
}

std::span<const float> Sampler::Adjusted(std::span<const float> logits,
                                         std::span<const int64_t> history,
                                         const SamplingOptions& options) {
  const auto penalty = static_cast<float>(options.repetition_penalty);
  if (!MarksTokens(options)) return logits;
  adjusted_.assign(logits.begin(), logits.end());
  for (const size_t id : history) {
    if (id >= logits.size()) continue;
    adjusted_[id] =
        logits[id] < 0 ? logits[id] * penalty : logits[id] / penalty;
  }
  for (const size_t id : options.suppress_tokens) {
    if (id < logits.size()) adjusted_[id] = kNeverChosen;
  }
  return adjusted_;
}

float Sampler::KthLargest(std::span<const float> scores, size_t k) {
  heap_.assign(scores.data(), scores.data() + k);
  std::ranges::make_heap(heap_, std::greater());
  for (const float score : scores.subspan(k)) {
    if (score <= heap_.front()) continue;
    std::ranges::pop_heap(heap_, std::greater());
    heap_.back() = score;
    std::ranges::push_heap(heap_, std::greater());
  }
  return heap_.front();
}

uint64_t Sampler::KeepNucleus(double top_p, uint64_t total) {
  const auto likelier = [](const Candidate& a, const Candidate& b) {
    return a.score != b.score ? a.score > b.score : a.id < b.id;
  };
  const auto weigh = [](std::span<const Candidate> some) {
    uint64_t sum = 0;
    for (const Candidate& candidate : some) sum += candidate.weight;
    return sum;
  };
  uint64_t needed = std::clamp<uint64_t>(
      static_cast<uint64_t>(std::ceil(top_p * static_cast<double>(total))), 1,
      total);
  // All tokens that are lighter than this together weigh less than what is cut.
  const uint64_t least = (total - needed) / candidates_.size();
  std::erase_if(candidates_,
                [least](const Candidate& c) { return c.weight < least; });

  // Halves the range that holds the last token of the nucleus, without sorting.
  ranked_.reserve(candidates_.capacity());
  ranked_.assign(candidates_.begin(), candidates_.end());
  std::span<Candidate> range = ranked_;
  while (range.size() > 1) {
    const size_t half = range.size() / 2;
    std::ranges::nth_element(range, range.begin() + half, likelier);
    if (const uint64_t weight = weigh(range.first(half)); weight >= needed) {
      range = range.first(half);
    } else {
      needed -= weight;
      range = range.subspan(half);
    }
  }
  std::erase_if(candidates_,
                [&](const Candidate& c) { return likelier(range.front(), c); });
  return weigh(candidates_);
}

absl::StatusOr<int64_t> Sampler::Choose(std::span<const float> logits,
                                        std::span<const int64_t> history,
                                        const SamplingOptions& options,
                                        RandomStream& random) {
  const std::span<const float> scores = Adjusted(logits, history, options);
  GE_ASSIGN_OR_RETURN(const size_t best_id, FindBestScore(scores));
  if (options.temperature == 0) return best_id;

  const float best = scores[best_id];
  const float least = options.top_k > 0 && options.top_k < std::ssize(scores)
                          ? KthLargest(scores, options.top_k)
                          : kNeverChosen;
  const double steps_per_logit = StepsPerLogit(options);
  candidates_.clear();
  candidates_.reserve(scores.size());
  uint64_t total = 0;
  for (uint32_t id = 0; id < scores.size(); ++id) {
    const float score = scores[id];
    if (score < least) continue;
    // The best may be infinite.
    const uint64_t weight = WeightAtDistance(
        score == best ? 0 : (double{best} - score) * steps_per_logit);
    if (weight == 0) continue;
    candidates_.push_back({score, id, weight});
    total += weight;
  }
  if (options.top_p < 1) total = KeepNucleus(options.top_p, total);

  uint64_t draw = random.Below(total);
  const Candidate* chosen = candidates_.data();
  for (; draw >= chosen->weight; ++chosen) draw -= chosen->weight;
  return chosen->id;
}

}  // namespace ge::engine
