#ifndef GEARSHIFT_UNITTEST_FUZZ_TARGETS_H_
#define GEARSHIFT_UNITTEST_FUZZ_TARGETS_H_

#include <span>
#include <string_view>

#include "base/status.h"

namespace ge::fuzz {

// Takes any bytes through one reader and, if they are a model, on through
// verifying, compiling and a bounded run. Gives the first failure; a crash, a
// hang or a sanitizer's report is a finding.
struct Target {
  std::string_view name;
  absl::Status (*run)(std::string_view bytes);
};

std::span<const Target> Targets();

// Parts a Paddle program from its parameters in one input.
inline constexpr std::string_view kParametersFollow = "<parameters>";

}  // namespace ge::fuzz

#endif  // GEARSHIFT_UNITTEST_FUZZ_TARGETS_H_
