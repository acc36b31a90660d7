#ifndef GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_
#define GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_

#include <algorithm>
#include <cstdint>
#include <ranges>
#include <span>
#include <string>
#include <variant>
#include <vector>

#include "adapters/node_context.h"
#include "base/limits.h"
#include "base/status.h"

namespace ge {

// Functions and subgraphs are lowered again at each use, so a small file can
// stand for any number of nodes. This bounds the work of lowering one file.
class ExpansionBudget {
 public:
  // `stored_nodes` is at least the number that the file holds.
  explicit ExpansionBudget(int64_t stored_nodes)
      : bytes_left_(kBytesPerNode *
                    std::min(kMaxNodes, kMaxAddedNodes + stored_nodes)) {}

  // For lowering `nodes`, whose names and attributes take `bytes`.
  absl::Status Spend(int64_t nodes, uint64_t bytes = 0) {
    bytes_left_ -= nodes * kBytesPerNode + static_cast<int64_t>(bytes);
    if (bytes_left_ >= 0) return absl::OkStatus();
    return ResourceExhausted("the model expands to too many nodes");
  }

 private:
  static constexpr int64_t kMaxAddedNodes = 500'000;
  static constexpr int64_t kBytesPerNode = 1024;

  int64_t bytes_left_;
};

// What a copy of an attribute takes. Tensors and graphs are shared.
inline size_t BytesOf(const ForeignValue& attribute) {
  size_t bytes = 0;
  const auto add = [&]<typename T>(const T& value) {
    if constexpr (std::ranges::range<T>) bytes += std::span(value).size_bytes();
    if constexpr (std::same_as<T, std::vector<std::string>>) {
      for (const std::string& text : value) bytes += text.size();
    }
  };
  std::visit(add, attribute);
  return bytes;
}

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_EXPANSION_BUDGET_H_
