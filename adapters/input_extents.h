#ifndef GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_
#define GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_

#include <cstdint>
#include <optional>
#include <string_view>

#include "graph/graph.h"

namespace ge {

// Gives each unknown extent of the inputs' tensors a symbol of its own.
void NameUnknownExtents(ir::Graph& graph);

// A model may take any extent along an axis of an input, and yet record the one
// that it was made for. The name of this symbol carries that, through every
// file format, to the tools that make up inputs.
ir::Dim SymbolWithUsualExtent(std::string_view input, int64_t axis,
                              int64_t extent);
std::optional<int64_t> UsualExtent(std::string_view symbol);

}  // namespace ge

#endif  // GEARSHIFT_ADAPTERS_INPUT_EXTENTS_H_
