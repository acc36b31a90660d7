#ifndef GEARSHIFT_API_CORE_VERIFY_REPORT_H_
#define GEARSHIFT_API_CORE_VERIFY_REPORT_H_

#include <optional>

#include "api/core/json.h"
#include "engine/inspect/quantization_loss.h"
#include "engine/inspect/verify.h"

namespace ge::api {

struct Verdict {
  engine::Verification verification;
  // Only if the options quantise some weights.
  std::optional<engine::QuantizationLoss> loss;
};

// Compares the compiled graph with the reference. `inputs` has a value for
// every input that needs one.
absl::StatusOr<Verdict> Verify(const ir::Graph& graph,
                               const engine::CompileOptions& options,
                               ir::Arguments inputs, double tolerance);
Json ToJson(const Verdict& verdict);

}  // namespace ge::api

#endif  // GEARSHIFT_API_CORE_VERIFY_REPORT_H_
