#include "base/nearest.h"

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <set>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "absl/strings/ascii.h"
#include "base/strings.h"

namespace ge {
namespace {

constexpr size_t kMaxNearestNames = 5;
// Long names are compared by their ends, which is where they differ.
constexpr size_t kMaxComparedLength = 64;

std::string ComparedPart(std::string_view name) {
  name.remove_prefix(name.size() - std::min(name.size(), kMaxComparedLength));
  return absl::AsciiStrToLower(ToAbsl(name));
}

// The fewest insertions, deletions, changes and swaps of neighbours.
size_t EditDistance(std::string_view a, std::string_view b) {
  std::vector<size_t> older(b.size() + 1);
  std::vector<size_t> old(b.size() + 1);
  std::vector<size_t> row(b.size() + 1);
  std::iota(row.begin(), row.end(), 0);
  for (size_t i = 1; i <= a.size(); ++i) {
    older.swap(old);
    old.swap(row);
    row[0] = i;
    for (size_t j = 1; j <= b.size(); ++j) {
      const size_t change = old[j - 1] + (a[i - 1] == b[j - 1] ? 0 : 1);
      row[j] = std::min({old[j] + 1, row[j - 1] + 1, change});
      if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1]) {
        row[j] = std::min(row[j], older[j - 2] + 1);
      }
    }
  }
  return row.back();
}

}  // namespace

std::string NearestNames(std::string_view wanted,
                         std::span<const std::string_view> names) {
  const std::string key = ComparedPart(wanted);
  // A name that holds the wanted one is as near as one with a single typo.
  std::set<std::tuple<size_t, size_t, std::string_view>> ranked;
  for (const std::string_view name : names) {
    if (name.empty()) continue;
    const std::string other = ComparedPart(name);
    const size_t distance = EditDistance(key, other);
    const bool holds_it = other.find(key) != std::string::npos;
    ranked.emplace(holds_it ? std::min<size_t>(distance, 1) : distance,
                   distance, name);
    if (ranked.size() > kMaxNearestNames) ranked.erase(--ranked.end());
  }
  if (ranked.empty()) return "there are none";
  return "the nearest are " + StrJoin(ranked, ", ", [](const auto& entry) {
           return Quoted(std::get<std::string_view>(entry));
         });
}

}  // namespace ge
