#ifndef GEARSHIFT_ENGINE_GENERATE_PORTS_H_
#define GEARSHIFT_ENGINE_GENERATE_PORTS_H_

#include <optional>
#include <string_view>

#include "graph/graph.h"

// The positions of a graph's inputs and outputs, by name.
namespace ge::engine {

inline std::optional<size_t> InputPort(const ir::Graph& graph,
                                       std::string_view name) {
  for (size_t i = 0; i < graph.inputs().size(); ++i) {
    if (graph.inputs()[i].value->name == name) return i;
  }
  return std::nullopt;
}

inline std::optional<size_t> OutputPort(const ir::Graph& graph,
                                        std::string_view name) {
  for (size_t i = 0; i < graph.outputs().size(); ++i) {
    if (graph.outputs()[i].name == name) return i;
  }
  return std::nullopt;
}

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_GENERATE_PORTS_H_
