#ifndef GEARSHIFT_ADAPTERS_TEXT_FILE_H_
#define GEARSHIFT_ADAPTERS_TEXT_FILE_H_

#include <span>
#include <string>
#include <string_view>

#include "base/status.h"
#include "graph/graph.h"

// .getxt files, whose weights may lie in a safetensors file beside them.
namespace ge {

// `path` is empty for a text in memory, which reaches no other file.
absl::StatusOr<ir::Graph> ParseTextFile(std::string_view text,
                                        const std::string& path);

struct Weight {
  std::string name;  // Not empty, and unique in its list.
  ir::ConstantPtr constant;
};

// Writes the large ones of `side_weights` to "PATH.safetensors". With `types`,
// the text states the types that could be inferred too. A failure leaves both
// files as they were.
absl::Status SaveTextFile(const ir::Graph& graph, const std::string& path,
                          std::span<const Weight> side_weights, bool types);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_TEXT_FILE_H_
