#ifndef GEARSHIFT_ENGINE_KERNEL_CHOOSE_TOKEN_H_
#define GEARSHIFT_ENGINE_KERNEL_CHOOSE_TOKEN_H_

#include <array>
#include <cstdint>
#include <numbers>

#include "graph/op.h"

// Choosing a language model's next token on an accelerator, so that its logits
// need not come to the host. engine/generate/sampler.h defines the choice.
namespace ge::engine {

// How one sequence's token is chosen. It is a row of 5 int64.
struct TokenRule {
  uint64_t draw = 0;           // Random bits.
  double steps_per_logit = 0;  // 0 takes the likeliest token.
  int64_t top_k = 0;
  double top_p = 1;
  double penalty = 1;
};
inline constexpr int64_t kTokenRuleWords = sizeof(TokenRule) / sizeof(int64_t);

// The bits of a token's mark.
inline constexpr uint8_t kPenalised = 1;
inline constexpr uint8_t kSuppressed = 2;

// Gives an int64 for each sequence: the token that its last logits lead to, or
// -1 if they have NaN or leave no choice. `logits` is [batch, ..., vocabulary],
// `rules` has a TokenRule for each sequence, and the uint8 `marks` is [batch,
// vocabulary] or empty. It is in no registry, so no file can hold it.
struct ChooseToken {
  static constexpr ir::OpTraits kTraits = {.name = "ChooseToken",
                                           .operands = "logits, rules, marks",
                                           .folding = ir::Folding::kNever};

  static absl::StatusOr<ir::ValueType> Infer(const ir::Operands& in);
  static absl::Status Reference(ir::Arguments in, ir::Results out);
};

ir::OpPtr ChooseTokenOp();

// A token's distance below the best is counted in steps, of which this many
// halve its weight.
inline constexpr uint32_t kStepsPerHalving = 1 << 16;

// Entry i is 2^31, less `i * steps` steps.
constexpr std::array<uint32_t, 256> MakeDecayTable(uint32_t steps) {
  std::array<uint32_t, 256> table = {};
  for (uint32_t i = 0; i < table.size(); ++i) {
    const double x = -std::numbers::ln2 * (i * steps) / kStepsPerHalving;
    double term = 0x1p31;
    double sum = term;
    for (int n = 1; n < 16; ++n) {
      term *= x / n;
      sum += term;
    }
    table[i] = static_cast<uint32_t>(sum);
  }
  return table;
}

inline constexpr auto kCoarseDecay = MakeDecayTable(256);
inline constexpr auto kFineDecay = MakeDecayTable(1);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_KERNEL_CHOOSE_TOKEN_H_
