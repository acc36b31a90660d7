#ifndef GEARSHIFT_IR_OPS_REGEX_H_
#define GEARSHIFT_IR_OPS_REGEX_H_

#include <cstdint>
#include <memory>
#include <optional>
#include <string>
#include <string_view>

#include "base/status.h"

namespace re2 {
class RE2;
}  // namespace re2

namespace ge::ir {

// A regular expression of RE2, which searches in time that is linear in the
// text. Copies are cheap, and any number of threads may share one.
class Regex {
 public:
  static constexpr size_t kMaxPatternBytes = 1 << 16;
  // For the compiled form and the states of its searches.
  static constexpr int64_t kMaxMemoryBytes = 8 << 20;

  // The process remembers the last few, so a run need not compile again.
  static absl::StatusOr<Regex> Compile(const std::string& pattern);

  bool MatchesAll(std::string_view text) const;
  // The longest of the first matches from byte `start` on, as a part of `text`.
  std::optional<std::string_view> Find(std::string_view text,
                                       size_t start) const;

 private:
  std::shared_ptr<const re2::RE2> compiled_;
};

}  // namespace ge::ir

#endif  // GEARSHIFT_IR_OPS_REGEX_H_
