#include "engine/compile/placement/min_cut.h"

#include <algorithm>

namespace ge::engine {

MinCut::Vertex MinCut::AddVertex() {
  leaving_.emplace_back();
  return leaving_.size() - 1;
}

void MinCut::AddEdge(Vertex from, Vertex to, int64_t cost) {
  if (from == to || from == kSink || to == kSource || cost == 0) return;
  leaving_[from].push_back(edges_.size());
  edges_.push_back({to, cost});
  leaving_[to].push_back(edges_.size());
  edges_.push_back({from, 0});
}

bool MinCut::MeasureDepths() {
  depths_.assign(leaving_.size(), -1);
  depths_[kSource] = 0;
  std::vector<Vertex> queue = {kSource};
  for (size_t next = 0; next < queue.size(); ++next) {
    const Vertex from = queue[next];
    for (const size_t index : leaving_[from]) {
      const Edge& edge = edges_[index];
      if (edge.capacity == 0 || depths_[edge.to] >= 0) continue;
      depths_[edge.to] = depths_[from] + 1;
      queue.push_back(edge.to);
    }
  }
  return depths_[kSink] >= 0;
}

// It uses no recursion, because a path may be as long as the model.
void MinCut::PushAlongShortestPaths() {
  std::vector<size_t> tried(leaving_.size());
  std::vector<size_t> path;
  while (true) {
    const Vertex at = path.empty() ? kSource : edges_[path.back()].to;
    if (at == kSink) {
      const auto capacity = [&](size_t index) {
        return edges_[index].capacity;
      };
      const auto narrowest = std::ranges::min_element(path, {}, capacity);
      const int64_t flow = capacity(*narrowest);
      for (const size_t index : path) {
        edges_[index].capacity -= flow;
        edges_[index ^ 1].capacity += flow;
      }
      path.erase(narrowest, path.end());
    } else if (tried[at] < leaving_[at].size()) {
      const size_t index = leaving_[at][tried[at]];
      const Edge& edge = edges_[index];
      if (edge.capacity > 0 && depths_[edge.to] == depths_[at] + 1) {
        path.push_back(index);
      } else {
        ++tried[at];
      }
    } else if (path.empty()) {
      return;
    } else {
      ++tried[edges_[path.back() ^ 1].to];
      path.pop_back();
    }
  }
}

std::vector<bool> MinCut::Solve() && {
  while (MeasureDepths()) PushAlongShortestPaths();
  std::vector<bool> with_source;
  for (const int64_t depth : depths_) with_source.push_back(depth >= 0);
  return with_source;
}

}  // namespace ge::engine
