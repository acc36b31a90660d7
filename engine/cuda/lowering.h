#ifndef GEARSHIFT_ENGINE_CUDA_LOWERING_H_
#define GEARSHIFT_ENGINE_CUDA_LOWERING_H_

#include <vector>

#include "engine/cuda/commands.h"

namespace ge::cuda {

// Succeeds if there is a kernel for `node`, or for every part that it
// decomposes into. Otherwise the error says why not.
absl::Status CheckSupported(const ir::Node& node);

// Rewrites a graph of supported nodes so that each is one step: images have
// their channels last, layers hold their epilogues, and the rest is fused. Its
// inputs and outputs keep their types and layout.
absl::Status Lower(ir::Graph& graph, const Settings& settings);

// The type in which each value of a lowered graph is stored, indexed by value
// id. It can differ from the declared type only around products, convolutions
// and attention.
std::vector<DataType> StoredTypes(const ir::Graph& graph,
                                  const Settings& settings);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LOWERING_H_
