#ifndef GEARSHIFT_ENGINE_CUDA_LOWERING_H_
#define GEARSHIFT_ENGINE_CUDA_LOWERING_H_

#include <vector>

#include "engine/cuda/commands.h"

namespace ge::cuda {

// Whether kernels take `node`, or all the parts that it decomposes into. The
// error says why not.
absl::Status CheckSupported(const ir::Node& node);

// Rewrites a graph of supported nodes so that each is one step: images have
// their channels last, layers hold their epilogues, and the rest is fused. Its
// inputs and outputs keep their types and layout.
absl::Status Lower(ir::Graph& graph, const Settings& settings);

// By id, the type in which each value of a lowered graph is stored. Only those
// around products, convolutions and attention may differ from the declared one.
std::vector<DataType> StoredTypes(const ir::Graph& graph,
                                  const Settings& settings);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LOWERING_H_
