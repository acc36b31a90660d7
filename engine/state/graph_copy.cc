#include "engine/state/graph_copy.h"

#include <algorithm>
#include <iterator>

namespace ge::engine {

ir::Value* GraphCopy::Twin(const ir::Value* value) {
  if (value == nullptr) return nullptr;
  ir::Value*& twin = twins_[value];
  if (twin == nullptr && value->constant()) {
    twin = graph.AddConstant(value->constant(), value->name);
    twin->type = value->type;
  }
  return twin ? twin : builder.Fail(Internal("a value has no copy"));
}

ir::Values GraphCopy::Twins(const ir::Values& values) {
  ir::Values twins;
  for (const ir::Value* value : values) twins.push_back(Twin(value));
  return twins;
}

void GraphCopy::Add(const ir::Node& node, const ir::Values& operands,
                    const Kernel* kernel) {
  builder.set_node_name(node.name);
  const ir::Values results = builder.EmitAll(node.shared_op(), operands);
  if (!builder.status().ok()) return;
  for (size_t i = 0; i < results.size(); ++i) {
    results[i]->name = node.result(i)->name;
    results[i]->type.format = node.result(i)->type.format;
    results[i]->type.storage = node.result(i)->type.storage;
    SetTwin(node.result(i), results[i]);
  }
  if (kernel != nullptr) kernels.emplace(results[0]->producer(), *kernel);
}

const Kernel* GraphCopy::KernelOf(const ir::Node& node) const {
  const auto found = kernels.find(&node);
  return found == kernels.end() ? nullptr : &found->second;
}

void GraphCopy::Prune() {
  for (auto after = graph.nodes().end(); after != graph.nodes().begin();) {
    ir::Node& node = *std::prev(after);
    // WriteCache has this trait, since it does more than give a result.
    if (node.op().traits().random ||
        std::ranges::any_of(node.results(), &ir::Value::is_used)) {
      --after;
    } else {
      kernels.erase(&node);
      graph.RemoveNode(node);
    }
  }
}

}  // namespace ge::engine
