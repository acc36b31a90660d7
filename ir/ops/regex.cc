#include "ir/ops/regex.h"

#include <re2/re2.h>

#include <map>
#include <mutex>

#include "base/fork.h"

namespace ge::ir {

absl::StatusOr<Regex> Regex::Compile(const std::string& pattern) {
  constexpr size_t kMaxRemembered = 32;
  static ProcessMutex mutex;
  static auto* const kKnown = new std::map<std::string, Regex>;
  if (pattern.size() > kMaxPatternBytes) {
    return ResourceExhausted("a regular expression may have ", kMaxPatternBytes,
                             " bytes, got ", pattern.size());
  }
  {
    const std::scoped_lock lock(mutex);
    const auto found = kKnown->find(pattern);
    if (found != kKnown->end()) return found->second;
  }
  re2::RE2::Options options;
  options.set_longest_match(true);
  options.set_log_errors(false);
  options.set_max_mem(kMaxMemoryBytes);
  Regex regex;
  regex.compiled_ = std::make_shared<const re2::RE2>(pattern, options);
  if (!regex.compiled_->ok()) {
    return InvalidArgument(Quoted(pattern),
                           " is not a regular expression of RE2: ",
                           Quoted(regex.compiled_->error()));
  }
  const std::scoped_lock lock(mutex);
  if (kKnown->size() == kMaxRemembered) kKnown->clear();
  kKnown->emplace(pattern, regex);
  return regex;
}

bool Regex::MatchesAll(std::string_view text) const {
  return re2::RE2::FullMatch({text.data(), text.size()}, *compiled_);
}

std::optional<std::string_view> Regex::Find(std::string_view text,
                                            size_t start) const {
  re2::StringPiece match;
  if (!compiled_->Match({text.data(), text.size()}, start, text.size(),
                        re2::RE2::UNANCHORED, &match, 1)) {
    return std::nullopt;
  }
  return std::string_view(match.data(), match.size());
}

}  // namespace ge::ir
