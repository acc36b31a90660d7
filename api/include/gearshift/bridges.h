#ifndef GEARSHIFT_API_INCLUDE_GEARSHIFT_BRIDGES_H_
#define GEARSHIFT_API_INCLUDE_GEARSHIFT_BRIDGES_H_

#include <functional>
#include <map>
#include <set>
#include <string>
#include <utility>

#include "gearshift/extension.h"  // IWYU pragma: export

namespace ge {  // NOLINT(modernize-concat-nested-namespaces): C++17 cannot.
inline namespace v2 {
namespace ext {

// How the nodes of one op become instructions of a device's `Program`.
template <typename Program>
struct Bridge {
  // Those that it reads; a node with any other is refused.
  std::set<std::string> attributes;
  // Further limits of the op's own. An empty one takes all nodes.
  std::function<Status(const NodeView&)> check;
  std::function<void(const NodeView&, Program&)> emit;
};

// The bridges of an executor, by op. Its `check` and `compile` can call Check()
// and Translate().
template <typename Program>
class BridgeRegistry {
 public:
  // It takes the place of an earlier bridge for that op.
  void Add(const std::string& op, Bridge<Program> bridge) {
    bridges_[op] = std::move(bridge);
  }
  bool Has(const std::string& op) const { return bridges_.count(op) > 0; }

  // Whether there is a bridge that takes the node; the error says why not.
  Status Check(const NodeView& node) const {
    const auto found = bridges_.find(node.op());
    if (found == bridges_.end()) {
      return {StatusCode::kUnimplemented, "no bridge for " + node.op()};
    }
    for (const std::string& name : node.attribute_names()) {
      if (found->second.attributes.count(name) > 0) continue;
      return {StatusCode::kUnimplemented,
              "the bridge for " + node.op() + " lacks " + name};
    }
    return found->second.check ? found->second.check(node) : Status();
  }

  // Emits the nodes in order, and fails at one that Check() refuses.
  Status Translate(const PartitionView& partition, Program& program) const {
    for (const NodeView& node : partition.nodes()) {
      if (Status status = Check(node); !status.ok()) return status;
      bridges_.at(node.op()).emit(node, program);
    }
    return {};
  }

 private:
  std::map<std::string, Bridge<Program>> bridges_;
};

}  // namespace ext
}  // namespace v2
}  // namespace ge

#endif  // GEARSHIFT_API_INCLUDE_GEARSHIFT_BRIDGES_H_
