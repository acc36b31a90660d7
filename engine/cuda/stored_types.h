#ifndef GEARSHIFT_ENGINE_CUDA_STORED_TYPES_H_
#define GEARSHIFT_ENGINE_CUDA_STORED_TYPES_H_

#include <vector>

#include "engine/cuda/commands.h"

// The types in which the values of a lowered graph lie in memory. Tensor cores
// need 16-bit operands, so float32 is narrowed around them if the precision
// says so. Elsewhere, what is declared as a 16-bit float stays float32 between
// steps, as on the CPU, because many such models overflow otherwise.
namespace ge::cuda {

// How many leading operands of `node` must be stored in 16 bits.
size_t NarrowOperands(const ir::Node& node, const Settings& settings);

// Indexed by value id. Inputs and outputs keep their declared types.
std::vector<DataType> StoredTypes(const ir::Graph& graph,
                                  const Settings& settings);

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_STORED_TYPES_H_
