#ifndef GEARSHIFT_ENGINE_CUDA_LOWERING_H_
#define GEARSHIFT_ENGINE_CUDA_LOWERING_H_

#include "engine/cuda/commands.h"
#include "ir/passes/pass.h"

namespace ge::cuda {

// Succeeds if there is a kernel for `node`, or for every part that it
// decomposes into. Otherwise the error says why not.
absl::Status CheckSupported(const ir::Node& node);

// Rewrites a graph of supported nodes so that each is one step: images have
// their channels last, layers hold their epilogues, and the rest is fused. Its
// inputs and outputs keep their types and layout.
absl::Status Lower(ir::Graph& graph, const Settings& settings);

// Makes one product of those that give an attention its queries, keys and
// values.
ir::Pass JoinProjectionsPass();

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_LOWERING_H_
