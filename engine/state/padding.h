#ifndef GEARSHIFT_ENGINE_STATE_PADDING_H_
#define GEARSHIFT_ENGINE_STATE_PADDING_H_

#include "graph/graph.h"

namespace ge::engine {

// Whether `dim`, or an extent of `type`, depends on `symbol`.
bool Mentions(const ir::Dim& dim, const ir::Dim& symbol);
bool Mentions(const ir::ValueType& type, const ir::Dim& symbol);

// Whether the graph gives the same outputs if the first extent of its input
// `ruler` is made larger. That holds if the extent only lengthens axes whose
// new elements never meet the old, and which end in masks of attention that
// lengths cut short. T5's position bias is such a mask.
bool CanPad(const ir::Graph& graph, const ir::Value& ruler);

}  // namespace ge::engine

#endif  // GEARSHIFT_ENGINE_STATE_PADDING_H_
