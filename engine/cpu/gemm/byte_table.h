#ifndef GEARSHIFT_ENGINE_CPU_GEMM_BYTE_TABLE_H_
#define GEARSHIFT_ENGINE_CPU_GEMM_BYTE_TABLE_H_

#include <span>
#include <vector>

#include "absl/status/statusor.h"
#include "engine/cpu/gemm/requantize_simd.h"
#include "graph/graph.h"

// Any elementwise function from one byte to another is a table of 256 entries.
namespace ge::cpu {

// The most of `nodes` that compute bytes from `byte` and constant scalars
// alone. Only the result of the last is read by any other node.
std::vector<const ir::Node*> FunctionOfByte(
    const ir::Value& byte, std::span<const ir::Node* const> nodes);

// Runs the references of such a function on every byte.
absl::StatusOr<ByteTable> Tabulate(const ir::Value& byte,
                                   std::span<const ir::Node* const> function);

}  // namespace ge::cpu

#endif  // GEARSHIFT_ENGINE_CPU_GEMM_BYTE_TABLE_H_
