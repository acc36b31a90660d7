#ifndef GEARSHIFT_ENGINE_COMPILE_PLACEMENT_MIN_CUT_H_
#define GEARSHIFT_ENGINE_COMPILE_PLACEMENT_MIN_CUT_H_

#include <cstddef>
#include <cstdint>
#include <vector>

namespace ge::engine {

// Divides vertices between the source's side and the sink's side, so that the
// edges from the first side to the second have the least total cost. It uses
// Dinic's algorithm.
class MinCut {
 public:
  using Vertex = size_t;
  static constexpr Vertex kSource = 0;
  static constexpr Vertex kSink = 1;
  // The cost of an edge that must not be cut. All other edges together must
  // cost less.
  static constexpr int64_t kNever = INT64_MAX / 2;

  Vertex AddVertex();
  // Every path from the source to the sink needs an edge that is not kNever.
  void AddEdge(Vertex from, Vertex to, int64_t cost);

  // Tells for each vertex whether it is on the source's side. Ties go to the
  // sink.
  std::vector<bool> Solve() &&;

 private:
  struct Edge {
    Vertex to;
    int64_t capacity;  // How much more can flow along it.
  };

  bool MeasureDepths();
  void PushAlongShortestPaths();

  std::vector<Edge> edges_;  // Edge i ^ 1 is the reverse of edge i.
  std::vector<std::vector<size_t>> leaving_{2};
  std::vector<int64_t> depths_;  // -1 where the source no longer reaches.
};

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_COMPILE_PLACEMENT_MIN_CUT_H_
