#ifndef GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_OP_H_
#define GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_OP_H_

#include <optional>

#include "engine/cpu/sweep/reduce_simd.h"
#include "engine/cpu/sweep/vector_function.h"
#include "graph/graph.h"

namespace ge::cpu {

// An elementwise op in vector form.
struct VectorOp {
  VectorFunction function = nullptr;
  VectorParameters parameters = {};
};
// Returns nothing if the op has no vector form for its types. A Cast has none,
// since CastElements() does its work.
std::optional<VectorOp> ToVectorOp(const ir::Node& node, Isa isa);

// The same for a reduction whose axes are known.
std::optional<Reducer> ToReducer(const ir::Node& node, Isa isa);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_SWEEP_VECTOR_OP_H_
