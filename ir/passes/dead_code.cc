#include <algorithm>
#include <iterator>

#include "ir/passes/passes.h"

namespace ge::ir::passes {

// Removes the nodes that no output depends on.
absl::Status DeadCode(Rewriter& rewriter) {
  const std::list<Node>& nodes = rewriter.graph().nodes();
  for (auto after = nodes.end(); after != nodes.begin();) {
    const Values& results = std::prev(after)->results();
    if (results.empty() || std::ranges::any_of(results, &Value::is_used)) {
      --after;
    } else {
      rewriter.Edit().RemoveNode(*results[0]->producer());
    }
  }
  if (rewriter.changed()) rewriter.Edit().RemoveUnusedConstants();
  return absl::OkStatus();
}

}  // namespace ge::ir::passes
