#include <string>
#include <variant>

#include "absl/strings/match.h"
#include "base/output_file.h"
#include "ir/ge_file.h"
#include "ir/text.h"
#include "ir/verifier.h"

namespace ge::ir {
namespace {

absl::Status CheckWeight(const ConstantPtr& weight, std::string_view name) {
  if (!weight || !weight->has_data()) return absl::OkStatus();
  return WithContext(weight->tensor().status(), "weight " + Quoted(name));
}

}  // namespace

absl::Status CheckWeights(const Graph& graph) {
  for (const auto& [value, fallback] : graph.inputs()) {
    GE_RETURN_IF_ERROR(CheckWeight(fallback, value->name));
  }
  for (const Value* value : graph.constants()) {
    GE_RETURN_IF_ERROR(CheckWeight(value->constant(), value->name));
  }
  for (const Node& node : graph.nodes()) {
    for (const Attribute& attribute : node.op().attributes()) {
      if (const auto* body = std::get_if<GraphPtr>(&attribute.value)) {
        GE_RETURN_IF_ERROR(CheckWeights(**body));
      }
    }
  }
  return absl::OkStatus();
}

absl::Status SaveGraph(const Graph& graph, const std::string& path) {
  if (absl::EndsWithIgnoreCase(path, ".ge")) return SaveGeFile(graph, path);
  if (!absl::EndsWithIgnoreCase(path, ".getxt")) {
    return InvalidArgument("expected a path that ends in .ge or .getxt, got ",
                           Quoted(path));
  }
  GE_RETURN_IF_ERROR(Verify(graph));
  GE_RETURN_IF_ERROR(CheckWeights(graph));
  return WriteFile(path, PrintText(graph, {.header = true, .types = true}));
}

}  // namespace ge::ir
