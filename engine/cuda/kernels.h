#ifndef GEARSHIFT_ENGINE_CUDA_KERNELS_H_
#define GEARSHIFT_ENGINE_CUDA_KERNELS_H_

#include <span>
#include <string>
#include <string_view>

#include "engine/cuda/commands.h"

// What runs each node of a lowered graph.
namespace ge::cuda {

struct StepKernel {
  std::string_view name;  // For `explain`.
  // It is null if the node must first be lowered to a Layer.
  absl::Status (*write)(BoundNode& step);
};

// The kernel that takes `node` as it is. The error says why there is none.
absl::StatusOr<StepKernel> FindKernel(const ir::Node& node);

// The names of the kernels that may take a node of `op` as it is.
std::vector<std::string_view> KernelNames(const ir::Op& op);

// Whether a sweep can compute `node`, alone or in a group.
bool SweepTakes(const ir::Op& op);
inline bool FitsSweep(const ir::Node& node) { return SweepTakes(node.op()); }
// Returns the code of an elementwise op, computed in the type T. It is empty if
// the op has no formula. The code may name an operand more than once.
std::string Expression(const ir::Op& op, std::span<const std::string> operands);

// Takes a Fused node, or a single node that fits a sweep.
absl::Status WriteGroup(BoundNode& step);
absl::Status WriteCopy(BoundNode& step);
absl::Status WriteConcat(BoundNode& step);
absl::Status WriteSplit(BoundNode& step);
absl::Status WritePad(BoundNode& step);
absl::Status WriteIota(BoundNode& step);
absl::Status WriteGather(BoundNode& step);
absl::Status WriteGatherElements(BoundNode& step);
absl::Status WriteGatherND(BoundNode& step);
absl::Status WriteResize(BoundNode& step);
absl::Status WriteNorm(BoundNode& step);
absl::Status WriteSoftmax(BoundNode& step);
absl::Status WriteAttention(BoundNode& step);
// These three take a Layer.
absl::Status WriteProduct(BoundNode& step);
absl::Status WriteConvolution(BoundNode& step);
absl::Status WriteWindow(BoundNode& step);

// The widest power of two for which the float32 tiles of an attention head fit
// in 48 KiB of shared memory.
inline constexpr int64_t kMaxHeadWidth = 128;

}  // namespace ge::cuda

#endif  // GEARSHIFT_ENGINE_CUDA_KERNELS_H_
