#include "ir/unsupported.h"

#include <algorithm>
#include <map>
#include <utility>

#include "ir/ops/opaque.h"

namespace ge::ir {
namespace {

// By id, whether an output depends on the node. A graph without outputs is only
// there to be looked at, so all of it counts.
std::vector<bool> FindNeededNodes(const Graph& graph) {
  std::vector<bool> needed(graph.id_limit(), graph.outputs().empty());
  if (graph.outputs().empty()) return needed;
  const auto is_needed = [&](const Value* result) {
    return result->is_output() ||
           std::ranges::any_of(result->uses(), [&](const Use& use) {
             return static_cast<bool>(needed[use.node->id()]);
           });
  };
  for (auto node = graph.nodes().rbegin(); node != graph.nodes().rend();
       ++node) {
    needed[node->id()] = std::ranges::any_of(node->results(), is_needed);
  }
  return needed;
}

class GapFinder {
 public:
  void Search(const Graph& graph) {
    const std::vector<bool> needed = FindNeededNodes(graph);
    for (const Node& node : graph.nodes()) {
      if (!needed[node.id()]) continue;
      if (const auto* opaque = node.As<Opaque>()) Note(*opaque, node);
      for (const Attribute& attribute : node.op().attributes()) {
        const auto* body = std::get_if<GraphPtr>(&attribute.value);
        if (body != nullptr && *body) Search(**body);
      }
    }
  }

  std::vector<Gap> TakeGaps() { return std::move(gaps_); }

 private:
  void Note(const Opaque& op, const Node& node) {
    const auto [entry, is_new] =
        positions_.try_emplace({op.type, op.reason}, gaps_.size());
    if (is_new) {
      gaps_.push_back({op.type, op.reason, 0,
                       node.name.empty() ? node.result()->name : node.name,
                       op.invalid});
    }
    ++gaps_[entry->second].count;
  }

  std::vector<Gap> gaps_;
  std::map<std::pair<std::string, std::string>, size_t> positions_;
};

}  // namespace

std::vector<Gap> FindGaps(const Graph& graph) {
  GapFinder finder;
  finder.Search(graph);
  std::vector<Gap> gaps = finder.TakeGaps();
  const auto only_follows = [](const Gap& gap) { return gap.reason.empty(); };
  if (!std::ranges::all_of(gaps, only_follows)) {
    std::erase_if(gaps, only_follows);
  }
  return gaps;
}

std::string ToString(const Gap& gap) {
  std::string text =
      StrCat(gap.type, " (", gap.count, gap.count == 1 ? " node" : " nodes");
  if (!gap.first_node.empty()) {
    text += StrCat(gap.count == 1 ? ", " : ", first ", Quoted(gap.first_node));
  }
  return StrCat(
      text, "): ",
      gap.reason.empty() ? "the types of its inputs are unknown" : gap.reason);
}

absl::Status CheckSupported(const Graph& graph) {
  const std::vector<Gap> gaps = FindGaps(graph);
  if (gaps.empty()) return absl::OkStatus();
  if (std::ranges::all_of(gaps, &Gap::invalid)) {
    return InvalidArgument("node ", Quoted(gaps[0].first_node), " (",
                           gaps[0].type, "): ", gaps[0].reason);
  }
  return Unimplemented("the model has operators that are not supported:\n  ",
                       StrJoin(gaps, "\n  "));
}

}  // namespace ge::ir
