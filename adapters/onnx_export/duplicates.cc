#include "adapters/onnx_export/duplicates.h"

#include <algorithm>
#include <string>
#include <unordered_map>

#include "adapters/onnx_export/constants.h"
#include "adapters/onnx_export/operator.h"
#include "adapters/tensor/tensor_bytes.h"
#include "proto/gearshift_onnx.pb.h"

namespace ge::onnx_export {
namespace {

constexpr int64_t kMaxComparedBytes = 16 << 10;

void MergeConstants(ir::Graph& graph) {
  std::unordered_map<std::string, Value*> seen;
  for (Value* value : graph.constants()) {
    // Shapes and axes are merged in spite of their names, since exporters
    // repeat them for every node.
    const bool may_go = value->name.empty() || value->type.elements;
    if (!may_go || FileBytesOf(*value->constant()) > kMaxComparedBytes)
      continue;
    const absl::StatusOr<GeTensor> tensor = ReadOnce(value->constant());
    if (!tensor.ok()) continue;
    const auto [first, is_new] =
        seen.emplace(StrCat(value->type, BytesOf(*tensor)), value);
    if (!is_new) graph.ReplaceUses(*value, *first->second);
  }
}

// Equal for nodes that compute the same. Empty if that cannot be told.
std::string KeyOfNode(const ir::Node& node) {
  const Operator& op = *node.As<Operator>();
  if (op.is_foreign || !op.bodies.empty() ||
      op.proto->op_type().starts_with("Random")) {
    return "";
  }
  std::string key = StrCat(node.results().size(), ":");
  for (const Value* operand : node.operands()) {
    key += operand ? StrCat(operand->id(), ",") : ",";
  }
  return key + op.proto->SerializeAsString();
}

void MergeNodes(ir::Graph& graph) {
  const auto is_named = [](const Value* value) { return !value->name.empty(); };
  std::unordered_map<std::string, const ir::Node*> seen;
  for (auto next = graph.nodes().begin(); next != graph.nodes().end();) {
    ir::Node& node = *next++;
    const std::string key = KeyOfNode(node);
    if (key.empty()) continue;
    const auto [first, is_new] = seen.emplace(key, &node);
    if (is_new || std::ranges::any_of(node.results(), is_named)) continue;
    for (size_t i = 0; i < node.results().size(); ++i) {
      graph.ReplaceUses(*node.result(i), *first->second->result(i));
    }
    graph.RemoveNode(node);
  }
}

}  // namespace

void MergeDuplicates(ir::Graph& graph) {
  MergeConstants(graph);
  MergeNodes(graph);
}

}  // namespace ge::onnx_export
